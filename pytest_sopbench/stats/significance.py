"""Whether a paired drop is more than chance."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from pytest_sopbench.stats.intervals import Tally

ALPHA = 0.05
MAX_EXACT_STEPS = 1_000_000


def mcnemar(lost: int, gained: int) -> float:
    """The exact chance of losing this many of the cases that flipped, if each flip is a fair coin."""
    flips = lost + gained
    ways = total = 1
    for count in range(gained):
        ways = ways * (flips - count) // (count + 1)
        total += ways
    return total / (1 << flips)


def p_worse(pairs: Sequence[tuple[Tally, Tally]]) -> float:
    """The one-sided p that the second tallies are worse: a permutation test on per-case means.

    With one trial a side this is McNemar's test. It is exact, except where hundreds of repeated cases
    changed, and the normal curve stands in.
    """
    moving = [(old, new) for old, new in pairs if _can_differ(old, new)]
    scale = math.lcm(*(size for pair in moving for _, size in pair))
    changes = [_change(old, new, scale) for old, new in moving]
    if all(old[1] == new[1] for old, new in moving) and len(set(map(abs, changes))) <= 1:
        lost = sum(change < 0 for change in changes)
        return mcnemar(lost, len(changes) - lost)
    return _at_most(sum(changes), [_by_chance(old, new, scale) for old, new in moving])


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values raised so that the chance of any false alarm among them stays at the level."""
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(highest, 1.0)
    return adjusted


def _can_differ(old: Tally, new: Tally) -> bool:
    return old != new if old[1] == new[1] else 0 < old[0] + new[0] < old[1] + new[1]


def _change(old: Tally, new: Tally, scale: int) -> int:
    return new[0] * scale // new[1] - old[0] * scale // old[1]


def _by_chance(old: Tally, new: Tally, scale: int) -> dict[int, float]:
    """The changes that this case could show if the two runs were alike, with their chances."""
    if old[1] == new[1]:
        change = _change(old, new, scale)
        return {change: 0.5, -change: 0.5}
    # Means of unequal numbers of trials cannot swap places, so the trials are dealt out anew instead.
    passes = old[0] + new[0]
    deals = math.comb(old[1] + new[1], passes)
    chances = {}
    for now in range(max(passes - old[1], 0), min(passes, new[1]) + 1):
        ways = math.comb(new[1], now) * math.comb(old[1], passes - now)
        chances[_change((passes - now, old[1]), (now, new[1]), scale)] = ways / deals
    return chances


def _at_most(observed: int, cases: Sequence[Mapping[int, float]]) -> float:
    totals: Mapping[int, float] = {0: 1.0}
    steps = 0
    for case in cases:
        steps += len(totals) * len(case)
        if steps > MAX_EXACT_STEPS:
            return _roughly_at_most(observed, cases)
        grown: defaultdict[int, float] = defaultdict(float)
        for change, chance in case.items():
            for total, so_far in totals.items():
                grown[total + change] += so_far * chance
        totals = grown
    return min(math.fsum(chance for total, chance in totals.items() if total <= observed), 1.0)


def _roughly_at_most(observed: int, cases: Sequence[Mapping[int, float]]) -> float:
    variance = math.fsum(change * change * chance for case in cases for change, chance in case.items())
    spacing = math.gcd(*(change - min(case) for case in cases for change in case))
    return math.erfc(-(observed + spacing / 2) / math.sqrt(2 * variance)) / 2
