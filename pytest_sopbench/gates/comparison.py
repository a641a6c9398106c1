"""A verdict for each row of a run against its baseline."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pytest_sopbench.core.errors import ReportError
from pytest_sopbench.core.results import Row, RowPlan, Run
from pytest_sopbench.gates.comparison.pairs import (
    Pair,
    PairedDifference,
    difference_of,
    lost_cases,
    p_better,
    pair_up,
)
from pytest_sopbench.gates.comparison.regressions import Finding, Rule, find_regressions, row_level
from pytest_sopbench.gates.comparison.steps import StepGroup, against_baseline
from pytest_sopbench.gates.stats.power import detectable_drop
from pytest_sopbench.gates.stats.significance import ALPHA, holm

Outcome = Literal["regressed", "improved", "unchanged", "inconclusive"]
DEFAULT_MARGIN = 0.05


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
    """The smallest drop that this many cases show four times in five; ``None`` if they are too few."""
    paired: int = 0
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    """In the baseline alone. Empty for a partial row, whose other cases were just not selected."""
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


def compare(
    old: Run, new: Run, margin: float = DEFAULT_MARGIN, max_lost: int | None = None
) -> tuple[Comparison, ...]:
    """Compare each row of ``new`` that has a counterpart in ``old``.

    A row is ``unchanged`` when a drop of ``margin`` or more is ruled out.
    """
    _check_scorings(old, new)
    paired = {}
    for row, results in new.by_row.items():
        for before in baseline_rows(row, old):
            paired[row, before] = pair_up(old.by_row[before], results)
    findings = find_regressions(paired, max_lost)
    better = dict(zip(findings, holm([p_better(paired[match]) for match in findings]), strict=True))
    comparisons = []
    for (row, before), pairs in paired.items():
        measure = difference_of(pairs)
        finding = findings.get((row, before), Finding())
        certain = {pair.case for pair in pairs if pair.certain}
        replayed = bool(pairs) and all(pair.replayed for pair in pairs) and certain.issuperset(measure.lost)
        was = {result.case for result in old.by_row[before]}
        now = {result.case for result in new.by_row[row]}
        plan = new.rows.get(row, RowPlan())
        comparisons.append(
            Comparison(
                row=row,
                baseline=before,
                verdict=_verdict(measure, finding, replayed, better.get((row, before), 1.0), margin),
                lost=tuple(lost_cases(pairs)),
                gained=tuple(sorted(set(measure.gained) - certain)),
                certain=tuple(sorted(certain)),
                p_value=measure.p_value,
                adjusted_p=finding.adjusted_p,
                difference=measure.difference,
                interval=measure.interval,
                detectable=1 / len(pairs) if replayed else _detectable(pairs, len(findings)),
                paired=len(pairs),
                added=tuple(sorted(now - was)),
                removed=() if plan.deselected else tuple(sorted(was - now - set(plan.skipped))),
                unjudged=tuple(sorted((was & now) - {pair.case for pair in pairs})),
                steps=against_baseline(pairs),
                replayed=replayed,
                rule=finding.rule,
                pooled_p=finding.pooled_p,
                relabelled=tuple(sorted(pair.case for pair in pairs if pair.relabelled)),
            )
        )
    return tuple(comparisons)


def baseline_rows(row: Row, baseline: Run) -> list[Row]:
    """The rows to compare with: the same set-up, else those with its model or agent, else any.

    Suite and variant always match. Where several rows qualify, none is preferred.
    """
    rows = [
        each
        for each, results in baseline.by_row.items()
        if results and (each.suite, each.variant) == (row.suite, row.variant)
    ]
    if row in rows:
        return [row]
    return [each for each in rows if each.agent == row.agent or each.model == row.model] or rows


def suites_not_run(old: Run, new: Run) -> tuple[str, ...]:
    """The baseline's suites of which ``new`` has no result."""
    before, now = ({row.suite for row, results in run.by_row.items() if results} for run in (old, new))
    return tuple(sorted(before - now))


def rows_not_run(old: Run, new: Run) -> tuple[Row, ...]:
    """The baseline's rows with which no row of ``new`` is compared."""
    matched: set[Row] = set()
    for row in new.by_row:
        matched.update(baseline_rows(row, old))
    return tuple(row for row, results in old.by_row.items() if results and row not in matched)


def _verdict(
    measure: PairedDifference, finding: Finding, replayed: bool, better: float, margin: float
) -> Outcome:
    if finding.rule:
        return "regressed"
    if better <= ALPHA or (replayed and measure.gained):
        return "improved"
    if replayed or (measure.interval is not None and measure.interval[0] > -margin):
        return "unchanged"
    return "inconclusive"


def _detectable(pairs: Sequence[Pair], tests: int) -> float | None:
    if not pairs:
        return None
    # A real change adds flips in one direction only, so the quieter direction shows the noise.
    down = math.fsum(pair.change**2 for pair in pairs if pair.change < 0)
    up = math.fsum(pair.change**2 for pair in pairs if pair.change > 0)
    return detectable_drop(len(pairs), min(down, up) / len(pairs), row_level(tests) / tests)


def _check_scorings(old: Run, new: Run) -> None:
    for name in sorted(old.suites.keys() & new.suites.keys()):
        before, now = (run.suites[name].scoring or "corrected" for run in (old, new))
        if before != now:
            raise ReportError(
                f"{name} has {before} scoring in the baseline and {now} scoring now. Score both in one way."
            )
