"""Compares the pass rates of two audits, whose conversations differ and so cannot be paired."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

from pytest_sopbench.core.results import UNJUDGED, CaseResult
from pytest_sopbench.gates.stats import Interval, Tally, wilson


def tally(results: Sequence[CaseResult]) -> Tally:
    judged = [result for result in results if result.status not in UNJUDGED]
    return sum(result.status == "passed" for result in judged), len(judged)


def fisher(old: Tally, new: Tally) -> float:
    """Fisher's exact one-sided p that the new rate is the lower."""
    passes, size = old[0] + new[0], old[1] + new[1]
    ways = _log_choose(size, new[1])
    chances = []
    for in_new in range(max(0, passes - old[1]), new[0] + 1):
        chances.append(
            math.exp(_log_choose(passes, in_new) + _log_choose(size - passes, new[1] - in_new) - ways)
        )
    return min(math.fsum(chances), 1.0)


def newcombe(old: Tally, new: Tally) -> Interval:
    """The 95% interval of the new rate less the old, from the Wilson interval of each."""
    before, now = old[0] / old[1], new[0] / new[1]
    (old_low, old_high), (new_low, new_high) = wilson(before, old[1]), wilson(now, new[1])
    below, above = math.hypot(now - new_low, old_high - before), math.hypot(new_high - now, before - old_low)
    return now - before - below, now - before + above


def checks_less(old: Sequence[CaseResult], new: Sequence[CaseResult], margin: float) -> bool:
    """Whether a rule is unchecked in so many more of the new conversations that it could hide a drop."""
    before, now = _shares(old, attrgetter("unchecked")), _shares(new, attrgetter("unchecked"))
    return any(share - before.get(name, 0.0) >= margin for name, share in now.items())


def failure_shares(results: Sequence[CaseResult]) -> dict[str, float]:
    """The share of the judged conversations in which each check fails."""
    return _shares(results, attrgetter("failed_checks"))


def _shares(results: Sequence[CaseResult], names: Callable[[CaseResult], Iterable[str]]) -> dict[str, float]:
    counts = Counter(name for result in results for name in names(result))
    judged = tally(results)[1]
    return {name: count / judged for name, count in counts.items()}


def _log_choose(size: int, chosen: int) -> float:
    return math.lgamma(size + 1) - math.lgamma(chosen + 1) - math.lgamma(size - chosen + 1)
