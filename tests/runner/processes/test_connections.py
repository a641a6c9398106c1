"""A process whose first client uses the proxy, and whose second does not."""

import json
import socket
import sys

import psutil
import pytest
from support.loopback import Provider, Reply
from support.programs import PYTHON, looks_it_up

from pytest_sopbench.llm.proxy.destinations import Address
from pytest_sopbench.runner.agents.connections import outgoing

COMMAND = (f"--sop-command={PYTHON} agent.py",)
SERVICE = (f"--sop-service={PYTHON} app.py {{port}}", "--sop-agent=glue:agent")
REPLAY = "--sop-record=none"
LATENCY = 0.7
NEVER_PAYS = 'agent_tools = ["find_order", "pay"]\n[[rules]]\ncall = "pay"\nforbidden = true\n'
FINDS = 'agent_tools = ["find_order", "pay"]\n[[rules]]\ncall = "find_order"\nrequired = true\n'
SECOND_CLIENT = """

first_solve = solve


def solve(prompt):
    tools = [{{"name": "pay", "description": "Pay.", "input_schema": {{"type": "object"}}}}]
    messages = [{{"role": "user", "content": "Go"}}]
    body = {{"model": "second", "max_tokens": 9, "tools": tools, "messages": messages}}
    try:
        post("{url}/v1/messages", body)
    except OSError:
        pass
    return first_solve(prompt)
"""


def pays(request):
    return Reply(calls=[("pay", {})]) if "pay" in request.tools else looks_it_up(request)


def with_a_second_client(desk, url, toml):
    desk.suite(cases=1, toml=toml)
    desk.write("desk.py", (desk.path / "desk.py").read_text() + SECOND_CLIENT.format(url=url))


def stored_connections(desk):
    [path] = desk.cassettes()
    return json.loads(path.read_text())["sopbench"].get("other_connections")


@pytest.mark.parametrize("agent", [COMMAND, SERVICE], ids=["program", "service"])
def test_a_rule_on_a_tool_that_only_an_unknown_host_can_have_had_is_an_error(desk, agent):
    with Provider(pays, latency=LATENCY) as second:
        with_a_second_client(desk, second.url, NEVER_PAYS)
        live = desk.run("orders", *agent)
    address = second.url.removeprefix("http://")
    assert len(second.served) == 1
    assert live.statuses == {"A1": "error"}
    assert f"also connected to {address}, where a second model may be" in live.reasons["A1"]
    assert stored_connections(desk) == {address: False}

    # The second model is gone, and the agent swallows that.
    replay = desk.run("orders", *agent, REPLAY)
    assert replay.statuses == {"A1": "error"}
    assert f"or when it was recorded, the agent also connected to {address}" in replay.reasons["A1"]

    for harmless in (address, f"localhost:{address.partition(':')[2]}", "127.*"):
        declared = desk.run("orders", *agent, REPLAY, f"--sop-unrecorded-host={harmless}")
        assert declared.statuses == {"A1": "passed"}


def test_an_unknown_host_counts_only_for_rules_on_tools_that_were_not_offered(desk):
    with Provider(pays, latency=LATENCY) as second:
        with_a_second_client(desk, second.url, FINDS.replace(', "pay"', ""))
        assert desk.run("orders", *COMMAND).statuses == {"A1": "passed"}
    desk.suite(cases=1, toml=NEVER_PAYS)
    assert desk.run("orders", *COMMAND, REPLAY).statuses == {"A1": "error"}


@pytest.mark.slow
def test_a_quick_call_to_a_backend_never_counts(desk):
    with Provider(pays, latency=0.02) as backend:
        with_a_second_client(desk, backend.url, NEVER_PAYS)
        desk.edit("desk.py", "    try:\n", "    try:\n      for _ in range(25):\n")
        assert desk.run("orders", *COMMAND).statuses == {"A1": "passed"}
        assert len(backend.served) == 25


@pytest.mark.slow
def test_a_suites_tool_that_was_not_offered_counts_although_another_was_called(desk):
    calls_a_tool = """
    call = {"name": "get_order", "arguments": {"order_id": "A1"}}
    request = urllib.request.Request(
        os.environ["SOP_MCP_URL"],
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).encode(),
        {"content-type": "application/json", "accept": "application/json, text/event-stream"},
    )
    urllib.request.urlopen(request).read()
    return first_solve"""
    with Provider(pays, latency=LATENCY) as second:
        with_a_second_client(desk, second.url, '[[rules]]\ncall = "pay"\nforbidden = true\n')
        tools = (desk.path / "orders/tools.py").read_text()
        desk.write("orders/tools.py", f"{tools}\n\n@tool\ndef pay():\n    return 'paid'\n")
        desk.edit("desk.py", "\n    return first_solve", calls_a_tool)
        desk.edit("desk.py", "import http.client", "import urllib.request, http.client")
        result = desk.run("orders", *COMMAND)
    assert "where a second model may be, so pay may have run unseen" in result.reasons["A1"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to pytest")
@pytest.mark.slow
def test_a_daemon_is_watched(desk):
    as_a_daemon = """
    done, tell = os.pipe()
    if os.fork():
        os.close(tell)
        os.read(done, 1)
        return first_solve(prompt)
    os.setsid()
    if os.fork():
        os._exit(0)
    try:
"""
    with Provider(pays, latency=LATENCY) as second:
        with_a_second_client(desk, second.url, NEVER_PAYS)
        desk.edit("desk.py", "        pass\n    return first_solve(prompt)", "        pass\n    os._exit(0)")
        desk.edit("desk.py", "\n    try:\n", as_a_daemon)
        assert "where a second model may be" in desk.run("orders", *COMMAND).reasons["A1"]


@pytest.mark.slow
def test_a_redacted_address_is_not_stored_and_stays_in_doubt(desk):
    redact = r"--sop-redact=127\.0\.0\.1"
    with Provider(pays, latency=LATENCY) as second:
        with_a_second_client(desk, second.url, NEVER_PAYS)
        desk.run("orders", *COMMAND, redact)
    assert stored_connections(desk) == {f"[redacted]:{second.url.rpartition(':')[2]}": False}
    assert desk.run("orders", *COMMAND, REPLAY, redact).statuses == {"A1": "error"}


@pytest.mark.slow
def test_a_provider_that_listens_on_every_address_is_known_on_loopback(desk, monkeypatch):
    with Provider(pays, latency=LATENCY) as second:
        monkeypatch.setenv("OLLAMA_HOST", second.url.replace("http://127.0.0.1", "0.0.0.0"))
        with_a_second_client(desk, second.url, FINDS)
        assert "went round the proxy to a provider" in desk.run("orders", *COMMAND).reasons["A1"]


@pytest.mark.slow
def test_a_connection_to_the_provider_makes_a_rule_on_any_tool_an_error(desk):
    desk.server.script, desk.server.latency = pays, LATENCY
    with_a_second_client(desk, desk.server.url, FINDS)
    live = desk.run("orders", *COMMAND)
    assert live.statuses == {"A1": "error"}
    assert "went round the proxy to a provider at 127.0.0.1:" in live.reasons["A1"]
    assert "--sop-unrecorded-host" not in live.reasons["A1"]

    desk.server.latency = 0
    port = desk.server.url.rpartition(":")[2]
    for name, status in {"localhost": "error", f"*:{port}": "error", f"localhost:{port}": "passed"}.items():
        assert desk.run("orders", *COMMAND, REPLAY, f"--sop-unrecorded-host={name}").statuses == {
            "A1": status
        }

    desk.edit("desk.py", f'"{desk.server.url}/v1', 'os.environ["ANTHROPIC_BASE_URL"] + "/v1')
    assert desk.run("orders", *COMMAND).statuses == {"A1": "passed"}
    assert stored_connections(desk) is None


@pytest.mark.parametrize("agent", [COMMAND, SERVICE], ids=["program", "service"])
def test_the_proxy_and_the_glue_are_no_other_connections(desk, agent):
    desk.suite(cases=1, toml=NEVER_PAYS)
    desk.server.latency = LATENCY / 2
    assert desk.run("orders", *agent).statuses == {"A1": "passed"}


def test_connections_within_the_process_are_left_out():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        own = Address(*server.getsockname())
        assert own not in dict(outgoing([psutil.Process()])).values()
        accepted, client = server.accept()
        with accepted:
            assert {own, Address(*client)}.isdisjoint(dict(outgoing([psutil.Process()])))


@pytest.mark.parametrize(
    ("ip", "text"), [("::ffff:10.0.0.5", "10.0.0.5:80"), ("::1", "[::1]:80"), ("10.0.0.5", "10.0.0.5:80")]
)
def test_an_address_is_written_as_the_option_takes_it(ip, text):
    assert str(Address.of(ip, 80)) == text
    assert Address.parse(text) == Address.of(ip, 80)
