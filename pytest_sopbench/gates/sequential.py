"""A test for a drop that may be looked at after every case."""

import math
from collections.abc import Collection
from functools import lru_cache

from pytest_sopbench.gates.comparison import EARLY_LEVEL, Match, independent
from pytest_sopbench.gates.stats import Tally

ODDS_RATIOS = (3, 9)
"""How many times higher the odds of a miss are in the drops that the test looks for.

They are large, since a small drop shows only near the end, where there is little left to save.
"""


@lru_cache(maxsize=1024)
def log_ratio(old: Tally, new: Tally, odds: float) -> float:
    """How much likelier a case's misses are to fall as they did at this odds ratio than by chance, as a log.

    By chance they are dealt to the two sides at random, and the ratio is then 1 on average.
    """
    new_misses = new[1] - new[0]
    misses = old[1] - old[0] + new_misses
    deals = math.comb(old[1] + new[1], misses)
    terms = []
    for now in range(max(misses - old[1], 0), min(misses, new[1]) + 1):
        ways = math.comb(new[1], now) * math.comb(old[1], misses - now)
        terms.append(math.log(ways) - math.log(deals) + now * math.log(odds))
    return new_misses * math.log(odds) - _log_of_sum(terms)


class SequentialTest:
    """Multiplies the cases' likelihood ratios, within each comparison and over all of them together.

    With no drop, a weighted mean of such products ever reaches 1/level with a chance of at most the level
    (Ville's inequality). That holds only if the order of the cases does not depend on how they end.
    """

    def __init__(self, matches: Collection[Match]) -> None:
        self._own = {match: dict.fromkeys(ODDS_RATIOS, 0.0) for match in matches}
        self._pool = set(independent(list(matches)))
        self._pooled = dict.fromkeys(ODDS_RATIOS, 0.0)

    def add(self, match: Match, old: Tally, new: Tally, times: int = 1) -> None:
        """Count one case, with all its trials. ``times=-1`` takes it back."""
        for odds in ODDS_RATIOS:
            evidence = times * log_ratio(old, new, odds)
            self._own[match][odds] += evidence
            if match in self._pool:
                self._pooled[odds] += evidence

    def regressed(self) -> Match | None:
        """Return the comparison with the most evidence of a drop, once there is enough in all."""
        if not self._own:
            return None
        own = {match: _log_of_mean(products.values()) for match, products in self._own.items()}
        evidence = _log_of_mean([_log_of_mean(self._pooled.values()), _log_of_mean(own.values())])
        return max(own, key=own.__getitem__) if evidence >= -math.log(EARLY_LEVEL) else None


def _log_of_sum(logs: Collection[float]) -> float:
    largest = max(logs)
    return largest + math.log(math.fsum(math.exp(value - largest) for value in logs))


def _log_of_mean(logs: Collection[float]) -> float:
    return _log_of_sum(logs) - math.log(len(logs))
