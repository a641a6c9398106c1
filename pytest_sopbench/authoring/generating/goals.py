"""What a case is good for. It depends on the case alone, so existing cases count as new ones do."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice, zip_longest
from typing import NamedTuple

from pytest_sopbench.authoring.generating.columns import Choices
from pytest_sopbench.authoring.generating.evaluator import Atom, Evaluator, Observation, is_number
from pytest_sopbench.authoring.generating.space import Point, moved
from pytest_sopbench.checks.constraints import AnyOf, Chain, Constraint, Not, Predicate

MOST_ANSWERS = 24
"""An output with more values than this is computed, as an amount is, and not chosen."""

_COMMON_SHARE = 0.05
_FLOAT_NOISE = Decimal("1e-6")
MAX_ASSIGNMENTS = 200
"""For one node and one outcome; their number can grow exponentially with the tree."""

Assignment = dict[Predicate, bool]
"""A predicate that is left out may have either value."""


class Goal(NamedTuple):
    """One thing to test. ``name`` is for people, and ``detail`` tells apart the goals of one name."""

    kind: str
    name: str
    detail: Hashable = None
    decisive: bool = False
    """Whether the answer hangs on it, and not only the way to the answer."""


@dataclass(frozen=True)
class Wanted:
    """An assignment of one tree, by the positions in ``Observation.trees``."""

    goal: Goal
    tree: int
    values: tuple[tuple[int, bool], ...]

    def distance(self, observation: Observation) -> int:
        seen = observation.trees[self.tree]
        return sum(seen[at] is not value for at, value in self.values) if seen else len(self.values) + 1


def computed_outputs(evaluator: Evaluator) -> frozenset[str]:
    return frozenset(name for name, texts in evaluator.answers.items() if len(texts) > MOST_ANSWERS)


class Goals:
    """Finds a point's goals. ``sample`` shows which computed values, such as 0 or a cap, are outcomes."""

    def __init__(self, evaluator: Evaluator, sample: Sequence[Observation]) -> None:
        self._evaluator, self._space = evaluator, evaluator.space
        self.computed = computed_outputs(evaluator)
        counts = Counter(atom for observation in sample for atom in observation.answer)
        self._common = {atom for atom, n in counts.items() if n >= max(4, _COMMON_SHARE * len(sample))}
        self.wanted = tuple(_wanted(evaluator))

    def of(self, point: Point) -> set[Goal]:
        """All that a point is good for. This runs its neighbours too."""
        goals = set(self.reached(point))
        for axis, entry in enumerate(point):
            goals.update(self.conditions(point, axis))
            if axis in self._space.ranges and isinstance(entry, int):
                goals.update(self.sides(point, axis, entry - 1), self.sides(point, axis, entry + 1))
        return goals

    def reached(self, point: Point) -> Iterator[Goal]:
        """The goals that show without a look at any neighbour."""
        if (observation := self._evaluator.observe(point)) is None:
            return
        yield from (Goal("clause", clause) for clause in observation.clauses)
        yield from (Goal("call", *call) for call in observation.calls)
        for name, text in sorted(self.outcome(observation)):
            if name not in self.computed and not is_number(text):
                yield Goal("answer", f"{name} = {text}")
        yield from (wanted.goal for wanted in self.wanted if not wanted.distance(observation))
        for axis, column in self._space.ranges.items():
            if isinstance(at := point[axis], int) and any(abs(at - stated) < 2 for stated in column.stated):
                yield Goal("stated value", f"{column.name} = {column.value(at)}")

    def conditions(self, point: Point, axis: int) -> Iterator[Goal]:
        """The ways in which this one value matters: with any other in its place, the case goes otherwise."""
        column, at, here = self._space.axes[axis], point[axis], self._evaluator.observe(point)
        if not isinstance(column, Choices) or isinstance(at, str) or here is None:
            return
        for other in range(column.size):
            there = self._evaluator.observe(moved(point, axis, other))
            if there is not None and (mark := self.parting(here, there) or _other_amount(here, there)):
                goal = Goal("condition", f"{column.name} = {column.values[at]}", mark)
                yield from _graded(goal, here, there)

    def sides(self, point: Point, axis: int, other: int) -> Iterator[Goal]:
        """The point's goals if a threshold lies between it and the next value, ``other``."""
        here, there = self._evaluator.observe(point), self._at(point, axis, other)
        if here and there and (mark := self._step(point, axis, other)):
            yield from _graded(self._threshold(point, axis, other, mark), here, there)

    def outcome(self, observation: Observation) -> frozenset[Atom]:
        """The answer, less the amounts that were computed."""
        return frozenset(
            atom if atom[0] not in self.computed or atom in self._common else (atom[0], "")
            for atom in observation.answer
        )

    def parting(self, here: Observation, there: Observation) -> Hashable:
        """Where the first run leaves the second; ``None`` if they go the same way."""
        if here is there:
            return None
        if here.clauses != there.clauses:
            return "clause", _first_difference(here.clauses, there.clauses)
        for tree, (mine, theirs) in enumerate(zip(here.trees, there.trees, strict=True)):
            if mine != theirs:
                return "tree", tree, _first_difference(*([*enumerate(x or ())][1:] for x in (mine, theirs)))
        if here.calls != there.calls:
            return "call", _first_difference(here.calls, there.calls)
        ours, others = self.outcome(here), self.outcome(there)
        if ours == others:
            return None
        name = min(ours ^ others)[0]
        words = (text for key, text in ours - others if key == name and not is_number(text))
        return "answer", here.clauses[-1:], name, min(words, default="")

    def bends(self, low: Observation, middle: Observation, high: Observation, share: Decimal) -> bool:
        """Whether an amount at ``share`` of the way is off the straight line between its ends."""
        return any(
            abs(b - a - (c - a) * share) > _rounding(a, b, c)
            for _, (a, b, c) in self._amounts([low, middle, high])
        )

    def _at(self, point: Point, axis: int, index: int) -> Observation | None:
        inside = 0 <= index < self._space.axes[axis].size
        return self._evaluator.observe(moved(point, axis, index)) if inside else None

    def _amounts(self, observations: Sequence[Observation]) -> Iterator[tuple[str, list[Decimal]]]:
        numbers = [observation.numbers for observation in observations]
        for name in sorted(self.computed):
            if all(name in found for found in numbers):
                yield name, [found[name] for found in numbers]

    def _step(self, point: Point, axis: int, other: int) -> Hashable:
        """What changes in one step: the way that the case goes, or an amount that leaps."""
        at = int(point[axis])
        here, there = self._at(point, axis, at), self._at(point, axis, other)
        if here is None or there is None or here is there:
            return None
        if (mark := self.parting(here, there)) or not self.computed:
            return mark
        before, after = self._at(point, axis, 2 * at - other), self._at(point, axis, 2 * other - at)
        for name, (a, b, c, d) in self._amounts([before, here, there, after]) if before and after else ():
            if abs(c - b) > 3 * max(abs(b - a), abs(d - c)) + _rounding(a, b, c, d):
                return "leap", here.clauses[-1:], name
        return None

    def _threshold(self, point: Point, axis: int, other: int, mark: Hashable) -> Goal:
        """It stands at a value, or at a distance from another column, or moves with several."""
        ranges, low, side = self._space.ranges, min(int(point[axis]), other), other - int(point[axis])
        column = ranges[axis]
        movers = [mover for mover in ranges if mover != axis and self._moves(point, axis, other, mark, mover)]
        if not movers:
            name = f"{column.name} {column.value(low)} | {column.value(low + 1)}"
        elif len(movers) == 1 and self._follows(point, axis, other, mark, movers[0]):
            mover = ranges[movers[0]]
            gap = column.at(low) - mover.at(int(point[movers[0]]))
            if gap < 0 and column.step == mover.step:
                # The same threshold, seen from the other column.
                column, mover, axis, gap, side = mover, column, movers[0], -gap - column.step, -side
            name = f"{column.name} - {mover.name} {gap:f} | {gap + column.step:f}"
        else:
            name = f"{column.name} against {', '.join(ranges[mover].name for mover in movers)}"
        return Goal("threshold", name, (axis, mark, side))

    def _strides(self, axis: int, mover: int) -> tuple[int, int]:
        """The numbers of steps that take two columns equally far."""
        mine, theirs = self._space.ranges[axis].step, self._space.ranges[mover].step
        return int(max(mine, theirs) / mine), int(max(mine, theirs) / theirs)

    def _moves(self, point: Point, axis: int, other: int, mark: Hashable, mover: int) -> bool:
        """Both ways, since one way may only cross a threshold of the mover's own."""
        at, stride = point[mover], self._strides(axis, mover)[1]
        if isinstance(at, str):
            return False
        nudges = [nudge for nudge in (at - stride, at + stride) if 0 <= nudge < self._space.axes[mover].size]
        if len(nudges) == 1 and self._follows(point, axis, other, mark, mover):
            return self._step(moved(point, mover, nudges[0]), axis, other) != mark
        return len(nudges) == 2 and all(
            self._step(moved(point, mover, nudge), axis, other) != mark for nudge in nudges
        )

    def _follows(self, point: Point, axis: int, other: int, mark: Hashable, mover: int) -> bool:
        mine, theirs = self._strides(axis, mover)
        for sign in (1, -1):
            at, beside = int(point[axis]) + sign * mine, int(point[mover]) + sign * theirs
            if 0 <= beside < self._space.axes[mover].size:
                both = moved(moved(point, mover, beside), axis, at)
                if self._step(both, axis, other + sign * mine) == mark:
                    return True
        return False


def _wanted(evaluator: Evaluator) -> Iterator[Wanted]:
    for number, tree in enumerate(evaluator.trees):
        leaves = tree.constraint.leaves
        for assignment in (*assignments(tree.constraint, True), *assignments(tree.constraint, False)):
            values = tuple((at, assignment[leaf]) for at, leaf in enumerate(leaves, 1) if leaf in assignment)
            words = ", ".join(("" if value else "not ") + leaves[at - 1].name for at, value in values)
            name = f"{tree.owner.pattern.tool} with {words}"
            yield Wanted(Goal("assignment", name, (number, values)), number, values)


def _graded(goal: Goal, here: Observation, there: Observation) -> Iterator[Goal]:
    """A case whose answer hangs on the difference is worth more, where there is one."""
    yield goal
    verdicts = [[values and values[0] for values in observation.trees] for observation in (here, there)]
    if here.answer != there.answer or verdicts[0] != verdicts[1]:
        yield goal._replace(decisive=True)


def _other_amount(here: Observation, there: Observation) -> Hashable:
    return ("amount", min(changed)[0]) if (changed := here.answer ^ there.answer) else None


def _first_difference(mine: Iterable[Hashable], theirs: Iterable[Hashable]) -> Hashable:
    return next((pair for pair in zip_longest(mine, theirs) if pair[0] != pair[1]), None)


def _rounding(*amounts: Decimal) -> Decimal:
    return 2 * Decimal(1).scaleb(min(int(amount.as_tuple().exponent) for amount in amounts)) + _FLOAT_NOISE


def assignments(node: Constraint, holds: bool) -> list[Assignment]:
    """The assignments under which the node holds, or those under which it fails."""
    if isinstance(node, Predicate):
        return [{node: holds}]
    if isinstance(node, Not):
        return assignments(node.children[0], not holds)
    decisive = isinstance(node, AnyOf)
    others = [assignments(child, not decisive) for child in node.children]
    if holds is not decisive:
        return _together(others)
    share = max(1, MAX_ASSIGNMENTS // max(1, len(others)))
    found: list[Assignment] = []
    for at, child in enumerate(node.children):
        later = [] if isinstance(node, Chain) else others[at + 1 :]
        alone = _together([assignments(child, decisive), *others[:at], *later])
        found += [values for values in alone[:share] if values not in found]
    return found


def _together(parts: Sequence[list[Assignment]]) -> list[Assignment]:
    joined: list[Assignment] = [{}]
    for part in parts:
        joined = list(islice(_compatible(joined, part), MAX_ASSIGNMENTS))
    return joined


def _compatible(lefts: list[Assignment], rights: list[Assignment]) -> Iterator[Assignment]:
    for left in lefts:
        for right in rights:
            if all(left.get(leaf, value) is value for leaf, value in right.items()):
                yield left | right
