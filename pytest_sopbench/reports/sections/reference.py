"""For a row with no baseline: its misses, grouped by where they left the reference agent's calls."""

from collections.abc import Iterator

from pytest_sopbench.core.formatting import row_name
from pytest_sopbench.core.results import Row
from pytest_sopbench.gates.comparison import StepGroup, against_reference
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, Line, first_few
from pytest_sopbench.reports.steps import step_lines

ORDER = 420
TITLE = "Against the reference"


def blocks(run: JudgedRun) -> Iterator[Block]:
    compared = {comparison.row for comparison in run.comparisons}
    grouped = [(row, against_reference(found)) for row, found in run.by_row.items() if row not in compared]
    largest_first = sorted((each for each in grouped if each[1]), key=lambda each: -len(each[1][0].cases))
    return first_few(largest_first, 4, lambda each: _row(run, *each), "rows with misses")


def _row(run: JudgedRun, row: Row, groups: tuple[StepGroup, ...]) -> Iterator[Block]:
    yield Line(f"{row_name(row, run)}: misses against the reference agent's calls")
    yield from step_lines(run, row, groups, 3, outcomes=False)
