"""Finds the behaviours that changed between two rows, and tests them against the rows' own noise.

If nothing changed, any split of a case's trials into baseline and new is as likely as the real one. So each
behaviour gets a score under every split, and its real total is ranked among the highest totals that any
behaviour reaches under random splits. This is Westfall and Young's permutation test.
"""

import math
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import combinations

from pytest_sopbench.gates.behaviours import Behaviour, ChangeKind, Sighting, observe
from pytest_sopbench.gates.pairs import Pair

LEVEL = 0.04
"""Below 5%, since a test at 5% exactly would exceed it in half of all measurements."""
PERMUTATIONS = 999
FEWEST_CASES = 3
"""A behaviour that varies in fewer cases is not tested."""
FEWEST_LINES, MOST_LINES = 3, 6
"""To what length the list is filled up with changes that may be noise; see ``_is_a_lead``."""
_UNIT = 60
"""Scores are whole numbers of sixtieths, so that each fits in a byte and ties are exact."""


@dataclass(frozen=True)
class Change:
    """A behaviour that is more common than in the baseline."""

    tool: str
    """Empty for a check, and for not finishing."""
    argument: str | None
    text: str
    cases: tuple[str, ...]
    """The ids of the cases that show it more than they did, the lost ones first."""
    p_value: float
    """After the correction for all of the row's behaviours."""
    significant: bool
    kind: ChangeKind = "called"
    lost: tuple[str, ...] = ()


def changed_behaviours(pairs: Sequence[Pair]) -> tuple[Change, ...]:
    """The significant changes, strongest first, and then a few that may be noise."""
    sightings: dict[Behaviour, list[tuple[_SplitCase, Sighting]]] = {}
    for pair in pairs:
        case = _SplitCase(pair)
        for behaviour, sighting in observe([*pair.new, *pair.old]):
            sightings.setdefault(behaviour, []).append((case, sighting))
    effects = []
    for behaviour, seen in sightings.items():
        # A value that only a case or two have, such as an id, is told as a new value.
        if behaviour.kind != "value" or len(seen) >= FEWEST_CASES:
            effects.append(_Effect(behaviour, seen))
    highest = [-math.inf] * PERMUTATIONS
    for effect in effects:
        if effect.is_tested:
            highest = list(map(max, highest, effect.z_by_chance()))
    risen = [effect for effect in effects if effect.pairs and effect.z >= 0]
    risen.sort(key=lambda effect: (-effect.strength, -len(effect.pairs), effect.behaviour.rank))
    return _select([(effect.behaviour, effect.as_change(highest)) for effect in risen])


class _SplitCase:
    """The ways to split one case's trials. A split is the set of the new ones, and the first is real."""

    def __init__(self, pair: Pair) -> None:
        self.pair = pair
        self._size = len(pair.new) + len(pair.old)

    @cached_property
    def splits(self) -> tuple[int, ...]:
        trials, new = range(self._size), len(self.pair.new)
        chosen: Iterable[Iterable[int]] = combinations(trials, new)
        if math.comb(self._size, new) > 256:
            # The test stays exact with a random sample of the splits, as long as the real one is among them.
            dice = random.Random(ascii(("splits", self.pair.case)))
            chosen = [range(new), *(dice.sample(trials, new) for _ in range(63))]
        return tuple(sum(1 << trial for trial in split) for split in chosen)

    @cached_property
    def draws(self) -> bytes:
        """Which split each permutation takes. The seed is fixed, so that a report is reproducible."""
        dice = random.Random(ascii(("draws", self.pair.case)))
        return bytes(dice.choices(range(len(self.splits)), k=PERMUTATIONS))

    @cached_property
    def drops(self) -> tuple[float, ...]:
        """By how much the pass rate falls under each split."""
        old, new = self.pair.old, self.pair.new
        passed = sum(1 << number for number, trial in enumerate([*new, *old]) if trial.status == "passed")
        drops = []
        for split in self.splits:
            drops.append((passed & ~split).bit_count() / len(old) - (passed & split).bit_count() / len(new))
        return tuple(drops)


class _Effect:
    """One behaviour's scores, in each case where it varies and under each split."""

    def __init__(self, behaviour: Behaviour, seen: Sequence[tuple[_SplitCase, Sighting]]) -> None:
        self.behaviour = behaviour
        if behaviour.kind == "argument":
            self.pairs, scores = _score_argument(seen)
        else:
            self.pairs, scores = _score_behaviour(seen)
        self._scores = {case: row for case, row in scores.items() if any(row)}
        self.is_tested = len(self._scores) >= FEWEST_CASES
        # The variance starts above zero, or a behaviour that hardly ever varies would win by a fluke or two.
        variance = (_UNIT / len(seen[0][0].pair.new)) ** 2 / 2
        self._mean = 0.0
        for row in self._scores.values():
            mean = sum(row) / len(row)
            self._mean += mean
            variance += sum(score * score for score in row) / len(row) - mean * mean
        self._deviation = math.sqrt(variance)
        self.z = (sum(row[0] for row in self._scores.values()) - self._mean) / self._deviation

    @property
    def strength(self) -> float:
        """For the order of the list: the evidence, and the fall of the pass rate in its cases."""
        harm = -sum(pair.change for pair in self.pairs) / math.sqrt(len(self.pairs) + 1)
        return self.z + 1.5 * harm

    def z_by_chance(self) -> list[float]:
        """The z under each permutation."""
        drawn = [case.draws.translate(row.ljust(256)) for case, row in self._scores.items()]
        return [(total - self._mean) / self._deviation for total in map(sum, zip(*drawn, strict=True))]

    def as_change(self, highest: Sequence[float]) -> Change:
        """The behaviour with its p, given the highest z of each permutation."""
        p_value = 1.0
        if self.is_tested:
            p_value = (1 + sum(z >= self.z for z in highest)) / (1 + PERMUTATIONS)
        lost = sorted(pair.case for pair in self.pairs if pair.lost)
        others = sorted(pair.case for pair in self.pairs if not pair.lost)
        return Change(
            tool=self.behaviour.tool,
            argument=self.behaviour.argument,
            text=self.behaviour.text,
            cases=(*lost, *others),
            p_value=p_value,
            significant=p_value <= LEVEL,
            kind=self.behaviour.kind,
            lost=tuple(lost),
        )


def _score_behaviour(
    seen: Sequence[tuple[_SplitCase, Sighting]],
) -> tuple[list[Pair], dict[_SplitCase, bytes]]:
    """The cases that show a behaviour more than they did, and each case's scores."""
    risen, scores = [], {}
    for case, sighting in seen:
        excess = _excess(sighting, case.splits)
        if excess[0] > 0:
            risen.append(case.pair)
        scores[case] = _as_bytes(excess)
    return risen, scores


@lru_cache(maxsize=4096)
def _excess(sighting: Sighting, splits: tuple[int, ...]) -> tuple[float, ...]:
    """How many more of the new trials show it than their share. It counts for less where it is common."""
    shown, possible = sighting.shown.bit_count(), sighting.possible.bit_count()
    excess = []
    for new in splits:
        expected = (sighting.possible & new).bit_count() * shown / possible
        excess.append(((sighting.shown & new).bit_count() - expected) / max(shown, new.bit_count()))
    return tuple(excess)


def _score_argument(
    seen: Sequence[tuple[_SplitCase, Sighting]],
) -> tuple[list[Pair], dict[_SplitCase, bytes]]:
    """The cases in which an argument has a new value, and each case's scores.

    With one trial a side, either side's value is new to the other. So a case also scores where a new value
    and a drop coincide. Free text gains nothing by that, since it is new in the steady cases as well.
    """
    novelties = {case: _novelty(sighting, case.splits) for case, sighting in seen}
    usual = sum(sum(novelty) / len(novelty) for novelty in novelties.values()) / len(seen)
    risen, scores = [], {}
    for case, sighting in seen:
        novelty = novelties[case]
        if novelty[0] > 0 and _on_both_sides(sighting, case.splits[0]):
            risen.append(case.pair)
        shares = zip(novelty, case.drops, strict=True)
        scores[case] = _as_bytes(tuple(share + (share - usual) * drop for share, drop in shares))
    return risen, scores


@lru_cache(maxsize=4096)
def _novelty(sighting: Sighting, splits: tuple[int, ...]) -> tuple[float, ...]:
    """The share of the new trials that pass a value which no baseline trial passes."""
    shares = {}
    for new in splits:
        if _on_both_sides(sighting, new):
            novel = 0
            for trials in sighting.values:
                if not trials & ~new:
                    novel |= trials
            shares[new] = novel.bit_count() / (sighting.possible & new).bit_count()
    neutral = sum(shares.values()) / max(len(shares), 1)
    return tuple(shares.get(new, neutral) for new in splits)


def _on_both_sides(sighting: Sighting, new: int) -> bool:
    return bool(sighting.possible & new and sighting.possible & ~new)


@lru_cache(maxsize=4096)
def _as_bytes(scores: tuple[float, ...]) -> bytes:
    least = min(scores)
    return bytes(round((score - least) * _UNIT) for score in scores)


def _select(ranked: Sequence[tuple[Behaviour, Change]]) -> tuple[Change, ...]:
    """Leave out what repeats a stronger change, and most of what may be noise.

    Calls come before checks, because a failing check is their effect.
    """
    listed: dict[Behaviour, Change] = {}
    companions: dict[Behaviour, list[str]] = {}
    for behaviour, change in sorted(ranked, key=lambda found: (not found[1].significant, not found[1].tool)):
        if _mostly_among(change, [listed[other] for other in listed if behaviour.may_repeat(other)]):
            continue
        if behaviour.kind == "check" and (leader := _check_failing_with(change, listed)):
            companions.setdefault(leader, []).append(behaviour.detail)
        elif change.significant or _is_a_lead(change, len(listed)):
            listed[behaviour] = change
    for leader, checks in companions.items():
        listed[leader] = replace(listed[leader], text=f"{leader.text}, often with {' and '.join(checks)}")
    return tuple(listed.values())


def _check_failing_with(change: Change, listed: Mapping[Behaviour, Change]) -> Behaviour | None:
    """Checks that fail in the same cases share a line. Noise never joins a significant one."""
    for behaviour, other in listed.items():
        is_alike = other.kind == "check" and other.significant == change.significant
        if is_alike and _mostly_among(change, [other]):
            return behaviour
    return None


def _mostly_among(change: Change, others: Iterable[Change]) -> bool:
    known = {case for other in others for case in other.cases}
    return len(known.intersection(change.cases)) > len(change.cases) / 2


def _is_a_lead(change: Change, listed: int) -> bool:
    """A new call, which may be a write, and a newly failing check matter even in one lost case."""
    if change.cases == change.lost and change.kind == "called":
        # Checks come later, and one line is kept for them.
        return listed < MOST_LINES - 1
    if change.cases == change.lost and change.kind == "check":
        return listed < MOST_LINES
    return listed < FEWEST_LINES
