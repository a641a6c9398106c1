"""The first few misses, taken from each row in turn."""

from collections.abc import Iterator
from itertools import zip_longest

from pytest_sopbench.core.formatting import case_name, row_name, show_command
from pytest_sopbench.core.results import MISSES, CaseResult
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, Line, first_few
from pytest_sopbench.reports.miss import remarks
from pytest_sopbench.reports.text import one_line

ORDER = 700
TITLE = "First misses"


def blocks(run: JudgedRun) -> Iterator[Block]:
    per_row = [[each for each in results if each.status in MISSES] for results in run.by_row.values()]
    misses = [result for turn in zip_longest(*per_row) for result in turn if result is not None]
    return first_few(misses, 3, lambda result: _miss(result, run), "misses")


def _miss(result: CaseResult, run: JudgedRun) -> Iterator[Block]:
    name = f"{row_name(result.row, run)} {case_name(result)}"
    yield Line(f"{name} {result.status}: {one_line(result.reason, 400)}", "warn")
    for remark in remarks(result):
        yield Line(remark, indent=True)
    if result.rerun:
        yield Line("rerun:", indent=True, command=result.rerun)
    else:
        yield Line("see it:", indent=True, command=show_command(run, result.row, result.case))
