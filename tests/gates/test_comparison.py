import pytest
from support.runs import call, flipped, result, results, run_of

from pytest_sopbench.gates.comparison import compare
from pytest_sopbench.gates.pairs import head_to_head
from pytest_sopbench.gates.steps import against_reference, first_difference

GET, FRAUD, WINDOW = call("get", id=1), call("fraud", id=1), call("window", id=1)


def compared(old, new):
    (comparison,) = compare(run_of(old), run_of(new))
    return comparison


@pytest.mark.parametrize(
    ("sides", "verdict"),
    [
        (flipped(12, 3), "regressed"),
        (flipped(3, 12), "improved"),
        (flipped(6, 6), "unchanged"),
        (flipped(21, 11), "inconclusive"),
        (flipped(0, 0, cases=20), "inconclusive"),
        ((results("PW"), results("PW")), "unchanged"),
        ((results("PW"), results("PP")), "improved"),
        ((results("PWWW"), results("WPPP")), "regressed"),
        ((results("PP", ""), results("PW", "")), "regressed"),
        ((results("PP", ""), results("PW", "", agent="other")), "regressed"),
        ((results(["WPP"] * 20), results("W" * 20)), "unchanged"),
        ((results(["PPP"] * 20), results("W" * 5 + "P" * 15, "new")), "regressed"),
        ((results(["PW"] * 9, ""), results(["WW"] + ["PW"] * 8, "")), "inconclusive"),
    ],
)
def test_verdicts(sides, verdict):
    assert compared(*sides).verdict == verdict


def test_holm_across_suites():
    sides = zip(flipped(7, 1, suite="a"), flipped(1, 1, suite="b"), strict=True)
    first, _ = compare(*(run_of(*side) for side in sides))
    assert first.p_value == 9 / 256
    assert first.adjusted_p == 18 / 256
    assert first.verdict == "unchanged"


def test_cases_without_a_pair_are_listed():
    found = compared([*results("PSP"), result("gone")], [*results("PWE"), result("new")])
    assert found.paired == 1
    assert found.added == ("new",)
    assert found.removed == ("gone",)
    assert found.unjudged == ("C-001", "C-002")


def test_a_new_model_meets_every_candidate_and_a_known_one_itself():
    old = run_of(results("P", model="a"), results("P", model="b"), results("P", model="c", variant="v"))
    new = run_of(results("P", model="a"), results("P", model="c"))
    assert [found.row.model + found.baseline.model for found in compare(old, new)] == ["aa", "ca", "cb"]


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([FRAUD, GET, WINDOW], None),
        ([call("window", id=2), FRAUD, GET], (3, "window(id)")),
        ([GET, FRAUD, {"tool": "window", "arguments": "{"}], (3, "window(id)")),
        ([GET, WINDOW], (2, "fraud not called")),
        ([GET, call("pay"), WINDOW], (2, "pay instead of fraud")),
        ([GET, GET, FRAUD, WINDOW], (2, "extra call to get")),
    ],
)
def test_first_difference(calls, expected):
    found = first_difference([GET, FRAUD, WINDOW], calls)
    assert (found and (found.step, found.label)) == expected


def test_a_planted_argument_tops_a_harmless_reordering():
    new = [
        result(
            f"C-{n:03}",
            "wrong" if n < 9 or n > 296 else "passed",
            calls=[*([FRAUD, GET] if n % 2 else [GET, FRAUD]), call("window", id=2) if n < 43 else WINDOW],
        )
        for n in range(300)
    ]
    top, *others = compared(results("P" * 300, calls=[GET, FRAUD, WINDOW]), new).steps
    assert top.step == 3
    assert top.label == "window(id)"
    assert len(top.cases) == 43
    assert len(top.now_fail) == 9
    assert len(top.still_pass) == 34
    assert [group.kind for group in others] == ["order", "answer"]


def test_misses_against_the_reference():
    (group,) = against_reference(results("WPW", calls=[GET], reference_calls=[GET, FRAUD]))
    assert group.label == "fraud not called"
    assert group.cases == ("C-000", "C-002")


def test_head_to_head():
    (match,) = head_to_head(run_of(results("WWPP", model="a"), results("PPWP", "new", model="b")))
    assert match.first.model == "b"
    assert match.wins == 2
    assert match.losses == 1
    assert match.ties == 1
