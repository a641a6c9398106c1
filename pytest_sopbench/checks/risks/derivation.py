"""Whether a figure can be worked out from others.

Any two numbers out of many give almost any figure, so only numbers that belong together are combined.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from itertools import combinations, groupby
from statistics import fmean, median, mode

from pytest_sopbench.checks.deliverables.figures import figures_in

_FEW = 12
_MOST_COLUMNS = 6
# Rows of different tables belong together if they have such a cell in common.
_CODE = re.compile(r"[A-Za-z]+[-_]?\d+")

# Each gives the b for which "a, with b" makes the figure x.
Partner = Callable[[float, float], float]
SUMS: tuple[Partner, ...] = (lambda a, x: x - a, lambda a, x: a + x)
PRODUCTS: tuple[Partner, ...] = (lambda a, x: x / a, lambda a, x: a * x)
SHARES: tuple[Partner, ...] = (
    lambda a, x: a * x / 100,
    lambda a, x: a * (1 + x / 100),
    lambda a, x: a * (1 - x / 100),
)


class Numbers:
    """Sizes, without their signs, that can be searched by range."""

    def __init__(self, values: Iterable[float]) -> None:
        self.values = sorted({abs(value) for value in values})

    def near(self, value: float, leeway: float) -> bool:
        return self.between(value - leeway, value + leeway)

    def between(self, one: float, other: float) -> bool:
        low, high = sorted((one, other))
        index = bisect_left(self.values, low - 1e-9 - abs(low) * 1e-13)
        return index < len(self.values) and self.values[index] <= high + 1e-9 + abs(high) * 1e-13

    def give(
        self, value: float, leeway: float, ways: Sequence[Partner], others: "Numbers | None" = None
    ) -> bool:
        """Whether one of these, with one of the others or else of these, makes the value."""
        partners = others or self
        return any(
            partners.between(way(first, value - leeway), way(first, value + leeway))
            for first in self.values
            if first
            for way in ways
        )

    def three_add_up_to(self, value: float) -> bool:
        triples = combinations(self.values, 3) if len(self.values) <= _FEW else ()
        return any(abs(sum(three) - value) < 1e-6 for three in triples)


class Material:
    """The figures of some texts, in the groups that they stand in, and the totals of their tables."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.groups: list[Numbers] = []
        self.columns: list[Numbers] = []
        self.totals: list[float] = []
        self.subtotals: list[float] = []
        self.shares: list[float] = []
        self.longest_list = 0
        self._by_code: dict[str, list[float]] = defaultdict(list)
        for text in texts:
            self._add(text.split("\n"))
        self.groups += [Numbers(joined) for joined in self._by_code.values() if 1 < len(joined) <= _FEW]

    def _add(self, lines: list[str]) -> None:
        self.longest_list = max(self.longest_list, len(lines))
        by_line = [[figure.value for figure in figures_in(line)] for line in lines]
        values = [value for line in by_line for value in line]
        self.groups += [Numbers(group) for group in (*by_line, values) if 1 < len(group) <= _FEW]
        for is_table, block in groupby(lines, lambda line: line.lstrip().startswith("|")):
            if is_table:
                self._add_table([line.strip().strip("|").split("|") for line in block])
            else:
                self._add_column([found[-1].value for line in block if (found := figures_in(line))], [])

    def _add_table(self, rows: list[list[str]]) -> None:
        width = mode(map(len, rows))
        # A title, like the rule under Markdown's headings, is no row.
        filled = [row for row in rows if len(row) == width and "".join(row[width > 1 :]).strip("-: ")]
        body = filled[1:]
        numeric, labels = [], []
        for cells in zip(*body, strict=True):
            found = [figures_in(cell) for cell in cells]
            if 2 * sum(map(bool, found)) > len(cells):
                numeric.append([figures[0].value if figures else 0.0 for figures in found])
            if len(set(cells)) < len(cells):
                labels.append(cells)
        products = [
            [a * b for a, b in zip(one, other, strict=True)]
            for one, other in combinations(numeric[:_MOST_COLUMNS], 2)
        ]
        pairs = [list(zip(one, other, strict=True)) for one, other in combinations(labels[:_MOST_COLUMNS], 2)]
        for row, values in zip(body, zip(*numeric, strict=True), strict=False):
            for code in filter(_CODE.fullmatch, map(str.strip, row)):
                self._by_code[code] += values
        for column in numeric:
            self._add_crossed(column, pairs)
        for column in (*numeric, *products, [1.0] * len(body)):
            self._add_column(column, labels)
        self.columns += map(Numbers, numeric)
        self.subtotals += [value for column in products for value in column]
        self.subtotals += map(sum, zip(*numeric, strict=True))

    def _add_column(self, values: list[float], labels: Sequence[Sequence[str]]) -> None:
        if len(values) < 2:
            return
        total = sum(values)
        self.totals += (total, fmean(values), median(values))
        parts = list(values)
        for names in labels:
            grouped = defaultdict(list)
            for name, value in zip(names, values, strict=True):
                grouped[name].append(value)
            sums = [sum(group) for group in grouped.values()]
            self.subtotals += (*sums, *map(fmean, grouped.values()))
            parts += sums
        self.shares += (100 * part / total for part in parts if total)

    def _add_crossed(self, values: list[float], pairs: Sequence[Sequence[tuple[str, str]]]) -> None:
        """Subtotals by two labels, such as each region's paid orders, and their shares of either."""
        for names in pairs:
            sums: dict[tuple[str | None, str | None], float] = defaultdict(float)
            for (one, other), value in zip(names, values, strict=True):
                for key in ((one, other), (one, None), (None, other)):
                    sums[key] += value
            for one, other in set(names):
                part, wholes = sums[one, other], (sums[one, None], sums[None, other])
                self.subtotals.append(part)
                self.shares += (100 * part / whole for whole in wholes if whole)


def days_in(text: str) -> Iterator[float]:
    """Each year-month-day as a count of days."""
    for found in re.findall(r"\b\d{4}-\d\d-\d\d", text):
        with suppress(ValueError):
            yield date.fromisoformat(found).toordinal()


def minutes_in(text: str) -> Iterator[float]:
    """Each time of day as a count of minutes."""
    return (60 * int(hour) + int(minute) for hour, minute in re.findall(r"(?<![\d:])(\d\d?):(\d\d)", text))
