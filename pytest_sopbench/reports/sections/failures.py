"""Why the run fails: the last word."""

from collections.abc import Iterator

from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, Line, first_few

ORDER = 1000


def blocks(run: JudgedRun) -> Iterator[Block]:
    return first_few(run.failures, 20, lambda failure: [Line(f"FAILED: {failure}", "bad")], "reasons")
