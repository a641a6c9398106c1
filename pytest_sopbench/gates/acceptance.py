"""Whether a run can become the baseline, and what is accepted with it."""

from collections.abc import Iterator
from dataclasses import replace

from pytest_sopbench.core.formatting import counted, listed, setup_name
from pytest_sopbench.core.results import MISSES, UNJUDGED, Row
from pytest_sopbench.gates.comparison import baseline_rows
from pytest_sopbench.gates.failures import full_name, some
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.policy import Policy

_CASES_NAMED = 20


def accept(policy: Policy, run: JudgedRun) -> JudgedRun:
    """Return a judged run with what is accepted, or with the reason why it is not.

    An accepted run keeps its comparison with the old baseline, but fails only as it would against itself.
    """
    if obstacle := next(_obstacles(run), None):
        refusal = f"The run is not accepted, and {policy.baseline_name} is not written: {obstacle}"
        return replace(run, failures=(*run.failures, refusal))
    from_now_on = replace(policy, baseline=run, accepting=False, fail_inconclusive=False)
    accepted = [f"This run is the new {policy.baseline_name}."]
    for row in run.by_row:
        accepted += _accepted_in(run, row)
    return replace(run, failures=from_now_on.judge(run).failures, accepted=tuple(accepted))


def _obstacles(run: JudgedRun) -> Iterator[str]:
    if run.stopped_early:
        yield "it was stopped early."
    if not run.results:
        yield "no case ran."
    if any(result.status in UNJUDGED for result in run.results):
        yield "it has stale or errored cases."
    if any(result.critical for result in run.results):
        yield "it has a critical violation."
    if any(result.critical_unchecked for result in run.results):
        yield "a critical rule was not checked."
    if run.uncollected:
        yield "it is partial, since a file could not be collected."
    for row, results in run.by_row.items():
        plan = run.plan_of(row)
        if plan.partial or len(results) < plan.planned:
            yield f"it is partial. Run every case of {row.suite}."
    yield from _less_than_the_baseline(run)


def _less_than_the_baseline(run: JudgedRun) -> Iterator[str]:
    if run.baseline is None:
        return
    if run.rows_not_run:
        absent = some(map(full_name, run.rows_not_run))
        yield f"it is partial, since it lacks {absent}. Run that too, or delete the file to drop it."
    for row, results in run.by_row.items():
        for before in baseline_rows(row, run.baseline):
            last_trial = max(result.trial for result in run.baseline.by_row[before])
            if all(result.trial < last_trial for result in results):
                yield f"it has fewer trials. Add --sop-repeat={last_trial + 1}, or delete the file first."


def _accepted_in(run: JudgedRun, row: Row) -> Iterator[str]:
    results = run.by_row[row]
    passed = sum(result.status == "passed" for result in results)
    noun = "trial" if any(result.trial for result in results) else "case"
    parts = [f"{passed:,} of {counted(len(results), noun)} passed"]
    other_misses = {result.case for result in results if result.status in MISSES}
    for comparison in run.comparisons:
        if comparison.row != row:
            continue
        if comparison.baseline != row:
            parts.append(f"in place of {setup_name(comparison.baseline)}")
        for change in ("lost", "gained", "relabelled", "added", "removed"):
            if cases := getattr(comparison, change):
                parts.append(f"{change}: {listed(cases, _CASES_NAMED)}")
        other_misses -= set(comparison.lost)
    if other_misses:
        parts.append(f"missed: {listed(sorted(other_misses), _CASES_NAMED)}")
    yield f"{full_name(row)}: {'; '.join(parts)}"
