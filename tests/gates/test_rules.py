"""Each rule at its edge."""

from dataclasses import replace

import pytest
from support.runs import flipped, result, results, run_of

from pytest_sopbench.core.results import RowPlan, SuiteText
from pytest_sopbench.gates.comparison import compare
from pytest_sopbench.gates.pairs import pair_up, paired_difference
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.gates.stats import detectable_drop
from pytest_sopbench.gates.thresholds import Threshold
from pytest_sopbench.reports.baselines import write_or_keep


def rules(*flips, cases=40, max_lost=None):
    """The rule of each row, given as its cases lost and gained."""
    sides = [flipped(*flip, cases=cases, suite=f"s{number}") for number, flip in enumerate(flips)]
    old = run_of(*(side[0] for side in sides))
    new = run_of(*(side[1] for side in sides))
    return [comparison.rule for comparison in compare(old, new, max_lost=max_lost)]


@pytest.mark.parametrize(
    ("flips", "expected"),
    [
        ([(3, 0)], [None]),
        ([(4, 0)], ["no_gain"]),
        ([(5, 0)], ["row_test"]),
        ([(6, 1)], [None]),
        ([(10, 3)], ["row_test"]),
        ([(2, 0), (2, 0), (0, 0)], ["no_gain", "no_gain", None]),
        ([(7, 1), (0, 0), (0, 0)], ["pooled_test", None, None]),
        ([(5, 1), (4, 1), (1, 1)], [None, None, None]),
        ([(5, 1), (5, 1), (0, 0)], ["pooled_test", "pooled_test", None]),
        ([(4, 0), (0, 4)], [None, None]),
        ([(5, 0), (0, 5)], ["no_gain", None]),
        ([(9, 1), (0, 9)], [None, None]),
        ([(11, 1), (0, 11)], ["row_test", None]),
    ],
)
def test_the_rule_that_decides(flips, expected):
    assert rules(*flips) == expected


@pytest.mark.parametrize(
    ("cases", "flips", "expected"),
    [
        (4, [(1, 0)], ["too_small"]),
        (4, [(0, 1)], [None]),
        (5, [(1, 0)], [None]),
        (5, [(1, 0), (0, 0)], ["too_small", None]),
        (6, [(1, 0), (0, 0)], [None, None]),
    ],
)
def test_a_row_too_small_to_test(cases, flips, expected):
    assert rules(*flips, cases=cases) == expected


def test_max_lost_adds_up_the_rows_and_ignores_gains():
    assert rules((1, 3), (2, 3), (0, 0), max_lost=3) == [None, None, None]
    assert rules((1, 3), (2, 3), (0, 0), max_lost=2) == ["max_lost", "max_lost", None]


def test_the_luck_of_one_baseline_row_is_pooled_once():
    old, new = flipped(2, 0, cases=40)
    others = [[replace(trial, model=model) for trial in new] for model in "0xy"]
    found = compare(run_of(old), run_of(new, *others))
    assert [comparison.rule for comparison in found] == [None] * 4
    assert [comparison.pooled_p for comparison in found] == [None, 0.25, None, None]


@pytest.mark.parametrize("field", ["label_digest", "constant"])
def test_relabelled_cases_do_not_offset_lost_ones(field):
    old = results("PPPPWWP", **{field: "one"})
    new = results("WWWWPPP", "new", **{field: "one"})
    new[3:6] = [replace(trial, **{field: "other"}) for trial in new[3:6]]
    (comparison,) = compare(run_of(old), run_of(new))
    assert comparison.relabelled == ("C-003", "C-004", "C-005")
    assert comparison.p_value == 1 / 16
    assert comparison.rule == "no_gain"


SKIPPED = {"skipped": ("C-002",), "partial": True, "only_skips": True}


@pytest.mark.parametrize(
    ("policy", "plan", "fails"),
    [
        (Policy(), {}, False),
        (Policy(), {"min_tsr": 0.6}, False),
        (Policy(), {"min_tsr": 0.7}, True),
        (Policy(), {"min_tsr": 0.6, "only_skips": False}, True),
        (Policy(min_ecr=[Threshold(0.1)]), {}, True),
        (Policy(baseline=run_of(results("PPW"))), {}, False),
        (Policy(baseline=run_of(results("PPW")), baseline_configured=True), {}, False),
        (Policy(baseline=run_of(results("PPW")), baseline_configured=True), {"only_skips": False}, True),
        (Policy(baseline=run_of(results("PPP"))), {}, True),
        (Policy([Threshold(0.1)], baseline=run_of(results("PPP"))), {}, True),
        (Policy(baseline=run_of(results("PP"))), {}, True),
        (Policy(baseline=run_of(results("PP"), plan=SKIPPED)), {}, False),
    ],
)
def test_a_skip_fails_unless_a_miss_would_be_forgiven(policy, plan, fails):
    assert bool(policy.judge(run_of(results("PP"), plan=SKIPPED | plan)).failures) == fails


def test_a_skip_does_not_hide_a_removed_case():
    (comparison,) = compare(run_of(results("PPWP")), run_of(results("PP"), plan=SKIPPED))
    assert comparison.removed == ("C-003",)


@pytest.mark.parametrize(
    ("old", "new", "replaced"),
    [
        (["PW"], ["PW"], True),
        (["PW"], ["PPWW"], True),
        (["PW"], ["PPW"], True),
        (["PW"], ["PWW"], False),
        (["PPW"], ["PWW"], False),
        (["PW"], ["P"], False),
        (["P", "P"], ["P"], False),
        (["P"], ["P", "P"], True),
        (["P"], ["P", "W"], False),
        (["W"], ["W"], True),
    ],
)
def test_what_may_replace_its_own_baseline(old, new, replaced, tmp_path):
    path = tmp_path / "base.json"
    write_or_keep(run_of(results(new), baseline=run_of(results(old))), path, path)
    assert path.exists() == replaced


@pytest.mark.parametrize("fault", [{"failures": ("why",)}, {"shard": (1, 1)}, {"plan": {"partial": True}}])
def test_a_failed_or_partial_run_does_not_replace_its_baseline(fault, tmp_path):
    path = tmp_path / "base.json"
    assert "is kept" in write_or_keep(
        run_of(results("P"), baseline=run_of(results("P")), **fault), path, path
    )
    assert not path.exists()


def test_the_difference_is_the_mean_change_of_a_case():
    (comparison,) = compare(run_of(results(["PPPP", "PPPW"])), run_of(results(["PW", "PP"], "new")))
    assert comparison.difference == (-0.5 + 0.25) / 2


def test_a_relabelled_case_with_repeats_counts_as_it_was():
    old = results(["PWW", "PPP"], label_digest="one")
    (relabelled,) = compare(run_of(old), run_of(results(["PPP", "PWW"], "new", label_digest="other")))
    (steady,) = compare(run_of(old), run_of(results(["PWW", "PWW"], "new", label_digest="one")))
    assert relabelled.p_value == steady.p_value


def test_a_label_that_one_side_lacks_is_no_relabelling():
    (comparison,) = compare(run_of(results("W")), run_of(results("P", constant="one", label_digest="one")))
    assert comparison.gained == ("C-000",)


def test_a_new_row_meets_the_rows_with_its_model_or_its_agent():
    old = run_of(
        results("P", model="a", agent="x"),
        results("P", model="b", agent="y"),
        results("P", model="c", agent="z"),
    )
    judged = Policy(baseline=old).judge(run_of(results("P", model="a", agent="y")))
    assert [comparison.baseline.model for comparison in judged.comparisons] == ["a", "b"]
    assert [row.model for row in judged.rows_not_run] == ["c"]


@pytest.mark.parametrize(
    ("gone", "fields", "fails"),
    [
        ({"variant": "v"}, {}, True),
        ({"variant": "v"}, {"plan": {"partial": True}}, False),
        ({"suite": "gone"}, {}, False),
        ({"suite": "gone"}, {"whole_project": True}, True),
    ],
)
def test_a_configured_baseline_misses_only_the_rows_that_nobody_left_out(gone, fields, fails):
    baseline = run_of(results("P"), results("P", **gone))
    policy = Policy(baseline=baseline, baseline_configured=True, fail_inconclusive=True)
    assert bool(policy.judge(run_of(results("P"), **fields)).failures) == fails


def test_only_the_gate_that_is_not_applied_is_named():
    run = run_of(results("PW"), plan={"min_tsr": 0.9, "partial": True})
    (reason,) = Policy(baseline=run_of(results("PW"))).judge(run).failures
    assert reason.endswith(
        "the TSR gate of 90% is not applied to part of a suite, so the misses fail: C-001."
    )


def test_a_row_with_no_case_to_lose_is_found_among_others():
    run = run_of(results("P", suite="a"), results("W", suite="b"))
    policy = Policy(baseline=run)
    (reason,) = policy.judge(run).failures
    assert reason.startswith("b (model-a, function-calling): none of these cases passed")
    assert [miss.suite for miss in policy.uncovered(run)] == ["b"]


def test_another_scoring_is_not_compared():
    old = run_of(results("P"), suites={"refunds": SuiteText(scoring="upstream"), "gone": SuiteText()})
    (reason,) = Policy(baseline=old).judge(run_of(results("P"), suites={"refunds": SuiteText()})).failures
    assert "upstream scoring in the baseline" in reason


def test_the_detectable_drop_allows_for_noise_and_for_other_rows():
    sides = zip(flipped(6, 6, suite="a"), flipped(0, 0, suite="b"), strict=True)
    first, _ = compare(*(run_of(*side) for side in sides))
    assert first.detectable == detectable_drop(300, 0.02, 0.005)


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({}, "same_replies"),
        ({"replies_digest": "fewer", "recording_digest": "old-0-0"}, "same_replies"),
        ({"replies_digest": "other"}, None),
    ],
)
def test_one_miss_is_enough_only_with_the_same_replies(fields, rule):
    old = results("P" * 30)
    (comparison,) = compare(run_of(old), run_of([replace(old[0], status="wrong", **fields), *old[1:]]))
    assert comparison.rule == rule


def test_a_threshold_that_just_holds_forgives_a_skip():
    assert not Policy([Threshold(0.5)]).judge(run_of(results("P"), plan=SKIPPED)).failures


@pytest.mark.parametrize(("status", "critical"), [("error", False), ("stale", False), ("wrong", True)])
def test_no_gate_takes_over_an_unjudged_or_critical_case(status, critical):
    assert not Policy([Threshold(0)]).covers(result(status=status, critical=critical), RowPlan())


@pytest.mark.parametrize(("agent", "certain"), [("function-calling", ("C-000",)), ("other", ())])
def test_only_the_same_agent_with_no_model_loses_for_certain(agent, certain):
    (comparison,) = compare(run_of(results("P", "")), run_of(results("W", "", agent=agent)))
    assert comparison.certain == certain


def test_a_variants_own_label_is_no_relabelling():
    variant = results("P", "new", label_digest="other", variant="v")
    assert paired_difference(pair_up(results("W", label_digest="one"), variant)).gained == ("C-000",)


@pytest.mark.parametrize(
    ("policy", "gated"),
    [
        (Policy(), False),
        (Policy(sharded=True), True),
        (Policy([Threshold(0.5)]), True),
        (Policy(baseline=run_of(results("P"))), True),
        (Policy(baseline=run_of(results("P", suite="other"))), False),
    ],
)
def test_which_suites_have_a_gate(policy, gated):
    assert policy.has_a_gate_for("refunds") == gated


@pytest.mark.parametrize("configured", [False, True])
def test_only_a_baseline_on_the_command_line_fails_an_empty_run(configured):
    policy = Policy(baseline=run_of(results("P")), baseline_configured=configured)
    assert bool(policy.judge(run_of()).failures) != configured


def test_a_skip_is_not_forgiven_in_a_row_with_no_case_to_lose():
    policy = Policy(baseline=run_of(results("WWWP")))
    (reason,) = policy.judge(run_of(results("PP"), plan=SKIPPED)).failures
    assert "skipped C-002" in reason
