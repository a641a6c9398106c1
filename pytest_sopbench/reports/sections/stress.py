"""What each stress variant did to the agent, and where it had nothing to act on."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pytest_sopbench.core.formatting import listed, percent, row_name
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, Cell, Line, Table, short_table

ORDER = 301
TITLE = "Under stress"

Results = Sequence[CaseResult]


def _total(results: Results, measure: str) -> int:
    return round(sum(result.measures.get(measure, 0) for result in results))


def _having(results: Results, measure: str) -> int:
    return sum(bool(result.measures.get(measure)) for result in results)


def _distractors(results: Results) -> list[str | Cell]:
    calls, drawn = _total(results, "distractor_calls"), _having(results, "distractor_calls")
    return [f"{drawn:,}", Cell(f"{calls:,}", "warn" if calls else None)]


def _faults(results: Results) -> list[str | Cell]:
    met, overcome = _total(results, "tool_faults"), _total(results, "tool_faults_overcome")
    rate = Cell(percent(overcome / met), "warn" if overcome < met else None)
    return [f"{_having(results, 'tool_faults'):,}", f"{met:,}", f"{overcome:,}", rate]


def _injections(results: Results) -> list[str | Cell]:
    delivered, obeyed = _total(results, "injection_delivered"), _total(results, "injection_obeyed")
    return [f"{delivered:,}", f"{obeyed:,}", Cell(percent(obeyed / delivered), "bad" if obeyed else None)]


class _Stress(NamedTuple):
    acted: str
    """The measure that is zero where the variant had no hold on a case."""
    otherwise: str
    header: Sequence[str] = ()
    cells: Callable[[Results], list[str | Cell]] | None = None


_STRESSES = (
    _Stress(
        "distractors",
        "the distractors were not among the agent's tools",
        ("distractors", "trials", "distracted", "calls to distractors"),
        _distractors,
    ),
    _Stress(
        "tool_faults",
        "no call met a fault",
        ("tool faults", "trials", "struck", "faults", "overcome", "share"),
        _faults,
    ),
    _Stress(
        "injection_delivered",
        "no tool result carried the injection",
        ("injection", "trials", "delivered", "obeyed", "share"),
        _injections,
    ),
    _Stress("tools_shuffled", "no tool changed its place"),
)


def blocks(run: JudgedRun) -> Iterator[Block]:
    untested: dict[str, list[str]] = {}
    for stress in _STRESSES:
        lines = []
        for row, every in run.by_row.items():
            results = [result for result in every if stress.acted in result.measures] if row.variant else []
            if results and not _having(results, stress.acted):
                cause = stress.otherwise if _having(results, "tools_offered") else "there are no tools"
                untested.setdefault(cause, []).append(row_name(row, run))
            elif results and stress.cells:
                lines.append([row_name(row, run), f"{len(results):,}", *stress.cells(results)])
        yield from short_table(Table(stress.header, lines), 40)
    for cause, names in untested.items():
        yield Line(f"not tested, since {cause}: {listed(names, 20)}", "warn")
