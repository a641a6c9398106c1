"""The sequential test, and when a run is stopped."""

import math
import random
from collections import defaultdict
from dataclasses import replace

import pytest
from support.runs import ROW, flipped, results, run_of

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.messages import Usage
from pytest_sopbench.gates.acceptance import accept
from pytest_sopbench.gates.comparison import EARLY_LEVEL
from pytest_sopbench.gates.early_stop import EarlyStop
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.gates.sequential import SequentialTest, log_ratio
from pytest_sopbench.gates.thresholds import Threshold

MATCH = ROW, ROW
PASS, MISS = (1, 1), (0, 1)


def key_of(result):
    return result.row, result.case, result.trial


def watch(policy, new, **plan):
    return EarlyStop(policy, run_of(new, plan=plan).rows, map(key_of, new))


def stops_after(policy, new, ending_order=None, **plan):
    early_stop = watch(policy, new, **plan)
    for count, result in enumerate(ending_order or new, 1):
        early_stop.add(result)
        if early_stop.reason:
            return count
    return None


def against(letters, **options):
    return Policy(baseline=run_of(results(letters)), stops_early=True, **options)


def test_with_one_trial_a_side_the_ratio_is_walds():
    assert math.exp(log_ratio(PASS, MISS, 3)) == pytest.approx(1.5)
    assert math.exp(log_ratio(MISS, PASS, 3)) == pytest.approx(0.5)


@pytest.mark.parametrize(("old", "new"), [(1, 1), (3, 1), (1, 3), (3, 3), (0, 2), (2, 0), (20, 5)])
@pytest.mark.parametrize("chance", [0.05, 0.5, 0.9])
def test_with_no_drop_the_ratio_is_one_on_average(old, new, chance):
    def likelihood(passes, trials):
        return math.comb(trials, passes) * chance**passes * (1 - chance) ** (trials - passes)

    mean = 0
    for before in range(old + 1):
        for now in range(new + 1):
            ratio = math.exp(log_ratio((before, old), (now, new), 9))
            mean += likelihood(before, old) * likelihood(now, new) * ratio
    assert mean == pytest.approx(1)


def test_the_exact_chance_of_ever_stopping_on_fair_flips_is_within_the_level():
    def stops(lost, gained):
        test = SequentialTest([MATCH])
        for old, new in [(PASS, MISS)] * lost + [(MISS, PASS)] * gained:
            test.add(MATCH, old, new)
        return test.regressed() is not None

    going_on = {0: 1.0}
    for flips in range(1, 61):
        grown = defaultdict(float)
        for lost, chance in going_on.items():
            grown[lost] += chance / 2
            grown[lost + 1] += chance / 2
        going_on = {lost: chance for lost, chance in grown.items() if not stops(lost, flips - lost)}
    assert EARLY_LEVEL / 2 < 1 - sum(going_on.values()) <= EARLY_LEVEL


def test_nine_lost_cases_in_a_row_stop_the_run():
    assert stops_after(against("P" * 30), results("W" * 30, "new")) == 9


def test_repeats_count_once_their_case_is_whole():
    assert stops_after(against(["PPP"] * 30), results(["WWW"] * 30, "new")) == 9


def test_misses_that_end_sooner_than_passes_stop_nothing():
    new = results("WP" * 15, "new")
    assert stops_after(against("PW" * 15), new, new[::2] + new[1::2]) is None


def test_errors_and_new_cases_are_no_evidence():
    assert stops_after(against("P" * 15), results("E" * 15 + "W" * 15, "new")) is None


def test_a_slow_case_does_not_hold_the_test_up():
    new = results("W" * 30, "new")
    assert stops_after(against("P" * 30), new, new[1:]) == 9


def test_a_skipped_case_no_longer_counts_as_gained():
    new = results("W" * 30, "new")
    early_stop = watch(against("W" + "P" * 29), new)
    for result in new[1:9]:
        early_stop.add(result)
    early_stop.stop_waiting_for(key_of(new[0]))
    early_stop.add(new[9])
    assert "regressed" in early_stop.reason


def test_no_order_of_endings_stops_a_run_that_the_order_of_starts_would_not():
    dice = random.Random(0)
    compared = 0
    for _ in range(200):
        policy = against(dice.choices("PW", (7, 3), k=40))
        new = results(dice.choices("PWE", (4, 5, 1), k=41), "new")
        if stops_after(policy, new) is None:
            compared += 1
            misses_first = sorted(new, key=lambda result: (result.status != "wrong", dice.random()))
            assert stops_after(policy, new, misses_first) is None
    assert compared > 100


def test_small_rows_add_up():
    old, new = [], []
    for suite in "abcdef":
        old += results("PPP", suite=suite)
        new += results("WWW", "new", suite=suite)
    assert stops_after(Policy(baseline=run_of(old)), new) == 10


def test_one_baseline_row_is_not_pooled_twice():
    new = []
    for model in "bcdefg":
        new += results("WWW", "new", model=model)
    assert stops_after(against("PPP"), new) is None


@pytest.mark.parametrize(
    ("gate", "letters", "count"),
    [
        ("min_tsr", "WIPPPPPPPP", None),
        ("min_tsr", "WIPWPPPPPP", 4),
        ("min_tsr", "WEESPPPPPP", None),
        ("min_ecr", "WWWIIPIPPP", 7),
        ("min_tsr", "WWPPPPPPPW", None),
    ],
)
def test_a_threshold_stops_the_run_once_it_is_out_of_reach_and_a_case_is_left(gate, letters, count):
    assert stops_after(Policy(**{gate: [Threshold(0.8)]}), results(letters)) == count


def test_a_second_reading_of_a_trial_is_not_a_second_miss():
    new = results("WPPP")
    assert stops_after(Policy([Threshold(0.75)]), new, [new[0], *new]) is None


def test_a_gate_that_is_not_applied_stops_nothing():
    policy = against("P" * 30, baseline_configured=True, min_tsr=[Threshold(0.9, configured=True)])
    assert stops_after(policy, results("W" * 30, "new"), partial=True) is None


def test_a_critical_failure_stops_the_run():
    new = results("PWPP")
    new[1] = replace(new[1], critical=True)
    assert stops_after(Policy(), new) == 2


def test_the_final_test_leaves_the_early_one_its_share():
    old, new = flipped(lost=13, gained=5)
    policy = Policy(baseline=run_of(old))
    (comparison,) = policy.judge(run_of(new)).comparisons
    assert 0.04 < comparison.p_value < 0.05
    assert comparison.verdict == "regressed"
    assert replace(policy, stops_early=True).judge(run_of(new)).failures == ()


def stopped_run(ran):
    policy = against("P" * 30)
    new = results("W" * 30, "new", usage=Usage(calls=2, cost=0.5))
    early_stop = watch(policy, new)
    for result in new:
        early_stop.add(result)
    return early_stop.judge(run_of(new[:ran], plan={"planned": 30}))


def test_a_stopped_run_says_why_and_what_it_saved():
    run = stopped_run(ran=10)
    assert run.failures == (
        "The run was stopped early. refunds (model-a, function-calling) regressed against the baseline, by "
        "the sequential test. 20 of 30 cases did not run. Live, they would have taken about 40 model calls "
        "and $10.00.",
    )
    assert run.comparisons[0].rule == "early_test"
    assert run.comparisons[0].removed == ()


def test_a_stopped_run_never_passes_even_if_every_case_had_started():
    (failure,) = Policy([Threshold(0)]).judge(stopped_run(ran=30)).failures
    assert failure.endswith("nothing was saved.")


def test_a_stopped_run_is_never_accepted():
    run = accept(against("P" * 30, accepting=True), stopped_run(ran=30))
    assert run.accepted == ()
    assert run.failures[-1].endswith("it was stopped early.")


def test_a_stopped_run_is_no_baseline():
    with pytest.raises(SopError, match="stopped early"):
        Policy(baseline=stopped_run(ran=10))
