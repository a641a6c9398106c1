"""Each row's verdict against the baseline, and the steps that changed."""

from collections.abc import Iterator

from pytest_sopbench.core.formatting import (
    counted,
    listed,
    p_text,
    points,
    points_interval,
    row_name,
    setup_name,
)
from pytest_sopbench.gates.comparison import Comparison
from pytest_sopbench.gates.comparison.regressions import RULE_TEXTS
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, Line, Tone
from pytest_sopbench.reports.steps import step_lines

ORDER = 400
TITLE = "Against the baseline"
_TONES: dict[str, Tone] = {
    "regressed": "bad",
    "inconclusive": "warn",
    "improved": "good",
    "unchanged": "good",
}
_IN_FULL = 6


def blocks(run: JudgedRun) -> Iterator[Block]:
    worst_first = sorted(run.comparisons, key=lambda each: list(_TONES).index(each.verdict))
    for position, comparison in enumerate(worst_first):
        yield Line(_headline(comparison, run), _TONES[comparison.verdict])
        if comparison.rule:
            yield Line(f"rule {comparison.rule}: {RULE_TEXTS[comparison.rule]}", indent=True)
        if position < _IN_FULL:
            yield from (Line(text, indent=True) for text in _particulars(comparison))
            yield from step_lines(run, comparison.row, comparison.steps, 4)
    if run.baseline is not None and run.comparisons:
        compared = {comparison.row for comparison in run.comparisons}
        if others := [row_name(row, run) for row in run.by_row if row not in compared]:
            yield Line(f"not compared with the baseline: {listed(others)}", "warn")
    if run.comparisons and run.rows_not_run:
        ran = {row.suite for row in run.by_row}
        gone = [
            f"{row.suite} ({setup_name(row)})" if row.suite in ran else row.suite for row in run.rows_not_run
        ]
        yield Line(f"in the baseline, but not run: {listed(list(dict.fromkeys(gone)))}", "warn")


def _headline(comparison: Comparison, run: JudgedRun) -> str:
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
        change = (
            f"{points(comparison.difference)} points, 95% interval {points_interval(comparison.interval)}"
        )
        yield f"{change}; {power}"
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
