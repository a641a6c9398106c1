"""Pairs the trials of the same case in two rows, and measures the difference."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from pytest_sopbench.core.results import UNJUDGED, CaseResult, Run
from pytest_sopbench.gates.stats import Interval, Tally, difference_interval, p_worse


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

    certain: bool
    """A trial misses with replies that always passed before."""
    listed: bool = False
    """The suite lists the case as a known failure or as flaky, so its loss alone is no regression."""

    @property
    def lost(self) -> bool:
        """Whether the case passes less often, or misses with replies that passed."""
        return self.change < 0 or self.certain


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


class SetUp(NamedTuple):
    """One column of the matrix."""

    model: str | None
    agent: str


@dataclass(frozen=True)
class HeadToHead:
    """In how many shared cases ``first`` did better than ``second``, worse, or the same."""

    first: SetUp
    second: SetUp
    wins: int
    losses: int
    ties: int
    p_value: float
    """Two-sided, before any correction."""


def pair_up(old_results: Iterable[CaseResult], new_results: Iterable[CaseResult]) -> list[Pair]:
    """The cases that have a judged trial on both sides, in the new side's order."""
    old, new = _judged_by_case(old_results), _judged_by_case(new_results)
    return [_pair(old[case], new[case]) for case in new if case in old]


def paired_difference(pairs: Sequence[Pair]) -> PairedDifference:
    """Compare two rows case by case, such as a variant with the plain suite."""
    changes = [pair.change for pair in pairs]
    return PairedDifference(
        paired=len(pairs),
        difference=math.fsum(changes) / len(pairs) if pairs else None,
        interval=difference_interval(changes) if pairs else None,
        p_value=p_drop(pairs),
        lost=tuple(pair.case for pair in pairs if pair.change < 0),
        gained=tuple(pair.case for pair in pairs if pair.change > 0),
    )


def p_drop(pairs: Sequence[Pair]) -> float:
    """The one-sided p that the new side is worse."""
    return p_worse([pair.tallies for pair in pairs])


def p_rise(pairs: Sequence[Pair]) -> float:
    """The one-sided p that the new side is better."""
    return p_worse([pair.tallies[::-1] for pair in pairs])


def head_to_head(run: Run) -> tuple[HeadToHead, ...]:
    """Every two set-ups that share a case, over all plain suites, the one with more wins first."""
    columns: dict[SetUp, list[CaseResult]] = {}
    for row, results in run.by_row.items():
        if row.variant is None:
            columns.setdefault(SetUp(row.model, row.agent), []).extend(results)
    matches = []
    for first, second in combinations(columns, 2):
        if pairs := pair_up(columns[second], columns[first]):
            wins = sum(pair.change > 0 for pair in pairs)
            losses = sum(pair.change < 0 for pair in pairs)
            if wins < losses:
                first, second, wins, losses = second, first, losses, wins
            p_value = min(2 * p_rise(pairs), 2 * p_drop(pairs), 1.0)
            matches.append(HeadToHead(first, second, wins, losses, len(pairs) - wins - losses, p_value))
    return tuple(matches)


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
    old_passes = sum(then.status == "passed" for then in old)
    new_passes = sum(now.status == "passed" for now in new)
    change = (new_passes * len(old) - old_passes * len(new)) / (len(old) * len(new))
    relabelled = _is_relabelled(old[0], new[0])
    if relabelled and change > 0:
        new_passes = math.ceil(old_passes * len(new) / len(old))
        change = 0.0
    tallies = (old_passes, len(old)), (new_passes, len(new))
    certain = any(now.status != "passed" and _always_passed(old, now) for now in new)
    return Pair(new[0].case, old, new, tallies, change, replayed, relabelled, certain)


def _always_passed(old: Sequence[CaseResult], now: CaseResult) -> bool:
    return {then.status for then in old if _same_replies(then, now)} == {"passed"}


def _is_relabelled(then: CaseResult, now: CaseResult) -> bool:
    if then.variant != now.variant:
        return False
    if then.label_digest and now.label_digest:
        return then.label_digest != now.label_digest
    # Reports of 0.1.0 name a label only where saying it is enough to pass.
    return bool(then.constant and now.constant) and then.constant != now.constant


def _source(trial: CaseResult) -> str:
    """The replies that a trial had to draw on. One that stopped early met no others."""
    return trial.recording_digest or trial.replies_digest


def _same_replies(then: CaseResult, now: CaseResult) -> bool:
    # A judge that is asked anew may answer otherwise by chance.
    if now.judge_digest and now.judge_digest != then.judge_digest:
        return False
    if _source(now) and _source(now) == _source(then):
        return True
    # Two different agents that call no model have nothing in common but the empty digest.
    return then.replies_digest == now.replies_digest and (bool(now.replies_digest) or then.agent == now.agent)
