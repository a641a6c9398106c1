from decimal import Decimal

import pytest

from pytest_sopbench.answers import canonical, matches

SAME = [
    ("send_back", " Send  Back. "),
    ("send back", "**“send-back”**"),
    ("café", "CAFE\u0301"),
    ("ok 1", "ｏｋ\u00a0１"),
    ("7.0", 7),
    ("-2500", "−2,500.00"),
    ("0.5", ".50"),
    ("0", "-0.0"),
    ("1e-05", 0.00001),
    (0.1, Decimal("0.10")),
    ("19.9", "$19.90"),
    ("-$4", "$-4"),
    ("12%", "12.0 %"),
    ("00417", "00417."),
    ("True", "yes"),
    ("no", False),
    ("inf", float("inf")),
    ("", None),
    ("", "N/A"),
    ("", float("nan")),
    (None, '""'),
    ("None", None),
    ("[]", "none"),
    ("['a b', 2]", ("A_B", "2.0")),
    ("['a', 'b']", "a; b."),
    ("['a']", "a"),
    ("[1, 2]", "1.0, 2"),
    ("{'Net Total': [1, {'x': True}]}", {"net_total": ["1", {"x": "true"}]}),
]

DIFFERENT = [
    ("paid", "unpaid"),
    ("paid", "paid..."),
    ("paid", ["paid"]),
    ("resign", "re-sign"),
    ("A-", "A"),
    ("A-1", "A 1"),
    ("00417", 417),
    ("417", "00417"),
    ("1e5", 100000),
    ("12E3", "12000"),
    ("1000", "1_000"),
    ("102", "10²"),
    ("15", "1,5"),
    ("5", ".5"),
    ("90071992547409931234567890123456", "90071992547409931234567890123457"),
    ("12", "12%"),
    ("0.12", "12%"),
    ("$5", "€5"),
    ("5", "5 kg"),
    ("1", True),
    (False, 0),
    ("", 0),
    ("", False),
    ("", "unknown"),
    ("", "_"),
    ("none", ""),
    ("none", "n/a"),
    ("False", None),
    ("inf", "-inf"),
    ("['a', 'b']", ["b", "a"]),
    ("['a', 'b']", "a or b"),
    ("['a', 'b']", "['a', 'b'"),
    ("['a, b']", ["a", "b"]),
    ("['007']", [7]),
    ({"a": 1}, {"a": 1, "b": None}),
    ({"A+": 1}, {"A-": 1}),
]


@pytest.mark.parametrize(("expected", "actual"), SAME)
def test_same(expected, actual):
    assert matches(expected, actual)
    assert canonical(expected) == canonical(actual)


@pytest.mark.parametrize(("expected", "actual"), DIFFERENT)
def test_different(expected, actual):
    assert not matches(expected, actual)


def test_canonical_keeps_labels_apart():
    labels = ["paid", "unpaid", "10", "1", "100", "010", "1%", "", "true", ["a", "b"], ["b", "a"]]
    assert len(set(map(canonical, labels))) == len(labels)


def test_a_tolerance_includes_its_bound():
    assert matches("1.0", 1.1, tolerance=0.1)
    assert not matches("1.0", 1.1001, tolerance=0.1)
    assert matches(-200, "-202", relative_tolerance=0.01)
    assert not matches(-200, "-202.01", relative_tolerance=0.01)
    assert not matches(0, 1, relative_tolerance=0.5)
    assert not matches("007", "008", tolerance=5)


def test_unordered_lists_count_repeats():
    assert matches(["a", "b", "a"], "b, a, a", ordered=False)
    assert not matches(["a", "b", "a"], "b, b, a", ordered=False)


def test_unordered_lists_find_a_pairing_within_the_tolerance():
    assert matches([2, 1], [1.5, 3], tolerance=1, ordered=False)
    assert not matches([1, 1], [1.5, 3], tolerance=1, ordered=False)
