"""The same case on two sides."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pytest_sopbench.core.results import UNJUDGED, CaseResult
from pytest_sopbench.gates.stats.intervals import Interval, Tally, difference_interval
from pytest_sopbench.gates.stats.significance import p_worse


@dataclass(frozen=True, slots=True)
class Pair:
    """One case's judged trials on each side."""

    case: str
    old: Sequence[CaseResult]
    new: Sequence[CaseResult]
    tallies: tuple[Tally, Tally]
    change: float
    """The new pass rate less the old."""
    replayed: bool
    """Every new trial has the replies of its old counterpart, so chance has no part in the change."""
    relabelled: bool
    """The case expects something else now, so a rise in its pass rate is no gain."""

    @property
    def certain(self) -> bool:
        """A trial misses with replies that always passed before."""
        for now in self.new:
            if now.status != "passed":
                before = {then.status for then in self.old if _same_replies(then, now)}
                if before == {"passed"}:
                    return True
        return False


@dataclass(frozen=True)
class PairedDifference:
    """The new pass rate less the old, over the cases that were judged on both sides."""

    paired: int
    difference: float | None
    interval: Interval | None
    p_value: float
    """One-sided, for "worse"."""
    lost: tuple[str, ...]
    gained: tuple[str, ...]


def paired_difference(
    old_results: Iterable[CaseResult], new_results: Iterable[CaseResult]
) -> PairedDifference:
    """Compare two rows case by case, such as a variant with the plain suite."""
    return difference_of(pair_up(old_results, new_results))


def pair_up(old_results: Iterable[CaseResult], new_results: Iterable[CaseResult]) -> list[Pair]:
    """The cases that have a judged trial on both sides, in the new side's order."""
    old = _judged_by_case(old_results)
    return [_pair(old[key], trials) for key, trials in _judged_by_case(new_results).items() if key in old]


def difference_of(pairs: Sequence[Pair]) -> PairedDifference:
    changes = [pair.change for pair in pairs]
    return PairedDifference(
        paired=len(pairs),
        difference=math.fsum(changes) / len(pairs) if pairs else None,
        interval=difference_interval(changes) if pairs else None,
        p_value=p_of(pairs),
        lost=tuple(pair.case for pair in pairs if pair.change < 0),
        gained=tuple(pair.case for pair in pairs if pair.change > 0),
    )


def lost_cases(pairs: Sequence[Pair]) -> list[str]:
    """The cases that pass less often, or miss with replies that passed."""
    return sorted(pair.case for pair in pairs if pair.change < 0 or pair.certain)


def p_of(pairs: Sequence[Pair]) -> float:
    return p_worse([pair.tallies for pair in pairs])


def p_better(pairs: Sequence[Pair]) -> float:
    return p_worse([(pair.tallies[1], pair.tallies[0]) for pair in pairs])


def _judged_by_case(results: Iterable[CaseResult]) -> dict[tuple[str, str], list[CaseResult]]:
    cases: dict[tuple[str, str], list[CaseResult]] = {}
    for result in results:
        if result.status not in UNJUDGED:
            cases.setdefault((result.suite, result.case), []).append(result)
    return cases


def _pair(old: Sequence[CaseResult], new: Sequence[CaseResult]) -> Pair:
    by_trial = {then.trial: then for then in old}
    replayed = all(now.trial in by_trial and _same_replies(by_trial[now.trial], now) for now in new)
    if replayed and _source(new[0]):
        # Replaying only some of the baseline's trials must not look like a change.
        old = [by_trial[now.trial] for now in new]
    before, after = _tally(old), _tally(new)
    change = (after[0] * before[1] - before[0] * after[1]) / (before[1] * after[1])
    relabelled = _is_relabelled(old[0], new[0])
    if relabelled and change > 0:
        after = (math.ceil(before[0] * after[1] / before[1]), after[1])
        change = 0.0
    return Pair(new[0].case, old, new, (before, after), change, replayed, relabelled)


def _is_relabelled(then: CaseResult, now: CaseResult) -> bool:
    if then.row.variant != now.row.variant:
        return False
    if then.label_digest and now.label_digest:
        return then.label_digest != now.label_digest
    # Reports of 0.1.0 name a label only where saying it is enough to pass.
    return bool(then.constant and now.constant) and then.constant != now.constant


def _tally(trials: Sequence[CaseResult]) -> Tally:
    return [trial.status for trial in trials].count("passed"), len(trials)


def _source(trial: CaseResult) -> str:
    """The replies that a trial had to draw on. One that stopped early met no others."""
    return trial.recording_digest or trial.replies_digest


def _same_replies(then: CaseResult, now: CaseResult) -> bool:
    if _source(now) and _source(now) == _source(then):
        return True
    # Two different agents that call no model have nothing in common but the empty digest.
    return then.replies_digest == now.replies_digest and (bool(now.replies_digest) or then.agent == now.agent)
