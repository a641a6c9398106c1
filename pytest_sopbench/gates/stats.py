"""Whether a paired drop is more than chance."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from pytest_sopbench.gates.stats.intervals import Tally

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
    """The one-sided p that the second tallies are worse, were each case's trials dealt to the sides anew.

    With one trial a side this is McNemar's test. It is exact, except where hundreds of repeated cases
    vary, and the normal curve stands in.
    """
    moving = [(old, new) for old, new in pairs if 0 < old[0] + new[0] < old[1] + new[1]]
    if all(old[1] == new[1] == 1 for old, new in moving):
        lost = sum(old[0] for old, _ in moving)
        return mcnemar(lost, len(moving) - lost)
    scale = math.lcm(*(size for pair in moving for _, size in pair))
    observed = sum(_change(old, new, scale) for old, new in moving)
    return _at_most(observed, [_by_chance(old, new, scale) for old, new in moving])


def least_p(pairs: Sequence[tuple[Tally, Tally]]) -> float:
    """What ``p_worse`` would be if every trial of the second side missed."""
    chance = 1.0
    for (passes, trials), (_, new_trials) in pairs:
        chance *= math.comb(trials, passes) / math.comb(trials + new_trials, passes)
    return chance


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values raised so that the chance of any false alarm among them stays at the level."""
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(highest, 1.0)
    return adjusted


def _change(old: Tally, new: Tally, scale: int) -> int:
    return new[0] * scale // new[1] - old[0] * scale // old[1]


def _by_chance(old: Tally, new: Tally, scale: int) -> dict[int, float]:
    """The changes that this case could show if the two runs were alike, with their chances."""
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
