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
    statuses: Counter[str] = Counter(result.status for result in run.results)
    noun = "trial" if any(result.trial for result in run.results) else "case"
    others = [f"{statuses[status]:,} {status}" for status in (*MISSES, *UNJUDGED) if statuses[status]]
    counts = ", ".join([f"{statuses['passed']:,} of {counted(len(run.results), noun)} passed", *others])
    reasons = run.failures
    if ungated := _ungated(run):
        reasons += (f"No gate covers {counted(ungated, 'miss', 'misses')}.",)
    if reasons or any(result.critical or result.status in UNJUDGED for result in run.results):
        regressed = any(comparison.verdict == "regressed" for comparison in run.comparisons)
        return Headline("Regressed" if regressed else "Failed", "bad", counts, reasons)
    if run.shard is not None:
        return Headline(f"Shard {run.shard[0]}/{run.shard[1]}: gates are left to merge", "warn", counts, ())
    if not run.results:
        return Headline("No case ran", "warn", counts, ())
    in_doubt = any(found.verdict == "inconclusive" or found.removed for found in run.comparisons)
    if in_doubt or (run.comparisons and run.rows_not_run):
        return Headline("Passed, but a drop is not ruled out", "warn", counts, ())
    return Headline("Passed", "good", counts, ())


def _ungated(run: JudgedRun) -> int:
    """``Policy.uncovered``, worked out from the verdicts, since a stored report has no policy."""
    if run.shard is not None:
        return 0
    gated = {(gate.row, gate.metric) for gate in run.gates if gate.applied}
    unknown: dict[Row, set[str]] = {}
    for comparison in run.comparisons:
        cases = {*comparison.added, *comparison.unjudged}
        unknown[comparison.row] = unknown.get(comparison.row, cases) & cases

    def covered(miss: CaseResult) -> bool:
        by_ecr = miss.status == "incomplete" and (miss.row, "ecr") in gated
        by_baseline = miss.row in unknown and miss.case not in unknown[miss.row]
        return (miss.row, "tsr") in gated or by_ecr or by_baseline

    return sum(result.status in MISSES and not covered(result) for result in run.results)
