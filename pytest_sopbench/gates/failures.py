"""The sentences that say why a run fails."""

from collections import Counter
from collections.abc import Iterable, Iterator

from pytest_sopbench.core.formatting import counted, listed, p_text, percent, setup_name, threshold
from pytest_sopbench.core.results import UNJUDGED, CaseResult, Row, Run
from pytest_sopbench.gates.comparison import RULE_TEXTS, Comparison
from pytest_sopbench.gates.stats import Tally
from pytest_sopbench.gates.thresholds import GateVerdict

NO_CASE_RAN = "No case ran, so there is nothing for a gate to measure."


def of_results(run: Run) -> Iterator[str]:
    """What no gate forgives."""
    if run.stopped_early:
        yield f"The run was stopped early. {run.stopped_early}"
    if run.uncollected:
        yield f"pytest could not collect {some(run.uncollected)}, so cases may be missing."
    counts = Counter(result.status for result in run.results)
    if counts["stale"]:
        yield f"{counted(counts['stale'], 'case')} could not be judged: the recording is missing or stale."
    if counts["error"]:
        yield f"{counted(counts['error'], 'case')} could not be judged because of an error."
    for row, results in run.by_row.items():
        if critical := [result.case for result in results if result.critical]:
            yield f"{full_name(row)}: a critical check failed in {some(critical)}."
        if unchecked := [name for result in results for name in result.critical_unchecked]:
            yield (
                f"{full_name(row)}: the logs lack what is needed to check {some(unchecked)}. "
                "Supply that, or audit with a suite that leaves the rule out."
            )
    planned = sum(plan.planned for plan in run.rows.values())
    absent = sum(max(plan.planned - len(run.by_row[row]), 0) for row, plan in run.rows.items())
    if absent and not run.stopped_early:
        yield f"The run was cut short: {absent:,} of {counted(planned, 'case')} did not run."


def of_thresholds(gates: Iterable[GateVerdict]) -> Iterator[str]:
    """The thresholds that are applied and do not hold."""
    for gate in gates:
        if gate.applied and not gate.holds:
            rate, needed = f"{full_name(gate.row)}: {gate.metric.upper()}", threshold(gate.needed)
            if gate.actual is None:
                yield f"{rate} needs {needed}, but no case was judged."
            else:
                yield f"{rate} is {percent(gate.actual, gate.needed)}, and needs {needed}."


def of_comparisons(comparisons: Iterable[Comparison], baseline: str, strict: bool) -> Iterator[str]:
    """Regressions, and if ``strict`` whatever leaves one possible."""
    for comparison in comparisons:
        name, against = full_name(comparison.row), baseline
        if comparison.baseline != comparison.row:
            against = f"{setup_name(comparison.baseline)} in {baseline}"
        p_value = p_text(comparison.p_value, "= ")
        flips = f"{len(comparison.lost)} lost, {len(comparison.gained)} gained, p {p_value}"
        if comparison.samples:
            flips = f"{sample_rates(*comparison.samples)}, p {p_value}"
        if comparison.rule == "same_replies":
            cause = f"{some(comparison.certain)} passed there, and no model reply has changed"
            yield f"{name} regressed against {against}: {cause}."
        elif comparison.rule:
            yield f"{name} regressed against {against}: {flips}; {RULE_TEXTS[comparison.rule]}."
        elif strict and comparison.verdict == "inconclusive":
            yield f"{name} is inconclusive against {against}: {flips}."
        if strict and comparison.removed:
            yield f"{name} lacks {some(comparison.removed)} of {baseline}, so a drop is not ruled out."


def sample_rates(old: Tally, new: Tally) -> str:
    now = f"{percent(new[0] / new[1])} of {counted(new[1], 'conversation')}"
    return f"{now} pass, against {percent(old[0] / old[1])} of {old[1]:,}"


def of_misses(misses: Iterable[CaseResult]) -> Iterator[str]:
    """For commands, which have no test items to fail."""
    by_row: dict[Row, list[str]] = {}
    for miss in misses:
        if not miss.critical:
            by_row.setdefault(miss.row, []).append(miss.case)
    for row, cases in by_row.items():
        yield f"{full_name(row)} missed {some(cases)}, which no threshold or baseline covers."


def of_unchecked(run: Run) -> Iterator[str]:
    """For an audit that must check every rule."""
    if names := [name for result in run.results for name in result.unchecked]:
        yield f"The logs lack what is needed to check {some(names)}."


def nothing_shared(name: str, old: Run, new: Run) -> str:
    """Why no case of a run could be paired with the baseline of this name."""
    old_cases = {(result.suite, result.variant, result.case) for result in old.results}
    if any((result.suite, result.variant, result.case) in old_cases for result in new.results):
        side = "this run" if all(result.status in UNJUDGED for result in new.results) else "one side"
        return f"Nothing can be compared with {name}: every shared case is stale or errored in {side}."
    return (
        f"This run shares no case with {name}: it has {_sample(new)}, and the baseline has {_sample(old)}. "
        "Name a report of the same suites, or write a new baseline with --sop-json."
    )


def full_name(row: Row) -> str:
    """The suite with its whole set-up."""
    return f"{row.suite} ({setup_name(row)})"


def some(names: Iterable[str]) -> str:
    """The first three distinct names, and a count of the rest."""
    return listed(list(dict.fromkeys(names)), 3)


def _sample(run: Run) -> str:
    first_cases = {}
    for row, results in run.by_row.items():
        if results:
            first_cases[f"{row.suite} [{row.variant}]" if row.variant else row.suite] = results[0].case
    return some(f"{suite} (such as {case})" for suite, case in first_cases.items()) or "no results"
