"""How often each check failed, and how the calls compare with the reference's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from pytest_sopbench.reports.blocks import Block, Table, short_table
from pytest_sopbench.reports.words import listed, percent, row_name
from pytest_sopbench.results import CaseResult, Run

ORDER = 500
_MEASURES = ("tool_precision", "tool_recall")


def blocks(run: Run) -> Iterator[Block]:
    rows = []
    for row, results in run.by_row.items():
        failed = Counter(check for result in results for check in result.failed_checks)
        means = [_mean(results, measure) for measure in _MEASURES]
        if failed or any(mean not in (None, 1) for mean in means):
            counts = [
                f"{check} {count}" for check, count in sorted(failed.items(), key=lambda c: (-c[1], c[0]))
            ]
            rows.append((row_name(row, run), means, listed(counts, 6) or "none"))
    kept = [index for index in range(len(_MEASURES)) if any(means[index] is not None for _, means, _ in rows)]
    table = Table(
        ["suite", *(_MEASURES[index].replace("_", " ") for index in kept), "failed checks"],
        [[name, *(percent(means[index]) for index in kept), checks] for name, means, checks in rows],
        left=(0, len(kept) + 1),
    )
    return short_table(table)


def _mean(results: Sequence[CaseResult], measure: str) -> float | None:
    values = [result.measures[measure] for result in results if measure in result.measures]
    return fmean(values) if values else None
