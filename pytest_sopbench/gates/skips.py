"""A skip could hide a miss, so in a row with a gate it fails unless that miss would be forgiven."""

from collections.abc import Iterator
from dataclasses import replace

from pytest_sopbench.core.results import Row, Run
from pytest_sopbench.gates.baseline import BaselineGate
from pytest_sopbench.gates.failures import full_name, some
from pytest_sopbench.gates.thresholds import ThresholdGate, successes


def unforgiven_skips(run: Run, thresholds: ThresholdGate, baseline: BaselineGate) -> Iterator[str]:
    """A reason to fail for each row with such skips."""
    for row, plan in run.rows.items():
        if plan.skipped and (cases := _unforgiven(run, row, thresholds, baseline)):
            yield (
                f"{full_name(row)} skipped {some(cases)}, and its gates would not forgive a miss there. "
                "Run those cases, or deselect them with -k or --deselect."
            )


def _unforgiven(run: Run, row: Row, gate: ThresholdGate, baseline: BaselineGate) -> list[str]:
    plan, results = run.rows[row], run.by_row[row]
    thresholds, before = gate.for_row(row, plan), baseline.cases(row)
    if baseline.run is None and not thresholds:
        return []
    if not results and (thresholds or before.rows):
        # The row fails already, as one whose gate has nothing to measure.
        return []
    without_skips = replace(plan, partial=plan.deselected)
    for metric, threshold in thresholds.items():
        worst = successes(metric, results) / (len(results) + len(plan.skipped))
        if worst < threshold.rate or not threshold.applies_to(without_skips):
            return list(plan.skipped)
    ran = {result.case for result in results}
    forgiven = {*before.skipped, *plan.known_failures, *plan.flaky}
    if "tsr" in thresholds:
        forgiven |= set(plan.skipped) - before.known
    if baseline.applies_to(without_skips) and not all(map(plan.lists, ran & before.passed)):
        forgiven |= before.known
    # A skip of only some trials would raise the pass rate of a case that the baseline compares.
    forgiven -= before.passed | (before.known & ran)
    return [case for case in plan.skipped if case not in forgiven]
