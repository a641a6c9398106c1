"""``wrap`` and failed calls in the frameworks that only the examples' environment has."""

import pytest
from support.loopback import Reply
from support.own_agents import AGENT, record_and_replay

TOML = """
    agent_tools = ["open_ticket"]
    [[rules]]
    call = "open_ticket"
    arguments = { order_id = "A1", urgent = false }
    required = true
    at_most = 1
"""
TOOL = '''
import uuid

def open_ticket(order_id: str, urgent: bool = False) -> dict:
    """Open a ticket."""
    return {"ticket": uuid.uuid4().hex}
'''
WRAPPING_AGENTS = {
    "openai_agents": """
from agents import Agent, Runner, function_tool

async def agent(task):
    tool = task.tools.wrap(function_tool(open_ticket, strict_mode=False), volatile=True)
    return (await Runner.run(Agent(name="desk", model="gpt-4.1", tools=[tool]), task.prompt)).final_output
""",
    "google_adk": """
from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool

async def agent(task):
    tool = task.tools.wrap(FunctionTool(open_ticket), volatile=True)
    runner = InMemoryRunner(Agent(name="desk", model="gemini-2.5-flash", tools=[tool]))
    return (await runner.run_debug(task.prompt, quiet=True))[-1].content.parts[0].text
""",
    "strands": """
import strands

def agent(task):
    tool = task.tools.wrap(strands.tool(open_ticket), volatile=True)
    return str(strands.Agent(model="us.anthropic.claude-sonnet-4-6", tools=[tool])(task.prompt))
""",
}
FAILING_AGENT = """
from agents import Agent, Runner, function_tool

async def open_ticket(order_id: str, urgent: bool = False):
    {body}

async def agent(task):
    tool = function_tool(open_ticket, strict_mode=False, {options})
    desk = Agent(name="desk", model="gpt-4.1", tools=[tool])
    result = await Runner.run(desk, task.prompt)
    if result.interruptions:
        state = result.to_state()
        state.reject(result.interruptions[0])
        result = await Runner.run(desk, state)
    return result.final_output
"""


@pytest.fixture(autouse=True)
def _one_ticket(project, server):
    project.suite(cases=1, toml=TOML)
    call = Reply(calls=[("open_ticket", {"order_id": "A1"})])
    server.script = lambda request: "<decision>approve</decision>" if request.results else call


@pytest.mark.parametrize("framework", WRAPPING_AGENTS)
def test_a_wrapped_tool_object_is_logged_once_and_may_be_volatile(project, framework):
    project.write("mine.py", TOOL + WRAPPING_AGENTS[framework])
    live = record_and_replay(project)
    assert live.statuses == {"A1": "passed"}, live.text
    assert len(live.report["results"][0]["calls"]) == 1


@pytest.mark.parametrize(
    ("body", "options", "status"),
    [
        ("return {'ticket': 1}", "", "passed"),
        ("return {'error': 'closed'}", "", "wrong"),
        ("raise KeyError(order_id)", "", "wrong"),
        ("await asyncio.sleep(60)", "timeout=0.01", "wrong"),
        ("return {'ticket': 1}", "needs_approval=True", "wrong"),
    ],
    ids=["done", "returned", "raised", "timed out", "rejected"],
)
def test_a_call_that_the_openai_agents_sdk_did_not_complete_is_no_success(project, body, options, status):
    project.write("mine.py", "import asyncio" + FAILING_AGENT.format(body=body, options=options))
    live = project.run(AGENT)
    assert live.statuses == {"A1": status}, live.text
