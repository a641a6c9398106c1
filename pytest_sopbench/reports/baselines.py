"""Whether a run may take the place of the baseline that it was compared with."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from pytest_sopbench.core.errors import ReportError
from pytest_sopbench.core.results import MISSES, Row, Run
from pytest_sopbench.gates.acceptance import accept
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.reports.json_file import read_report, write_report


def read_baseline(path: Path, accepting: bool) -> JudgedRun | None:
    """Return the baseline's run. Only a run that is to be accepted can do without the file."""
    if path.exists():
        return read_report(path)
    if accepting:
        return None
    try:
        return read_report(path)
    except ReportError as error:
        raise ReportError(f"{error} To write a first baseline, add --sop-accept.") from None


def write_if_accepted(policy: Policy, run: JudgedRun, path: Path) -> JudgedRun:
    """Write the run as the baseline, if it can be accepted. Return it with what was, or with why not."""
    decided = accept(policy, run)
    if not decided.accepted:
        return decided
    try:
        # A baseline says nothing of the one before it, so accepting the same run again changes no byte.
        write_report(replace(policy, baseline=None).judge(run), path)
    except ReportError as error:
        return replace(run, failures=(*run.failures, f"The run is not accepted: {error}"))
    return decided


def write_or_keep(run: JudgedRun, path: Path, baseline: Path | None) -> str | None:
    """Write the report. Returns the reason if the file is the baseline and is kept instead."""
    is_the_baseline = baseline is not None and path.resolve() == baseline.resolve()
    if is_the_baseline and run.accepted:
        return None
    if is_the_baseline and not _is_no_worse(run):
        return f"{path} is kept: only a run of all its cases with no new miss replaces its own baseline."
    write_report(run, path)
    return None


def _is_no_worse(run: JudgedRun) -> bool:
    """Were a failed, partial or worse run to replace its baseline, running it again would pass."""
    if run.failures or run.shard or run.baseline is None or any(plan.partial for plan in run.rows.values()):
        return False
    old_trials, old_misses = _counts(run.baseline)
    trials, misses = _counts(run)
    for case in trials | old_trials:
        misses_more_often = misses[case] * max(old_trials[case], 1) > old_misses[case] * trials[case]
        if trials[case] < old_trials[case] or misses_more_often:
            return False
    return True


def _counts(run: Run) -> tuple[Counter[tuple[Row, str]], Counter[tuple[Row, str]]]:
    """The trials and the misses of each case in each row."""
    trials = Counter((result.row, result.case) for result in run.results)
    return trials, Counter((result.row, result.case) for result in run.results if result.status in MISSES)
