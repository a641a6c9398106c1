"""How each row differs from its baseline, or else from the reference agent."""

from collections.abc import Iterator, Sequence

from pytest_sopbench.core import formatting
from pytest_sopbench.core.formatting import counted, listed, p_text, row_name, setup_name, show_command
from pytest_sopbench.core.results import Row, Run
from pytest_sopbench.gates.comparison import RULE_TEXTS, Comparison
from pytest_sopbench.gates.failures import full_name
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.steps import StepGroup, against_reference
from pytest_sopbench.reports.blocks import Block, Line, Tone, first_few, first_lines

_TONES: dict[str, Tone] = {
    "regressed": "bad",
    "inconclusive": "warn",
    "improved": "good",
    "unchanged": "good",
}
_IN_FULL = 6


def baseline(run: JudgedRun) -> Iterator[Block]:
    """Each row's verdict against the baseline, the worst first, and the steps that changed."""
    if not run.comparisons:
        return
    worst_first = sorted(run.comparisons, key=lambda comparison: list(_TONES).index(comparison.verdict))
    for position, comparison in enumerate(worst_first):
        yield Line(_headline(comparison, run), _TONES[comparison.verdict])
        if comparison.rule:
            yield Line(f"rule {comparison.rule}: {RULE_TEXTS[comparison.rule]}", indent=True)
        if position < _IN_FULL:
            yield from (Line(text, indent=True) for text in _particulars(comparison))
            yield from _step_lines(run, comparison.row, comparison.steps, 4, outcomes=True)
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
        yield from _step_lines(run, row, groups[row], 3, outcomes=False)
    yield from rest


def step_text(group: StepGroup, outcomes: bool = True) -> str:
    """Where a group of cases first differs, and with ``outcomes`` how they fare."""
    cases, differ = counted(len(group.cases), "case"), "differs" if len(group.cases) == 1 else "differ"
    text = f"{cases} first {differ} at step {group.step}, {group.label}"
    if group.kind == "answer":
        text = f"{cases} {differ} only in {group.label}"
    if outcomes:
        text += f": {len(group.now_fail)} now fail, {len(group.still_pass)} still pass"
        if others := len(group.cases) - len(group.now_fail) - len(group.still_pass):
            text += f", {others} missed before"
    return text


def _step_lines(run: Run, row: Row, groups: Sequence[StepGroup], limit: int, outcomes: bool) -> list[Line]:
    """The largest groups, and the command that shows one of their cases."""
    lines = [Line(step_text(group, outcomes), indent=True) for group in groups]
    lines = first_lines(lines, limit, "groups", indent=True)
    if groups:
        lines.append(Line("see one:", indent=True, command=show_command(run, row, groups[0].cases[0])))
    return lines


def _uncompared(run: JudgedRun) -> list[Row]:
    compared = {comparison.row for comparison in run.comparisons}
    return [row for row in run.by_row if row not in compared]


def _headline(comparison: Comparison, run: Run) -> str:
    against = comparison.baseline_name or "the baseline"
    if comparison.baseline != comparison.row:
        against += f" ({setup_name(comparison.baseline)})"
    facts = f"{len(comparison.lost)} lost, {len(comparison.gained)} gained"
    if not comparison.paired:
        facts = "no case was judged on both sides"
    elif comparison.replayed:
        facts += ", with the same model replies"
    else:
        facts += f", p {p_text(comparison.p_value, '= ')}"
        if p_text(comparison.adjusted_p) != p_text(comparison.p_value):
            facts += f", {p_text(comparison.adjusted_p)} after Holm"
        if comparison.rule == "pooled_test" and comparison.pooled_p is not None:
            facts += f", {p_text(comparison.pooled_p)} over all rows"
    return f"{row_name(comparison.row, run)} against {against}: {comparison.verdict} ({facts})"


def _particulars(comparison: Comparison) -> Iterator[str]:
    if comparison.paired and not comparison.replayed:
        cases = counted(comparison.paired, "case")
        power = f"{cases} cannot show a drop reliably"
        if comparison.detectable is not None:
            power = f"{cases} show drops of {comparison.detectable * 100:.1f} points or more"
        interval = formatting.points_interval(comparison.interval)
        yield f"{formatting.points(comparison.difference)} points, 95% interval {interval}; {power}"
    groups = {
        "lost for certain, with the very replies that passed": comparison.certain,
        "lost": () if comparison.lost == comparison.certain else comparison.lost,
        "gained": comparison.gained,
        "relabelled, so no gain": comparison.relabelled,
        "added, not compared": comparison.added,
        "removed, not compared": comparison.removed,
        "stale or errored, not compared": comparison.unjudged,
    }
    yield from (f"{name}: {listed(cases)}" for name, cases in groups.items() if cases)
