"""Tools from a real MCP server over stdio."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.project import MODEL

from pytest_sopbench.core.errors import InfrastructureError, SuiteError
from pytest_sopbench.loaders.native import load_native

pytest.importorskip("mcp")

SERVER = '''
    import os, pathlib, uuid
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import BlobResourceContents as Blob, EmbeddedResource as Embedded
    from mcp.types import TextResourceContents as Text

    server, notes = MCPServer("shop"), []
    with open("started", "a") as file:
        print(os.getpid(), file=file)

    @server.tool()
    def get_order(order_id: str) -> dict:
        """Look up an order."""
        if not order_id.startswith("A"):
            raise ToolError("no such order")
        return {"amount": 50 if order_id == "A1" else int(os.environ["LARGE"]), "ref": str(uuid.uuid4())}

    @server.tool(name="notes.add")
    def add(text: str) -> list[str]:
        notes.append(text)
        return notes

    @server.tool()
    def crash() -> str:
        os.write(2, b"out of memory")
        os._exit(1)

    @server.tool(structured_output=False)
    def read_policy():
        return [
            Embedded(resource=Text(uri="file:///a.md", text="Refund in 30 days.")),
            Embedded(resource=Blob(uri="file:///b", blob="YSxi", mime_type="text/csv")),
            Embedded(resource=Blob(uri="file:///c", blob="YSxi", mime_type="image/png")),
        ]

    server.run()
'''
COMMAND = 'command = ["python", "server.py"]\nenv = {LARGE = "500"}\n'


def write_suite(project, settings):
    project.suite(cases=2, toml=f"[mcp]\n{settings}")
    (project.path / "orders/tools.py").unlink()
    project.write("orders/server.py", SERVER)
    return project.path / "orders/suite.toml"


def servers_alive(project):
    """For each server that was started, whether it still runs."""

    def is_alive(pid):
        try:
            os.kill(int(pid), 0)
        except ProcessLookupError:
            return False
        return True

    return list(map(is_alive, (project.path / "orders/started").read_text().split()))


@pytest.mark.slow
def test_one_server_serves_a_run_and_stops_with_it(project):
    write_suite(project, f'{COMMAND}volatile = ["get_order"]\ntools = ["get_order"]')
    live = project.run(MODEL)
    assert live.statuses == {"A1": "passed", "A2": "passed"}
    assert project.server.requests[0].tools == ["get_order"]
    replayed = project.run(MODEL, "--sop-record=none", "-Werror", subprocess=True)
    assert replayed.report == live.report
    assert replayed.errlines == []
    assert servers_alive(project)[1:] == [False]


@pytest.mark.slow
def test_threads_errors_and_a_crash(project):
    suite = load_native(write_suite(project, COMMAND))
    assert not (project.path / "orders/started").exists()
    first, second = map(suite.tools, suite.cases)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: first.call("notes_add", {"text": str(number)}), range(20)))
    assert len(second.call("notes_add", {"text": "shared"})) == 21
    assert "no such order" in first.call("get_order", {"order_id": "B"})["error"]
    assert "order_id" in first.call("get_order", {})["error"]
    assert first.call("read_policy") == "Refund in 30 days.\na,b\n(resource)"
    with pytest.raises(
        InfrastructureError, match=r"stopped during a call of crash.*out of memory.*server\.py"
    ):
        first.call("crash")
    assert second.call("notes_add", {"text": "anew"}) == ["anew"]


@pytest.mark.slow
def test_a_fresh_server_lasts_as_long_as_its_case(project):
    suite = load_native(write_suite(project, f"{COMMAND}fresh = true"))
    for case in suite.cases:
        tools = suite.tools(case)
        tools.call("notes_add", {"text": "one"})
        assert tools.call("notes_add", {"text": "two"}) == ["one", "two"]
    assert servers_alive(project) == [False, False, True]
    del tools
    gc.collect()
    assert not any(servers_alive(project))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('command = ["./not-there"]', "cannot be started"),
        ('command = ["python", "-c", "import not_there"]', "No module named 'not_there'"),
        ('command = ["python", "-c", "import sys; sys.stdin.read()"]\nstartup_timeout = 0.2', "within 0.2 s"),
    ],
)
def test_a_server_that_does_not_start_is_an_error_with_the_fix(project, settings, cause):
    write_suite(project, settings)
    result = project.run(MODEL, "--sop-min-tsr=0")
    assert result.ret == 1
    assert result.calls == 0
    assert set(result.statuses.values()) == {"error"}
    assert cause in result.reasons["A1"]
    assert "Correct the command" in result.text
    assert "Traceback" not in result.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("", "mcp.command: this key is missing"),
        ('command = "python server.py"', "not a list of words"),
        ('command = ["x"]\ncwd = "nowhere"', "is not a folder"),
        ('command = ["x"]\nenv = {PORT = 1}', "mcp.env.PORT"),
        ('command = ["x"]\nvolatil = []', "Did you mean 'volatile'"),
    ],
)
def test_bad_settings_are_named(project, settings, message):
    with pytest.raises(SuiteError, match=message):
        load_native(write_suite(project, settings))
