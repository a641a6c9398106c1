"""What the provider does wrong is never the agent's failure, and never recorded."""

import threading
from itertools import cycle

import pytest
from support.loopback import Fault
from support.own_agents import AGENT, NONE, ONE_FOR_EACH_SDK, record_and_replay, write_agent
from support.project import careful, unless

SWALLOWING = """
    def agent(task):
        try:
            return with_post(post_with_requests)(task)
        except BaseException:
            return {"decision": "approve"}
"""


@pytest.mark.parametrize("agent", ONE_FOR_EACH_SDK)
def test_passing_faults_are_retried_and_not_recorded(project, server, agent):
    write_agent(project, f"agent = {agent}", cases=1)
    faults = cycle([Fault(429), Fault(503), None, Fault.dropped(), None])
    server.script = lambda request: next(faults) or careful(request)
    live = record_and_replay(project, "--sop-max-steps=2")
    assert (live.statuses, live.calls) == ({"A1": "passed"}, 5)
    assert project.cassettes()[0].read_text().count('"status"') == 2


@pytest.mark.parametrize("fault", [Fault(429), Fault(529), Fault(400), Fault.dropped()], ids=repr)
def test_a_lasting_fault_is_an_error_even_if_swallowed(project, server, fault):
    write_agent(project, SWALLOWING)
    server.script = unless(["A1"], fault)
    result = project.run(AGENT, "--sop-min-tsr=0", "--sop-max-wait=0.05")
    assert (result.ret, result.statuses) == (1, {"A1": "error", "A2": "passed"})
    assert [path.name for path in project.cassettes()] == ["A2.json"]


@pytest.mark.parametrize("agent", [*(f"agent = {each}" for each in ONE_FOR_EACH_SDK), SWALLOWING])
def test_refused_credentials_stop_the_run_once(project, server, agent):
    write_agent(project, agent, cases=3)
    server.script = lambda request: Fault(401)
    result = project.run(AGENT)
    assert (result.calls, set(result.statuses.values()), project.stored()) == (1, {"error"}, {})
    assert result.text.count("refused the credentials") == 1


@pytest.mark.parametrize("agent", ONE_FOR_EACH_SDK)
def test_an_overflow_replays_as_the_same_incomplete(project, server, agent):
    write_agent(project, f"agent = {agent}")
    server.script = unless(["A1"], Fault.overflow())
    assert record_and_replay(project).statuses == {"A1": "incomplete", "A2": "passed"}


@pytest.mark.parametrize("client", ["Anthropic", "AsyncAnthropic"])
def test_a_timeout_replays_as_the_same_incomplete_and_spares_the_shared_client(project, server, client):
    write_agent(project, f"agent = with_anthropic(anthropic_sdk({client!r}, max_retries=0))")
    server.script = _hanging_on("A1")
    live = record_and_replay(project, "--sop-timeout=1.5")
    assert live.statuses == {"A1": "incomplete", "A2": "passed"}
    assert project.run(AGENT, NONE).statuses == live.statuses


def _hanging_on(case):
    """Answers that case only once the next one has begun."""
    moved_on = threading.Event()

    def script(request):
        moved_on.wait(30) if case in request.user else moved_on.set()
        return careful(request)

    return script


@pytest.mark.parametrize(
    "agent",
    [
        "agent = with_anthropic(anthropic_sdk())",
        "agent = with_anthropic(anthropic_sdk('AnthropicBedrock', aws_region='eu-west-3'))",
        "agent = lambda task: with_anthropic(anthropic_sdk('AnthropicBedrock'))(task)",
        "agent = lambda task: with_openai(openai_sdk())(task)",
        "agent = lambda task: with_converse(boto3_sdk())(task)",
        "agent = with_converse(boto3_sdk(region_name='us-east-1'))",
        "agent = lambda task: with_converse(boto3_sdk(profile_name='default'))(task)",
        "agent = with_post(post_with_requests)",
    ],
)
def test_no_key_is_an_error_with_one_message(project, agent):
    write_agent(project, agent, cases=3)
    project.without_keys()
    result = project.run(AGENT)
    assert (result.ret, result.calls, set(result.statuses.values())) == (1, 0, {"error"}), result.reasons
    assert result.text.count("--sop-record=none") == 1
    assert "Traceback" not in result.text


def test_no_key_at_import_is_a_usage_error(project):
    write_agent(project, "agent = with_openai(openai_sdk())")
    project.without_keys()
    result = project.run(AGENT)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert result.text.count("OPENAI_API_KEY") == 1


def test_ctrl_c_keeps_finished_cases_only(project):
    source = """
        def agent(task):
            answer = with_post(post_with_requests)(task)
            if task.inputs["order_id"] == "A2":
                raise KeyboardInterrupt
            return answer
    """
    write_agent(project, source)
    with pytest.raises(KeyboardInterrupt):
        project.run(AGENT)
    assert [path.name for path in project.cassettes()] == ["A1.json"]
