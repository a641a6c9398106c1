"""A process whose first client uses the proxy, and whose second does not."""

import json
import os
import socket

import pytest
from support.loopback import Provider, Reply
from support.programs import PYTHON, looks_it_up

from pytest_sopbench.llm.proxy.destinations import Address
from pytest_sopbench.runner.agents.connections import outgoing

COMMAND = (f"--sop-command={PYTHON} agent.py",)
SERVICE = (f"--sop-service={PYTHON} app.py {{port}}", "--sop-agent=glue:agent")
REPLAY = "--sop-record=none"
LATENCY = 0.6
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
    assert stored_connections(desk) == {address: ""}

    # The second model is gone, and the agent swallows that.
    assert desk.run("orders", *agent, REPLAY).reasons == live.reasons

    for harmless in (address, f"localhost:{address.partition(':')[2]}", "127.*"):
        declared = desk.run("orders", *agent, REPLAY, f"--sop-unrecorded-host={harmless}")
        assert declared.statuses == {"A1": "passed"}


def test_an_unknown_host_leaves_the_rules_on_offered_tools_alone(desk):
    with Provider(pays, latency=LATENCY) as second:
        with_a_second_client(desk, second.url, FINDS)
        assert desk.run("orders", *COMMAND).statuses == {"A1": "passed"}


def test_a_backend_is_not_stored_if_every_tool_was_offered(desk):
    with Provider(pays, latency=LATENCY) as backend:
        with_a_second_client(desk, backend.url, FINDS.replace(', "pay"', ""))
        (desk.path / "orders/tools.py").unlink()
        assert desk.run("orders", *COMMAND).statuses == {"A1": "passed"}
    assert stored_connections(desk) is None


def test_a_connection_to_the_provider_makes_a_rule_on_any_tool_an_error(desk):
    desk.server.script, desk.server.latency = pays, LATENCY
    with_a_second_client(desk, desk.server.url, FINDS)
    live = desk.run("orders", *COMMAND)
    assert live.statuses == {"A1": "error"}
    assert "went round the proxy to the provider at 127.0.0.1" in live.reasons["A1"]

    desk.server.latency = 0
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
        assert own not in outgoing(os.getpid())
        accepted, client = server.accept()
        with accepted:
            assert outgoing(os.getpid()).isdisjoint({own, Address(*client)})


@pytest.mark.parametrize(
    ("ip", "text"), [("::ffff:10.0.0.5", "10.0.0.5:80"), ("::1", "[::1]:80"), ("10.0.0.5", "10.0.0.5:80")]
)
def test_an_address_is_written_as_the_option_takes_it(ip, text):
    assert str(Address.of(ip, 80)) == text
