"""Which runs can become the baseline, and what a list of expected misses forgives."""

from dataclasses import replace

import pytest
from support.runs import results, run_of

from pytest_sopbench.core.errors import ReportError
from pytest_sopbench.gates.acceptance import accept
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.gates.thresholds import Threshold
from pytest_sopbench.reports.annotations import annotations
from pytest_sopbench.reports.baselines import read_baseline
from pytest_sopbench.reports.json_file import read_report, write_report
from pytest_sopbench.reports.verdict import headline

OLD = run_of(results("PPPW"))


def accepted(new, old=OLD, **gates):
    policy = Policy(baseline=old, baseline_name="base.json", accepting=True, **gates)
    return accept(policy, policy.judge(new))


def test_what_was_accepted_is_listed_and_survives_a_report(tmp_path):
    write_report(accepted(run_of(results("PWPPW", "new"))), tmp_path / "run.json")
    run = read_report(tmp_path / "run.json")
    assert run.accepted[1].endswith(
        "3 of 5 cases passed; lost: C-001; gained: C-003; added: C-004; missed: C-004"
    )
    assert headline(run).word == "Accepted as the new baseline"
    assert annotations(run) == []


@pytest.mark.parametrize(
    ("new", "old", "cause"),
    [
        (run_of(results("PPPS")), OLD, "stale or errored"),
        (run_of(results("PPPE")), None, "stale or errored"),
        (run_of(results("PPPW", critical=True)), OLD, "critical"),
        (run_of(results("PP"), plan={"partial": True}), None, "partial"),
        (run_of(results("PP"), plan={"planned": 4}), OLD, "partial"),
        (run_of(results("PPPP"), uncollected=("test_x.py",)), OLD, "could not be collected"),
        (OLD, run_of(results("PP"), results("PP", suite="other")), "lacks other"),
        (OLD, run_of(results("PP"), results("PP", model="model-b")), "lacks refunds (model-b"),
        (OLD, run_of(results(["PPP", "PPW"])), "--sop-repeat=3"),
        (run_of(), OLD, "no case ran"),
    ],
)
def test_a_run_that_is_not_accepted(new, old, cause):
    run = accepted(new, old)
    assert run.accepted == ()
    assert cause in run.failures[-1]


def test_a_new_model_takes_the_place_of_the_old():
    assert "in place of model-a" in accepted(run_of(results("PPPW", "new", model="model-b"))).accepted[1]


def test_accepting_waives_no_threshold():
    run = accepted(run_of(results("PWWW", "new")), min_tsr=[Threshold(0.5)])
    assert run.failures == ("refunds (model-a, function-calling): TSR is 25.0%, and needs 50%.",)


def test_a_conflicted_baseline_is_named_and_not_overwritten(tmp_path):
    (tmp_path / "base.json").write_text("{\n<<<<<<< HEAD\n1\n=======\n2\n>>>>>>> other\n}\n")
    with pytest.raises(ReportError, match="has a merge conflict"):
        read_baseline(tmp_path / "base.json", accepting=True)


@pytest.mark.parametrize("table", ["known_failures", "flaky"])
@pytest.mark.parametrize(("cases", "replies"), [(3, "new"), (30, "new"), (30, "old")])
def test_a_listed_case_is_lost_without_a_regression(table, cases, replies):
    policy = Policy(baseline=run_of(results("P" * cases)), max_lost=0)
    new = results("W" + "P" * (cases - 1), replies)
    assert policy.judge(run_of(new)).failures
    listed = policy.judge(run_of(new, plan={table: {"C-000": "why"}}))
    assert listed.failures == ()
    assert headline(listed).word == "Passed. 1 listed case lost"


def test_listed_cases_still_count_in_the_test_of_the_rate():
    flaky = {f"C-{number:03}": "why" for number in range(8)}
    new = run_of(results("W" * 8 + "P" * 8, "new"), plan={"flaky": flaky})
    assert Policy(baseline=run_of(results("P" * 16))).judge(new).comparisons[0].rule == "row_test"


def test_a_baseline_whose_only_passes_are_listed_forgives_nothing():
    old = run_of(results("PWW"))
    new = replace(old, rows=run_of(results("PWW"), plan={"flaky": {"C-000": "why"}}).rows)
    assert "forgives no miss" in Policy(baseline=old).judge(new).failures[0]
