import os
import random
import signal
import subprocess
import sys
import threading

import pytest
from support.loopback import Fault
from support.project import MODEL, careful, unless

MODELS = ["claude-4-opus", "bedrock:claude-4-opus", "openai:gpt-4o"]


@pytest.mark.parametrize(
    ("model", "variable"),
    [("claude-4-opus", "ANTHROPIC_API_KEY"), ("bedrock:claude-4-opus", "AWS_ACCESS_KEY_ID")],
)
def test_no_key_and_no_recording_is_one_short_message(project, model, variable):
    for name in "abcdefghijklmnop":
        project.suite(name, cases=20)
    project.without_keys()
    result = project.run(f"--sop-model={model}")
    assert result.ret == 1
    assert result.calls == 0
    assert result.text.count(variable) == 1
    assert "--sop-agent=reference" in result.text
    assert len(result.outlines) < 25


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("fault", [Fault(401), Fault(403), Fault(404), Fault.no_credit()])
def test_a_fault_that_every_call_would_meet_stops_the_run_once(project, server, model, fault):
    project.suite(cases=6)
    server.script = lambda request: fault
    result = project.run(f"--sop-model={model}", "--sop-min-tsr=0")
    assert result.ret == 1
    assert [*result.statuses.values()] == ["error"] * 6
    assert result.calls <= 3
    assert result.text.count(result.reasons["A1"][:30]) == 1
    assert not project.stored()


@pytest.mark.parametrize("workers", [[], ["-n2"]])
def test_a_retired_model_is_named_and_never_swapped(project, server, workers):
    project.suite(cases=20)
    server.script = lambda request: Fault(404)
    result = project.run("--sop-model=claude-4-opus", *workers)
    assert {request.model for request in server.requests} == {"claude-opus-4-20250514"}
    assert result.ret == 1
    assert result.text.count("reported retired") == 1
    assert len(result.statuses) == 20
    assert result.calls <= 2
    assert "claude-opus-5" in result.text


@pytest.mark.parametrize("model", MODELS)
def test_a_passing_fault_is_retried_and_never_recorded(project, server, model):
    project.suite(cases=1)
    faults = [Fault(503, "try later"), Fault.dropped()]
    server.script = lambda request: faults.pop() if faults else careful(request)
    assert project.run(f"--sop-model={model}").statuses == {"A1": "passed"}
    assert project.cassettes()[0].read_text().count('"request"') == 2


def test_a_lasting_outage_is_that_cases_error(project, server):
    project.suite(cases=2)
    server.script = unless(["A1"], Fault(429))
    result = project.run(MODEL, "--sop-min-tsr=0", "--sop-max-wait=0.05")
    assert result.ret == 1
    assert result.statuses == {"A1": "error", "A2": "passed"}
    assert len(project.cassettes()) == 1


def test_a_live_run_is_forecast_and_a_replay_is_not(project):
    project.suite()
    assert "4 of 4 cases will call the model; the cost is unknown" in project.run(MODEL).text
    assert "Live run" not in project.run(MODEL).text
    project.cassettes()[0].unlink()
    assert "1 of 4 cases will call the model, for about $" in project.run(MODEL).text
    project.edit("orders/tools.py", "Look up", "Find")
    assert "up to 4 of 4 cases" in project.run(MODEL).text


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "calls"), [(b"n\n", 0), (b"y\n", 2)])
def test_a_person_is_asked_before_a_dear_run(project, server, answer, calls):
    project.suite(cases=1)
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "pytest", MODEL, "--sop-price=claude-sonnet-4-6=9000,9000"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as run:
        os.close(theirs)
        seen = b""
        while b"[y/N]" not in seen:
            seen += os.read(ours, 4096)
        assert not server.requests
        os.write(ours, answer)
        assert run.wait(60) == int(not calls)
        assert len(server.requests) == calls
    os.close(ours)


@pytest.mark.parametrize(("args", "in_flight"), [([], 1), (["--sop-concurrency=3"], 3), (["-n2"], 2)])
@pytest.mark.slow
def test_the_budget_stops_the_run_at_the_cap(project, args, in_flight):
    project.suite(cases=20)
    price = "--sop-price=claude-sonnet-4-6=1000,1000"
    each = project.run(MODEL, price, "--sop-record=off", "-k", "A10").report["summary"][0]["cost"]
    result = project.run(MODEL, price, f"--sop-budget={2.5 * each}", "--sop-min-tsr=0", *args)
    summary = result.report["summary"][0]
    assert result.ret == 1
    assert summary["passed"] + summary["error"] == 20
    assert 3 <= summary["passed"] == len(project.cassettes()) <= 3 + in_flight


def test_an_unknown_price_is_never_zero_and_refuses_a_budget(project):
    project.suite(cases=1)
    refused = project.run("--sop-model=openai:home-made", "--sop-budget=5")
    assert refused.ret == 4
    assert refused.calls == 0
    result = project.run("--sop-model=openai:home-made")
    assert result.report["summary"][0]["cost"] is None
    assert "unknown" in result.text


def test_concurrency_overlaps_the_selected_cases_once_each(project, server):
    project.suite(cases=9)
    together = threading.Barrier(4, timeout=20)
    server.script = lambda request: (together.wait(), careful(request))[1]
    result = project.run(MODEL, "--sop-concurrency=4", "-k", "not A9")
    assert result.ret == 0
    assert result.calls == 16
    assert server.most_at_once == 4
    assert project.run(MODEL, "--sop-record=none", "-k", "not A9").report == result.report
    assert project.run(MODEL, "--sop-concurrency=4", "-n2").ret == pytest.ExitCode.USAGE_ERROR


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
@pytest.mark.slow
def test_a_killed_run_goes_on_where_it_was(project, server, name):
    how = getattr(signal, name)
    project.suite(cases=12)
    undisturbed = project.run(MODEL, "--sop-cassettes=undisturbed")
    last = len(server.requests) + random.Random(how).randrange(4, 20)

    def script(request):
        if len(server.requests) == last:
            run.send_signal(how)
        return careful(request)

    server.script = script
    # A shell's background job ignores Ctrl-C, and so would its children.
    with subprocess.Popen(
        [sys.executable, "-m", "pytest", MODEL, "-q"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        assert run.wait(60) != 0
    resumed = project.run(MODEL)
    # The server's prompt cache is warm the second time, so the two runs cost differently.
    assert [{**entry, "usage": None} for entry in resumed.report["results"]] == [
        {**entry, "usage": None} for entry in undisturbed.report["results"]
    ]
    assert len(server.requests) <= 2 * undisturbed.calls + 2


@pytest.mark.slow
def test_two_runs_at_once_leave_whole_recordings(project):
    project.suite(cases=20)
    command = [sys.executable, "-m", "pytest", MODEL, "-q", "--sop-record=all", "-p", "no:cacheprovider"]
    with subprocess.Popen(command) as one, subprocess.Popen(command) as other:
        assert one.wait(60) == 0
        assert other.wait(60) == 0
    assert project.run(MODEL, "--sop-record=none").ret == 0


@pytest.mark.parametrize("model", MODELS)
def test_time_spent_on_an_outage_is_not_the_agents(project, server, model):
    project.suite(cases=1)
    project.run(f"--sop-model={model}")
    before, faults, over = project.stored(), [Fault(503)], threading.Event()
    server.script = lambda request: faults.pop() if faults else (over.wait(20), "late")[1]
    result = project.run(f"--sop-model={model}", "--sop-record=all", "--sop-timeout=1.5")
    over.set()
    assert result.statuses == {"A1": "error"}
    assert project.stored() == before


def test_a_refused_token_limit_is_not_an_overflow(project, server):
    project.suite(cases=1)
    server.script = lambda request: Fault(400, "max_tokens is too large: the context length is 8192")
    assert "--sop-max-tokens" in project.run(MODEL).reasons["A1"]


def test_typed_and_configured_redactions_add_up(project):
    project.suite(cases=1)
    project.write("pytest.ini", "[pytest]\nsop_redact = Small refunds")
    project.run(MODEL, "--sop-redact=Escalate any")
    assert not any(
        text in data for data in project.stored().values() for text in (b"Small ref", b"Escalate any")
    )


def test_a_fixture_that_prepares_each_case_is_not_bypassed_by_concurrency(project):
    project.suite()
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture(autouse=True)
        def cheap(sop_tools):
            sop_tools.context.data = {**sop_tools.context.data, "amount": "1"}
        """,
    )
    result = project.run(MODEL, "--sop-concurrency=4")
    assert list(result.statuses.values()) == ["passed", "wrong", "passed", "wrong"]
    assert result.text.count("one at a time, because cheap") == 1


@pytest.mark.parametrize("stop", ["pytest.exit('no database')", "pytest.fail('Timeout (>5.0s)')"])
def test_an_interruption_by_pytest_is_an_error_and_spares_the_recording(project, stop):
    project.suite(cases=1)
    project.run(MODEL)
    before = project.cassettes()[0].read_bytes()
    project.edit("orders/tools.py", "    if order_id", f"    import pytest; {stop}\n    if order_id")
    result = project.run(MODEL, "--sop-record=all", "--sop-min-tsr=0")
    assert result.ret == 1
    assert result.statuses == {"A1": "error"}
    assert project.cassettes()[0].read_bytes() == before


def test_the_agent_gets_what_is_redacted_in_a_volatile_result_and_the_recording_does_not(project, server):
    project.suite(cases=1)
    project.edit("orders/tools.py", "@tool", "@tool(volatile=True)")
    project.edit("orders/tools.py", 'return {"', 'return {"card": 4111111111111111, "')
    test = 'def test_it(sop_run): assert sop_run.log[0].result["card"] == 4111111111111111'
    project.write("test_it.py", f'import pytest\n@pytest.mark.sop("orders")\n{test}')
    for mode in ("all", "none"):
        project.run(MODEL, r"--sop-redact=\d{16}", f"--sop-record={mode}").assert_outcomes(passed=2)
    assert "4111111111111111" in server.requests[-1].results[0]
    assert "41111111" not in project.cassettes()[0].read_text(encoding="utf-8")


def test_a_fault_in_a_tool_is_named_with_its_line_and_a_refusal_is_not(project, server):
    project.suite()
    server.script = lambda request: "approve" if request.results else careful(request)
    project.edit("orders/tools.py", '["amount"]', '["amont"]')
    text = project.run(MODEL, "--sop-min-tsr=0").text
    assert "4 warnings: the tool get_order raised KeyError (tools.py, line 9)" in text
    assert "4 warnings: the reference agent did not finish" in text
    project.edit("orders/tools.py", "!=", "==")
    assert "the tool get_order raised" not in project.run(MODEL, "--sop-min-tsr=0").text
