"""The smallest drop that a comparison could have shown."""

import math
from collections.abc import Iterator
from functools import lru_cache
from statistics import NormalDist

from pytest_sopbench.gates.stats.significance import ALPHA, mcnemar

WANTED_POWER = 0.8
MAX_EXACT_FLIPS = 150


@lru_cache(maxsize=256)
def detectable_drop(cases: int, noise: float, alpha: float = ALPHA) -> float | None:
    """The drop that McNemar's test finds four times in five, or ``None`` if no drop is large enough.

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
    return math.fsum(
        chance * _binomial_up_to(_most_gained(flips, alpha), flips, noise / flipping)
        for flips, chance in _likely_counts(cases, flipping)
    )


@lru_cache(maxsize=1024)
def _most_gained(flips: int, alpha: float) -> int:
    """The most gains among these flips that still leave a significant loss; -1 if none does."""
    low, high = -1, flips
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if mcnemar(flips - middle, middle) <= alpha else (low, middle)
    return low


def _likely_counts(size: int, rate: float) -> Iterator[tuple[int, float]]:
    if rate == 1:
        yield size, 1.0
        return
    mean = size * rate
    reach = 6 * math.sqrt(mean * (1 - rate)) + 6
    for count in range(max(int(mean - reach), 0), min(int(mean + reach), size) + 1):
        ways = math.lgamma(size + 1) - math.lgamma(count + 1) - math.lgamma(size - count + 1)
        yield count, math.exp(ways + count * math.log(rate) + (size - count) * math.log1p(-rate))


def _binomial_up_to(most: int, size: int, rate: float) -> float:
    total, chance, odds = 0.0, (1 - rate) ** size, rate / (1 - rate)
    for count in range(most + 1):
        total += chance
        chance *= odds * (size - count) / (count + 1)
    return total
