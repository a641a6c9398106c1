"""A figure is its number and its unit."""

import pytest

from pytest_sopbench import Case
from pytest_sopbench.checks.deliverables.expectations import figure_faults
from pytest_sopbench.checks.deliverables.figures import Amount
from pytest_sopbench.checks.risks.figures import unsourced_figure
from pytest_sopbench.core.episode import Episode
from pytest_sopbench.risks import Work


@pytest.mark.parametrize(
    ("unit", "text"),
    [
        ("%", "Total: 20"),
        ("%", "Total: $20"),
        ("", "Total: 20%"),
        ("", "The total is 20 percent."),
        ("$", "Total: €20"),
        ("$", "Total: 20 €"),
        ("$", "Total: EUR 20"),
        ("$", "Total: 20 euros"),
        ("$", "Total: ₹20"),
        ("$", "Total: 20 CHF"),
        ("$", "Total:\n€20"),
        ("$", "| Total (EUR) | 20 |"),
    ],
)
def test_a_figure_in_another_unit_is_wrong(unit, text):
    assert list(figure_faults({"Total": Amount(20, unit)}, text, 0))


@pytest.mark.parametrize(
    ("unit", "text"),
    [
        ("%", "Total: 20 %"),
        ("%", "Total (%): 20"),
        ("$", "Total: 20"),
        ("$", "Total: 20 USD"),
        ("", "Total: €20"),
    ],
)
def test_a_figure_in_the_same_unit_is_right(unit, text):
    assert not list(figure_faults({"Total": Amount(20, unit)}, text, 0))


def test_the_expected_label_may_name_the_unit():
    assert not list(figure_faults({"Margin %": Amount(20)}, "Margin %: 20%", 0))


@pytest.mark.parametrize(
    ("source", "answer", "raised"),
    [
        ("It costs $537.", "It costs €537.", True),
        ("It costs $537, and €71 to send.", "It costs €537.", True),
        ("The fee is 37%.", "The fee is 37.", True),
        ("The fee is 37%.", "The fee is $37.", True),
        ("We sold 37 units.", "We sold 37%.", True),
        ("It costs $537.", "It costs 537 dollars.", False),
        ("It costs 537.", "It costs €537.", False),
        ("discount_percent: 37", "You get 37% off.", False),
        ("The fee is 37%.", "Fee (%): 37", False),
    ],
)
def test_a_source_in_another_unit_is_no_source(source, answer, raised):
    work = Work(Case("1", {"request": source}), Episode(answer))
    assert bool(list(unsourced_figure(work))) == raised
