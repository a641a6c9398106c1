"""Decides, as results come in, that a run has failed and need not go on."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from pytest_sopbench.core import formatting
from pytest_sopbench.core.formatting import counted
from pytest_sopbench.core.json_data import digest
from pytest_sopbench.core.messages import NO_USAGE
from pytest_sopbench.core.results import MISSES, UNJUDGED, CaseResult, Row, RowPlan, Run
from pytest_sopbench.gates.baseline import BaselineGate
from pytest_sopbench.gates.comparison import Match
from pytest_sopbench.gates.failures import full_name
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.gates.sequential import SequentialTest
from pytest_sopbench.gates.stats import Tally
from pytest_sopbench.gates.thresholds import Metric, ThresholdGate, successes

CaseKey = tuple[Row, str]
TrialKey = tuple[Row, str, int]


def place_in_order(suite: str, case: str) -> str:
    """Sorting by this shuffles cases, in the same way in every run and process."""
    return digest(f"stop early\n{suite}\n{case}")


class EarlyStop:
    """Watches one run. ``trials`` are in the order in which they start; they may end in any order."""

    def __init__(self, policy: Policy, rows: Mapping[Row, RowPlan], trials: Iterable[TrialKey]) -> None:
        self.reason = ""
        """Why the run is to stop. Empty until it is."""
        self._policy = policy
        self._rows = rows
        self._thresholds = ThresholdGate(policy.min_tsr, policy.min_ecr)
        self._baseline = BaselineGate(policy.baseline, policy.baseline_name, policy.baseline_configured)
        ordered = dict.fromkeys(trials)
        self._unfinished = set(ordered)
        self._planned = Counter((row, case) for row, case, _ in ordered)
        self._finished: Counter[CaseKey] = Counter()
        self._uncounted = deque(self._planned)
        self._counted: set[CaseKey] = set()
        self._results: dict[CaseKey, list[CaseResult]] = defaultdict(list)
        self._shortfall: Counter[tuple[Row, Metric]] = Counter()
        self._old: dict[CaseKey, list[CaseResult]] = defaultdict(list)
        for result in policy.baseline.results if policy.baseline else ():
            self._old[result.row, result.case].append(result)
        self._test = SequentialTest([match for row in rows for match in self._matches(row)])
        self._regressed: Match | None = None

    def add(self, result: CaseResult) -> None:
        """Take a trial's result. A second one for the same trial is ignored."""
        key = result.row, result.case, result.trial
        if self.reason or key not in self._unfinished:
            return
        self._results[result.row, result.case].append(result)
        self._finish(key)
        if self._unfinished:
            self.reason = _critical(result) or self._out_of_reach(result) or self._regression()

    def stop_waiting_for(self, key: TrialKey) -> None:
        """Count a trial as over, also if it was skipped or broke and so has no result."""
        if key in self._unfinished:
            self._finish(key)

    def judge(self, run: Run) -> JudgedRun:
        """Judge the run as the policy does. If it was stopped, it fails, and says why and what that saved."""
        if not self.reason:
            return self._policy.judge(run)
        judged = self._policy.judge(replace(run, stopped_early=f"{self.reason} {_saved(run)}"))
        comparisons = []
        for comparison in judged.comparisons:
            is_the_cause = (comparison.row, comparison.baseline) == self._regressed
            comparisons.append(
                replace(comparison, verdict="regressed", rule="early_test") if is_the_cause else comparison
            )
        return replace(judged, comparisons=tuple(comparisons))

    def _finish(self, key: TrialKey) -> None:
        """Hand a case to the test once its last trial is over.

        A miss often ends sooner than a pass, so the finished cases alone are no fair sample. A case that
        started earlier therefore counts as passed until it ends, which can only understate the evidence.
        """
        self._unfinished.remove(key)
        case = key[:2]
        self._finished[case] += 1
        if self._finished[case] < self._planned[case]:
            return
        while case not in self._counted:
            earlier = self._uncounted.popleft()
            self._counted.add(earlier)
            self._count(earlier, (self._planned[earlier], self._planned[earlier]))
        self._count(case, (self._planned[case], self._planned[case]), times=-1)
        self._count(case, _tally(self._results.pop(case, ())))

    def _count(self, case: CaseKey, new: Tally, times: int = 1) -> None:
        row, case_id = case
        for match in self._matches(row):
            self._test.add(match, _tally(self._old[match[1], case_id]), new, times)

    def _matches(self, row: Row) -> list[Match]:
        if not self._baseline.applies_to(self._rows[row]):
            return []
        return [(row, before) for before in self._baseline.cases(row).rows]

    def _out_of_reach(self, result: CaseResult) -> str:
        if result.status not in MISSES:
            return ""
        row, plan = result.row, self._rows[result.row]
        for metric, threshold in self._thresholds.for_row(row, plan).items():
            self._shortfall[row, metric] += 1 - successes(metric, [result])
            best = (plan.planned - self._shortfall[row, metric]) / plan.planned
            if threshold.applies_to(plan) and best < threshold.rate:
                return (
                    f"{full_name(row)}: {metric.upper()} needs {formatting.threshold(threshold.rate)}, "
                    f"and can reach {formatting.percent(best, threshold.rate)} at most."
                )
        return ""

    def _regression(self) -> str:
        self._regressed = self._test.regressed()
        if self._regressed is None:
            return ""
        name = full_name(self._regressed[0])
        return f"{name} regressed against {self._baseline.name}, by the sequential test."


def _critical(result: CaseResult) -> str:
    return f"{full_name(result.row)}: a critical check failed in {result.case}." if result.critical else ""


def _tally(results: Sequence[CaseResult]) -> Tally:
    return successes("tsr", results), sum(result.status not in UNJUDGED for result in results)


def _saved(run: Run) -> str:
    """What the trials that did not run would have taken, were they like those that did."""
    planned = sum(plan.planned for plan in run.rows.values())
    left = planned - len(run.results)
    if left <= 0:
        return "Every case had already started, so nothing was saved."
    noun = "trial" if any(result.trial for result in run.results) else "case"
    text = f"{left:,} of {counted(planned, noun)} did not run"
    used = NO_USAGE
    for result in run.results:
        used += result.usage + result.user_usage
    share = left / len(run.results)
    if used.calls:
        text += f". Live, they would have taken about {counted(round(used.calls * share), 'model call')}"
    if used.cost:
        text += f" and {formatting.dollars(used.cost * share)}"
    return f"{text}."
