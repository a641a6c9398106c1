"""What makes a run fail, and which misses are left to a gate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from pytest_sopbench import failures
from pytest_sopbench.comparison import DEFAULT_MARGIN, Comparison, baseline_rows, compare, suites_not_run
from pytest_sopbench.errors import SopError
from pytest_sopbench.plain import canonical_json, digest
from pytest_sopbench.rates import parse_rate
from pytest_sopbench.results import MISSES, UNJUDGED, CaseResult, Row, RowPlan, Run

Metric = Literal["tsr", "ecr"]
METRICS: tuple[Metric, ...] = ("tsr", "ecr")


@dataclass(frozen=True)
class Threshold:
    """The least rate for one suite or for all. ``configured`` means not from the command line."""

    rate: float
    suite: str | None = None
    configured: bool = False


@dataclass(frozen=True)
class GateVerdict:
    """One threshold on one row. It fails the run if it is ``applied`` and does not hold."""

    row: Row
    metric: Metric
    needed: float
    actual: float | None
    holds: bool
    applied: bool = True
    """False in a shard, and for a configured threshold on a partial row."""
    partial: bool = False


@dataclass(frozen=True)
class DeferredGates:
    """The gates that a shard was given, as its report hands them to ``sopbench merge``."""

    min_tsr: tuple[Threshold, ...] = ()
    min_ecr: tuple[Threshold, ...] = ()
    baseline_name: str = ""
    baseline_digest: str = ""
    """Empty if there is no baseline."""
    baseline_configured: bool = False
    margin: float = DEFAULT_MARGIN
    fail_inconclusive: bool = False


def parse_threshold(text: str, configured: bool = False) -> Threshold:
    """Read ``0.8``, ``80%`` or ``SUITE=80%``. Anything else raises ``ValueError`` with the fix."""
    suite, equals, rate = text.rpartition("=")
    if equals and not suite.strip():
        raise ValueError(f"{text!r} names no suite. Write SUITE={rate}, or the rate alone for every suite.")
    return Threshold(parse_rate(rate), suite.strip() or None, configured)


def outcomes_digest(run: Run) -> str:
    """Tells one baseline from another, whatever its file is called."""
    outcomes = [(each.row, each.case, each.trial, each.status, each.replies_digest) for each in run.results]
    return digest(canonical_json(outcomes))


@dataclass(frozen=True)
class Policy:
    """The gates of one run. ``sharded`` tells ``covers`` what ``judge`` reads from ``Run.shard``."""

    min_tsr: Sequence[Threshold] = ()
    min_ecr: Sequence[Threshold] = ()
    baseline: Run | None = None
    baseline_name: str = ""
    baseline_configured: bool = False
    margin: float = DEFAULT_MARGIN
    fail_inconclusive: bool = False
    sharded: bool = False

    def covers(self, result: CaseResult, plan: RowPlan) -> bool:
        """Whether this miss is left to a gate, which then must be one that measures it."""
        if result.status not in MISSES or result.critical:
            return False
        if self.sharded or self._applies("tsr", result.suite, plan):
            return True
        if result.status == "incomplete" and self._applies("ecr", result.suite, plan):
            return True
        return self._compares(plan) and result.case in self._known_cases(result.row)

    def uncovered(self, run: Run) -> list[CaseResult]:
        """The misses that are ordinary failures."""
        return [
            result
            for row, results in run.by_row.items()
            for result in results
            if result.status in MISSES and not self.covers(result, _plan(run, row))
        ]

    def has_a_gate_for(self, suite: str) -> bool:
        """A shard cannot know: ``merge`` may bring one."""
        in_baseline = self.baseline is not None and any(row.suite == suite for row in self.baseline.by_row)
        named = any(each.suite in (None, suite) for each in (*self.min_tsr, *self.min_ecr))
        return self.sharded or in_baseline or named

    def check_suites(self, names: Collection[str], configured: bool = True) -> None:
        """Raise ``SopError`` if a threshold names another suite; a configured one only if ``configured``."""
        for threshold in (*self.min_tsr, *self.min_ecr):
            named = threshold.suite
            if named is not None and named not in names and (configured or not threshold.configured):
                known = ", ".join(sorted(names)) or "none"
                raise SopError(
                    f"A gate names the suite {named!r}, which is not in this run (its suites: {known}). "
                    "Correct the name, or select that suite."
                )

    def judge(self, run: Run) -> Run:
        """Return the run with its comparisons, its gates' verdicts and the reasons why it fails."""
        gates = tuple(self._verdicts(run))
        reasons = tuple(failures.of_results(run))
        if run.shard is not None:
            return replace(
                run, baseline=None, comparisons=(), gates=gates, failures=reasons, deferred=self._deferred()
            )
        comparisons, against_baseline = self._against_baseline(run)
        reasons += (*self._idle_gates(run, gates), *failures.of_thresholds(gates), *against_baseline)
        return replace(run, baseline=self.baseline, comparisons=comparisons, gates=gates, failures=reasons)

    def _threshold(self, metric: Metric, suite: str, plan: RowPlan) -> Threshold | None:
        """The command line beats configuration, then a suite's own beats a general one, then the later."""
        given, own = (self.min_tsr, plan.min_tsr) if metric == "tsr" else (self.min_ecr, plan.min_ecr)
        candidates = [each for each in reversed(given) if each.suite in (None, suite)]
        if own is not None:
            candidates.append(Threshold(own, suite, configured=True))
        return min(candidates, key=lambda each: (each.configured, each.suite is None), default=None)

    def _applies(self, metric: Metric, suite: str, plan: RowPlan) -> bool:
        threshold = self._threshold(metric, suite, plan)
        return threshold is not None and not (threshold.configured and plan.partial)

    def _compares(self, plan: RowPlan) -> bool:
        return self.baseline is not None and not (self.baseline_configured and plan.partial)

    @cached_property
    def _known(self) -> dict[Row, frozenset[str]]:
        return {}

    def _known_cases(self, row: Row) -> frozenset[str]:
        if row not in self._known:
            baseline = self.baseline or Run(())
            self._known[row] = frozenset(
                result.case
                for before in baseline_rows(row, baseline)
                for result in baseline.by_row[before]
                if result.status not in UNJUDGED
            )
        return self._known[row]

    def _verdicts(self, run: Run) -> Iterator[GateVerdict]:
        for row, results in run.by_row.items():
            plan, counts = _plan(run, row), Counter(result.status for result in results)
            judged = counts["passed"] + counts["wrong"] + counts["incomplete"]
            for metric in METRICS:
                if threshold := self._threshold(metric, row.suite, plan):
                    good = counts["passed"] + (counts["wrong"] if metric == "ecr" else 0)
                    # Both sides are the float nearest to an exact ratio, so equal rates compare equal.
                    actual = good / judged if judged else None
                    holds = actual is not None and actual >= threshold.rate
                    applied = run.shard is None and self._applies(metric, row.suite, plan)
                    yield GateVerdict(row, metric, threshold.rate, actual, holds, applied, plan.partial)

    def _idle_gates(self, run: Run, gates: Sequence[GateVerdict]) -> Iterator[str]:
        """Gates that found nothing to measure: no row if from the command line, or a row all skipped."""
        given = [each for each in (*self.min_tsr, *self.min_ecr) if not each.configured]
        if not run.results:
            if given or (self.baseline is not None and not self.baseline_configured):
                yield failures.NO_CASE_RAN
            return
        named = {each.suite for each in given if each.suite is not None}
        gated = {gate.row for gate in gates}
        gated |= {row for row in run.by_row if self.baseline and baseline_rows(row, self.baseline)}
        skipped = {row.suite for row in gated if not run.by_row[row]}
        for suite in sorted((named - {row.suite for row in run.by_row}) | skipped):
            yield f"{suite} has a gate, but none of its cases ran."

    def _against_baseline(self, run: Run) -> tuple[tuple[Comparison, ...], list[str]]:
        results = tuple(result for result in run.results if self._compares(_plan(run, result.row)))
        if self.baseline is None or not results:
            return (), []
        rows = {row: plan for row, plan in run.rows.items() if self._compares(plan)}
        compared = Run(results, rows, run.suites)
        try:
            found = compare(self.baseline, compared, self.margin)
        except SopError as error:
            return (), [str(error)]
        comparisons = tuple(replace(each, baseline_name=self.baseline_name) for each in found)
        name = self.baseline_name or "the baseline"
        if not any(each.paired for each in comparisons):
            return comparisons, [failures.nothing_shared(name, self.baseline, compared)]
        reasons = list(failures.of_comparisons(comparisons, name, self.fail_inconclusive))
        if self.fail_inconclusive and not self.baseline_configured:
            gone = suites_not_run(self.baseline, run)
            reasons += [
                f"{suite} is in {name} but did not run, so a drop is not ruled out." for suite in gone
            ]
        return comparisons, reasons

    def _deferred(self) -> DeferredGates:
        return DeferredGates(
            tuple(self.min_tsr),
            tuple(self.min_ecr),
            self.baseline_name,
            outcomes_digest(self.baseline) if self.baseline is not None else "",
            self.baseline_configured,
            self.margin,
            self.fail_inconclusive,
        )


def _plan(run: Run, row: Row) -> RowPlan:
    return run.rows.get(row) or RowPlan()
