"""Whether a run is worse than another, and at which step."""

from pytest_sopbench.gates.comparison.matrix import HeadToHead, SetUp, head_to_head
from pytest_sopbench.gates.comparison.pairs import PairedDifference, paired_difference
from pytest_sopbench.gates.comparison.steps import Difference, StepGroup, against_reference, first_difference
from pytest_sopbench.gates.comparison.verdicts import (
    DEFAULT_MARGIN,
    Comparison,
    baseline_rows,
    compare,
    rows_not_run,
    suites_not_run,
)

__all__ = [
    "DEFAULT_MARGIN",
    "Comparison",
    "Difference",
    "HeadToHead",
    "PairedDifference",
    "SetUp",
    "StepGroup",
    "against_reference",
    "baseline_rows",
    "compare",
    "first_difference",
    "head_to_head",
    "paired_difference",
    "rows_not_run",
    "suites_not_run",
]
