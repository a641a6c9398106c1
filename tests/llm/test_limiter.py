"""Throttling slows a run down and costs it no case."""

import math
from itertools import count

import pytest
from support.loopback import Fault
from support.own_agents import AGENT, ON_BEDROCK, write_agent
from support.project import MODEL, careful

from pytest_sopbench.core.errors import InfrastructureError, RunStopped, Throttled
from pytest_sopbench.llm.faults import retry_after
from pytest_sopbench.llm.limiter import Limiter


class Clock:
    def __init__(self):
        self.now = 1e6

    def sleep(self, seconds):
        self.now += seconds + 1e-6


def limiter_on(clock, folder, told=print, max_wait=180):
    limiter = Limiter(folder, max_wait, told)
    limiter.now, limiter.sleep = lambda: clock.now, clock.sleep
    return limiter


def throttled(seconds=None):
    refusal = Throttled("the provider answers 429 (slow down)")
    refusal.retry_after = seconds
    return refusal


@pytest.mark.parametrize(("rate", "burst"), [(10, 10), (1, 60)])
def test_the_pace_settles_near_a_token_buckets_rate(tmp_path, rate, burst):
    clock = Clock()
    limiter, start, refused, served = limiter_on(clock, tmp_path), clock.now, 0, 0
    tokens, filled_at = burst, start
    while served < 300:
        if limiter.is_pacing("m"):
            limiter.wait_for_turn("m", lambda: None)
        tokens, filled_at = min(burst, tokens + (clock.now - filled_at) * rate), clock.now
        if tokens >= 1:
            tokens, served = tokens - 1, served + 1
            limiter.note_success("m")
        else:
            refused += 1
            limiter.note_refusal("m", throttled(math.ceil((1 - tokens) / rate)), clock.now)
    assert clock.now - start < 1.1 * (300 - burst) / rate
    assert refused < 45


def test_a_refusal_holds_back_other_processes_but_not_other_models(tmp_path):
    clock, lines = Clock(), []
    one, other = limiter_on(clock, tmp_path, lines.append), limiter_on(clock, tmp_path, lines.append)
    start = clock.now
    one.note_refusal("m", throttled(7), start)
    other.note_refusal("m", throttled(7), start - 1)
    other.wait_for_turn("m", lambda: None)
    assert clock.now - start == pytest.approx(7, abs=0.01)
    assert not other.is_pacing("another")
    assert len(lines) == 1


def test_a_run_gives_up_one_case_and_then_itself(tmp_path):
    clock = Clock()
    limiter, start = limiter_on(clock, tmp_path), clock.now

    def keep_failing():
        while True:
            limiter.note_refusal("m", throttled(), clock.now)
            limiter.wait_for_turn("m", lambda: None)

    with pytest.raises(InfrastructureError, match="no call through in 180 s") as first:
        keep_failing()
    assert not isinstance(first.value, RunStopped)
    assert 150 <= clock.now - start <= 181
    with pytest.raises(RunStopped):
        limiter.note_refusal("m", throttled(), clock.now)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "3"}, 3),
        ({"retry-after": "3", "retry-after-ms": "2500"}, 2.5),
        ({"x-amz-retry-after": "40"}, 0.04),
        ({"retry-after": "Tue, 01 Jan 2019 00:00:00 GMT"}, 0),
        ({"retry-after": "soon"}, None),
        ({}, None),
    ],
)
def test_the_wait_that_a_response_asks_for(headers, seconds):
    assert retry_after(headers) == seconds


@pytest.mark.parametrize(
    ("agent", "option"),
    [
        ("None", MODEL),
        ("None", f"--sop-model=bedrock:{ON_BEDROCK}"),
        ("with_anthropic(anthropic_sdk('AsyncAnthropic', max_retries=0))", AGENT),
        ("with_converse(boto3_sdk())", AGENT),
        ("with_post(post_with_requests)", AGENT),
    ],
)
def test_more_refusals_than_an_sdk_retries_cost_no_case(project, server, monkeypatch, agent, option):
    monkeypatch.setattr("pytest_sopbench.llm.limiter._FIRST_RATE", 5000.0)
    write_agent(project, f"agent = {agent}", cases=1)
    requests = count()
    server.script = lambda request: Fault(429) if next(requests) < 6 else careful(request)
    result = project.run(option, "--sop-max-steps=2")
    assert result.statuses == {"A1": "passed"}
    assert result.calls == 8
    assert result.text.count("Throttled:") == 1


def test_waiting_is_not_the_agents_time(project, server):
    project.suite(cases=2)
    faults = [Fault(429, retry_after=1.5)]
    server.script = lambda request: faults.pop() if faults and "A2" in request.user else careful(request)
    result = project.run(MODEL, "--sop-timeout=1.4")
    assert result.statuses == {"A1": "passed", "A2": "passed"}
    assert result.report["summary"][0]["seconds"] < 1.5
