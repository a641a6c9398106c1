"""Stale cases, once for each cause, and how to record them again."""

from collections.abc import Iterator

from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, Line, first_few
from pytest_sopbench.reports.causes import CAUSES_SHOWN, Cause, by_cause, first_detail, told

ORDER = 800
TITLE = "Stale recordings"


def blocks(run: JudgedRun) -> Iterator[Block]:
    stale = [result for result in run.results if result.status == "stale"]
    if not stale:
        return
    yield from first_few(by_cause((each.reason, each) for each in stale), CAUSES_SHOWN, _cause, "causes")
    plans = [run.rows[row] for row in dict.fromkeys(each.row for each in stale) if row in run.rows]
    commands = list(dict.fromkeys(plan.rerecord for plan in plans if plan.rerecord))
    yield from first_few(commands, 5, lambda each: [Line("record again:", command=each)], "rows to record")
    yield Line(
        "A recording answers only the request it holds, so a prompt or model change needs one live run."
    )


def _cause(cause: Cause) -> Iterator[Block]:
    reason, results = cause
    yield from told(f"{len(results)} stale", reason, results, "warn")
    yield from first_detail(reason, results)
