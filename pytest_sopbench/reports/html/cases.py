"""The case list as data, which the page's script filters and draws."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pytest_sopbench.core.formatting import row_name, show_command
from pytest_sopbench.core.results import MISSES, UNJUDGED, CaseResult, Row, Run
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.steps import StepDifference, at_answer, first_difference, from_reference
from pytest_sopbench.reports.html.filters import filter_values
from pytest_sopbench.reports.html.steps import Steps, Texts, call_steps, side_steps
from pytest_sopbench.reports.text import visible


def case_list(run: JudgedRun, root: Path) -> dict[str, Any]:
    """Every case with its trials, those that most need a look first. Texts are numbers into ``texts``."""
    texts = Texts()
    cases = [case for row in run.by_row for case in _row_cases(run, row, root, texts)]
    cases.sort(key=_urgency)
    return {"cases": cases, "texts": list(map(visible, texts.numbers))}


def _urgency(case: dict[str, Any]) -> tuple[bool, ...]:
    outcomes = case["filters"]["outcome"]
    return "critical" not in outcomes, "lost" not in outcomes, "passed" in outcomes


def _row_cases(run: JudgedRun, row: Row, root: Path, texts: Texts) -> Iterator[dict[str, Any]]:
    name, earlier, values = row_name(row, run), _baseline_trials(run, row), filter_values(run, row)
    for case, results in _by_case(run.by_row[row]).items():
        trials = [_trial(run, result, earlier.get(case, ()), root, texts) for result in results]
        filters = {"row": [name], **values[case]}
        if any(trial["answerOnly"] for trial in trials):
            filters["outcome"].append("answer only")
        yield {
            "id": visible(case),
            "filters": {key: list(map(visible, found)) for key, found in filters.items()},
            "tags": texts.number(", ".join(f"{key}: {tag}" for key, tag in results[0].tags.items())),
            "trials": trials,
            "before": [old.status for old in earlier.get(case, ())],
        }


def _by_case(results: Sequence[CaseResult]) -> dict[str, list[CaseResult]]:
    cases: dict[str, list[CaseResult]] = {}
    for result in results:
        cases.setdefault(result.case, []).append(result)
    return cases


def _baseline_trials(run: JudgedRun, row: Row) -> dict[str, list[CaseResult]]:
    """Each case's trials in the baseline. Of several rows there, one against which it is lost counts."""
    trials: dict[str, list[CaseResult]] = {}
    for comparison in run.comparisons:
        # Two audits may give one id to different conversations.
        if comparison.row == row and run.baseline and not comparison.samples:
            cases = _by_case(run.baseline.by_row.get(comparison.baseline, ()))
            trials = cases | trials | {case: cases[case] for case in comparison.lost if case in cases}
    return trials


def _counterpart(result: CaseResult, earlier: Sequence[CaseResult]) -> CaseResult | None:
    """The baseline's trial to show beside this one: for a miss one that passed, and then the nearest."""

    def distance(old: CaseResult) -> tuple[bool, ...]:
        both_miss = result.status in MISSES and old.status in MISSES
        return old.status in UNJUDGED, both_miss, old.calls != result.calls, old.trial != result.trial

    return min(earlier, key=distance, default=None)


def _trial(
    run: JudgedRun, result: CaseResult, earlier: Sequence[CaseResult], root: Path, texts: Texts
) -> dict[str, Any]:
    before = _counterpart(result, earlier)
    difference = _difference(before, result)
    sides = []
    if before and run.baseline:
        steps = side_steps(before, _transcript(before, run.baseline, root), difference, "old_index", texts)
        name = f"Baseline, trial {before.trial}" if len(earlier) > 1 else "Baseline"
        sides.append({"name": name, "status": before.status, **steps})
    elif result.reference_calls is not None:
        calls = call_steps(result.reference_calls, difference.old_index if difference else None, texts)
        sides.append({"name": "Reference agent", "calls": calls})
    steps = side_steps(result, _transcript(result, run, root), difference, "new_index", texts)
    in_calls = difference if difference and difference.kind != "answer" else None
    return {
        "number": result.trial,
        "status": result.status,
        "checks": list(map(visible, result.failed_checks)),
        "reason": texts.number(result.reason),
        "detail": texts.number(result.detail),
        "left": visible(result.left_at or ""),
        "difference": in_calls and texts.number(f"step {in_calls.step}: {in_calls.label}"),
        "answerOnly": _right_calls_of(before, result),
        "command": visible(result.rerun or show_command(run, result.row, result.case)),
        "sides": [*sides, {"name": "This run", "status": result.status, **steps}],
    }


def _difference(before: CaseResult | None, result: CaseResult) -> StepDifference | None:
    if before is None:
        return at_answer(result) if _right_calls_of(None, result) else from_reference(result)
    if before.status in UNJUDGED or result.status in UNJUDGED:
        return None
    found = first_difference(before.calls, result.calls, order=True)
    if found is None and before.status != result.status:
        return at_answer(result)
    return found


def _right_calls_of(before: CaseResult | None, result: CaseResult) -> str:
    """For a miss that differs only in the answer, who passed with the same calls."""
    if result.status not in MISSES:
        return ""
    if before and before.status == "passed":
        return "" if first_difference(before.calls, result.calls, order=True) else "the baseline"
    if result.reference_calls is None or from_reference(result):
        return ""
    return "the reference agent"


def _transcript(result: CaseResult, run: Run, root: Path) -> Steps:
    recordings = run.rows[result.row].recordings if result.row in run.rows else None
    if result.transcript or not recordings or not result.replies_digest:
        return result.transcript
    from pytest_sopbench.llm.transcripts import recorded_transcript

    return recorded_transcript(root / recordings, result) or ()
