"""Whether a run passes, as Markdown and the page say it before all else."""

from collections import Counter
from typing import NamedTuple

from pytest_sopbench.core.formatting import counted
from pytest_sopbench.core.results import MISSES, UNJUDGED, CaseResult, Row
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Tone


class Headline(NamedTuple):
    """A word or two, the counts behind them, and a sentence for each reason to fail."""

    word: str
    tone: Tone
    counts: str
    reasons: tuple[str, ...]


def headline(run: JudgedRun) -> Headline:
    """The verdict on a run in words."""
    counts = _counts(run)
    reasons = run.failures
    if ungated := _ungated(run):
        reasons += (f"No gate covers {counted(ungated, 'miss', 'misses')}.",)
    if reasons or any(result.critical or result.status in UNJUDGED for result in run.results):
        regressed = any(comparison.verdict == "regressed" for comparison in run.comparisons)
        return Headline("Regressed" if regressed else "Failed", "bad", counts, reasons)
    if run.accepted:
        return Headline("Accepted as the new baseline", "good", counts, ())
    if run.shard is not None:
        return Headline(f"Shard {run.shard[0]}/{run.shard[1]}: gates are left to merge", "warn", counts, ())
    if not run.results:
        return Headline("No case ran", "warn", counts, ())
    if any(result.unchecked for result in run.results):
        return Headline("Passed, but some rules were not checked", "warn", counts, ())
    if not run.comparisons:
        return Headline("Passed", "good", counts, ())
    return _against_a_baseline(run, counts)


def _against_a_baseline(run: JudgedRun, counts: str) -> Headline:
    """The verdict on a run that passes, which says whether anything was lost."""
    lost = {(found.row, case) for found in run.comparisons for case in found.lost}
    in_doubt = any(found.verdict == "inconclusive" or found.removed for found in run.comparisons)
    if any(found.samples for found in run.comparisons):
        if in_doubt:
            return Headline("Passed, but a drop is not ruled out", "warn", counts, ())
        return Headline("Passed", "good", counts, ())
    if lost and all(run.plan_of(row).lists(case) for row, case in lost):
        return Headline(f"Passed. {counted(len(lost), 'listed case')} lost", "warn", counts, ())
    if lost:
        word = f"Passed. {counted(len(lost), 'case')} lost, which may be noise"
        return Headline(word, "warn", counts, ())
    if in_doubt or run.rows_not_run:
        return Headline("Passed. No case lost, but a drop is not ruled out", "warn", counts, ())
    return Headline("Passed. No case lost", "good", counts, ())


def _counts(run: JudgedRun) -> str:
    """How the judged cases fared. The others are told apart, since they neither passed nor missed."""
    statuses: Counter[str] = Counter(result.status for result in run.results)
    noun = "trial" if any(result.trial for result in run.results) else "case"
    judged = len(run.results) - statuses["stale"] - statuses["error"]
    parts = []
    if judged or not run.results:
        total = counted(judged, noun if judged == len(run.results) else f"judged {noun}")
        misses = [f"{statuses[status]:,} {status}" for status in MISSES if statuses[status]]
        parts.append(", ".join([f"{statuses['passed']:,} of {total} passed", *misses]))
    if stale := statuses["stale"]:
        parts.append(f"{counted(stale, noun)} {'needs' if stale == 1 else 'need'} re-recording")
    if errors := statuses["error"]:
        parts.append(f"{counted(errors, noun)} could not be judged because of an error")
    return "; ".join(parts)


def _ungated(run: JudgedRun) -> int:
    """``Policy.uncovered``, worked out from the verdicts, since a stored report has no policy."""
    if run.shard is not None or run.accepted:
        return 0
    gated = {(gate.row, gate.metric) for gate in run.gates if gate.applied}
    unknown: dict[Row, set[str]] = {}
    for comparison in run.comparisons:
        cases = {*comparison.added, *comparison.unjudged}
        unknown[comparison.row] = unknown.get(comparison.row, cases) & cases

    def covered(miss: CaseResult) -> bool:
        is_listed = run.plan_of(miss.row).lists(miss.case) and not miss.critical
        by_ecr = miss.status == "incomplete" and (miss.row, "ecr") in gated
        by_baseline = miss.row in unknown and miss.case not in unknown[miss.row]
        return (miss.row, "tsr") in gated or by_ecr or by_baseline or is_listed

    return sum(result.status in MISSES and not covered(result) for result in run.results)
