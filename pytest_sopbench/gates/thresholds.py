"""The least rates that a row must reach."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pytest_sopbench.core.rates import parse_rate
from pytest_sopbench.core.results import UNJUDGED, CaseResult, Row, RowPlan, Run

Metric = Literal["tsr", "ecr"]


@dataclass(frozen=True)
class Threshold:
    """The least rate for one suite or for all. ``configured`` means not from the command line."""

    rate: float
    suite: str | None = None
    configured: bool = False

    def applies_to(self, plan: RowPlan) -> bool:
        """A configured threshold was set for the whole suite, so it says nothing of a part."""
        return not (self.configured and plan.partial)


@dataclass(frozen=True)
class GateVerdict:
    """One threshold on one row. It fails the run if it is ``applied`` and does not hold."""

    row: Row
    metric: Metric
    needed: float
    actual: float | None
    holds: bool
    applied: bool = True
    """False in a shard, and for a configured threshold on a partial row."""
    partial: bool = False


@dataclass(frozen=True)
class ThresholdGate:
    """Holds each row's TSR and ECR to the thresholds for its suite."""

    min_tsr: Sequence[Threshold]
    min_ecr: Sequence[Threshold]

    def for_row(self, row: Row, plan: RowPlan) -> dict[Metric, Threshold]:
        """The threshold of each metric that has one."""
        chosen: dict[Metric, Threshold] = {}
        if tsr := _choose(self.min_tsr, row.suite, plan.min_tsr):
            chosen["tsr"] = tsr
        if ecr := _choose(self.min_ecr, row.suite, plan.min_ecr):
            chosen["ecr"] = ecr
        return chosen

    def verdicts(self, run: Run) -> Iterator[GateVerdict]:
        """A verdict for each threshold of each row."""
        for row, results in run.by_row.items():
            plan = run.plan_of(row)
            judged = sum(result.status not in UNJUDGED for result in results)
            for metric, threshold in self.for_row(row, plan).items():
                # Both sides are the float nearest to an exact ratio, so equal rates compare equal.
                actual = successes(metric, results) / judged if judged else None
                holds = actual is not None and actual >= threshold.rate
                applied = run.shard is None and threshold.applies_to(plan)
                yield GateVerdict(row, metric, threshold.rate, actual, holds, applied, plan.partial)


def successes(metric: Metric, results: Sequence[CaseResult]) -> int:
    """The number of trials that count towards this rate."""
    statuses = ("passed", "wrong") if metric == "ecr" else ("passed",)
    return sum(result.status in statuses for result in results)


def parse_threshold(text: str, configured: bool = False) -> Threshold:
    """Read ``0.8``, ``80%`` or ``SUITE=80%``. Anything else raises ``ValueError`` with the fix."""
    suite, equals, rate = text.rpartition("=")
    if equals and not suite.strip():
        raise ValueError(f"{text!r} names no suite. Write SUITE={rate}, or the rate alone for every suite.")
    return Threshold(parse_rate(rate), suite.strip() or None, configured)


def _choose(given: Sequence[Threshold], suite: str, own_rate: float | None) -> Threshold | None:
    """The command line beats configuration, then a suite's own beats a general one, then the later."""
    candidates = [threshold for threshold in reversed(given) if threshold.suite in (None, suite)]
    if own_rate is not None:
        candidates.append(Threshold(own_rate, suite, configured=True))
    return min(candidates, key=lambda found: (found.configured, found.suite is None), default=None)
