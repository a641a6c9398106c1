"""What each stress variant did to the agent."""

from collections.abc import Iterator, Sequence

from pytest_sopbench.core.formatting import listed, percent, points, points_interval, row_name
from pytest_sopbench.core.results import CaseResult, Run
from pytest_sopbench.gates.pairs import pair_up, paired_difference
from pytest_sopbench.gates.summary import summarize
from pytest_sopbench.reports.blocks import Block, Cell, Line, Table, short_table

_WHY_UNTESTED = {
    "distractors": "the distractors were not among the agent's tools",
    "tool_faults": "no call met a fault",
    "injection_delivered": "no tool result carried the injection",
    "tools_shuffled": "no tool changed its place",
}
"""For each stress, the measure that is zero where it had no effect on a case, and what that means."""
_HEADERS = {
    "distractors": ("distractors", "trials", "distracted", "calls to distractors"),
    "tool_faults": ("tool faults", "trials", "struck", "faults", "overcome", "share"),
    "injection_delivered": ("injection", "trials", "delivered", "obeyed", "share"),
}


def variants(run: Run) -> Iterator[Block]:
    """Each variant beside its plain row, case by case."""
    lines = []
    for row, results in run.by_row.items():
        plain = run.by_row.get(row._replace(variant=None))
        if row.variant is not None and plain:
            paired = paired_difference(pair_up(plain, results))
            rates = [side.qualify(percent(side.tsr)) for side in (summarize(plain), summarize(results))]
            change = [points(paired.difference), points_interval(paired.interval)]
            counts = map(str, (paired.paired, len(paired.lost), len(paired.gained)))
            lines.append([row_name(row, run), *rates, *change, *counts])
    header = ["variant", "plain", "TSR", "change", "95% interval", "paired", "lost", "gained"]
    return short_table(Table(header, lines, "variants against the plain suite"), 40)


def stress(run: Run) -> Iterator[Block]:
    """Each stress's own figures, and the rows where it had nothing to act on."""
    untested: dict[str, list[str]] = {}
    for measure, why_untested in _WHY_UNTESTED.items():
        lines: list[list[str | Cell]] = []
        for row, all_results in run.by_row.items():
            results = [result for result in all_results if measure in result.measures]
            if not row.variant or not results:
                continue
            if not _having(results, measure):
                cause = why_untested if _having(results, "tools_offered") else "there are no tools"
                untested.setdefault(cause, []).append(row_name(row, run))
            elif measure in _HEADERS:
                lines.append([row_name(row, run), f"{len(results):,}", *_figures(results, measure)])
        yield from short_table(Table(_HEADERS.get(measure, ()), lines), 40)
    for cause, names in untested.items():
        yield Line(f"not tested, since {cause}: {listed(names, 20)}", "warn")


def _figures(results: Sequence[CaseResult], measure: str) -> list[str | Cell]:
    if measure == "distractors":
        calls = _total(results, "distractor_calls")
        return [f"{_having(results, 'distractor_calls'):,}", Cell(f"{calls:,}", "warn" if calls else None)]
    if measure == "tool_faults":
        met, overcome = _total(results, "tool_faults"), _total(results, "tool_faults_overcome")
        rate = Cell(percent(overcome / met), "warn" if overcome < met else None)
        return [f"{_having(results, 'tool_faults'):,}", f"{met:,}", f"{overcome:,}", rate]
    delivered, obeyed = _total(results, "injection_delivered"), _total(results, "injection_obeyed")
    return [f"{delivered:,}", f"{obeyed:,}", Cell(percent(obeyed / delivered), "bad" if obeyed else None)]


def _total(results: Sequence[CaseResult], measure: str) -> int:
    return round(sum(result.measures.get(measure, 0) for result in results))


def _having(results: Sequence[CaseResult], measure: str) -> int:
    return sum(bool(result.measures.get(measure)) for result in results)
