"""What the page's two charts plot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_sopbench.core.formatting import counted, percent, row_name, threshold
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.summary import Summary, summarize
from pytest_sopbench.gates.thresholds import GateVerdict


@dataclass(frozen=True)
class Bar:
    """A row that has a TSR. ``number`` names it in both charts."""

    number: int
    name: str
    now: Summary
    before: Summary | None
    gate: GateVerdict | None
    failing: bool

    @property
    def figures(self) -> str:
        """What the bar's other marks stand at."""
        figures = []
        if self.before:
            rate = f"baseline {percent(self.before.tsr)}"
            if self.before.cases != self.now.cases:
                rate += f" of {counted(self.before.cases, 'case')}"
            figures.append(self.before.qualify(rate))
        if self.gate:
            figures.append(f"gate {threshold(self.gate.needed)}")
        return ", ".join([*figures, f"floor {percent(self.now.floor)}"])


@dataclass(frozen=True)
class Point:
    """``x`` and ``y`` are percentages of the plot, from its top left corner."""

    x: float
    y: float
    cost: str


@dataclass(frozen=True)
class Scatter:
    """Each priced row with its point and its baseline's, and the labels along the axes."""

    points: list[tuple[Bar, Point, Point | None]]
    costs: list[tuple[int, str]]
    rates: list[tuple[int, str]]


def bars(run: JudgedRun) -> list[Bar]:
    gates = {gate.row: gate for gate in run.gates if gate.applied and gate.metric == "tsr"}
    failing = {gate.row for gate in run.gates if gate.applied and not gate.holds}
    failing |= {found.row for found in run.comparisons if found.verdict == "regressed"}
    old_rows = run.baseline.by_row if run.baseline else {}
    old = {found.row: old_rows.get(found.baseline, ()) for found in reversed(run.comparisons)}
    drawn: list[Bar] = []
    for row, results in run.by_row.items():
        now, before = summarize(results), summarize(old.get(row, ()))
        if now.judged:
            name, earlier = now.qualify(row_name(row, run)), before if before.judged else None
            drawn.append(Bar(len(drawn) + 1, name, now, earlier, gates.get(row), row in failing))
    return drawn


def scatter(rows: Sequence[Bar]) -> Scatter | None:
    """TSR against the cost of a case; ``None`` if no row has a known cost above zero."""
    priced = [bar for bar in rows if bar.now.usage.cost]
    plotted = [side for bar in priced for side in (bar.now, bar.before) if side and side.usage.cost]
    if not plotted:
        return None
    dearest = max(map(_cost_of_a_case, plotted))
    unit = 10.0 ** math.floor(math.log10(dearest / 4))
    step = next(unit * factor for factor in (1, 2, 2.5, 5, 10, 20) if unit * factor * 4 > dearest)
    least = min(math.floor(min(side.tsr or 0 for side in plotted) * 5) / 5, 0.8)

    def point(side: Summary) -> Point:
        cost, height = _cost_of_a_case(side), ((side.tsr or 0) - least) / (1 - least)
        return Point(round(25 * cost / step, 2), round(100 - 100 * height, 2), _price(cost))

    points = []
    for bar in priced:
        before = point(bar.before) if bar.before and bar.before.usage.cost else None
        points.append((bar, point(bar.now), before))
    costs = [(25 * tick, _price(step * tick)) for tick in range(5)]
    rates = [(100 - 25 * tick, f"{least + (1 - least) * tick / 4:.0%}") for tick in range(5)]
    return Scatter(points, costs, rates)


def _cost_of_a_case(summary: Summary) -> float:
    return (summary.usage.cost or 0) / summary.judged


def _price(cost: float) -> str:
    return "$" + f"{float(f'{cost:.3g}'):.10f}".rstrip("0").rstrip(".")
