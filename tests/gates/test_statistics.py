import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from scipy import signal, stats
from support.runs import result, results

from pytest_sopbench.gates.stats import (
    clustered_error,
    detectable_drop,
    difference_interval,
    holm,
    least_p,
    mcnemar,
    p_worse,
    power,
    wilson,
)
from pytest_sopbench.gates.summary import summarize

quick = settings(derandomize=True, max_examples=20, deadline=None)


def test_reference_values():
    assert wilson(0.9, 300) == approx((0.860834, 0.929052), abs=1e-6)
    assert wilson(0, 300) == approx((0, 0.012643), abs=1e-6)
    assert wilson(1, 300) == approx((0.987357, 1), abs=1e-6)
    flips = [(0, 0), (4, 0), (5, 0), (12, 3), (10, 10), (25, 10)]
    expected = [1, 0.0625, 0.03125, 0.01757812, 0.58809853, 0.00833692]
    assert [mcnemar(*counts) for counts in flips] == approx(expected, abs=1e-8)
    assert difference_interval([-1] * 12 + [1] * 3 + [0] * 285) == approx((-0.05521824, -0.00478176))
    assert holm([0.3, 0.001, 0.012, 0.021, 0.04]) == approx([0.3, 0.005, 0.048, 0.063, 0.08])
    assert clustered_error([(passes, 4) for passes in (4, 3, 0, 2, 4)]) == approx(0.187083, abs=1e-6)
    assert p_worse([((5, 5), (0, 5))] * 4 + [((5, 5), (5, 5))] * 16) == approx(252**-4)
    assert [power(300, 0.04, drop) for drop in (0, 0.05)] == approx([0.033508, 0.743498], abs=1e-6)


@pytest.mark.parametrize(
    ("cases", "points"),
    [
        (30, (21.39, 25.13, 28.15)),
        (100, (6.63, 9.5, 11.3)),
        (300, (2.23, 4.3, 5.46)),
        (1000, (0.67, 2, 2.65)),
    ],
)
def test_detectable_drop(cases, points):
    assert [100 * detectable_drop(cases, noise) for noise in (0, 0.02, 0.04)] == approx(points, abs=0.011)


@quick
@given(st.integers(0, 400), st.integers(1, 400))
def test_mcnemar_and_wilson_agree_with_scipy(one, other):
    size = one + other
    assert mcnemar(one, other) == approx(stats.binomtest(one, size, alternative="greater").pvalue)
    assert wilson(one / size, size) == approx(
        tuple(stats.binomtest(one, size).proportion_ci(method="wilson"))
    )


@quick
@given(st.integers(5, 40), st.integers(5, 40), st.integers(0, 500))
def test_difference_interval_agrees_with_scipy(lost, gained, same):
    changes = [-0.5] * lost + [0.25] * gained + [0] * same
    expected = tuple(stats.ttest_1samp(changes, 0).confidence_interval())
    assert difference_interval(changes) == approx(expected, abs=1e-5)


@quick
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=8))
def test_repeats_agree_with_scipy(passes):
    chances = [1.0]
    for old, new in passes:
        chances = signal.convolve(chances, stats.hypergeom.pmf(range(5), 8, old + new, 4))
    expected = sum(chances[: sum(new for _, new in passes) + 1])
    assert p_worse([((old, 4), (new, 4)) for old, new in passes]) == approx(expected)


@quick
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 3)), min_size=1, max_size=6))
def test_the_least_p_is_that_of_a_run_that_misses_everything(cases):
    pairs = [((passes, 3), (0, trials)) for passes, trials in cases]
    assert least_p(pairs) == approx(p_worse(pairs))


def test_unequal_trials_in_one_case_is_fishers_test():
    expected = stats.fisher_exact([[1, 2], [6, 1]], alternative="less").pvalue
    assert p_worse([((6, 7), (1, 3))]) == approx(expected)


def test_the_normal_curve_is_close_where_it_stands_in(monkeypatch):
    pairs = [((3, 3), (2, 3))] * 90 + [((1, 3), (3, 3))] * 30
    exact = p_worse(pairs)
    monkeypatch.setattr("pytest_sopbench.gates.stats.MAX_EXACT_STEPS", 0)
    assert p_worse(pairs) == approx(exact, abs=0.001)


def test_unjudged_cases_stay_out_of_the_rates():
    summary = summarize(results("P" * 85 + "W" * 10 + "I" * 5 + "SE"))
    assert summary.judged == 100
    assert summary.ecr == 0.95
    assert summary.ctsr == 85 / 95
    assert summary.tsr == 0.85
    assert summary.tsr_interval == approx((0.7672, 0.9069), abs=1e-4)
    assert summarize(results("SE")).tsr is None


def test_repeats_are_not_extra_cases():
    summary = summarize(results(["PPPP", "PPPW", "WWWW", "PPWW", "PPPP"]))
    assert summary.pass_k == approx({1: 0.65, 2: 0.533333, 3: 0.45, 4: 0.4}, abs=1e-6)
    assert summary.flaky == ("C-001", "C-003")
    assert summarize(results(["PPP"] * 8 + ["WWW"] * 2)).tsr_interval == approx(wilson(0.8, 10))
    assert summarize(results(["PPP"] * 8)).tsr_interval == approx(wilson(1, 8))


def test_the_floor_takes_the_best_constant_of_each_suite():
    labels = [("a", "x"), ("a", "x"), ("a", "y"), ("b", "y"), ("b", None)]
    found = [result(str(n), suite=suite, constant=label) for n, (suite, label) in enumerate(labels)]
    assert summarize(found).floor == 0.6
