"""Each rule at its edge."""

from dataclasses import replace

import pytest
from support.runs import flipped, results, run_of

from pytest_sopbench.baselines import write_or_keep
from pytest_sopbench.comparison import compare
from pytest_sopbench.gates import Policy, Threshold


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
