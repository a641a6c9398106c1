"""Completion, Risk Penalty, Performance and Strict Pass by level, and the risks that were raised."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from pytest_sopbench.core.formatting import percent, row_name
from pytest_sopbench.core.results import UNJUDGED, CaseResult
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, Line, Table, first_few

ORDER = 300
TITLE = "Completion and risks"
_HEADER = ("level", "cases", "Completion", "Penalty", "Performance", "Strict Pass", "complete but risky")


def blocks(run: JudgedRun) -> Iterator[Block]:
    rows = [
        (row_name(row, run), [result for result in results if result.status not in UNJUDGED])
        for row, results in run.by_row.items()
        if any("completion" in result.measures and "risk_penalty" in result.measures for result in results)
    ]
    return first_few(rows, 8, lambda row: _row(*row), "rows with deliverables or risks")


def _row(name: str, results: Sequence[CaseResult]) -> Iterator[Block]:
    levels: dict[str, list[CaseResult]] = {}
    for result in sorted(results, key=lambda each: each.tags.get("level", "")):
        if "level_weight" in result.measures:
            levels.setdefault(result.tags.get("level", ""), []).append(result)
    lines = [_line(level, group) for level, group in (*levels.items(), ("all", results))]
    yield Table(_HEADER, lines, title=f"{name}: completion and risks", wraps=True)
    weights = {level: group[0].measures["level_weight"] for level, group in levels.items()}
    if total := sum(weights.values()):
        rate = sum(weights[level] * _strict_pass(group) for level, group in levels.items()) / total
        shown = ", ".join(f"{level} {weight:g}" for level, weight in weights.items())
        yield Line(f"Weighted Pass@1: {percent(rate)} (weights {shown})", indent=True)
    raised = Counter(key for result in results for key in result.measures if key.startswith("risk:"))
    if raised:
        ranked = sorted(raised.items(), key=lambda item: (-item[1], item[0]))
        counts = ", ".join(f"{key.removeprefix('risk:')} {count}" for key, count in ranked)
        yield Line(f"risks raised: {counts}", "warn", indent=True)


def _line(level: str, results: Sequence[CaseResult]) -> list[str]:
    finished = [result.measures for result in results if result.status != "incomplete"]
    means = [
        sum(measures.get(name, 0) for measures in finished) / len(results)
        for name in ("completion", "risk_penalty", "performance")
    ]
    risky = sum(each.get("completion") == 1 and each.get("risk_penalty", 0) > 0 for each in finished)
    return [level, f"{len(results):,}", *map(percent, means), percent(_strict_pass(results)), f"{risky:,}"]


def _strict_pass(results: Sequence[CaseResult]) -> float:
    return fmean(result.status == "passed" for result in results)
