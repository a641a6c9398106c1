"""How each row differs from its baseline, or else from the reference agent."""

from collections.abc import Iterator, Sequence

from pytest_sopbench.core import formatting
from pytest_sopbench.core.formatting import counted, listed, p_text, row_name, setup_name, show_command
from pytest_sopbench.core.results import Row, Run
from pytest_sopbench.gates.changes import Change
from pytest_sopbench.gates.comparison import RULE_TEXTS, Comparison
from pytest_sopbench.gates.failures import full_name, sample_rates
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.samples import failure_shares
from pytest_sopbench.gates.steps import StepGroup, against_reference
from pytest_sopbench.reports.blocks import Block, Line, Tone, first_few, first_lines
from pytest_sopbench.reports.links import Link, listed_cases

_TONES: dict[str, Tone] = {
    "regressed": "bad",
    "inconclusive": "warn",
    "improved": "good",
    "unchanged": "good",
}
_OUTCOME_TEXTS = {
    "lost for certain": "lost for certain, with the very replies that passed",
    "relabelled": "relabelled, so no gain",
    "added": "added, not compared",
    "removed": "removed, not compared",
    "not compared": "stale or errored, not compared",
}
_IN_FULL = 6
_ENOUGH_TRIALS = 3


def baseline(run: JudgedRun) -> Iterator[Block]:
    """Each row's verdict against the baseline, the worst first, and what changed."""
    if not run.comparisons:
        return
    worst_first = sorted(run.comparisons, key=lambda comparison: list(_TONES).index(comparison.verdict))
    for position, comparison in enumerate(worst_first):
        yield _headline(comparison, run)
        if comparison.rule:
            yield Line(f"decided by {comparison.rule}: {RULE_TEXTS[comparison.rule]}", indent=True)
        if comparison.samples:
            yield from (Line(text, indent=True) for text in _audit_particulars(comparison, run))
        elif position < _IN_FULL:
            yield from _particulars(comparison)
            yield from what_changed(comparison)
            yield from _next_steps(comparison, run)
    if run.baseline is not None and (others := [row_name(row, run) for row in _uncompared(run)]):
        yield Line(f"not compared with the baseline: {listed(others)}", "warn")
    ran = {row.suite for row in run.by_row}
    if gone := [full_name(row) if row.suite in ran else row.suite for row in run.rows_not_run]:
        yield Line(f"in the baseline, but not run: {listed(list(dict.fromkeys(gone)))}", "warn")


def reference(run: JudgedRun) -> Iterator[Block]:
    """For a row with no baseline: its misses, grouped by where they left the reference agent's calls."""
    groups = {row: against_reference(run.by_row[row]) for row in _uncompared(run)}
    largest_first = sorted(filter(groups.get, groups), key=lambda row: -len(groups[row][0].cases))
    shown, rest = first_few(largest_first, 4, "rows with misses")
    for row in shown:
        yield Line(f"{row_name(row, run)}: misses against the reference agent's calls")
        yield from _step_lines(row, groups[row], 3, outcomes=False)
        yield _see_one(run, row, groups[row][0].cases[0])
    yield from rest


def what_changed(comparison: Comparison) -> list[Line]:
    """The changed behaviours; or the first differences, where the replies are the same."""
    row = comparison.row
    if comparison.replayed:
        return _step_lines(row, comparison.steps, 4, outcomes=True)
    if not comparison.baseline_trials:
        # An older report has only first differences, which were not tested.
        lines = _step_lines(row, comparison.steps, 4, outcomes=True)
        return [Line("these differences are possibly noise:", indent=True), *lines] if lines else []
    findings = [_change_line(row, change) for change in comparison.changes if change.significant]
    lines = first_lines(findings, 8, "changed behaviours", indent=True)
    if not findings:
        lines.append(Line("no behaviour changed by more than chance", indent=True))
    return lines + [_change_line(row, change) for change in comparison.changes if not change.significant]


def _change_line(row: Row, change: Change) -> Line:
    link = Link(change.text, row, ("change", change.text))
    counts = f": {len(change.cases):,} cases, {len(change.lost) or 'none'} of them lost"
    if len(change.cases) == 1:
        counts = f": 1 case, {'lost' if change.lost else 'not lost'}"
    if change.significant:
        return Line.of(link, f"{counts} (p {p_text(change.p_value, '= ')})", tone="warn", indent=True)
    return Line.of("possibly noise: ", link, counts, indent=True)


def _see_one(run: Run, row: Row, case: str) -> Line:
    link = Link("see one", row, case=case)
    return Line.of(link, ":", indent=True, command=show_command(run, row, case))


def _next_steps(comparison: Comparison, run: Run) -> Iterator[Line]:
    """The command that shows a changed case, and whether repeats would settle what is in doubt."""
    if groups := comparison.changes or comparison.steps:
        yield _see_one(run, comparison.row, groups[0].cases[0])
    in_doubt = comparison.lost and not any(change.significant for change in comparison.changes)
    if in_doubt and not comparison.replayed and 0 < comparison.baseline_trials < _ENOUGH_TRIALS:
        advice = "repeats would help to tell a change from noise: write the baseline with"
        yield Line(advice, indent=True, command=f"--sop-repeat={_ENOUGH_TRIALS}")


def _step_line(row: Row, group: StepGroup, outcomes: bool) -> Line:
    """Where a group of cases first differs, and with ``outcomes`` how they fare."""
    cases, differ = counted(len(group.cases), "case"), "differs" if len(group.cases) == 1 else "differ"
    text = f"{cases} first {differ} at step {group.step}, "
    if group.kind == "answer":
        text = f"{cases} {differ} only in "
    fates = ""
    if outcomes:
        fates = f": {len(group.now_fail)} now fail, {len(group.still_pass)} still pass"
        if others := len(group.cases) - len(group.now_fail) - len(group.still_pass):
            fates += f", {others} missed before"
    return Line.of(text, Link(group.label, row, ("difference", group.label)), fates, indent=True)


def _step_lines(row: Row, groups: Sequence[StepGroup], limit: int, outcomes: bool) -> list[Line]:
    lines = [_step_line(row, group, outcomes) for group in groups]
    return first_lines(lines, limit, "groups", indent=True)


def _uncompared(run: JudgedRun) -> list[Row]:
    compared = {comparison.row for comparison in run.comparisons}
    return [row for row in run.by_row if row not in compared]


def _headline(comparison: Comparison, run: Run) -> Line:
    against = comparison.baseline_name or "the baseline"
    if comparison.baseline != comparison.row:
        against += f" ({setup_name(comparison.baseline)})"
    facts = f"{len(comparison.lost)} lost, {len(comparison.gained)} gained"
    if comparison.samples:
        facts = f"{sample_rates(*comparison.samples)}, p {p_text(comparison.p_value, '= ')}"
    elif not comparison.paired:
        facts = "no case was judged on both sides"
    elif comparison.replayed:
        facts += ", with the same model replies"
    else:
        facts += f", p {p_text(comparison.p_value, '= ')}"
        if p_text(comparison.adjusted_p) != p_text(comparison.p_value):
            facts += f", {p_text(comparison.adjusted_p)} after Holm"
        if comparison.rule == "pooled_test" and comparison.pooled_p is not None:
            facts += f", {p_text(comparison.pooled_p)} over all rows"
    row = Link(row_name(comparison.row, run), comparison.row)
    return Line.of(
        row, f" against {against}: {comparison.verdict} ({facts})", tone=_TONES[comparison.verdict]
    )


def _audit_particulars(comparison: Comparison, run: JudgedRun) -> Iterator[str]:
    interval = formatting.points_interval(comparison.interval)
    yield f"{formatting.points(comparison.difference)} points, 95% interval {interval}; not paired"
    if run.baseline is not None:
        old, new = run.baseline.by_row[comparison.baseline], run.by_row[comparison.row]
        before, now = failure_shares(old), failure_shares(new)
        rises = {check: now.get(check, 0) - before.get(check, 0) for check in sorted({*before, *now})}
        for check in sorted(rises, key=rises.__getitem__, reverse=True)[:_IN_FULL]:
            shares = formatting.percent(now.get(check, 0)), formatting.percent(before.get(check, 0))
            yield f"{check} fails in {shares[0]}, against {shares[1]}"


def _particulars(comparison: Comparison) -> Iterator[Line]:
    if comparison.paired and not comparison.replayed:
        paired = counted(comparison.paired, "case")
        power = f"with {paired}, no drop can be detected reliably"
        if comparison.detectable is not None:
            drop = counted(max(round(comparison.detectable * 100), 1), "point")
            power = f"with {paired}, only a drop of {drop} or more can be detected reliably"
        interval = formatting.points_interval(comparison.interval)
        points = formatting.points(comparison.difference)
        yield Line(f"{points} points, 95% interval {interval}; {power}", indent=True)
    for outcome, cases in comparison_outcomes(comparison).items():
        if not cases or (outcome == "lost" and cases == comparison.certain):
            continue
        name = _OUTCOME_TEXTS.get(outcome, outcome)
        if outcome == "removed":
            yield Line(f"{name}: {listed(cases)}", indent=True)
        else:
            group = Link(name, comparison.row, ("outcome", outcome))
            yield Line.of(group, ": ", *listed_cases(cases, group), indent=True)


def comparison_outcomes(comparison: Comparison) -> dict[str, Sequence[str]]:
    """The ids of the cases of which a comparison has something to say, by the page's word for it."""
    return {
        "lost for certain": comparison.certain,
        "lost": comparison.lost,
        "gained": comparison.gained,
        "relabelled": comparison.relabelled,
        "added": comparison.added,
        "removed": comparison.removed,
        "not compared": comparison.unjudged,
    }
