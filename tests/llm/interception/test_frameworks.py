"""The examples with their real packages, Amazon's harness, and tools in the shapes that frameworks take."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest
from support.loopback import Reply
from support.own_agents import AGENT, NONE, record_and_replay, write_agent
from support.project import order_of

from pytest_sopbench.core.awaiting import resolved
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.messages import ToolSpec
from pytest_sopbench.core.tools.declare import Tool
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.runner.agents.loading import as_agent

EXAMPLES = Path(__file__).parents[3] / "examples/own_agents"
HARNESS_AGENT = """
    from types import SimpleNamespace
    class agent:
        def execute(self, sop, task, tools):
            try:
                assert tools.get_tool_specs()[0]["toolSpec"]["name"] == "get_order"
                assert not tools.execute_tool("get_order", {"order_id": "none"}).success
                amount = tools.execute_tool("get_order", task).result["amount"]
                messages = [{"role": "user", "content": [{"text": str(amount)}]}]
                reply = boto3_sdk(**SESSION).converse(modelId=ON_BEDROCK, messages=messages)
                return SimpleNamespace(success=True, output=reply["output"]["message"]["content"][0]["text"])
            except Exception as error:
                return SimpleNamespace(success=False, output=None, error=str(error))
"""


def handle_a_return(request):
    order = {"order_id": order_of(request)}
    if not request.results:
        return Reply(calls=[("get_order", order)])
    if json.loads(request.results[0])["days_since_delivery"] > 30:
        return "<decision>refuse</decision>"
    return "<decision>accept</decision>" if request.results[1:] else Reply(calls=[("send_label", order)])


@pytest.mark.parametrize("name", ["anthropic", "pydantic_ai", "langgraph"])
def test_an_example_records_and_replays_with_no_key_and_no_server(project, server, monkeypatch, name):
    pytest.importorskip(name)
    shutil.copytree(EXAMPLES, project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("cassettes"))
    lines = (EXAMPLES / f"{name}_agent.py").read_text().splitlines()
    assert len([line for line in lines if line]) <= 15
    agent, server.script = f"--sop-agent={name}_agent:agent", handle_a_return
    live = project.run(agent)
    assert (live.ret, live.calls, server.refused) == (0, 10, []), live.text
    assert not any(each.get("warnings") for each in live.report["results"])
    project.without_keys()
    with type(server)(None) as gone:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", gone.url)
    assert project.run(agent, NONE).report == live.report
    project.edit("returns/sop.md", "30 days", "14 days")
    assert "4 stale: sop.md line 4 changed" in project.run(agent, NONE).text


def test_a_harness_class_runs_and_replays_with_no_aws_profile(project, server, monkeypatch):
    write_agent(project, f"{HARNESS_AGENT}    SESSION = dict(profile_name='default')")
    profile = project.write("profile", "[default]\naws_access_key_id=dummy\naws_secret_access_key=dummy")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(profile))
    server.script = lambda request: "<final_decision>approve</final_decision>"
    live = project.run(AGENT)
    assert live.statuses == {"A1": "passed", "A2": "wrong"}
    profile.unlink()
    project.without_keys()
    assert project.run(AGENT, NONE).report == live.report


def test_a_harness_agent_that_swallows_a_missing_key_is_an_error(project):
    write_agent(project, f"{HARNESS_AGENT}    SESSION = dict()")
    project.without_keys()
    assert set(project.run(AGENT).statuses.values()) == {"error"}


def test_a_framework_can_call_back_into_async_tools(project):
    write_agent(project, "agent = with_anthropic(anthropic_sdk('AsyncAnthropic'))")
    project.edit("orders/tools.py", "def get_order", "async def get_order")
    assert set(record_and_replay(project).statuses.values()) == {"passed"}


@pytest.mark.parametrize(
    ("source", "fix"),
    [("import not_there", "mine.py, line 2"), ("other = 1", "Give package.module:callable")],
)
def test_an_agent_that_cannot_be_loaded_is_a_usage_error(project, source, fix):
    write_agent(project, source)
    result = project.run(AGENT)
    assert (result.ret, fix in result.text) == (pytest.ExitCode.USAGE_ERROR, True)


class NeedsArguments:
    def __init__(self, model):
        self.model = model


@pytest.mark.parametrize("value", ["text", lambda: None, lambda one, two: None, NeedsArguments])
def test_what_cannot_take_a_task_is_refused_before_any_case(value):
    with pytest.raises(SopError, match="Give "):
        as_agent(value)


def test_cases_share_a_loop_but_no_tasks():
    async def case():
        return asyncio.get_running_loop(), asyncio.create_task(asyncio.sleep(60))

    (first, left_over), (second, _) = resolved(case()), resolved(case())
    assert (first is second, left_over.cancelled()) == (True, True)


def test_a_schema_only_tool_keeps_its_schema_in_frameworks():
    from langchain_core.utils.function_calling import convert_to_openai_tool
    from pydantic_ai import Tool as PydanticTool

    tags = {"type": "array", "items": {"type": "string"}, "description": "What to look for."}
    schema = {
        "type": "object",
        "properties": {"tags": tags, "limit": {"type": "integer"}},
        "required": ["tags"],
    }
    registry = ToolRegistry([Tool(ToolSpec("find", "Find things.", schema), lambda _, arguments: arguments)])
    [find] = registry.functions
    for derived in (
        convert_to_openai_tool(find)["function"]["parameters"],
        PydanticTool(find).function_schema.json_schema,
    ):
        assert (derived["properties"]["tags"], derived["required"]) == (tags, ["tags"])
    assert find(tags=["a"], limit=None) == {"tags": ["a"]}


def test_a_wrapped_tool_is_logged_as_called_and_otherwise_unchanged():
    def take(items):
        items.pop()
        return iter(items)

    async def fail(reason):
        raise KeyError(reason)

    registry = ToolRegistry()
    assert list(registry.wrap(take)([1, 2])) == [1]
    with pytest.raises(KeyError):
        resolved(registry.wrap(fail)("no"))
    logged = [(call.tool, call.arguments, call.error) for call in registry.log]
    assert logged == [("take", {"items": [1, 2]}, False), ("fail", {"reason": "no"}, True)]
