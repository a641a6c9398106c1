"""The sentences that say why a run fails."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pytest_sopbench.core.formatting import counted, listed, percent, setup_name, threshold
from pytest_sopbench.core.results import UNJUDGED, CaseResult, Row, Run
from pytest_sopbench.gates.comparison import Comparison
from pytest_sopbench.gates.comparison.regressions import RULE_TEXTS
from pytest_sopbench.gates.thresholds import GateVerdict

NO_CASE_RAN = "No case ran, so there is nothing for a gate to measure."
_NAMED = 3


def of_results(run: Run) -> Iterator[str]:
    """What no gate forgives."""
    if run.uncollected:
        yield f"pytest could not collect {_some(run.uncollected)}, so cases may be missing."
    counts = Counter(result.status for result in run.results)
    if counts["stale"]:
        yield f"{counted(counts['stale'], 'case')} could not be judged: the recording is missing or stale."
    if counts["error"]:
        yield f"{counted(counts['error'], 'case')} could not be judged because of an error."
    for row, results in run.by_row.items():
        if critical := [result.case for result in results if result.critical]:
            yield f"{_named(row)}: a critical check failed in {_some(critical)}."
    planned = sum(plan.planned for plan in run.rows.values())
    if absent := sum(max(plan.planned - len(run.by_row[row]), 0) for row, plan in run.rows.items()):
        yield f"The run was cut short: {absent:,} of {counted(planned, 'case')} did not run."


def of_thresholds(gates: Iterable[GateVerdict]) -> Iterator[str]:
    for gate in gates:
        if gate.applied and not gate.holds:
            needed = threshold(gate.needed)
            if gate.actual is None:
                yield f"{_named(gate.row)}: {gate.metric.upper()} needs {needed}, but no case was judged."
            else:
                actual = percent(gate.actual, gate.needed)
                yield f"{_named(gate.row)}: {gate.metric.upper()} is {actual}, and needs {needed}."


def of_comparisons(comparisons: Iterable[Comparison], baseline: str, strict: bool) -> Iterator[str]:
    """Regressions, and if ``strict`` whatever leaves one possible."""
    for each in comparisons:
        against = baseline if each.baseline == each.row else f"{setup_name(each.baseline)} in {baseline}"
        flips = f"{len(each.lost)} lost, {len(each.gained)} gained, p = {each.p_value:.2g}"
        if each.certain:
            cause = f"{_some(each.certain)} passed there, and no model reply has changed"
            yield f"{_named(each.row)} regressed against {against}: {cause}."
        elif each.rule:
            yield f"{_named(each.row)} regressed against {against}: {flips}; {RULE_TEXTS[each.rule]}."
        elif strict and each.verdict == "inconclusive":
            yield f"{_named(each.row)} is inconclusive against {against}: {flips}."
        if strict and each.removed:
            yield f"{_named(each.row)} lacks {_some(each.removed)} of {baseline}, so a drop is not ruled out."


def gate_not_applied(row: Row, gate: str, misses: Sequence[CaseResult]) -> str:
    cases = _some([miss.case for miss in misses])
    return f"{_named(row)}: {gate} is not applied to part of a suite, so the misses fail: {cases}."


def baseline_cannot_fail(row: Row, baseline: str) -> str:
    return (
        f"{_named(row)}: none of these cases passed in {baseline}, so it forgives no miss. "
        "Write a new baseline from a run that works."
    )


def skips_not_forgiven(row: Row, cases: Sequence[str]) -> str:
    return (
        f"{_named(row)} skipped {_some(cases)}, and its gates would not forgive a miss there. "
        "Run those cases, or deselect them with -k or --deselect."
    )


def not_run(row: Row, baseline: str, whole_suite: bool) -> str:
    name = row.suite if whole_suite else _named(row)
    return f"{name} is in {baseline} but did not run, so a drop is not ruled out."


def of_misses(misses: Iterable[CaseResult]) -> Iterator[str]:
    """For commands, which have no test items to fail."""
    by_row: dict[Row, list[str]] = {}
    for miss in misses:
        if not miss.critical:
            by_row.setdefault(miss.row, []).append(miss.case)
    for row, cases in by_row.items():
        yield f"{_named(row)} missed {_some(cases)}, which no threshold or baseline covers."


def nothing_shared(name: str, old: Run, new: Run) -> str:
    before, now = ({(each.suite, each.variant, each.case) for each in run.results} for run in (old, new))
    if before & now:
        unjudged = "this run" if all(each.status in UNJUDGED for each in new.results) else "one side"
        return f"Nothing can be compared with {name}: every shared case is stale or errored in {unjudged}."
    return (
        f"This run shares no case with {name}: it has {_sample(new)}, and the baseline has {_sample(old)}. "
        "Name a report of the same suites, or write a new baseline with --sop-json."
    )


def _sample(run: Run) -> str:
    firsts = {
        row.suite + (f" [{row.variant}]" if row.variant else ""): results[0].case
        for row, results in run.by_row.items()
        if results
    }
    return _some([f"{suite} (such as {case})" for suite, case in firsts.items()]) or "no results"


def _named(row: Row) -> str:
    return f"{row.suite} ({setup_name(row)})"


def _some(names: Sequence[str]) -> str:
    return listed(list(dict.fromkeys(names)), _NAMED)
