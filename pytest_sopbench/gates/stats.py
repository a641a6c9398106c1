"""The statistics of pass rates: 95% intervals, tests of a paired drop, and their power.

They are written out because scipy takes seconds to import.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from statistics import NormalDist

Interval = tuple[float, float]
Tally = tuple[int, int]
"""One case's passes and its judged trials."""

ALPHA = 0.05
Z = 1.959963984540054
WANTED_POWER = 0.8
ENOUGH_CHANGES = 10
MAX_EXACT_STEPS = 1_000_000
MAX_EXACT_FLIPS = 150


def wilson(rate: float, size: float) -> Interval:
    """Wilson's score interval, which keeps its width at 0% and 100%."""
    shrinkage = Z * Z / size
    centre = (rate + shrinkage / 2) / (1 + shrinkage)
    half_width = Z * math.sqrt((rate * (1 - rate) + shrinkage / 4) / size) / (1 + shrinkage)
    return (0.0 if rate == 0 else centre - half_width, 1.0 if rate == 1 else centre + half_width)


def clustered_error(tallies: Sequence[Tally]) -> float:
    """The standard error of the pass rate of two or more cases, whose trials are not independent."""
    trials = sum(judged for _, judged in tallies)
    rate = sum(passes for passes, _ in tallies) / trials
    spread = math.fsum((passes - rate * judged) ** 2 for passes, judged in tallies)
    return math.sqrt(spread * len(tallies) / (len(tallies) - 1)) / trials


def rate_interval(tallies: Sequence[Tally]) -> Interval:
    """Wilson's interval for as many independent trials as the repeats are worth."""
    cases, trials = len(tallies), sum(judged for _, judged in tallies)
    rate = sum(passes for passes, _ in tallies) / trials
    error = clustered_error(tallies) if 1 < cases < trials else 0.0
    effective_size = rate * (1 - rate) / error**2 if error > 1e-12 else cases
    return wilson(rate, min(max(effective_size, cases), trials))


def difference_interval(differences: Sequence[float]) -> Interval:
    """The paired t interval of the mean, or a score interval where few cases changed.

    The t interval shrinks to a point when no case changed, however few cases there are.
    """
    if sum(map(bool, differences)) < ENOUGH_CHANGES or len(set(differences)) == 1:
        return _score_interval(differences)
    size = len(differences)
    mean = math.fsum(differences) / size
    variance = math.fsum((change - mean) ** 2 for change in differences) / (size - 1)
    half_width = _t_quantile(size - 1) * math.sqrt(variance / size)
    return (max(mean - half_width, -1.0), min(mean + half_width, 1.0))


def _score_interval(differences: Sequence[float]) -> Interval:
    """Joins the Wilson intervals of the share lost and the share gained, which exclude each other."""
    size = len(differences)
    lost = -math.fsum(change for change in differences if change < 0) / size
    gained = math.fsum(change for change in differences if change > 0) / size
    correlation = math.sqrt(lost * gained / ((1 - lost) * (1 - gained))) if lost and gained else 0.0
    (lost_low, lost_high), (gained_low, gained_high) = wilson(lost, size), wilson(gained, size)

    def joined(one: float, other: float) -> float:
        return math.sqrt(one * one + other * other + 2 * correlation * one * other)

    return (
        max(gained - lost - joined(lost_high - lost, gained - gained_low), -1.0),
        min(gained - lost + joined(gained_high - gained, lost - lost_low), 1.0),
    )


def _t_quantile(freedom: int) -> float:
    """The 97.5% point by Cornish and Fisher's series: within 0.00002 from 9 degrees of freedom up."""
    terms = (
        Z,
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
    )
    return math.fsum(term / freedom**power for power, term in enumerate(terms))


def mcnemar(lost: int, gained: int) -> float:
    """The exact chance of losing this many of the cases that flipped, if each flip is a fair coin."""
    flips = lost + gained
    ways = total = 1
    for count in range(gained):
        ways = ways * (flips - count) // (count + 1)
        total += ways
    return total / (1 << flips)


def p_worse(pairs: Sequence[tuple[Tally, Tally]]) -> float:
    """The one-sided p that the second tallies are worse, by permuting each case's trials between the sides.

    With one trial a side this is McNemar's test. It is exact, except where hundreds of repeated cases
    vary, and the normal curve stands in.
    """
    discordant = [(old, new) for old, new in pairs if 0 < old[0] + new[0] < old[1] + new[1]]
    if all(old[1] == new[1] == 1 for old, new in discordant):
        lost = sum(old[0] for old, _ in discordant)
        return mcnemar(lost, len(discordant) - lost)
    scale = math.lcm(*(size for pair in discordant for _, size in pair))
    observed = sum(_change(old, new, scale) for old, new in discordant)
    return _at_most(observed, [_by_chance(old, new, scale) for old, new in discordant])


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
    permutations = math.comb(old[1] + new[1], passes)
    chances = {}
    for now in range(max(passes - old[1], 0), min(passes, new[1]) + 1):
        ways = math.comb(new[1], now) * math.comb(old[1], passes - now)
        chances[_change((passes - now, old[1]), (now, new[1]), scale)] = ways / permutations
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


@lru_cache(maxsize=256)
def detectable_drop(cases: int, noise: float, alpha: float = ALPHA) -> float | None:
    """The smallest drop that McNemar's test finds with 80% power, or ``None`` if no drop is large enough.

    ``noise`` is the share of cases that flip each way by chance.
    """
    low, high = 0.0, 1 - 2 * noise
    if cases == 0 or high <= 0 or power(cases, noise, high, alpha) < WANTED_POWER:
        return None
    while high - low > 1e-5:
        middle = (low + high) / 2
        if power(cases, noise, middle, alpha) < WANTED_POWER:
            low = middle
        else:
            high = middle
    return high


def power(cases: int, noise: float, drop: float, alpha: float = ALPHA) -> float:
    """The chance that the exact one-sided test reports this drop."""
    flipping = min(2 * noise + drop, 1.0)
    if not flipping:
        return 0.0
    if cases * flipping > MAX_EXACT_FLIPS:
        normal = NormalDist()
        needed = normal.inv_cdf(1 - alpha) * math.sqrt(cases * flipping) + 1
        return normal.cdf((cases * drop - needed) / math.sqrt(cases * max(flipping - drop * drop, 1e-12)))
    total = 0.0
    for flips, chance in _likely_counts(cases, flipping):
        total += chance * _binomial_up_to(_most_gained(flips, alpha), flips, noise / flipping)
    return total


@lru_cache(maxsize=1024)
def _most_gained(flips: int, alpha: float) -> int:
    """The most gains among these flips that still leave a significant loss; -1 if none does."""
    low, high = -1, flips
    while high - low > 1:
        middle = (low + high) // 2
        if mcnemar(flips - middle, middle) <= alpha:
            low = middle
        else:
            high = middle
    return low


def _likely_counts(size: int, rate: float) -> Iterator[tuple[int, float]]:
    if rate == 1:
        yield size, 1.0
        return
    mean = size * rate
    half_width = 6 * math.sqrt(mean * (1 - rate)) + 6
    for count in range(max(int(mean - half_width), 0), min(int(mean + half_width), size) + 1):
        ways = math.lgamma(size + 1) - math.lgamma(count + 1) - math.lgamma(size - count + 1)
        yield count, math.exp(ways + count * math.log(rate) + (size - count) * math.log1p(-rate))


def _binomial_up_to(most: int, size: int, rate: float) -> float:
    total, chance, odds = 0.0, (1 - rate) ** size, rate / (1 - rate)
    for count in range(most + 1):
        total += chance
        chance *= odds * (size - count) / (count + 1)
    return total
