"""Warnings, once for each kind."""

from collections.abc import Iterator

from pytest_sopbench.core.formatting import counted
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, first_few
from pytest_sopbench.reports.causes import CAUSES_SHOWN, by_cause, told

ORDER = 780


def blocks(run: JudgedRun) -> Iterator[Block]:
    kinds = by_cause((warning, result) for result in run.results for warning in set(result.warnings))
    return first_few(
        kinds,
        CAUSES_SHOWN,
        lambda kind: told(counted(len(kind[1]), "warning"), *kind, "warn"),
        "kinds of warning",
    )
