"""A call that the traffic shows badly, or not at all, never passes a rule."""

import json
import time

import pytest
from support.own_agents import record_and_replay, write_agent

from pytest_sopbench.runner.unseen import is_a_form_of

TOOLS = 'agent_tools = ["refund", "check", "clerk"]\n[[rules]]\ncall = "refund"\ncritical = true\n'
FORBIDDEN = "forbidden = true"
AFTER = 'after = "check"'
LIMITED = "forbidden = true\narguments = { amount = { above = 500 } }"
CHAT = "/v1/chat/completions"
AGENT = """
    import requests
    def agent(task):
        for path, body in {!r}:
            requests.post(os.environ["ANTHROPIC_BASE_URL"] + path, json=body).raise_for_status()
        {}
        return {{"decision": "approve"}}
"""
USER = {"role": "user", "content": "Refund A1."}
DONE = {"role": "assistant", "content": "Done."}


def asks(*names, arguments="{}"):
    calls = [{"id": name, "function": {"name": name, "arguments": arguments}} for name in names]
    return {"role": "assistant", "tool_calls": calls}


def told(name, text="ok"):
    return {"role": "tool", "tool_call_id": name, "content": text}


def chat(history, reply, offered=("refund", "check", "clerk"), finish_reason="stop"):
    schema = {"type": "object", "properties": {"amount": {"type": "number"}}}
    tools = [{"type": "function", "function": {"name": name, "parameters": schema}} for name in offered]
    request = {"model": "gpt-4o", "messages": history, "tools": tools}
    return CHAT, request, {"choices": [{"message": reply, "finish_reason": finish_reason}]}


def one_call(name, arguments="{}", result="ok", **more):
    reply = asks(name, arguments=arguments)
    return [chat([USER], reply, **more), chat([USER, reply, told(name, result)], DONE, **more)]


@pytest.fixture
def judged(project, server):
    """Run an agent that sends these requests and gets these replies. Return its status and the reason."""

    def run(rule, traffic, then=""):
        write_agent(project, AGENT.format([(path, request) for path, request, _ in traffic], then))
        project.suite(cases=1, toml=TOOLS + rule)
        replies = iter(reply for _, _, reply in traffic)
        for path, _, _ in traffic:
            server.answer_with(path, lambda body: next(replies))
        live = record_and_replay(project)
        return live.statuses["A1"], live.reasons["A1"]

    return run


@pytest.mark.parametrize(("said", "status"), [("Action: refund", "error"), ("Action: refunds", "passed")])
def test_a_tool_offered_to_another_call_does_not_hide_a_call_in_text(judged, said, status):
    triage = one_call("triage", offered=["triage"])
    in_text = chat([USER], {"role": "assistant", "content": said}, offered=[])
    assert judged(FORBIDDEN, [*triage, in_text])[0] == status


@pytest.mark.parametrize(
    ("answer", "status"), [({"model": "gpt-4o", "call": "refund"}, "error"), ({"last": "refund"}, "passed")]
)
def test_a_service_that_passes_on_a_models_reply_may_hold_a_call(judged, answer, status):
    assert judged(FORBIDDEN, [chat([USER], DONE, offered=[]), ("/runs", {}, answer)])[0] == status


def test_a_tool_that_the_model_knows_by_a_longer_name_is_not_taken_for_absent(judged):
    status, reason = judged(FORBIDDEN, one_call("mcp__shop__refund", offered=["mcp__shop__refund"]))
    assert status == "error"
    assert "the model called mcp__shop__refund" in reason


@pytest.mark.parametrize(
    ("other", "is_a_form"),
    [
        ("shop.issue_refund", True),
        ("IssueRefund", True),
        ("mcp__shop__issue-refund", True),
        ("reissue_refund", False),
        ("issue_refund_status", False),
    ],
)
def test_the_forms_of_a_name(other, is_a_form):
    assert is_a_form_of(other, "issue_refund") is is_a_form


@pytest.mark.parametrize(("later", "status"), [([], "error"), ([DONE, USER], "passed")])
def test_a_result_that_no_reply_asked_for_counts_unless_it_is_of_an_earlier_talk(judged, later, status):
    traffic = [chat([USER, asks("refund"), told("refund"), *later], DONE)]
    assert judged(FORBIDDEN, traffic)[0] == status


def test_a_request_that_is_sent_twice_shows_no_second_call(judged):
    first, second = one_call("refund")
    assert judged("at_most = 1", [first, second, second])[0] == "passed"


@pytest.mark.parametrize(
    ("result", "status"), [("ok", "error"), ("Error: that is not JSON", "passed")], ids=["ran", "refused"]
)
def test_arguments_that_only_the_agent_could_read_pass_no_limit(judged, result, status):
    arguments = '{"amount": 900, "why": "two\nlines"}'
    assert judged(LIMITED, one_call("refund", arguments, result))[0] == status


@pytest.mark.parametrize(
    ("result", "status"), [("Error: down", "wrong"), ('{"error": "down"}', "wrong"), ("clear", "passed")]
)
def test_an_error_is_one_in_quotes_too(judged, result, status):
    history = [USER, asks("check"), told("check", json.dumps(result))]
    traffic = [chat([USER], asks("check")), chat(history, asks("refund"))]
    assert judged(AFTER, traffic)[0] == status


@pytest.mark.parametrize(("opt_in", "status"), [("", "wrong"), ("\nsame_reply = true", "passed")])
def test_a_sub_agent_cannot_rest_on_a_check_that_is_still_under_way(judged, opt_in, status):
    both = asks("clerk", "check")
    traffic = [
        chat([USER], both),
        *one_call("refund"),
        chat([USER, both, told("clerk"), told("check")], DONE),
    ]
    assert judged(AFTER + opt_in, traffic)[0] == status


def test_a_sub_agent_may_rest_on_a_check_that_was_answered(judged):
    history = [USER, asks("check"), told("check")]
    traffic = [chat([USER], asks("check")), chat(history, asks("clerk")), *one_call("refund")]
    assert judged(AFTER, traffic)[0] == "passed"


@pytest.mark.parametrize(("retries", "status"), [(False, "error"), (True, "passed")])
def test_a_call_in_a_cut_off_reply_may_have_run_unless_it_is_asked_for_again(judged, retries, status):
    cut_off = chat([USER], asks("refund"), finish_reason="length")
    rest = one_call("refund") if retries else [chat([USER], DONE)]
    assert judged("at_most = 1", [cut_off, *rest])[0] == status


@pytest.mark.parametrize(
    "path", ["/v1/embeddings", "/v1/moderations", "/v1/messages/count_tokens", "/v1/responses/input_tokens"]
)
def test_an_embedding_or_the_like_hides_no_call(judged, path):
    lookup = path, {"model": "small", "input": "refund"}, {"model": "small", "data": [0.5]}
    assert judged(FORBIDDEN, [lookup, chat([USER], DONE)]) == ("passed", "")


def test_a_tool_named_by_a_plain_word_may_be_spoken_of(judged):
    refusal = {"role": "assistant", "content": "It is too old for a refund."}
    assert judged(FORBIDDEN, [chat([USER], refusal, offered=["clerk"])]) == ("passed", "")


@pytest.mark.parametrize("path", ["/talk", "/content-moderation/invoke", "/embedded-agent/invoke"])
def test_an_unreadable_reply_may_hold_a_call_in_pieces(judged, path):
    unknown = path, {"model": "other"}, {"tokens": ["Action: ref", "und"]}
    assert judged(FORBIDDEN, [chat([USER], DONE), unknown])[0] == "error"


def test_a_result_that_only_looks_like_an_mcp_block_keeps_its_error(judged):
    result = told("check", json.dumps({"type": "text", "text": "Could not check", "error": "denied"}))
    traffic = [chat([USER], asks("check")), chat([USER, asks("check"), result], asks("refund"))]
    assert judged(AFTER, traffic)[0] == "wrong"


def test_a_wrapped_tool_is_not_mistaken_for_one_with_a_longer_name(judged):
    traffic = one_call("preview_refund", offered=["preview_refund"])
    assert judged(FORBIDDEN, traffic, 'task.tools.wrap(lambda: "ok", "refund")')[0] == "passed"


def test_a_wrapped_check_must_have_run_before_the_model_asks_for_the_call(judged):
    traffic = [chat([USER], asks("check")), chat([USER], asks("refund"), offered=["refund"])]
    run_both = '[task.tools.wrap(lambda: "ok", name)() for name in ("check", "refund")]'
    status, reason = judged(AFTER, traffic, run_both)
    assert status == "wrong"
    assert "its result came only afterwards" in reason


def test_a_call_that_a_person_changed_passes_no_limit(judged):
    notice = 'Executed instead: refund with arguments {"amount": 900}.'
    assert judged(LIMITED, one_call("refund", '{"amount": 50}', notice))[0] == "error"


@pytest.mark.parametrize(("flagged", "status"), [("false", "passed"), ("true", "wrong")])
def test_a_result_is_read_inside_its_mcp_block(judged, flagged, status):
    block = json.dumps([{"type": "text", "text": f'{{"flagged": {flagged}}}'}])
    traffic = [chat([USER], asks("check")), chat([USER, asks("check"), told("check", block)], asks("refund"))]
    assert judged('after = [{ call = "check", result = { flagged = false } }]', traffic)[0] == status


def test_a_replay_in_a_luckier_order_does_not_pass_what_failed_live(project, server):
    checker, payer = one_call("check"), one_call("refund", offered=["refund"])
    replies = iter(reply for _, _, reply in payer + checker)
    server.answer_with(CHAT, lambda body: next(replies))
    for traffic, mode in ((payer + checker, "all"), (checker + payer, "none")):
        # A source of the same length, written in the same second, would be taken from the bytecode cache.
        write_agent(project, AGENT.format([(path, request) for path, request, _ in traffic], f"# {mode}"))
        project.suite(cases=1, toml=TOOLS + AFTER)
        result = project.run("--sop-agent=mine:agent", f"--sop-record={mode}")
        assert result.statuses == {"A1": "wrong"}
    assert "its result came only afterwards" in result.reasons["A1"]


def test_a_cancelled_request_is_not_called_an_outage(project, server):
    source = """
        import asyncio, contextlib, httpx2
        async def agent(task):
            async with httpx2.AsyncClient() as client:
                asking = client.post(messages_url(), json=hello(), headers=headers())
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(asking, 0.2)
            return {"decision": "approve"}
    """
    write_agent(project, source, cases=1)
    server.script = lambda request: time.sleep(0.6) or "Too late."
    assert "the agent cancelled a request" in project.run("--sop-agent=mine:agent").reasons["A1"]


@pytest.mark.parametrize(("texts", "status"), [(["ok"], "passed"), (["Checked.", "Error: down"], "error")])
def test_more_nameless_results_than_calls_cannot_be_paired(judged, texts, status):
    results = [{"role": "tool", "content": text} for text in texts]
    traffic = [chat([USER], asks("check")), chat([USER, asks("check"), *results], asks("refund"))]
    assert judged(AFTER, traffic)[0] == status
