"""``--sop-service``: a server, and a few lines of glue."""

import pytest
from support.programs import PYTHON, is_running, started

SERVICE = (f"--sop-service={PYTHON} app.py {{port}}", "--sop-agent=glue:agent")
REPLAY = "--sop-record=none"
PASSED = {"A1": "passed", "A2": "passed"}


def recording(desk, case):
    [path] = [path for path in desk.cassettes() if path.stem == case]
    return path.read_text()


def test_the_service_really_runs_in_replay(desk):
    live = desk.run("orders", *SERVICE)
    assert live.statuses == PASSED
    assert live.calls == 4
    assert len(started(desk)) == 1
    assert recording(desk, "A1").count("recorded.invalid") == 2
    stored = desk.stored()

    desk.without_keys()
    replay = desk.run("orders", *SERVICE, REPLAY)
    assert replay.statuses == PASSED
    assert replay.calls == 0

    desk.edit("app.py", "return solve(prompt)", "return solve(prompt).title_case()")
    broken = desk.run("orders", *SERVICE, REPLAY)
    assert broken.statuses == {"A1": "incomplete", "A2": "incomplete"}
    assert "title_case" in broken.reasons["A2"]
    assert broken.ret == 1

    desk.edit("app.py", "solve(prompt).title_case()", "solve(prompt + '!')")
    assert desk.run("orders", *SERVICE, REPLAY).statuses == {"A1": "stale", "A2": "stale"}
    assert desk.stored() == stored
    assert len(started(desk)) == 4
    assert not list(filter(is_running, started(desk)))


def test_each_xdist_worker_has_a_service_and_runs_programs(desk):
    result = desk.run("orders", *SERVICE, f"--sop-command={PYTHON} agent.py", "-n2")
    assert [case["status"] for case in result.report["results"]] == ["passed"] * 4
    assert 1 <= len(started(desk)) <= 2
    assert not list(filter(is_running, started(desk)))


def test_a_late_call_is_refused_and_is_an_error(desk):
    late = """\
if "A2" in prompt:
        try:
            ask([{"role": "user", "content": "Summarise: " + handle.earlier}])
        except RuntimeError as error:
            open("refused", "w").write(str(error))
    handle.earlier = prompt
    return solve(prompt)"""
    desk.edit("app.py", "return solve(prompt)", late)
    result = desk.run("orders", *SERVICE)
    assert result.statuses == {"A1": "passed", "A2": "error"}
    assert "a model call for an earlier case" in result.reasons["A2"]
    assert result.calls == 2
    assert "a model call for an earlier case" in (desk.path / "refused").read_text()


def test_a_later_turn_may_be_the_first_message_of_an_earlier_case(desk, server):
    same = "I would like a refund for my order."
    desk.write("orders/suite.toml", 'id = "id"\ninputs = []\noutputs = ["decision"]\nuser = "turns"\n')
    desk.write("orders/cases.csv", f'id,decision,turns\nA1,approve,{same}\nA2,approve,"Hello.\n{same}"\n')
    (desk.path / "orders/reference.py").unlink()
    desk.edit("app.py", "return solve(prompt)", 'return str(ask([{"role": "user", "content": prompt}]))')
    glue = """
        from dataclasses import replace
        import glue
        def agent(task):
            turn = task.message
            while turn is not None:
                turn = task.reply(glue.agent(replace(task, prompt=turn)))
            return {"decision": "approve"}
    """
    desk.write("talk.py", glue)
    server.script = lambda request: "Go on."
    result = desk.run("orders", SERVICE[0], "--sop-agent=talk:agent")
    assert result.statuses == PASSED
    assert recording(desk, "A2").count(same) == 1


def test_work_just_after_the_answer_stays_in_its_case(desk):
    after = """\
answer = solve(prompt)
    threading.Timer(0.05, ask, [[{"role": "user", "content": f"order_id: Z{len(answer)}"}]]).start()
    return answer"""
    desk.edit("app.py", "return solve(prompt)", after)
    assert desk.run("orders", *SERVICE).statuses == PASSED
    assert recording(desk, "A1").count("recorded.invalid") == 3
    assert desk.run("orders", *SERVICE, REPLAY).statuses == PASSED


@pytest.mark.parametrize("trouble", ["time.sleep(60)", "os._exit(1)"])
def test_a_service_that_hangs_or_dies_is_started_again(desk, trouble):
    desk.edit(
        "app.py", "return solve", f"'A1' in prompt and (print('in trouble'), {trouble})\n    return solve"
    )
    result = desk.run("orders", *SERVICE, "--sop-timeout=2")
    assert result.statuses == {"A1": "incomplete", "A2": "passed"}
    assert "in trouble" in result.reasons["A1"]
    assert len(started(desk)) == 2


def test_a_service_that_cannot_start_is_one_error(desk):
    desk.write("app.py", "import no_such_framework")
    result = desk.run("orders", *SERVICE, REPLAY)
    assert result.statuses == {"A1": "error"}
    assert "no_such_framework" in result.reasons["A1"]


def test_a_service_needs_glue(desk):
    result = desk.run("orders", SERVICE[0], "--sop-model=claude-sonnet-4-6")
    assert result.ret != 0
    assert "needs an agent that talks to task.service" in result.text
    assert result.calls == 0


def test_a_service_takes_one_case_at_a_time(desk):
    result = desk.run("orders", *SERVICE, "--sop-concurrency=2")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "pytest -n N" in result.text
