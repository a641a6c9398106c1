"""What makes a run fail, and which misses are left to a gate."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_sopbench.core import formatting
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.json_data import canonical_json, digest
from pytest_sopbench.core.results import MISSES, UNJUDGED, CaseResult, Row, RowPlan, Run
from pytest_sopbench.gates import failures
from pytest_sopbench.gates.comparison import DEFAULT_MARGIN, Comparison, baseline_rows, compare, rows_not_run
from pytest_sopbench.gates.judged import DeferredGates, JudgedRun
from pytest_sopbench.gates.thresholds import METRICS, GateVerdict, Metric, Threshold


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
    max_lost: int | None = None

    def covers(self, result: CaseResult, plan: RowPlan) -> bool:
        """Whether this miss is left to the gates: one measures it, and none that would is left unapplied."""
        if result.status not in MISSES or result.critical:
            return False
        if self.sharded:
            return True
        gates = self._gates_of(result, plan)
        return bool(gates) and all(gates.values())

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

    def judge(self, run: Run) -> JudgedRun:
        """Return the run with its comparisons, its gates' verdicts and the reasons why it fails."""
        gates = tuple(self._verdicts(run))
        reasons = tuple(failures.of_results(run))
        if run.shard is not None:
            return JudgedRun.of(run, gates=gates, failures=reasons, deferred=self._deferred())
        comparisons, against_baseline = self._against_baseline(run)
        gone = rows_not_run(self.baseline, run) if self.baseline is not None else ()
        reasons += (
            *self._idle_gates(run, gates),
            *failures.of_thresholds(gates),
            *against_baseline,
            *self._missing_rows(run, gone),
            *self._powerless_baseline(run),
            *self._unapplied_gates(run),
            *self._skips(run),
        )
        return JudgedRun.of(
            run,
            baseline=self.baseline,
            comparisons=comparisons,
            gates=gates,
            failures=reasons,
            rows_not_run=gone,
        )

    @property
    def _baseline_name(self) -> str:
        return self.baseline_name or "the baseline"

    def _gates_of(self, miss: CaseResult, plan: RowPlan) -> dict[str, bool]:
        """The name of each gate that measures this miss, and whether the gate is applied."""
        gates = {}
        for metric in METRICS:
            threshold = self._threshold(metric, miss.suite, plan)
            if threshold and (metric == "tsr" or miss.status == "incomplete"):
                name = f"the {metric.upper()} gate of {formatting.threshold(threshold.rate)}"
                gates[name] = self._applies(metric, miss.suite, plan)
        if miss.case in self._known_cases(miss.row):
            gates[f"the comparison with {self._baseline_name}"] = self._compares(plan)
        return gates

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
        """The cases that the baseline judged, in rows where any passed: no other row can regress."""
        if row not in self._known:
            cases: set[str] = set()
            for results in self._baseline_results(row):
                if any(result.status == "passed" for result in results):
                    cases.update(result.case for result in results if result.status not in UNJUDGED)
            self._known[row] = frozenset(cases)
        return self._known[row]

    def _baseline_results(self, row: Row) -> list[list[CaseResult]]:
        if self.baseline is None:
            return []
        return [self.baseline.by_row[before] for before in baseline_rows(row, self.baseline)]

    def _passed_cases(self, row: Row) -> set[str]:
        """The cases of which a trial passed in the baseline."""
        passed: set[str] = set()
        for results in self._baseline_results(row):
            passed.update(result.case for result in results if result.status == "passed")
        return passed

    def _powerless_baseline(self, run: Run) -> Iterator[str]:
        """A row that has no case to lose cannot regress, so its misses need another gate."""
        thresholds_alone = replace(self, baseline=None)
        for row, results in run.by_row.items():
            cases = {result.case for result in results}
            if not self._baseline_results(row) or cases & self._passed_cases(row):
                continue
            if thresholds_alone.uncovered(Run(tuple(results), {row: _plan(run, row)})):
                yield failures.baseline_cannot_fail(row, self._baseline_name)

    def _unapplied_gates(self, run: Run) -> Iterator[str]:
        for row, misses in Run(tuple(self.uncovered(run))).by_row.items():
            unapplied: dict[str, list[CaseResult]] = {}
            for miss in misses:
                for gate, applied in self._gates_of(miss, _plan(run, row)).items():
                    if not applied:
                        unapplied.setdefault(gate, []).append(miss)
            for gate, its_misses in unapplied.items():
                yield failures.gate_not_applied(row, gate, its_misses)

    def _skips(self, run: Run) -> Iterator[str]:
        """A skip could hide a miss, so in a row with a gate it fails unless that miss would be forgiven."""
        for row, plan in run.rows.items():
            if plan.skipped and (cases := self._unforgiven_skips(row, plan, run.by_row[row])):
                yield failures.skips_not_forgiven(row, cases)

    def _unforgiven_skips(self, row: Row, plan: RowPlan, results: Sequence[CaseResult]) -> list[str]:
        selected = replace(plan, partial=plan.deselected)
        thresholds = {metric: self._threshold(metric, row.suite, plan) for metric in METRICS}
        if self.baseline is None and not any(thresholds.values()):
            return []
        if not results and (any(thresholds.values()) or self._baseline_results(row)):
            # The row fails already, as one whose gate has nothing to measure.
            return []
        for metric, threshold in thresholds.items():
            worst = _good(metric, results) / (len(results) + len(plan.skipped))
            if threshold and (worst < threshold.rate or not self._applies(metric, row.suite, selected)):
                return list(plan.skipped)
        ran = {result.case for result in results}
        accepted: set[str] = set()
        baseline = self.baseline or Run(())
        for before in baseline_rows(row, baseline):
            accepted |= set(_plan(baseline, before).skipped)
        # A skip of only some trials would raise the pass rate of a case that the baseline compares.
        needed = self._passed_cases(row) | (self._known_cases(row) & ran)
        if thresholds["tsr"]:
            accepted |= set(plan.skipped) - self._known_cases(row)
        if self._compares(selected) and ran & self._passed_cases(row):
            accepted |= self._known_cases(row)
        return [case for case in plan.skipped if case in needed or case not in accepted]

    def _missing_rows(self, run: Run, gone: Sequence[Row]) -> list[str]:
        """A configured baseline is not held against a run for what a person left out."""
        if not self.fail_inconclusive:
            return []
        ran = {row.suite for row in run.by_row}
        ran_whole = {row.suite for row in run.by_row if not _plan(run, row).deselected}
        reasons = []
        for row in gone:
            if not self.baseline_configured or run.whole_project or row.suite in ran_whole:
                reasons.append(failures.not_run(row, self._baseline_name, row.suite not in ran))
        return list(dict.fromkeys(reasons))

    def _verdicts(self, run: Run) -> Iterator[GateVerdict]:
        for row, results in run.by_row.items():
            plan = _plan(run, row)
            judged = sum(result.status not in UNJUDGED for result in results)
            for metric in METRICS:
                if threshold := self._threshold(metric, row.suite, plan):
                    # Both sides are the float nearest to an exact ratio, so equal rates compare equal.
                    actual = _good(metric, results) / judged if judged else None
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
            found = compare(self.baseline, compared, self.margin, self.max_lost)
        except SopError as error:
            return (), [str(error)]
        comparisons = tuple(replace(each, baseline_name=self.baseline_name) for each in found)
        if not any(each.paired for each in comparisons):
            return comparisons, [failures.nothing_shared(self._baseline_name, self.baseline, compared)]
        return comparisons, list(
            failures.of_comparisons(comparisons, self._baseline_name, self.fail_inconclusive)
        )

    def _deferred(self) -> DeferredGates:
        return DeferredGates(
            tuple(self.min_tsr),
            tuple(self.min_ecr),
            self.baseline_name,
            outcomes_digest(self.baseline) if self.baseline is not None else "",
            self.baseline_configured,
            self.margin,
            self.fail_inconclusive,
            self.max_lost,
        )


def _good(metric: Metric, results: Sequence[CaseResult]) -> int:
    """The trials that count towards this rate."""
    statuses = ("passed", "wrong") if metric == "ecr" else ("passed",)
    return sum(result.status in statuses for result in results)


def _plan(run: Run, row: Row) -> RowPlan:
    return run.rows.get(row) or RowPlan()
