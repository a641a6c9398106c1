"""Cases that could not be judged, once for each cause."""

from collections.abc import Iterator

from pytest_sopbench.core.formatting import counted
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, first_few
from pytest_sopbench.reports.causes import CAUSES_SHOWN, Cause, by_cause, first_detail, told

ORDER = 820


def blocks(run: JudgedRun) -> Iterator[Block]:
    causes = by_cause((result.reason, result) for result in run.results if result.status == "error")
    return first_few(causes, CAUSES_SHOWN, _cause, "causes")


def _cause(cause: Cause) -> Iterator[Block]:
    reason, results = cause
    yield from told(counted(len(results), "error"), reason, results, "bad")
    yield from first_detail(reason, results)
