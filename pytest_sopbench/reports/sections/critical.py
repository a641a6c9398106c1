"""Violations of critical rules, which no gate forgives."""

from collections.abc import Iterator

from pytest_sopbench.core.formatting import counted
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, first_few
from pytest_sopbench.reports.causes import CAUSES_SHOWN, by_cause, told

ORDER = 760
TITLE = "Critical violations"


def blocks(run: JudgedRun) -> Iterator[Block]:
    causes = by_cause((result.reason, result) for result in run.results if result.critical)
    return first_few(
        causes,
        CAUSES_SHOWN,
        lambda cause: told(counted(len(cause[1]), "critical violation"), *cause, "bad"),
        "kinds of critical violation",
    )
