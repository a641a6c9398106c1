"""Explores the declared values. It never looks at the existing cases, so every run finds the same."""

import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from decimal import Decimal
from itertools import pairwise, product
from random import Random
from typing import cast

from pytest_sopbench.authoring.generating.columns import Choices, Range
from pytest_sopbench.authoring.generating.evaluator import Evaluator, Observation
from pytest_sopbench.authoring.generating.goals import Goal, Goals, computed_outputs
from pytest_sopbench.authoring.generating.space import Point, moved
from pytest_sopbench.core.errors import SuiteError

MAX_RUNS = 60_000
MAX_THRESHOLDS = 12
"""For one column at one place in the code; a staircase of prices has hundreds."""

_SPARE_RUNS = 12_000
_SAMPLE = 300
_WHOLE_SPACE = 2048
_WHOLE_RANGE = 32
_GRID = 8
_RUNS_PER_SCAN = 400
_FIGURE = re.compile(r"\d{1,15}(?:,\d{3})*(?:\.\d{1,9})?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class Search:
    """From each point that did something new, varies one column at a time and bisects every change."""

    def __init__(self, evaluator: Evaluator, sample: list[Point]) -> None:
        self._evaluator, self._space = evaluator, evaluator.space
        self.goals = Goals(evaluator, list(filter(None, map(evaluator.observe, sample))))
        self.found: set[Goal] = set()
        self.points: dict[Point, None] = {}
        """Each was the first to meet some goal."""
        self.crowded: set[str] = set()
        """The columns with more thresholds than are kept."""
        self._places: dict[Hashable, set[Hashable]] = defaultdict(set)
        self._urgent: deque[Point] = deque()
        self._shifted: deque[tuple[Point, int]] = deque()
        self._spare: deque[Point] = deque()
        self._known: set[Hashable] = set()
        self._nearest: dict[Goal, int] = {}
        self._scanned: set[Point] = set()
        self._visited: set[Point] = set()
        self._hints = {
            axis: _hints(column, evaluator.suite.sop) for axis, column in self._space.ranges.items()
        }
        for point in sample:
            self._visit(point)

    @property
    def cut_short(self) -> bool:
        return bool(self._urgent)

    def advance(self) -> bool:
        """Explore from one more point; false once there is none, or the runs are used up."""
        runs = len(self._evaluator.seen)
        if self._shifted and runs < MAX_RUNS:
            self._scan(*self._shifted.popleft())
            return True
        if not (self._urgent and runs < MAX_RUNS) and not (self._spare and runs < _SPARE_RUNS):
            return False
        point = (self._urgent or self._spare).popleft()
        for axis in range(len(point)):
            self._scan(point, axis)
        return True

    def _scan(self, point: Point, axis: int) -> None:
        if (line := moved(point, axis, -1)) not in self._scanned:
            self._scanned.add(line)
            (self._scan_range if axis in self._space.ranges else self._scan_values)(point, axis)

    def _visit(self, point: Point) -> Observation | None:
        observation = self._evaluator.observe(point)
        if observation is None or point in self._visited:
            return observation
        self._visited.add(point)
        self._keep(point, self.goals.reached(point))
        if self._comes_nearer(observation) | self._is_new(pairwise(("", *observation.clauses, ""))):
            self._urgent.append(point)
        ending = observation.clauses[-1:], self.goals.outcome(observation)
        if self._is_new((axis, self._region(axis, at), ending) for axis, at in enumerate(point)):
            self._spare.append(point)
        return observation

    def _region(self, axis: int, at: int | str) -> int | str:
        column = self._space.axes[axis]
        return at if isinstance(column, Choices) else 3 * int(at) // column.size

    def _is_new(self, signs: Iterable[Hashable]) -> bool:
        before = len(self._known)
        self._known.update(signs)
        return len(self._known) > before

    def _comes_nearer(self, observation: Observation) -> bool:
        distances = {wanted.goal: wanted.distance(observation) for wanted in self.goals.wanted}
        nearer = {goal: n for goal, n in distances.items() if n < self._nearest.get(goal, math.inf)}
        self._nearest |= nearer
        return bool(nearer)

    def _keep(self, point: Point, goals: Iterable[Goal]) -> None:
        if new := [goal for goal in goals if goal not in self.found and self._has_room(goal)]:
            self.found.update(new)
            self.points[point] = None
            self._urgent.append(point)

    def _has_room(self, goal: Goal) -> bool:
        if goal.kind != "threshold":
            return True
        names = self._places[goal.detail]
        if len(names) < MAX_THRESHOLDS:
            names.add(goal.name)
        elif goal.name not in names:
            self.crowded.add(self._space.ranges[cast(tuple[int, ...], goal.detail)[0]].name)
        return goal.name in names

    def _scan_values(self, point: Point, axis: int) -> None:
        size = self._space.axes[axis].size
        stride = 1 if isinstance(self._space.axes[axis], Choices) else math.ceil(size / _WHOLE_RANGE)
        for index in range(int(point[axis]) % stride, size, stride):
            self._visit(other := moved(point, axis, index))
            self._keep(other, self.goals.conditions(other, axis))

    def _scan_range(self, point: Point, axis: int) -> None:
        def at(index: int) -> Observation | None:
            return self._visit(moved(point, axis, index))

        spans = deque(pairwise(self._grid(point, axis)))
        bent: deque[tuple[int, int]] = deque()
        for _ in range(_RUNS_PER_SCAN + len(spans)):
            if not spans and not bent:
                return
            low, high = (spans or bent).popleft()
            middle, left, right = (low + high) // 2, at(low), at(high)
            halves = (low, middle), (middle, high)
            if left is right:
                continue
            if high - low == 1:
                self._keep_sides(point, axis, low)
            elif (
                left is None
                or right is None
                or (between := at(middle)) is None
                or self.goals.parting(left, right)
                or self.goals.parting(left, between)
            ):
                spans.extendleft(halves)
            elif self.goals.bends(left, between, right, Decimal(middle - low) / (high - low)):
                bent.extend(halves)

    def _keep_sides(self, point: Point, axis: int, low: int) -> None:
        """Where another choice takes a new threshold away, it may only have shifted it."""
        known = len(self.found)
        for side, other in ((low, low + 1), (low + 1, low)):
            beside = moved(point, axis, side)
            self._keep(beside, self.goals.sides(beside, axis, other))
        for other_axis, column in enumerate(self._space.axes if len(self.found) > known else ()):
            for index in range(column.size if isinstance(column, Choices) else 0):
                varied = moved(point, other_axis, index)
                left, right = (self._evaluator.observe(moved(varied, axis, at)) for at in (low, low + 1))
                if left and right and not self.goals.parting(left, right):
                    self._shifted.append((varied, axis))

    def _grid(self, point: Point, axis: int) -> list[int]:
        """Even steps, the figures of the procedure, and the surroundings of the other columns' values."""
        column = self._space.ranges[axis]
        if column.size <= _WHOLE_RANGE:
            return list(range(column.size))
        indexes = {(column.size - 1) * n // _GRID for n in range(_GRID + 1)} | self._hints[axis]
        for other_axis, other in self._space.ranges.items():
            if (other.date_format is None) == (column.date_format is None):
                indexes.add(column.near(other.at(int(point[other_axis]))))
        return sorted(index for index in indexes if 0 <= index < column.size)


def explore(evaluator: Evaluator, seed: int) -> Search:
    sample = list(dict.fromkeys(_sample(evaluator, Random(seed))))
    if not any([*map(evaluator.observe, sample)]):
        raise SuiteError(
            f"{evaluator.suite.path}: no case can be made of the values in [generate]: "
            f"{Counter(evaluator.faults).most_common(1)[0][0]}. Correct the values, or the code."
        )
    search = Search(evaluator, sample)
    while search.advance():
        if computed_outputs(evaluator) != search.goals.computed:
            search = Search(evaluator, sample)
    return search


def _sample(evaluator: Evaluator, random: Random) -> Iterator[Point]:
    """The first point has every list's first value, which is often the one that breaks no rule."""
    axes = evaluator.space.axes
    if math.prod(axis.size for axis in axes) <= _WHOLE_SPACE:
        points = list(product(*(range(axis.size) for axis in axes)))
        yield from sorted(points, key=lambda _: random.random())
        return
    for number in range(_SAMPLE):
        usual = 1 if number < _GRID else random.random()
        yield tuple(
            0 if isinstance(axis, Choices) and random.random() < usual else int(random.random() * axis.size)
            for axis in axes
        )


def _hints(column: Range, sop: str) -> set[int]:
    """A window that is narrower than the grid is found only from a value inside it."""
    if column.date_format is None:
        named = {column.near(Decimal(figure.replace(",", ""))) for figure in _FIGURE.findall(sop)}
        named.add(column.near(Decimal(0)))
    else:
        days = Range(column.name, column.start, column.step, column.size, "")
        named = {at for day in _DAY.findall(sop) if (at := days.index(day)) is not None}
    inside = sorted(at for at in named if 0 <= at < column.size)
    stated = {at + offset for at in column.stated for offset in (-1, 0, 1)}
    return {*inside[:: math.ceil(len(inside) / _WHOLE_RANGE) or 1], *stated}
