"""Compares each row of a run with its baseline, and decides whether it has regressed.

No further miss can undo a regression, since each level depends only on how many rows are compared.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pytest_sopbench.core.errors import ReportError
from pytest_sopbench.core.results import LOGS, CaseResult, Row, RowPlan, Run
from pytest_sopbench.gates import samples
from pytest_sopbench.gates.changes import Change, changed_behaviours
from pytest_sopbench.gates.pairs import Pair, p_drop, p_rise, pair_up, paired_difference
from pytest_sopbench.gates.stats import ALPHA, Tally, detectable_drop, holm, least_p
from pytest_sopbench.gates.steps import StepGroup, against_baseline

Outcome = Literal["regressed", "improved", "unchanged", "inconclusive"]
Rule = Literal["same_replies", "row_test", "pooled_test", "no_gain", "too_small", "max_lost", "early_test"]
Match = tuple[Row, Row]
"""A row, and the baseline's row that it is compared with."""

DEFAULT_MARGIN = 0.05
# Several rows share the 5% between the pooled test and their own.
POOLED_LEVEL = 0.04
ROW_LEVEL = 0.01
NO_GAIN_LEVEL = 1 / 16
"""Four cases lost and none gained. So few flips leave most of an exact test's 5% unused."""
EARLY_LEVEL = 0.01
"""What the sequential test takes of the 5%, in a run that may stop early."""

RULE_TEXTS: Mapping[Rule, str] = {
    "same_replies": "a case misses with the very replies that passed",
    "row_test": "the row's drop is significant",
    "pooled_test": "the drop is significant over all rows together",
    "no_gain": "too many cases were lost with none gained",
    "too_small": "the row is too small for the test ever to fail, so it forgives no lost case",
    "max_lost": "the run lost more cases than --sop-max-lost allows",
    "early_test": "the drop was so clear that the run was stopped",
}


@dataclass(frozen=True)
class Comparison:
    """One row against one row of the baseline. Cases are named by their ids, and rates are fractions."""

    row: Row
    baseline: Row
    verdict: Outcome
    lost: tuple[str, ...] = ()
    gained: tuple[str, ...] = ()
    certain: tuple[str, ...] = ()
    """Lost with the very replies that passed in the baseline."""
    p_value: float = 1.0
    """One-sided, for "worse", before any correction."""
    adjusted_p: float = 1.0
    """After Holm's correction for all of the run's comparisons."""
    difference: float | None = None
    """The new pass rate less the old, over the paired cases."""
    interval: tuple[float, float] | None = None
    detectable: float | None = None
    """The smallest drop that the test finds with 80% power; ``None`` if the cases are too few."""
    paired: int = 0
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    """In the baseline alone. Empty for a row whose other cases were just not selected, or not reached."""
    unjudged: tuple[str, ...] = ()
    """On both sides, but stale or errored on one."""
    steps: tuple[StepGroup, ...] = ()
    replayed: bool = False
    """Every paired case has the baseline's replies, so there is no noise to allow for."""
    baseline_name: str = ""
    rule: Rule | None = None
    """The rule by which the row regressed."""
    pooled_p: float | None = None
    """One-sided, over all rows together; ``None`` if this row is not pooled with others."""
    relabelled: tuple[str, ...] = ()
    """Paired cases that expect something else now. They can be lost, but not gained."""
    changes: tuple[Change, ...] = ()
    """The behaviours that changed, strongest first. Empty if ``replayed``: ``steps`` then has no noise."""
    baseline_trials: int = 0
    """The most trials that a paired case has in the baseline; 0 in a report from before ``changes``."""
    samples: tuple[Tally, Tally] | None = None
    """For two audits, which are not paired: the passed and the judged of each, the old first."""

    @property
    def is_measured(self) -> bool:
        return bool(self.paired or self.samples)


def compare(
    old: Run, new: Run, margin: float = DEFAULT_MARGIN, max_lost: int | None = None, alpha: float = ALPHA
) -> tuple[Comparison, ...]:
    """Compare each row of ``new`` that has a counterpart in ``old``.

    A row is ``unchanged`` when a drop of ``margin`` or more is ruled out. The tests share ``alpha``.
    """
    _check_scorings(old, new)
    paired = {}
    audits = []
    for row, results in new.by_row.items():
        for before in baseline_rows(row, old):
            if row.agent == LOGS:
                audits.append(_of_audits(row, old.by_row[before], results, margin))
            else:
                paired[row, before] = _marked(pair_up(old.by_row[before], results), new.plan_of(row))
    if audits and max_lost is not None:
        raise ReportError("--max-lost counts cases, and two audits share none. Remove it.")
    tests = _RowTests({match: pairs for match, pairs in paired.items() if pairs}, margin, max_lost, alpha)
    comparisons = []
    for match, pairs in paired.items():
        comparison = _measure(old, new, match, pairs)
        comparisons.append(tests.decide(comparison, pairs) if pairs else comparison)
    return (*comparisons, *audits)


def _of_audits(row: Row, old: Sequence[CaseResult], new: Sequence[CaseResult], margin: float) -> Comparison:
    """The conversations differ, so the two rates are compared as those of independent samples."""
    before, now = samples.tally(old), samples.tally(new)
    if not (before[1] and now[1]):
        return Comparison(row, row, "inconclusive")
    p_value, interval = samples.fisher(before, now), samples.newcombe(before, now)
    rule: Rule | None = None
    if p_value <= ALPHA:
        rule = "row_test"
    elif now[0] < now[1] and samples.fisher(before, (0, now[1])) > ALPHA:
        rule = "too_small"
    verdict: Outcome = "regressed" if rule else "inconclusive"
    if not rule and not samples.checks_less(old, new, margin):
        if samples.fisher(now, before) <= ALPHA:
            verdict = "improved"
        elif interval[0] > -margin:
            verdict = "unchanged"
    return Comparison(
        row,
        row,
        verdict,
        p_value=p_value,
        adjusted_p=p_value,
        difference=now[0] / now[1] - before[0] / before[1],
        interval=interval,
        rule=rule,
        samples=(before, now),
    )


def baseline_rows(row: Row, baseline: Run) -> list[Row]:
    """The rows to compare with: the same set-up, else those with its model or agent, else any.

    Suite and variant always match. Where several rows qualify, none is preferred.
    """
    if baseline.by_row.get(row):
        return [row]
    rows = []
    for other, results in baseline.by_row.items():
        is_audit = LOGS in (row.agent, other.agent)
        if results and other.suite == row.suite and other.variant == row.variant and not is_audit:
            rows.append(other)
    return [other for other in rows if other.agent == row.agent or other.model == row.model] or rows


def _marked(pairs: Sequence[Pair], plan: RowPlan) -> list[Pair]:
    return [replace(pair, listed=True) if plan.lists(pair.case) else pair for pair in pairs]


def _measure(old: Run, new: Run, match: Match, pairs: Sequence[Pair]) -> Comparison:
    """What one row shows by itself. It is inconclusive until it is tested."""
    row, before = match
    measured = paired_difference(pairs)
    certain = {pair.case for pair in pairs if pair.certain}
    old_cases = {result.case for result in old.by_row[before]}
    new_cases = {result.case for result in new.by_row[row]}
    plan = new.plan_of(row)
    is_part = plan.deselected or len(new.by_row[row]) < plan.planned
    replayed = bool(pairs) and all(pair.replayed for pair in pairs) and certain.issuperset(measured.lost)
    return Comparison(
        row=row,
        baseline=before,
        verdict="inconclusive",
        lost=tuple(sorted(pair.case for pair in pairs if pair.lost)),
        gained=tuple(sorted(set(measured.gained) - certain)),
        certain=tuple(sorted(certain)),
        p_value=measured.p_value,
        difference=measured.difference,
        interval=measured.interval,
        paired=len(pairs),
        added=tuple(sorted(new_cases - old_cases)),
        removed=() if is_part else tuple(sorted(old_cases - new_cases - set(plan.skipped))),
        unjudged=tuple(sorted((old_cases & new_cases) - {pair.case for pair in pairs})),
        steps=against_baseline(pairs),
        replayed=replayed,
        relabelled=tuple(sorted(pair.case for pair in pairs if pair.relabelled)),
        changes=() if replayed else changed_behaviours(pairs),
        baseline_trials=max((len(pair.old) for pair in pairs), default=0),
    )


class _RowTests:
    """Tests all of a run's rows together, so that they share one chance of a false alarm."""

    def __init__(
        self, paired: Mapping[Match, Sequence[Pair]], margin: float, max_lost: int | None, alpha: float
    ) -> None:
        self.margin = margin
        self.rows = len(paired)
        self.level = alpha if self.rows == 1 else ROW_LEVEL * (alpha / ALPHA)
        self.pooled_level = POOLED_LEVEL * (alpha / ALPHA)
        self.p_drop = dict(zip(paired, holm([p_drop(pairs) for pairs in paired.values()]), strict=True))
        self.p_rise = dict(zip(paired, holm([p_rise(pairs) for pairs in paired.values()]), strict=True))
        self.pool = independent(list(paired)) if self.rows > 1 else []
        self.pooled_pairs = [pair for match in self.pool for pair in paired[match]]
        self.pooled_p = p_drop(self.pooled_pairs)
        lost: set[tuple[Row, str]] = set()
        for (row, _), pairs in paired.items():
            lost.update((row, pair.case) for pair in pairs if pair.lost and not pair.listed)
        self.too_many_lost = max_lost is not None and len(lost) > max_lost

    def decide(self, comparison: Comparison, pairs: Sequence[Pair]) -> Comparison:
        """The comparison with its verdict, and the figures that the verdict rests on."""
        match = (comparison.row, comparison.baseline)
        verdict: Outcome = "inconclusive"
        if rule := self._broken_rule(match, pairs):
            verdict = "regressed"
        elif self.p_rise[match] <= ALPHA or (comparison.replayed and comparison.gained):
            verdict = "improved"
        elif comparison.replayed or (comparison.interval and comparison.interval[0] > -self.margin):
            verdict = "unchanged"
        return replace(
            comparison,
            verdict=verdict,
            rule=rule,
            adjusted_p=self.p_drop[match],
            pooled_p=self.pooled_p if match in self.pool else None,
            detectable=1 / len(pairs) if comparison.replayed else self._detectable(pairs),
        )

    def _broken_rule(self, match: Match, pairs: Sequence[Pair]) -> Rule | None:
        """The first rule by which the row has regressed."""
        if any(pair.certain and not pair.listed for pair in pairs):
            return "same_replies"
        if self.p_drop[match] <= self.level:
            return "row_test"
        if match in self.pool and sum(pair.change for pair in pairs) < 0:
            if self.pooled_p <= self.pooled_level:
                return "pooled_test"
            if _lost_with_no_gain(self.pooled_pairs, self.pooled_p):
                return "no_gain"
        if _lost_with_no_gain(pairs, self.p_drop[match]):
            return "no_gain"
        if not any(pair.lost and not pair.listed for pair in pairs):
            return None
        if least_p([pair.tallies for pair in pairs]) * self.rows > ALPHA:
            return "too_small"
        return "max_lost" if self.too_many_lost else None

    def _detectable(self, pairs: Sequence[Pair]) -> float | None:
        # A real change adds flips in one direction only, so the quieter direction shows the noise.
        down = math.fsum(pair.change**2 for pair in pairs if pair.change < 0)
        up = math.fsum(pair.change**2 for pair in pairs if pair.change > 0)
        return detectable_drop(len(pairs), min(down, up) / len(pairs), self.level / self.rows)


def independent(matches: Sequence[Match]) -> list[Match]:
    """The matches to pool. No row is in two, or its luck would count twice."""
    chosen: dict[Row, Row] = {}
    for row, before in sorted(matches, key=lambda match: match[0] != match[1]):
        if row not in chosen and before not in chosen.values():
            chosen[row] = before
    return list(chosen.items())


def _lost_with_no_gain(pairs: Sequence[Pair], p_value: float) -> bool:
    return p_value <= NO_GAIN_LEVEL and all(pair.change <= 0 for pair in pairs)


def _check_scorings(old: Run, new: Run) -> None:
    for name in sorted(old.suites.keys() & new.suites.keys()):
        before = old.suites[name].scoring or "corrected"
        now = new.suites[name].scoring or "corrected"
        if before != now:
            raise ReportError(
                f"{name} has {before} scoring in the baseline and {now} scoring now. Score both in one way."
            )
