"""Each way in which a provider says no ends the case, or the run, as it should."""

from itertools import chain, repeat

import pytest
from support.loopback import Fault
from support.loopback.sso import expire_login
from support.own_agents import AGENT, record_and_replay, write_agent
from support.project import unless

from pytest_sopbench.core.errors import InfrastructureError, Overflow, Refused, RunStopped, Throttled
from pytest_sopbench.llm.faults import error_message, refusal

CLAUDE, GEMINI, RESPONSES, CHAT = (
    "claude-sonnet-4-6",
    "gemini:gemini-3-pro",
    "responses:gpt-6",
    "openai:gpt-4o",
)


@pytest.mark.parametrize(
    ("name", "fault", "words"),
    [
        (CLAUDE, Fault.usage_limit(400), "reached its usage limit"),
        (CLAUDE, Fault.usage_limit(429), "reached its usage limit"),
        (RESPONSES, Fault.unknown_model(), "has no model gpt-6"),
        (GEMINI, Fault.unknown_model(), "has no model gemini-3-pro"),
        (GEMINI, Fault.no_credit(), "credit is spent"),
        (CHAT, Fault.no_credit(), "credit is spent"),
        (GEMINI, Fault(400, "API key not valid. Please pass a valid API key."), "Check GEMINI_API_KEY"),
        ("openai:gpt-6", "never reached", "Use --sop-model=responses:gpt-6"),
    ],
)
def test_the_run_stops_at_once(caller, server, name, fault, words):
    server.script = lambda request: fault
    with pytest.raises(RunStopped):
        caller.run(name)
    assert words in caller.guard.stopped
    assert len(server.requests) == 1


def test_an_expired_login_stops_the_run(caller, monkeypatch, tmp_path):
    expire_login(monkeypatch, tmp_path)
    with pytest.raises(RunStopped, match="aws sso login"):
        caller.run("bedrock:us.anthropic.claude-sonnet-4-6")


@pytest.mark.parametrize("name", ["bedrock:us.amazon.nova-9", "gpt-4o", CHAT, GEMINI])
def test_another_makers_unknown_model_gets_no_advice_on_claude(caller, server, name):
    server.script = lambda request: Fault.unknown_model()
    with pytest.raises(RunStopped, match="Check the id") as stop:
        caller.run(name)
    assert "claude" not in str(stop.value)


@pytest.mark.parametrize(
    ("name", "sampling", "option"),
    [
        ("claude-opus-4-7", {"temperature": 0.2}, "--sop-temperature"),
        ("claude-opus-4-7", {"thinking": "2000"}, "--sop-thinking"),
        ("bedrock:us.anthropic.claude-opus-5-6", {"thinking": "off"}, "--sop-thinking"),
        (RESPONSES, {"max_tokens": 5}, "--sop-max-tokens"),
    ],
)
def test_a_refused_option_is_named_and_stops_the_run_after_three_cases(
    caller, server, name, sampling, option
):
    for case in range(5):
        with pytest.raises(InfrastructureError, match=option):
            caller.run(name, case=str(case), **sampling)
    assert option in caller.guard.stopped
    assert len(server.requests) == 3


def test_an_own_clients_refused_setting_stops_the_run_too(project, server):
    write_agent(project, "agent = with_post(post_with_requests)", cases=6)
    server.script = lambda request: Fault.bad_parameter("temperature")
    result = project.run(AGENT)
    assert result.calls == 3
    assert set(result.statuses.values()) == {"error"}
    assert "so the run stops" in result.text


@pytest.mark.parametrize(("has_answered", "requests"), [(False, 3), (True, 6)])
def test_another_refusal_stops_the_run_only_if_the_model_has_answered_no_case(
    caller, server, has_answered, requests
):
    if has_answered:
        server.script = lambda request: "done"
        caller.run(CLAUDE)
    server.script = lambda request: Fault(400, "messages.0.content.1: the temperature chart is no image")
    for case in range(5):
        with pytest.raises(InfrastructureError):
            caller.run(CLAUDE, case=str(case))
    assert len(server.requests) == requests


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        (GEMINI, Fault.gemini_quota()),
        ("openai:gemini-3-pro", Fault.gemini_quota()),
        (CHAT, Fault.tokens_per_minute()),
    ],
)
def test_throttling_in_other_words_is_waited_out_by_the_runs_limiter(caller, server, name, fault):
    answers = chain([fault], repeat("done"))
    server.script = lambda request: next(answers)
    assert caller.run(name).text == "done"
    assert caller.guard.limiter.is_pacing(name.partition(":")[2])


def test_geminis_wait_is_read_from_its_error():
    error = {"code": 429, "message": "You exceeded your current quota.", "details": [{"retryDelay": "7.5s"}]}
    fault = refusal(429, error_message([{"error": error}]), "gemini-3-pro", None)
    assert isinstance(fault, Throttled)
    assert fault.retry_after == 7.5


def test_a_request_that_is_too_large_is_still_an_overflow():
    assert isinstance(refusal(413, "request_too_large", "any", None), Overflow)


def test_geminis_overflow_is_one(caller, server):
    server.script = lambda request: Fault.overflow()
    with pytest.raises(Overflow):
        caller.run(GEMINI)


@pytest.mark.parametrize(
    ("name", "fault"), [(CHAT, Fault.failed()), (RESPONSES, Fault.failed()), (RESPONSES, Fault.queued())]
)
def test_an_outage_with_the_status_of_an_answer_is_an_error_and_is_not_recorded(caller, server, name, fault):
    server.script = lambda request: fault
    with pytest.raises(InfrastructureError, match="gave no answer") as error:
        caller.run(name)
    assert not isinstance(error.value, (Refused, RunStopped))
    assert caller.gateway.player.used == []


@pytest.mark.parametrize(
    ("name", "fault", "stop"),
    [
        (CHAT, Fault.filtered(), "refusal"),
        (RESPONSES, Fault.filtered(), "refusal"),
        (GEMINI, Fault.filtered(), "refusal"),
        (CHAT, Fault.tool_use_failed(), "malformed"),
        (GEMINI, Fault.tool_use_failed(), "malformed"),
    ],
)
def test_a_filtered_or_malformed_reply_is_the_models_and_leaves_a_budget_working(
    caller, server, name, fault, stop
):
    caller.guard.budget = 1
    server.script = lambda request: fault
    assert caller.run(name).stop == stop
    assert caller.run(name, live=False).stop == stop
    assert caller.guard.stopped is None


def test_an_own_clients_malformed_call_replays_as_the_same_miss(project, server):
    write_agent(project, "agent = with_openai(openai_sdk())")
    server.script = unless(["A1"], Fault.tool_use_failed())
    assert record_and_replay(project).statuses == {"A1": "incomplete", "A2": "passed"}


@pytest.mark.parametrize(
    ("status", "message"), [(404, "thread_not_found"), (400, "Previous response with id 'r' not found")]
)
def test_a_conversation_that_the_provider_no_longer_holds_is_recorded_from_its_start(status, message):
    ending = refusal(status, message, "a-model", None)
    assert not isinstance(ending, RunStopped)
    assert "--sop-record=all" in str(ending)


@pytest.mark.parametrize("status", [400, 422])
def test_a_refused_signature_is_recorded_from_its_start_whatever_the_status(status):
    assert "--sop-record=all" in str(refusal(status, "Invalid signature in thinking block", "a-model", None))
