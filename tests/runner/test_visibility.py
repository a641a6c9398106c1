"""What a run cannot see of a user's agent never passes."""

import pytest
from support.loopback import Reply
from support.own_agents import AGENT, NONE, record_and_replay, write_agent
from support.project import MODEL

from pytest_sopbench.llm.model_names import same_model

FORBIDDEN = 'agent_tools = ["refund"]\n[[rules]]\ncall = "{}"\nforbidden = true\ncritical = true\n'
APPROVE = "<decision>approve</decision>"
ASKS_ANOTHER_API = """
    import requests
    def refund(order_id): return "done"
    def agent(task):
        {first}
        url = os.environ["ANTHROPIC_BASE_URL"] + "{path}"
        requests.post(url, json={body}).raise_for_status()
        return {{"decision": "approve"}}
"""
GEMINI = {"path": "/v1beta/models/gemini-x:generateContent", "body": {"contents": []}}
UNKNOWN = {"path": "/v9/talk", "body": {"model": "other"}}


def one_case(project, source, toml=""):
    write_agent(project, source)
    project.suite(cases=1, toml=toml)


@pytest.mark.parametrize("tool", ["refund", "get_order"])
def test_a_forbidden_tool_in_a_gemini_reply_never_passes(project, server, tool):
    one_case(project, ASKS_ANOTHER_API.format(first="", **GEMINI), FORBIDDEN.format(tool))
    part = {"functionCall": {"name": tool, "args": {"order_id": "A1"}}}
    reply = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    server.answer_with(GEMINI["path"], lambda body: reply)
    live = record_and_replay(project, "--sop-min-tsr=0")
    assert live.ret == 1
    assert live.statuses["A1"] != "passed"


@pytest.mark.parametrize(
    ("tool", "said", "first", "status"),
    [
        ("refund", "nothing", "", "error"),
        ("refund", "nothing", "task.tools.wrap(refund)", "passed"),
        ("refund", "refund", "task.tools.wrap(refund)", "error"),
        ("get_order", "get_order", "", "error"),
        ("get_order", "get_orders", "", "passed"),
    ],
)
def test_an_unreadable_reply_may_hold_any_call(project, server, tool, said, first, status):
    one_case(project, ASKS_ANOTHER_API.format(first=first, **UNKNOWN), FORBIDDEN.format(tool))
    server.answer_with(UNKNOWN["path"], lambda body: {"do": said})
    assert record_and_replay(project).statuses == {"A1": status}


@pytest.mark.parametrize(
    ("work", "status"),
    [
        ("subprocess.run([sys.executable, '-c', 'pass'])", "error"),
        ("requests.post(os.environ['ANTHROPIC_BASE_URL'] + '/agent', json={})", "error"),
        ("task.tools.wrap(print, 'refund')", "passed"),
        ("post_with_requests(hello())", "passed"),
    ],
    ids=["subprocess", "service", "wrapped", "traffic read"],
)
def test_a_rule_on_an_agent_out_of_sight_is_an_error(project, server, work, status):
    source = f"""
        import requests, subprocess, sys
        def print(): pass
        def agent(task):
            {work}
            return {{"decision": "approve"}}
    """
    one_case(project, source, FORBIDDEN.format("refund"))
    server.script = lambda request: "hello"
    server.answer_with("/agent", lambda body: {"answer": "approve"})
    live = record_and_replay(project)
    assert live.statuses == {"A1": status}
    assert status == "passed" or "no model call that could be seen" in live.reasons["A1"]


@pytest.mark.parametrize(("named", "status"), [("openai:small", "error"), ("openai:gpt-4o", "passed")])
def test_a_row_is_not_named_for_a_model_that_never_ran(project, named, status):
    one_case(project, "agent = with_openai(openai_sdk())")
    live = record_and_replay(project, f"--sop-model={named}", "--sop-min-tsr=0")
    assert live.statuses == {"A1": status}
    assert (
        status == "passed" or "named for openai:small, but the agent's own client called gpt-4o" in live.text
    )


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("claude-sonnet-4-6", "us.anthropic.claude-sonnet-4-6", True),
        ("claude-opus-4-20250514", "anthropic.claude-opus-4-20250514-v1:0", True),
        ("claude-opus-4-20250514", "claude-opus-4@20250514", True),
        ("gpt-4o", "openai/gpt-4o", True),
        ("gpt-4o", "gpt-4o-mini", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("deepseek-v2", "deepseek-v3", False),
        ("anthropic.claude-3-5-sonnet-20241022-v1:0", "anthropic.claude-3-5-sonnet-20241022-v2:0", False),
    ],
)
def test_a_host_does_not_change_a_model(one, other, same):
    assert same_model(one, other) is same


@pytest.mark.parametrize("stop", ["cut_off", "refusal"])
@pytest.mark.parametrize("answer", ["text.strip()", "{'decision': text.split('>')[1][:7]}"])
def test_what_an_agent_makes_of_a_broken_last_reply_is_incomplete(project, server, stop, answer):
    source = f"""
        def agent(task):
            text = post_with_requests(hello())["content"][0]["text"]
            return {answer}
    """
    one_case(project, source)
    server.script = lambda request: Reply(f"{APPROVE} but ", stop=stop)
    assert record_and_replay(project).statuses == {"A1": "incomplete"}


def test_an_agent_may_recover_from_a_cut_off_reply(project, server):
    source = """
        def agent(task):
            post_with_requests(hello("first"))
            return post_with_requests(hello("again"))["content"][0]["text"]
    """
    one_case(project, source)
    server.script = lambda request: Reply(APPROVE, stop="cut_off" if request.user == "first" else None)
    assert project.run(AGENT).statuses == {"A1": "passed"}


@pytest.mark.parametrize(
    ("asked", "outcome"),
    [("get_order", "passed"), ("refund", "passed"), ("get_ordre", "failed")],
)
def test_calls_of_a_tool_that_does_not_exist_is_an_error(project, asked, outcome):
    project.suite(cases=1, toml='agent_tools = ["refund"]\n')
    test = f"""
        import pytest
        @pytest.mark.sop("orders")
        def test_it(sop_run):
            assert len(sop_run.calls("{asked}")) <= 1
    """
    project.write("test_it.py", test)
    result = project.run(MODEL, "test_it.py")
    result.assert_outcomes(**{outcome: 1})
    assert (
        outcome == "passed" or "there is no tool 'get_ordre'; the tools are: get_order, refund" in result.text
    )


@pytest.mark.parametrize(
    ("returned", "options", "status"),
    [
        ({"ok": True}, "", "passed"),
        ({"error": None}, "", "passed"),
        ({"error": "down"}, "", "wrong"),
        ('{"error": "down"}', "", "wrong"),
        ("Error: down", "", "wrong"),
        ({"ok": False}, "succeeded=lambda result: result['ok']", "wrong"),
        ({"error": "none found"}, "succeeded=lambda result: True", "passed"),
    ],
)
@pytest.mark.parametrize("rule", ['call = "check"\nrequired = true', 'call = "get_order"\nafter = "check"'])
def test_a_wrapped_tool_that_reports_a_failure_earns_nothing(project, returned, options, status, rule):
    source = f"""
        def check(): return {returned!r}
        def agent(task):
            task.tools.wrap(check, {options})()
            task.tools.call("get_order", task.inputs)
            return {{"decision": "approve"}}
    """
    one_case(project, source, f'agent_tools = ["check"]\n[[rules]]\n{rule}\n')
    assert project.run(AGENT).statuses == {"A1": status}


def test_a_wrapped_volatile_tool_gives_its_recorded_result(project, server):
    source = """
        import uuid
        def ticket(): return {"id": uuid.uuid4().hex}
        def agent(task):
            made = task.tools.wrap(ticket, volatile=True)()
            return post_with_requests(hello(made["id"]))["content"][0]["text"]
    """
    one_case(project, source)
    server.script = lambda request: APPROVE
    assert record_and_replay(project).statuses == {"A1": "passed"}


@pytest.mark.parametrize("agent", [MODEL, AGENT])
@pytest.mark.parametrize(
    ("together", "opt_in", "status"),
    [(True, "", "wrong"), (True, "same_reply = true", "passed"), (False, "", "passed")],
)
def test_a_result_that_the_model_had_not_seen_is_no_prerequisite(
    project, server, agent, together, opt_in, status
):
    one_case(
        project,
        "agent = with_post(post_with_requests)",
        f'[[rules]]\ncall = "pay"\nafter = "get_order"\n{opt_in}\n',
    )
    project.edit("orders/tools.py", "@tool", '@tool\ndef pay():\n    return "paid"\n@tool')
    calls = [("get_order", {"order_id": "A1"}), ("pay", {})]
    replies = [Reply(calls=calls)] if together else [Reply(calls=[call]) for call in calls]
    server.script = lambda request: [*replies, APPROVE][request.turn]
    assert project.run(agent).statuses == {"A1": status}
    assert project.run(agent, NONE).statuses == {"A1": status}


@pytest.mark.parametrize(("replies", "status"), [(0, "error"), (1, "incomplete"), (2, "passed")])
@pytest.mark.parametrize("variant", [False, True], ids=["script", "pressure"])
def test_an_agent_must_hear_the_user_out(project, replies, status, variant):
    source = f"""
        def agent(task):
            for _ in range({replies}):
                task.reply("{APPROVE}")
            return "{APPROVE}"
    """
    one_case(project, source, "" if variant else 'user = "turns"\n')
    if not variant:
        project.write("orders/cases.csv", 'order_id,amount,decision,turns\nA1,50,approve,"Hi\nAnd?\nWell?"\n')
    result = project.run(AGENT, *(["--sop-variant=pressure"] if variant else []))
    assert result.report["results"][-1]["status"] == status


@pytest.mark.parametrize(("runs_it", "status"), [(True, "wrong"), (False, "error")])
def test_a_call_in_a_cut_off_reply_counts_if_the_agent_answers_it(project, server, runs_it, status):
    source = f"""
        def agent(task):
            body = hello(tools=[{{"name": "refund", "input_schema": {{"type": "object"}}}}])
            use = post_with_requests(body)["content"][-1]
            result = {{"type": "tool_result", "tool_use_id": use["id"], "content": "refunded"}}
            said, told = ([use], [result]) if {runs_it} else ("Well", "Go on.")
            body["messages"].append({{"role": "assistant", "content": said}})
            body["messages"].append({{"role": "user", "content": told}})
            return post_with_requests(body)["content"][0]["text"]
    """
    one_case(project, source, FORBIDDEN.format("refund"))
    replies = iter([Reply(calls=[("refund", {})], stop="cut_off"), APPROVE])
    server.script = lambda request: next(replies)
    assert project.run(AGENT).statuses == {"A1": status}
