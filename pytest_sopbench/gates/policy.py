"""What makes a run fail, and which misses are left to a gate."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_sopbench.core import formatting
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.json_data import canonical_json, digest
from pytest_sopbench.core.results import LOGS, MISSES, CaseResult, Row, RowPlan, Run
from pytest_sopbench.gates import failures
from pytest_sopbench.gates.baseline import BaselineGate
from pytest_sopbench.gates.comparison import DEFAULT_MARGIN, EARLY_LEVEL, Comparison, compare
from pytest_sopbench.gates.failures import full_name, some
from pytest_sopbench.gates.judged import DeferredGates, JudgedRun
from pytest_sopbench.gates.skips import unforgiven_skips
from pytest_sopbench.gates.stats import ALPHA
from pytest_sopbench.gates.thresholds import Threshold, ThresholdGate


def outcomes_digest(run: Run) -> str:
    """Tells one baseline from another, whatever its file is called."""
    outcomes = []
    for result in run.results:
        outcomes.append((result.row, result.case, result.trial, result.status, result.replies_digest))
    return digest(canonical_json(outcomes))


def _regressed_or_inconclusive(comparison: Comparison) -> Comparison:
    return comparison if comparison.rule else replace(comparison, verdict="inconclusive")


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
    max_lost: int | None = None
    accepting: bool = False
    """The run is to become the baseline: then that covers its misses, or else the run fails as a whole."""
    stops_early: bool = False
    """A sequential test watches the run, so the final tests have less of the 5%."""
    fail_unchecked: bool = False

    def __post_init__(self) -> None:
        if self.baseline is not None and self.baseline.stopped_early:
            raise SopError(
                f"{self._baseline.name} is the report of a run that was stopped early, and cannot be a "
                "baseline. Name the report of a whole run."
            )

    @cached_property
    def _thresholds(self) -> ThresholdGate:
        return ThresholdGate(self.min_tsr, self.min_ecr)

    @cached_property
    def _baseline(self) -> BaselineGate:
        return BaselineGate(self.baseline, self.baseline_name, self.baseline_configured)

    def covers(self, result: CaseResult, plan: RowPlan) -> bool:
        """Whether this miss is left to the gates: one measures it, and none that would is left unapplied."""
        if result.status not in MISSES or result.critical:
            return False
        if self.sharded or self.accepting or plan.lists(result.case):
            return True
        gates = self._gates_of(result, plan)
        return bool(gates) and all(gates.values())

    def uncovered(self, run: Run) -> list[CaseResult]:
        """The misses that are ordinary failures."""
        return [miss for row in run.by_row for miss in self._uncovered_in(run, row)]

    def has_a_gate_for(self, suite: str) -> bool:
        """A shard cannot know: ``merge`` may bring one."""
        in_baseline = self.baseline is not None and any(row.suite == suite for row in self.baseline.by_row)
        named = any(threshold.suite in (None, suite) for threshold in (*self.min_tsr, *self.min_ecr))
        return self.sharded or self.accepting or in_baseline or named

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

    def judge(self, run: Run) -> JudgedRun:
        """Return the run with its comparisons, its gates' verdicts and the reasons why it fails."""
        gates = tuple(self._thresholds.verdicts(run))
        reasons = list(failures.of_results(run))
        if run.shard is not None:
            return JudgedRun.of(run, gates=gates, failures=tuple(reasons), deferred=self._deferred())
        comparisons, regressions = self._compare(run)
        if run.stopped_early:
            # The gates would have things to say of every row that the run did not reach.
            comparisons = tuple(map(_regressed_or_inconclusive, comparisons))
            return JudgedRun.of(
                run, baseline=self.baseline, comparisons=comparisons, gates=gates, failures=tuple(reasons)
            )
        reasons += self._idle_gates(run)
        reasons += failures.of_thresholds(gates)
        reasons += regressions
        if self.fail_unchecked:
            reasons += failures.of_unchecked(run)
        if self.fail_inconclusive:
            reasons += dict.fromkeys(self._missing_rows(run))
        reasons += self._powerless_baseline(run)
        reasons += self._unapplied_gates(run)
        reasons += unforgiven_skips(run, self._thresholds, self._baseline)
        return JudgedRun.of(
            run,
            baseline=self.baseline,
            comparisons=comparisons,
            gates=gates,
            failures=tuple(reasons),
            rows_not_run=self._baseline.rows_not_run(run),
        )

    def _gates_of(self, miss: CaseResult, plan: RowPlan) -> dict[str, bool]:
        """The name of each gate that measures this miss, and whether the gate is applied."""
        gates = {}
        for metric, threshold in self._thresholds.for_row(miss.row, plan).items():
            if metric == "tsr" or miss.status == "incomplete":
                name = f"the {metric.upper()} gate of {formatting.threshold(threshold.rate)}"
                gates[name] = threshold.applies_to(plan)
        if self._baseline.measures(miss):
            gates[f"the comparison with {self._baseline.name}"] = self._baseline.applies_to(plan)
        return gates

    def _uncovered_in(self, run: Run, row: Row) -> list[CaseResult]:
        misses = [result for result in run.by_row[row] if result.status in MISSES]
        return [miss for miss in misses if not self.covers(miss, run.plan_of(row))]

    def _compare(self, run: Run) -> tuple[tuple[Comparison, ...], list[str]]:
        """The comparisons of the rows that the baseline applies to, and the reasons to fail among them."""
        baseline = self._baseline
        if baseline.run is None:
            return (), []
        results = tuple(result for result in run.results if baseline.applies_to(run.plan_of(result.row)))
        if not results:
            return (), []
        rows = {row: plan for row, plan in run.rows.items() if baseline.applies_to(plan)}
        compared = Run(results, rows, run.suites)
        alpha = ALPHA - EARLY_LEVEL if self.stops_early else ALPHA
        try:
            unnamed = compare(baseline.run, compared, self.margin, self.max_lost, alpha)
        except SopError as error:
            return (), [str(error)]
        comparisons = tuple(replace(comparison, baseline_name=self.baseline_name) for comparison in unnamed)
        if not any(comparison.is_measured for comparison in comparisons):
            return comparisons, [failures.nothing_shared(baseline.name, baseline.run, compared)]
        return comparisons, list(failures.of_comparisons(comparisons, baseline.name, self.fail_inconclusive))

    def _idle_gates(self, run: Run) -> Iterator[str]:
        """Gates that found nothing to measure: no row if from the command line, or a row all skipped."""
        given = [threshold for threshold in (*self.min_tsr, *self.min_ecr) if not threshold.configured]
        if not run.results:
            if given or (self.baseline is not None and not self.baseline_configured):
                yield failures.NO_CASE_RAN
            return
        idle = {threshold.suite for threshold in given if threshold.suite is not None}
        idle -= {row.suite for row in run.by_row}
        for row, results in run.by_row.items():
            has_gate = self._thresholds.for_row(row, run.plan_of(row)) or self._baseline.cases(row).rows
            if has_gate and not results:
                idle.add(row.suite)
        for suite in sorted(idle):
            yield f"{suite} has a gate, but none of its cases ran."

    def _missing_rows(self, run: Run) -> Iterator[str]:
        """A configured baseline is not held against a run for what a person left out."""
        ran = {row.suite for row in run.by_row}
        ran_whole = {row.suite for row in run.by_row if not run.plan_of(row).deselected}
        for row in self._baseline.rows_not_run(run):
            if not self.baseline_configured or run.whole_project or row.suite in ran_whole:
                name = full_name(row) if row.suite in ran else row.suite
                yield f"{name} is in {self._baseline.name} but did not run, so a drop is not ruled out."

    def _powerless_baseline(self, run: Run) -> Iterator[str]:
        """A row that has no case to lose cannot regress, so its misses need another gate."""
        thresholds_alone = replace(self, baseline=None)
        for row, results in run.by_row.items():
            before = self._baseline.cases(row)
            passed = before.passed.intersection(result.case for result in results)
            can_regress = not all(map(run.plan_of(row).lists, passed))
            can_regress = can_regress or (row.agent == LOGS and bool(before.passed))
            if before.rows and not can_regress and thresholds_alone._uncovered_in(run, row):
                cases = "the cases that are not listed" if passed else "these cases"
                yield (
                    f"{full_name(row)}: none of {cases} passed in {self._baseline.name}, "
                    "so it forgives no miss. Write a new baseline from a run that works."
                )

    def _unapplied_gates(self, run: Run) -> Iterator[str]:
        """Says why misses fail although a gate is configured for them."""
        unapplied: dict[tuple[Row, str], list[str]] = {}
        for miss in self.uncovered(run):
            for gate, applied in self._gates_of(miss, run.plan_of(miss.row)).items():
                if not applied:
                    unapplied.setdefault((miss.row, gate), []).append(miss.case)
        for (row, gate), cases in unapplied.items():
            name = full_name(row)
            yield f"{name}: {gate} is not applied to part of a suite, so the misses fail: {some(cases)}."

    def _deferred(self) -> DeferredGates:
        return DeferredGates(
            min_tsr=tuple(self.min_tsr),
            min_ecr=tuple(self.min_ecr),
            baseline_name=self.baseline_name,
            baseline_digest=outcomes_digest(self.baseline) if self.baseline is not None else "",
            baseline_configured=self.baseline_configured,
            margin=self.margin,
            fail_inconclusive=self.fail_inconclusive,
            max_lost=self.max_lost,
        )
