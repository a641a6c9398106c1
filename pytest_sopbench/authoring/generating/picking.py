"""Chooses few points that meet the goals which the existing cases leave open, and makes rows of them."""

from collections.abc import Iterator, Mapping
from itertools import islice

from pytest_sopbench.authoring.generating.columns import Choices, Range
from pytest_sopbench.authoring.generating.evaluator import Evaluator, Unusable
from pytest_sopbench.authoring.generating.goals import Goal
from pytest_sopbench.authoring.generating.search import Search
from pytest_sopbench.authoring.generating.space import Cells, Point, moved
from pytest_sopbench.files.table import CaseRow
from pytest_sopbench.loaders.native.cases import derived_ids
from pytest_sopbench.loaders.native.settings import TomlTable

_OTHER_IDS = 50


class Picking:
    """The rows that were ``added``, and the goals ``left`` without one, with the reason."""

    def __init__(self, evaluator: Evaluator, search: Search, settings: TomlTable) -> None:
        self._evaluator, self._space = evaluator, evaluator.space
        self._goals, self._settings = search.goals, settings
        self.added: list[CaseRow] = []
        self.left = dict.fromkeys(search.found, "its case goes another way once it has an id of its own")
        for row in reversed(self._space.table.rows):
            if self.left:
                self._close(self._goals.of(self._space.point(row.cells)))
        self._worth = {point: self._goals.of(point) for point in search.points} if self.left else {}
        while chosen := _cover(self._worth, set(self.left)):
            for point in chosen:
                self._add(point, self._worth.pop(point))

    def _close(self, goals: set[Goal]) -> None:
        self.left = {goal: reason for goal, reason in self.left.items() if goal not in goals}

    def _add(self, point: Point, worth: set[Goal]) -> None:
        rows = [*self._space.table.rows, *self.added]
        number, reason = self._space.next_number(rows), None
        for candidate in islice(self._with_other_ids(point), _OTHER_IDS):
            try:
                cells = self._space.cells(candidate, number)
                self._refuse_changed_ids(rows, cells)
                goals = self._goals.of(self._space.point(cells))
                if goals & self.left.keys():
                    self.added.append(CaseRow("a generated case", self._evaluator.labelled(cells)))
                    self._close(goals)
                    break
            except Unusable as fault:
                reason = reason or str(fault)
        if reason:
            self.left |= dict.fromkeys(worth & self.left.keys(), reason)

    def _with_other_ids(self, point: Point) -> Iterator[Point]:
        """The point, and then its like under the values of the naming column that no case has."""
        yield point
        name = self._space.naming
        for axis, column in enumerate(self._space.axes):
            if isinstance(column, Choices | Range) and column.name == name:
                taken = {str(row.cells[name]) for row in (*self._space.table.rows, *self.added)}
                others = (
                    moved(point, axis, (int(point[axis]) + n) % column.size) for n in range(column.size)
                )
                yield from (other for other in others if str(self._space.cells(other)[name]) not in taken)

    def _refuse_changed_ids(self, rows: list[CaseRow], cells: Cells) -> None:
        fix = "add an id column, which gives the cases new ids"
        if name := self._settings.text("id", None):
            if str(cells[name]).strip() in {str(row.cells[name]).strip() for row in rows}:
                raise Unusable(
                    f'it needs a {name} that is taken; declare more, or a pattern such as "A-{{n}}"'
                )
            return
        inputs, old = self._settings.texts("inputs"), self._space.table.rows
        if derived_ids([*rows, CaseRow("", cells)], inputs)[: len(old)] != derived_ids(old, inputs):
            repeated = self._space.naming or "set of inputs"
            raise Unusable(f"it repeats another case's {repeated}, which would change the ids; {fix}")


def _cover(worth: Mapping[Point, set[Goal]], goals: set[Goal]) -> list[Point]:
    """Greedily, and then without any point that later ones have made needless."""
    gains: dict[Point, set[Goal]] = {}
    left = set(goals)
    while (best := max(worth, key=lambda point: len(worth[point] & left), default=None)) is not None:
        if not worth[best] & left:
            break
        gains[best] = worth[best] & goals
        left -= worth[best]
    for point in list(gains):
        if gains[point] <= set[Goal]().union(*(gain for other, gain in gains.items() if other != point)):
            del gains[point]
    return list(gains)
