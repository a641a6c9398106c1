import json

import pytest
from support.loopback import Reply
from support.project import MODEL, careful, order_of

MODELS = ["claude-sonnet-4-6", "bedrock:us.anthropic.claude-sonnet-4-6", "openai:gpt-4o"]
LOOK_UP = ("get_order", {"order_id": "A1"})
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4


def turns(*replies):
    return lambda request: replies[request.turn]


@pytest.fixture(autouse=True)
def _one_case(project):
    project.suite(cases=1)


@pytest.mark.parametrize("model", MODELS)
def test_parallel_calls_and_every_kind_of_fault_go_back_to_the_model(project, server, model):
    calls = [LOOK_UP, ("get_order", {"order_id": "B"}), ("get_order", {"id": 1}), ("refund", {})]
    server.script = turns(Reply("Looking.", calls=calls), "<final_decision>Approve.</final_decision>")
    assert project.run(f"--sop-model={model}").statuses == {"A1": "passed"}
    assert [json.loads(text) for text in server.requests[-1].results] == [
        {"amount": 50},
        {"error": "no such order"},
        {"error": "Invalid arguments: missing argument order_id; unknown argument id"},
        {"error": "There is no tool named refund. The tools are: get_order"},
    ]
    assert server.requests[-1].errors[1:] == [not model.startswith("openai")] * 3


@pytest.mark.parametrize("model", MODELS[:2])
def test_thinking_goes_back_unchanged_also_from_a_recording(project, server, model):
    server.script = turns(Reply(calls=[LOOK_UP], thinking="Hm."), Reply("approve", thinking="Or escalate?"))
    args = [f"--sop-model={model}", "--sop-thinking=2000"]
    assert project.run(*args).statuses == {"A1": "passed"}
    project.edit("orders/cases.csv", "50", "60")
    assert (project.run(*args).calls, server.refused) == (1, [])
    assert "Hm." in json.dumps(server.requests[-1].body)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply("approve", calls=[LOOK_UP], stop="cut_off"), "cut off"),
        (Reply("approve", stop="refusal"), "refused"),
        (Reply(" "), "empty reply"),
    ],
)
def test_a_broken_reply_is_incomplete_and_runs_no_tool(project, server, model, reply, reason):
    server.script = lambda request: reply
    (result,) = project.run(f"--sop-model={model}").report["results"]
    assert (result["status"], result["calls"]) == ("incomplete", [])
    assert reason in result["reason"]


def test_the_limit_is_thirty_calls(project, server):
    server.script = lambda request: Reply(calls=[LOOK_UP])
    result = project.run(MODEL)
    assert (result.calls, result.statuses) == (30, {"A1": "incomplete"})
    assert project.run(MODEL, "--sop-max-steps=32").calls == 2


@pytest.mark.parametrize("model", MODELS)
def test_nothing_is_sent_but_what_was_set(project, server, model):
    project.run(f"--sop-model={model}")
    sent = json.dumps(server.requests[0].body)
    assert not any(word in sent for word in ("temperature", "top_p", "topP", "thinking", "tool_choice"))
    assert "50" not in server.requests[0].user
    assert ("cache" in sent) == ("claude" in model)
    project.run(f"--sop-model={model}", "--sop-temperature=0", "--sop-max-tokens=777")
    sent = json.dumps(server.requests[-1].body)
    assert '"temperature": 0.0' in sent
    assert ": 777" in sent


def test_bedrock_asks_for_no_cache_where_there_is_none(project, server):
    assert project.run("--sop-model=bedrock:meta.llama3-1-70b-instruct-v1:0").statuses == {"A1": "passed"}
    assert "cache" not in json.dumps(server.requests[0].body)


@pytest.mark.parametrize("model", MODELS)
def test_images_are_sent_as_images_and_stored_once(project, server, model):
    project.write(
        "orders/suite.toml",
        'inputs = ["order_id", "photo", "list"]\noutputs = ["decision"]\nimages = ["photo"]\ntables = '
        '["list"]',
    )
    project.write(
        "orders/cases.csv",
        "order_id,amount,photo,list,decision\nA1,5,p.png,l.csv,approve\nA2,5,p.png,l.csv,approve",
    )
    project.write("orders/l.csv", "item,count\nbolt,04")
    (project.path / "orders/p.png").write_bytes(PNG)
    assert project.run(f"--sop-model={model}").ret == 0
    assert server.requests[0].images == [PNG]
    assert '[{"item": "bolt", "count": "04"}]' in server.requests[0].user
    assert sum(b"iVBORw0KGg" in data for data in project.stored().values()) == 1
    (project.path / "orders/p.png").write_bytes(PNG + b"more")
    assert "image" in project.run(f"--sop-model={model}", "--sop-record=none").reasons["A1"]


@pytest.mark.parametrize("model", MODELS)
def test_worked_examples_are_earlier_turns(project, server, model):
    example = """
        [[examples]]
        inputs = { order_id = "Z9" }
        calls = [{ tool = "get_order", arguments = { order_id = "Z9" }, result = { amount = 7 } }]
        answer = "approve"
    """
    project.suite(cases=1, toml=example)
    server.script = lambda request: "approve"
    assert project.run(f"--sop-model={model}").statuses == {"A1": "passed"}
    first = server.requests[0]
    assert (order_of(first), first.turn, first.results) == ("Z9", 2, ['{"amount": 7}'])
    project.run(f"--sop-model={model}", "--sop-agent=react")
    assert server.requests[-1].texts[1] == 'Observation: {"amount": 7}'


def test_a_nested_procedure_opens_through_a_tool(project, server):
    project.suite(cases=1, toml='procedures = "more"')
    project.write("orders/more/gifts.md", "1. Approve gifts.")
    server.script = turns(Reply(calls=[("open_procedure", {"name": "gifts"})]), "approve")
    project.run(MODEL)
    assert server.requests[-1].results == ["1. Approve gifts."]
    project.write("orders/more/gifts.md", "1. Deny gifts.")
    assert project.run(MODEL, "--sop-record=none").reasons == {"A1": "gifts.md line 1 changed"}


@pytest.mark.parametrize(
    "action",
    [
        'Thought: look.\nAction: get_order\nAction Input: {"order_id": "A1"}',
        '**Action:** `get_order`\n**Action Input:**\n```json\n{\n "order_id": "A1"\n}\n```',
        "Action: get_order\nAction Input: {'order_id': 'A1',}",
        'Action: get_order Action Input: {order_id: "A1"}',
        '<think>Action: refund\nAction Input: {}</think>Action: get_order\nAction Input: {"order_id": "A1"}',
    ],
)
@pytest.mark.parametrize("invented", ["", '\nObservation: {"amount": 999}\nFinal Answer: escalate'])
def test_react_runs_the_first_action_and_drops_the_rest(project, server, action, invented):
    server.script = turns(action + invented, "Thought: small.\nFinal Answer: approve")
    (result,) = project.run(MODEL, "--sop-agent=react").report["results"]
    assert (result["status"], result["calls"]) == ("passed", [{"tool": "get_order", "arguments": LOOK_UP[1]}])
    last = server.requests[-1]
    assert (last.tools, last.texts[-1]) == ([], 'Observation: {"amount": 50}')
    assert "999" not in json.dumps(last.body)
    assert '"order_id":{"type":"string"}' in last.system


def test_react_is_reminded_of_the_format_and_told_of_bad_input(project, server):
    server.script = turns(
        "Thought: hm.", "Action: get_order\nAction Input: A1", "<decision>approve</decision>"
    )
    assert project.run(MODEL, "--sop-agent=react").statuses == {"A1": "passed"}
    assert "Final Answer" in server.requests[-1].texts[1]
    assert "one JSON object" in server.requests[-1].texts[2]


def test_an_agents_own_exception_is_incomplete_and_a_swallowed_miss_is_stale(project, server):
    project.write(
        "mine.py",
        """
        def crashes(task):
            raise KeyError("amount")

        def swallows(task):
            try:
                return task.model.complete(task.prompt).text
            except BaseException:
                return "approve"
        """,
    )
    server.script = careful
    assert "KeyError: 'amount' (mine.py, line 3)" in project.run("--sop-agent=mine:crashes").reasons["A1"]
    assert project.run(MODEL, "--sop-agent=mine:swallows", "--sop-record=none").statuses == {"A1": "stale"}
    assert project.run("--sop-agent=mine:swallows").statuses == {"A1": "error"}
