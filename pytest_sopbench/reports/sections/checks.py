"""How often each check failed, and how the calls compare with the reference's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from pytest_sopbench.core.formatting import listed, percent, row_name
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, Line, Table, first_few, short_table

ORDER = 500
_MEASURES = ("tool_precision", "tool_recall")


def blocks(run: JudgedRun) -> Iterator[Block]:
    measured, failed = [], []
    for row, results in run.by_row.items():
        means = [_mean(results, measure) for measure in _MEASURES]
        if any(mean not in (None, 1) for mean in means):
            measured.append([row_name(row, run), *map(percent, means)])
        counts = Counter(check for result in results for check in result.failed_checks)
        # Where only answers are wrong, the table of rates has said it all.
        if counts.keys() - {"answer"}:
            commonest = sorted(counts, key=lambda check: (-counts[check], check))
            checks = listed([f"{check} {counts[check]}" for check in commonest], 10)
            failed.append(Line(f"failed checks in {row_name(row, run)}: {checks}"))
    yield from short_table(Table(["calls against the reference", "tool precision", "tool recall"], measured))
    yield from first_few(failed, 20, lambda line: [line], "rows with failed checks")


def _mean(results: Sequence[CaseResult], measure: str) -> float | None:
    values = [result.measures[measure] for result in results if measure in result.measures]
    return fmean(values) if values else None
