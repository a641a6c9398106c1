import pytest
from support.runs import result, results, run_of

import pytest_sopbench
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.gates.thresholds import Threshold, parse_threshold

ANY = [Threshold(0)]
KNOWN = run_of(results("PW"))


def why(policy, run):
    """The failures, then the misses that are left as ordinary ones."""
    return " ".join([*policy.judge(run).failures, *(miss.case for miss in policy.uncovered(run))])


@pytest.mark.parametrize(
    ("policy", "run"),
    [
        (Policy([parse_threshold("57%")]), run_of(results("P" * 57 + "W" * 43))),
        (Policy(min_ecr=[Threshold(0.5)]), run_of(results("PI"))),
        (Policy(baseline=KNOWN), KNOWN),
        (Policy(baseline=KNOWN), run_of(results("P"))),
        (Policy([Threshold(0.5)]), run_of(results("PW"), plan={"min_tsr": 0.9})),
        (Policy([Threshold(0.5, "refunds"), Threshold(0.9)]), KNOWN),
        (Policy([Threshold(0.9, configured=True)]), run_of(results("PW"), plan={"min_tsr": 0.5})),
        (Policy([Threshold(1)], sharded=True), run_of(results("WW"), shard=(1, 2))),
        (Policy([Threshold(1, configured=True)]), run_of()),
    ],
)
def test_passes(policy, run):
    assert why(policy, run) == ""


@pytest.mark.parametrize(
    ("policy", "run", "reason"),
    [
        (Policy(), KNOWN, "C-001"),
        (Policy([Threshold(0.667)]), run_of(results("PPW")), "TSR is 66.67%, and needs 66.7%"),
        (Policy([Threshold(0.5)]), run_of(results("PPPP"), results("W", variant="v")), "v): TSR is 0.0%"),
        (Policy(min_ecr=ANY), KNOWN, "C-001"),
        (Policy(ANY), run_of(results("PS")), "stale"),
        (Policy(ANY), run_of(results("E"), shard=(1, 2)), "error"),
        (Policy(ANY), run_of([result(status="wrong", critical=True)]), "critical"),
        (Policy(ANY), run_of(), "No case ran"),
        (Policy([Threshold(0, "other")]), run_of(results("P")), "none of its cases ran"),
        (Policy(ANY), run_of(results("P"), plan={"planned": 3}), "cut short"),
        (Policy(), run_of(results("PW"), plan={"min_tsr": 0.1, "partial": True}), "C-001"),
        (Policy([Threshold(0.9)]), run_of(results("PW"), plan={"partial": True}), "needs 90%"),
        (Policy(baseline=KNOWN), run_of(results("WW")), "regressed"),
        (Policy(baseline=KNOWN), run_of(results("PWW")), "C-002"),
        (Policy(baseline=run_of(results("WP"))), run_of(results("W")), "none of these cases passed"),
        (Policy(baseline=run_of(results("PE"))), KNOWN, "C-001"),
        (Policy(baseline=run_of(results("SE"))), run_of(results("PP")), "Nothing can be compared"),
        (Policy(baseline=KNOWN), run_of(results("PW"), results("PW", variant="v")), "C-001"),
        (Policy(baseline=KNOWN), run_of(results("P", suite="other")), "shares no case"),
        (
            Policy(baseline=KNOWN, baseline_configured=True),
            run_of(results("PW"), plan={"partial": True}),
            "C-001",
        ),
        (Policy(baseline=KNOWN, fail_inconclusive=True), run_of(results("PW", "new")), "inconclusive"),
        (Policy(baseline=KNOWN, fail_inconclusive=True), run_of(results("P")), "lacks C-001"),
        (
            Policy(baseline=run_of(results("PW"), results("P", suite="gone")), fail_inconclusive=True),
            KNOWN,
            "gone is in the baseline but did not run",
        ),
    ],
)
def test_fails(policy, run, reason):
    assert reason in why(policy, run)


def test_a_gate_on_an_unknown_suite_is_an_error():
    with pytest.raises(SopError, match="'refund'"):
        Policy([parse_threshold("refund=0.8")]).check_suites(["refunds"])


@pytest.mark.parametrize(("text", "message"), [("80", "80%"), ("=0.8", "no suite"), ("a=", "not a rate")])
def test_bad_thresholds(text, message):
    with pytest.raises(ValueError, match=message):
        parse_threshold(text)


def test_a_judged_run_is_the_public_run():
    judged = Policy([Threshold(1)], baseline=KNOWN).judge(KNOWN)
    assert isinstance(judged, pytest_sopbench.Run)
    assert len(judged.failures) == 1
    assert len(judged.gates) == 1
    assert len(judged.comparisons) == 1
    assert pytest_sopbench.Run((), failures=("why",)).failures == ("why",)
