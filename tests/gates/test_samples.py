"""Two audits are compared as independent samples."""

import math

import pytest

from pytest_sopbench.core.errors import ReportError
from pytest_sopbench.core.results import LOGS, CaseResult, Run
from pytest_sopbench.gates.comparison import compare
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.gates.samples import fisher, newcombe


def audit(passes, size, agent=LOGS, **fields):
    statuses = ["passed"] * passes + ["wrong"] * (size - passes)
    results = [
        CaseResult("shop", None, agent, None, str(n), 0, status, **fields)
        for n, status in enumerate(statuses)
    ]
    return Run(tuple(results))


def test_fisher_on_the_lady_tasting_tea():
    assert fisher((3, 4), (1, 4)) == pytest.approx(17 / 70)
    assert fisher((4, 4), (0, 4)) == pytest.approx(1 / 70)


def test_newcombes_own_example():
    assert newcombe((48, 80), (56, 70)) == pytest.approx((0.0524, 0.3339), abs=5e-5)


@pytest.mark.parametrize("rate", [0.5, 0.8, 0.95])
def test_false_alarms_stay_below_five_percent(rate):
    def chance(passes, size):
        return math.comb(size, passes) * rate**passes * (1 - rate) ** (size - passes)

    alarms = 0
    for old in range(41):
        alarms += sum(
            chance(old, 40) * chance(new, 25) for new in range(26) if fisher((old, 40), (new, 25)) <= 0.05
        )
    assert 0 < alarms <= 0.05


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ((900, 1000), (700, 850), "regressed"),
        ((900, 1000), (895, 1000), "unchanged"),
        ((900, 1000), (950, 1000), "improved"),
        ((18, 20), (17, 20), "inconclusive"),
        ((2, 2), (1, 2), "regressed"),
    ],
)
def test_verdicts(old, new, verdict):
    assert compare(audit(*old), audit(*new))[0].verdict == verdict


def test_checking_fewer_rules_is_no_improvement():
    fewer = audit(1000, 1000, unchecked={"the rule gold": "it needs a column"})
    assert compare(audit(900, 1000), fewer)[0].verdict == "inconclusive"


def test_a_baseline_in_which_nothing_passed_forgives_nothing():
    assert len(Policy(baseline=audit(0, 50)).uncovered(audit(1, 50))) == 49


def test_an_audit_is_not_compared_with_a_run_of_cases():
    assert compare(audit(5, 5, agent="reference"), audit(5, 5)) == ()
    assert compare(audit(5, 5), audit(5, 5, agent="reference")) == ()


def test_a_limit_on_lost_cases_is_refused():
    with pytest.raises(ReportError, match="share none"):
        compare(audit(5, 5), audit(5, 5), max_lost=0)
