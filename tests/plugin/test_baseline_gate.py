"""What a baseline, a shard or a report must not let pass, in real pytest runs."""

import json

import pytest
from support.project import MODEL, careful, wrong_on

AGAINST = ("--sop-baseline=base.json", "--sop-record=off")
REFERENCE = "--sop-agent=reference"
OUTPUTS = ("--sop-json=out.json", "--sop-markdown=out.md", "--sop-html=out.html")


def first(count):
    return [f"A{number}" for number in range(1, count + 1)]


def skip(project, case):
    hook = f"def pytest_runtest_setup(item):\n    if item.name.endswith('[{case}]'): pytest.skip()"
    project.write("conftest.py", f"import pytest\n{hook}")


def stored(project, name):
    return json.loads((project.path / name).read_text(encoding="utf-8"))


def old_outputs(project):
    return [project.write(option.partition("=")[2], "old") for option in OUTPUTS]


@pytest.mark.parametrize(
    ("cases", "lost", "rows", "trials", "rule"),
    [
        (4, 4, 1, 1, "no_gain"),
        (4, 1, 1, 1, "too_small"),
        (6, 6, 4, 1, "pooled_test"),
        (20, 4, 1, 5, "row_test"),
        (24, 4, 1, 1, "no_gain"),
    ],
)
def test_a_small_suite_catches_a_drop(project, server, cases, lost, rows, trials, rule):
    for number in range(rows):
        project.suite(f"orders{number}", cases=cases)
    project.run(MODEL, f"--sop-repeat={trials}", "--sop-json=base.json")
    server.script = wrong_on(*first(lost))
    result = project.run(MODEL, f"--sop-repeat={trials}", *AGAINST, *OUTPUTS[1:])
    assert result.ret == 1
    assert [row["rule"] for row in result.report["comparison"]] == [rule] * rows
    assert f"decided by {rule}" in result.text
    assert f"decided by {rule}" in (project.path / "out.html").read_text(encoding="utf-8")
    assert f"decided by {rule}" in (project.path / "out.md").read_text(encoding="utf-8").replace("\\", "")


def test_max_lost_holds_in_a_run_in_compare_and_in_merge(project, server):
    project.suite(cases=8)
    project.run(MODEL, "--sop-json=base.json")
    server.script = wrong_on("A1", "A2")
    assert project.run(MODEL, *AGAINST, "--sop-max-lost=2", "--sop-json=new.json").ret == 0
    assert project.sopbench("compare", "base.json", "new.json", "--max-lost=2")[0] == 0
    assert project.sopbench("compare", "base.json", "new.json", "--max-lost=1")[0] == 1
    project.write("pytest.ini", "[pytest]\nsop_max_lost = 1")
    result = project.run(MODEL, *AGAINST)
    assert result.ret == 1
    assert result.report["comparison"][0]["rule"] == "max_lost"
    for shard in (1, 2):
        assert project.run(MODEL, *AGAINST, f"--sop-shard={shard}/2", f"--sop-json={shard}.json").ret == 0
    assert project.sopbench("merge", "1.json", "2.json", "-o", "all.json")[0] == 1
    assert project.sopbench("merge", "1.json", "2.json", "-o", "all.json", "--max-lost=2")[0] == 0


@pytest.mark.parametrize(("limit", "message"), [("0", "no baseline"), ("-1", "from 0 up")])
def test_a_max_lost_that_cannot_work_is_refused(project, limit, message):
    project.suite()
    result = project.run(REFERENCE, f"--sop-max-lost={limit}")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in result.text


def test_a_baseline_does_not_forgive_for_a_gate_that_is_not_applied(project, server):
    project.suite(cases=20, toml="min_tsr = 0.9")
    server.script = wrong_on(*first(10))
    project.run(MODEL, "--sop-json=base.json")
    deselected = project.run(MODEL, "--sop-baseline=base.json", "-k", "not A20")
    skip(project, "A20")
    for result in (deselected, project.run(MODEL, "--sop-baseline=base.json")):
        assert result.ret == 1
        assert "the TSR gate of 90% is not applied" in result.report["failures"][0]


def test_a_skipped_case_counts_against_a_threshold(project):
    project.suite()
    skip(project, "A1")
    assert project.run(REFERENCE, "--sop-min-tsr=75%").ret == 0
    result = project.run(REFERENCE, "--sop-min-tsr=80%")
    assert result.ret == 1
    assert "skipped A1" in result.text
    assert project.run(REFERENCE, "--sop-min-tsr=80%", "-k", "not A1").ret == 0


def test_a_baseline_in_which_nothing_passed_forgives_nothing(project, server):
    project.suite(cases=6)
    server.script = wrong_on(*first(6))
    project.run(MODEL, "--sop-json=base.json")
    result = project.run(MODEL, "--sop-baseline=base.json")
    assert result.ret == 1
    assert "none of these cases passed in base.json" in result.text
    server.script = careful
    assert project.run(MODEL, *AGAINST).ret == 0


def test_a_relabelled_case_is_no_gain(project, server):
    project.suite()
    server.script = wrong_on("A1")
    project.run(MODEL, "--sop-json=base.json")
    project.edit("orders/cases.csv", "A1,50,approve", "A1,50,deny")
    result = project.run(MODEL, "--sop-baseline=base.json")
    (comparison,) = result.report["comparison"]
    assert comparison["verdict"] == "unchanged"
    assert comparison["relabelled"] == ["A1"]
    assert comparison["gained"] == []
    assert "relabelled, so no gain: A1" in result.text


@pytest.mark.parametrize(
    ("file", "old", "new", "part"),
    [
        ("orders/sop.md", "100 or less", "200 or less", "procedures"),
        ("orders/cases.csv", "A1,50,", "A1,60,", "cases"),
        ("orders/cases.csv", "A1,50,approve", "A1,50,deny", "labels"),
        ("orders/checks.py", "True", "episode.finished", "checks"),
    ],
)
def test_merge_refuses_shards_of_different_suites(project, file, old, new, part):
    project.suite(toml='checks = ["checks.py"]')
    project.write("orders/checks.py", "def fine(case, episode):\n    assert True")
    project.run(REFERENCE, "--sop-shard=1/2", "--sop-json=1.json")
    project.edit(file, old, new)
    project.run(REFERENCE, "--sop-shard=2/2", "--sop-json=2.json")
    outputs = old_outputs(project)
    status, text = project.sopbench("merge", "1.json", "2.json", *OUTPUTS)
    assert status == 2
    assert f"orders has different {part}" in text
    assert not any(path.exists() for path in outputs)


@pytest.mark.parametrize("loss", ["case", "row", "suite"])
def test_a_whole_run_that_lost_something_says_so(project, loss):
    project.suite()
    project.suite("others")
    variant = ["--sop-variant=shuffle-tools"] if loss == "row" else []
    project.run(REFERENCE, *variant, "--sop-json=base.json")
    project.write("pytest.ini", "[pytest]\nsop_baseline = base.json")
    if loss == "case":
        project.suite("others", cases=3)
    if loss == "suite":
        (project.path / "others/suite.toml").unlink()
    result = project.run(REFERENCE, "--sop-markdown=out.md")
    assert result.ret == 0
    assert ("removed, not compared: A4" if loss == "case" else "but not run: o") in result.text
    assert "a drop is not ruled out" in (project.path / "out.md").read_text(encoding="utf-8")
    assert project.run(REFERENCE, "--sop-fail-inconclusive").ret == 1
    assert project.run(REFERENCE, "--sop-fail-inconclusive", "-k", "orders and A1").ret == 0


def test_warnings_are_stored_and_survive_merge(project):
    project.suite()
    project.edit("orders/tools.py", '["amount"]', '["amont"]')
    project.run(REFERENCE, "--sop-shard=1/1", "--sop-json=1.json")
    _, text = project.sopbench("merge", "1.json", "-o", "all.json")
    assert "4 warnings: the tool get_order raised" in text
    assert "the tool get_order raised" in stored(project, "all.json")["results"][0]["warnings"][0]


@pytest.mark.parametrize(
    ("file", "args"),
    [
        ("test_broken.py", [REFERENCE]),
        ("conftest.py", [REFERENCE]),
        ("unused.py", [REFERENCE, "--no-such-option"]),
        ("unused.py", [REFERENCE, "--sop-min-tsr=80"]),
        ("unused.py", ["--sop-model="]),
        ("unused.py", []),
    ],
)
def test_a_run_that_writes_no_report_leaves_no_old_one(project, file, args):
    project.suite()
    project.write(file, "import absent")
    outputs = old_outputs(project)
    assert project.run(*args, *OUTPUTS).ret != 0
    assert not any(path.exists() for path in outputs)


def test_listing_cases_leaves_reports_alone(project):
    project.suite()
    outputs = old_outputs(project)
    project.run(REFERENCE, "--collect-only", *OUTPUTS)
    assert all(path.exists() for path in outputs)


@pytest.mark.parametrize(
    "args",
    [
        ["--sop-baseline=./base.json", "--sop-json=base.json", "-k", "nothing"],
        ["--sop-baselin=base.json", "--sop-json=base.json"],
        ["--sop-baseline=base.json", "--sop-html=base.json"],
        ["-o", "sop_baseline=./base.json", "--sop-json=base.json", "-k", "nothing"],
    ],
)
def test_a_baseline_that_is_also_an_output_is_never_lost(project, args):
    project.suite()
    project.run(REFERENCE, "--sop-json=base.json")
    before = stored(project, "base.json")
    assert project.run(REFERENCE, *args).ret == pytest.ExitCode.USAGE_ERROR
    assert stored(project, "base.json") == before


def test_a_refused_merge_keeps_the_baseline_of_its_shards(project):
    project.suite()
    project.run(REFERENCE, "--sop-json=base.json")
    project.run(REFERENCE, "--sop-baseline=base.json", "--sop-shard=1/2", "--sop-json=1.json")
    assert project.sopbench("merge", "absent.json", "1.json", "-o", "base.json")[0] == 2
    assert (project.path / "base.json").exists()


def merged(project, *args):
    for number in (1, 2):
        project.run(*args, f"--sop-shard={number}/2", f"--sop-json={number}.json")
    return project.sopbench("merge", "1.json", "2.json", "-o", "all.json")


TWO_CALLS = """
    def agent(task):
        case = task.inputs["order_id"]
        pass  # first
        task.model.complete("one " + case)
        pass  # second
        task.model.complete("two " + case)
        return "approve" if int(case[1:]) % 2 else "escalate"
"""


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
    assert result.ret == 1
    assert result.calls == 0
    assert comparison["certain"] == ["A2"]
    assert comparison["replayed"] is True
    assert project.sopbench("compare", "base.json", "last-run.json")[0] == 1


def test_an_early_end_on_other_replies_than_the_baselines_is_left_to_the_test(project, server):
    project.suite()
    project.write("app.py", TWO_CALLS)
    args = [MODEL, "--sop-agent=app:agent"]
    for words, more in (("old", ["--sop-json=base.json"]), ("new", ["--sop-record=all"])):
        server.script = lambda request, words=words: words
        project.run(*args, *more)
    result = project.run(*args, "--sop-baseline=base.json", "--sop-max-steps=1", "-k", "A1")
    assert [(entry["lost"], entry["certain"]) for entry in result.report["comparison"]] == [(["A1"], [])]


@pytest.mark.parametrize("how", ["-n2", "--continue-on-collection-errors"])
def test_a_suite_that_cannot_be_collected_fails_the_reports_and_the_merge(project, how):
    project.suite()
    project.write("bad/suite.toml", "id = ")
    result = project.run(REFERENCE, how, "--sop-markdown=out.md")
    assert result.report["failures"] == ["pytest could not collect bad/suite.toml, so cases may be missing."]
    assert "SOP results: Failed" in (project.path / "out.md").read_text(encoding="utf-8")
    status, text = merged(project, REFERENCE, how)
    assert status == 1
    assert "could not collect bad/suite.toml" in text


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
    assert result.ret == 1
    assert result.report["failures"] == ["shy has a gate, but none of its cases ran."]
    assert merged(project, REFERENCE, gate)[0] == 1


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
        assert status == 1
        assert "all.json is kept" in text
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
    assert [(entry["lost"], entry["certain"]) for entry in result.report["comparison"]] == [(["A1"], [])]
