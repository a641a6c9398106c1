"""Faults that could go unseen: cases that stop early, are skipped or not collected, and lost baselines."""

import pytest
from support.project import MODEL, careful

REFERENCE = "--sop-agent=reference"
TWO_CALLS = """
    def agent(task):
        case = task.inputs["order_id"]
        pass  # first
        task.model.complete("one " + case)
        pass  # second
        task.model.complete("two " + case)
        return "approve" if int(case[1:]) % 2 else "escalate"
"""


def merged(project, *args):
    for number in (1, 2):
        project.run(*args, f"--sop-shard={number}/2", f"--sop-json={number}.json")
    return project.sopbench("merge", "1.json", "2.json", "-o", "all.json")


@pytest.mark.parametrize("place", ["pass  # first", "pass  # second"])
@pytest.mark.parametrize("mode", ["none", "missing"])
def test_a_crash_part_of_the_way_through_a_replay_is_a_certain_regression(project, server, place, mode):
    project.suite()
    project.write("app.py", TWO_CALLS)
    server.script = lambda request: request.user
    args = [MODEL, "--sop-agent=app:agent"]
    project.run(*args, "--sop-json=base.json")
    project.edit("app.py", place, "assert case != 'A2', 'a new fault'")
    result = project.run(*args, "--sop-baseline=base.json", f"--sop-record={mode}")
    (comparison,) = result.report["comparison"]
    assert (result.ret, result.calls, comparison["certain"], comparison["replayed"]) == (1, 0, ["A2"], True)
    assert project.sopbench("compare", "base.json", "last-run.json")[0] == 1


def test_an_early_end_on_other_replies_than_the_baselines_is_left_to_the_test(project, server):
    project.suite()
    project.write("app.py", TWO_CALLS)
    args = [MODEL, "--sop-agent=app:agent"]
    for words, more in (("old", ["--sop-json=base.json"]), ("new", ["--sop-record=all"])):
        server.script = lambda request, words=words: words
        project.run(*args, *more)
    result = project.run(*args, "--sop-baseline=base.json", "--sop-max-steps=1", "-k", "A1")
    assert [(each["lost"], each["certain"]) for each in result.report["comparison"]] == [(["A1"], [])]


@pytest.mark.parametrize("how", ["-n2", "--continue-on-collection-errors"])
def test_a_suite_that_cannot_be_collected_fails_the_reports_and_the_merge(project, how):
    project.suite()
    project.write("bad/suite.toml", "id = ")
    result = project.run(REFERENCE, how, "--sop-markdown=out.md")
    assert result.report["failures"] == ["pytest could not collect bad/suite.toml, so cases may be missing."]
    assert "SOP results: Failed" in (project.path / "out.md").read_text(encoding="utf-8")
    status, text = merged(project, REFERENCE, how)
    assert (status, "could not collect bad/suite.toml" in text) == (1, True)


@pytest.mark.parametrize(
    "gate", ["--sop-baseline=base.json", "-osop_min_tsr=0.9", "-osop_baseline=base.json"]
)
def test_a_row_that_is_all_skipped_fails_any_gate_also_in_a_merge(project, gate):
    project.suite()
    project.suite("shy", cases=["B1", "B2"])
    project.run(REFERENCE, "--sop-json=base.json")
    project.write("shy/conftest.py", "import pytest\n@pytest.fixture(autouse=True)\ndef no(): pytest.skip()")
    assert project.run(REFERENCE).ret == 0
    result = project.run(REFERENCE, gate)
    assert (result.ret, result.report["failures"]) == (1, ["shy has a gate, but none of its cases ran."])
    assert merged(project, REFERENCE, gate)[0] == 1


@pytest.mark.parametrize(("fault", "status"), [("raise OSError", "error"), ("pytest.xfail()", None)])
def test_an_xfail_mark_does_not_hide_a_fixture_that_fails(project, fault, status):
    project.suite(cases=2)
    project.write(
        "conftest.py",
        f"""
        import pytest
        def pytest_collection_modifyitems(items): items[0].add_marker("xfail")
        @pytest.fixture(autouse=True)
        def db(sop_case):
            if sop_case.id == "A1": {fault}
        """,
    )
    result = project.run(REFERENCE, "--sop-min-tsr=0.9")
    assert (result.ret, result.statuses.get("A1")) == (1, status)


def test_no_command_replaces_its_own_baseline_with_a_worse_run(project):
    project.suite()
    project.run(REFERENCE, "--sop-json=all.json")
    before = (project.path / "all.json").read_bytes()
    project.edit("orders/cases.csv", "A1,50,approve", "A1,50,escalate")
    project.run(REFERENCE, "--sop-json=new.json")
    for status, text in (
        merged(project, REFERENCE, "--sop-baseline=all.json"),
        project.sopbench("compare", "all.json", "new.json", "--json", "./all.json"),
    ):
        assert (status, "all.json is kept" in text) == (1, True)
    assert (project.path / "all.json").read_bytes() == before


def test_more_misses_or_fewer_trials_of_a_flaky_case_do_not_replace_the_baseline(project, server):
    project.suite(cases=1)
    project.write("app.py", "def agent(task): return task.model.complete('go').text.split()[0]")

    def run(answers, *more):
        replies = iter(answers)
        server.script = lambda request: next(replies)
        args = [MODEL, "--sop-agent=app:agent", "--sop-record=off", f"--sop-repeat={len(answers)}"]
        return project.run(*args, "--sop-json=base.json", *more).text

    run(["approve 1", "approve 2", "deny 3"])
    assert "is kept" in run(["approve 4", "deny 5", "deny 6"], "--sop-baseline=base.json")
    assert "is kept" in run(["approve 7"], "--sop-baseline=base.json")
    assert "is kept" not in run(["deny 8", "approve 9", "approve 10"], "--sop-baseline=base.json")


def test_a_fault_in_a_tool_is_named_with_its_line_and_a_refusal_is_not(project, server):
    project.suite()
    server.script = lambda request: "approve" if request.results else careful(request)
    project.edit("orders/tools.py", '["amount"]', '["amont"]')
    text = project.run(MODEL, "--sop-min-tsr=0").text
    assert "4 warnings: the tool get_order raised KeyError (tools.py, line 9)" in text
    assert "4 warnings: the reference agent did not finish" in text
    project.edit("orders/tools.py", "!=", "==")
    assert "the tool get_order raised" not in project.run(MODEL, "--sop-min-tsr=0").text


@pytest.mark.parametrize(("success", "status"), [(True, "passed"), (False, "incomplete")])
def test_a_harness_agent_may_return_its_result_as_a_dict(project, success, status):
    project.suite(cases=1)
    project.write("app.py", f"def run(sop, task, tools): return dict(success={success}, output='approve')")
    assert project.run("--sop-agent=app:run").statuses == {"A1": status}


@pytest.mark.parametrize(
    ("fixture", "mark", "arguments", "rows"),
    [
        ("", "@pytest.mark.usefixtures('down')", "", ["[down@test_it.py]"]),
        ("autouse=True", "", "", ["[down@test_it.py]"]),
        ("params=[1, 2]", "", "down, ", ["[down@test_it.py-1]", "[down@test_it.py-2]"]),
    ],
)
def test_a_test_whose_fixture_patches_something_gets_its_own_run(project, fixture, mark, arguments, rows):
    project.suite(cases=1)
    project.write("app.py", "import os\ndef agent(task): return os.environ.get('ANSWER', 'approve')")
    project.write(
        "test_it.py",
        f"""
        import pytest
        @pytest.fixture({fixture})
        def down(monkeypatch): monkeypatch.setenv("ANSWER", "deny")
        {mark}
        @pytest.mark.sop("orders")
        def test_it({arguments}sop_run): assert sop_run.answer == "deny"
        """,
    )
    result = project.run("--sop-agent=app:agent")
    result.assert_outcomes(passed=1 + len(rows))
    assert [row["agent"].removeprefix("app:agent") for row in result.report["summary"]] == ["", *rows]


def test_a_patch_that_every_test_gets_leaves_one_row(project):
    project.suite(cases=1)
    project.write("conftest.py", "import pytest\n@pytest.fixture(autouse=True)\ndef keys(monkeypatch): pass")
    test = "def test_it(sop_run, monkeypatch, tmp_path): assert sop_run.finished"
    project.write("test_it.py", f'import pytest\n@pytest.mark.sop("orders")\n{test}')
    result = project.run(MODEL)
    assert (result.calls, [row["agent"] for row in result.report["summary"]]) == (2, ["function-calling"])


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


RERUNNING = """
    from _pytest.runner import runtestprotocol

    def pytest_runtest_protocol(item, nextitem):
        for last in (False, True):
            reports = runtestprotocol(item, nextitem=nextitem, log=False)
            for report in reports:
                if report.failed and not last:
                    report.outcome = "rerun"
                item.ihook.pytest_runtest_logreport(report=report)
            if all(report.passed for report in reports):
                break
        return True

    def pytest_report_teststatus(report):
        return ("rerun", "R", "RERUN") if report.outcome == "rerun" else None
"""


@pytest.mark.parametrize(("first", "status"), [("'deny'", "wrong"), ("pytest.skip()", "passed")])
def test_a_rerun_tries_an_error_again_and_never_a_miss(project, first, status):
    project.suite(cases=1)
    project.write("conftest.py", RERUNNING)
    agent = f"def agent(task):\n    runs.append(1)\n    return 'approve' if runs[1:] else {first}"
    project.write("app.py", f"import pytest\nruns = []\n{agent}")
    result = project.run("--sop-agent=app:agent")
    assert (result.ret, result.statuses) == (int(status == "wrong"), {"A1": status})


@pytest.mark.parametrize("stop", ["pytest.exit('no database')", "pytest.fail('Timeout (>5.0s)')"])
def test_an_interruption_by_pytest_is_an_error_and_spares_the_recording(project, stop):
    project.suite(cases=1)
    project.run(MODEL)
    before = project.cassettes()[0].read_bytes()
    project.edit("orders/tools.py", "    if order_id", f"    import pytest; {stop}\n    if order_id")
    result = project.run(MODEL, "--sop-record=all", "--sop-min-tsr=0")
    assert (result.ret, result.statuses) == (1, {"A1": "error"})
    assert project.cassettes()[0].read_bytes() == before


@pytest.mark.parametrize(
    ("toml", "args", "status"),
    [
        ("", [], 0),
        ("", ["--sop-min-tsr=orders=0.9"], 0),
        ("", ["--sop-min-tsr=0.9"], 1),
        ("", ["--sop-min-tsr=0.9", "-n2"], 1),
        ("min_tsr = 0.9", [], 1),
    ],
)
def test_a_folder_that_is_skipped_fails_a_gate_on_its_suite(project, toml, args, status):
    project.suite()
    project.suite("shy", toml=toml)
    project.write("shy/conftest.py", "import pytest\npytest.importorskip('absent')")
    assert project.run(REFERENCE, *args).ret == status


def test_a_run_that_lacks_cases_does_not_replace_its_baseline(project):
    project.suite()
    project.run(REFERENCE, "--sop-json=base.json")
    project.suite(cases=2)
    assert "is kept" in project.run(REFERENCE, "--sop-baseline=base.json", "--sop-json=base.json").text


def test_a_change_in_the_simulated_users_replies_is_no_certain_regression(project, server):
    project.suite(cases=1, toml='[user]\nopening = "order_id"\nbrief = "amount"')
    project.write("app.py", "def agent(task): return {'decision': task.reply('Well?')}")
    for words, report in (("approve", "--sop-json=base.json"), ("deny", "--sop-baseline=base.json")):
        server.script = lambda request, words=words: words
        result = project.run("--sop-agent=app:agent", "--sop-user-model=scripted", "--sop-record=all", report)
    assert [(each["lost"], each["certain"]) for each in result.report["comparison"]] == [(["A1"], [])]
