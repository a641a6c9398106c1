"""95% intervals for a rate and for a paired difference."""

import math
from collections.abc import Sequence

Interval = tuple[float, float]
Tally = tuple[int, int]
"""One case's passes and its judged trials."""

Z = 1.959963984540054
ENOUGH_CHANGES = 10


def wilson(rate: float, size: float) -> Interval:
    """Wilson's score interval, which keeps its width at 0% and 100%."""
    pull = Z * Z / size
    centre = (rate + pull / 2) / (1 + pull)
    reach = Z * math.sqrt((rate * (1 - rate) + pull / 4) / size) / (1 + pull)
    return (0.0 if rate == 0 else centre - reach, 1.0 if rate == 1 else centre + reach)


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
    worth = rate * (1 - rate) / error**2 if error > 1e-12 else cases
    return wilson(rate, min(max(worth, cases), trials))


def difference_interval(differences: Sequence[float]) -> Interval:
    """The paired t interval of the mean, or a score interval where few cases changed.

    The t interval shrinks to a point when no case changed, however few cases there are.
    """
    if sum(map(bool, differences)) < ENOUGH_CHANGES or len(set(differences)) == 1:
        return _score_interval(differences)
    size = len(differences)
    mean = math.fsum(differences) / size
    variance = math.fsum((each - mean) ** 2 for each in differences) / (size - 1)
    reach = _t_quantile(size - 1) * math.sqrt(variance / size)
    return (max(mean - reach, -1.0), min(mean + reach, 1.0))


def _score_interval(differences: Sequence[float]) -> Interval:
    """Joins the Wilson intervals of the share lost and the share gained, which exclude each other."""
    size = len(differences)
    lost = -math.fsum(each for each in differences if each < 0) / size
    gained = math.fsum(each for each in differences if each > 0) / size
    opposition = math.sqrt(lost * gained / ((1 - lost) * (1 - gained))) if lost and gained else 0.0
    (lost_low, lost_high), (gained_low, gained_high) = wilson(lost, size), wilson(gained, size)

    def joined(one: float, other: float) -> float:
        return math.sqrt(one * one + other * other + 2 * opposition * one * other)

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
