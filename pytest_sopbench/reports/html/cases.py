"""The case list as data, which the page's script filters and draws."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_sopbench.core.formatting import case_name, row_name, show_command
from pytest_sopbench.core.json_data import readable_json
from pytest_sopbench.core.results import UNJUDGED, CaseResult, Row, Run
from pytest_sopbench.gates.comparison import Comparison
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.steps import StepDifference, at_answer, first_difference, from_reference
from pytest_sopbench.reports.text import visible

Steps = Sequence[Mapping[str, Any]]
_LONGEST_TEXT = 20_000


class _Texts:
    """Stores each text once: two sides of a case, and often all cases, share most of theirs."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def number(self, text: str) -> int:
        if len(text) > _LONGEST_TEXT:
            half = _LONGEST_TEXT // 2
            text = f"{text[:half]}\n[{len(text) - _LONGEST_TEXT:,} characters left out]\n{text[-half:]}"
        return self.numbers.setdefault(text, len(self.numbers))


def case_list(run: JudgedRun, root: Path) -> dict[str, Any]:
    """Every result, those that most need a look first. Long texts are numbers into ``texts``."""
    texts = _Texts()
    worst_last = sorted(run.comparisons, key=lambda comparison: comparison.verdict == "regressed")
    comparisons = {comparison.row: comparison for comparison in worst_last}
    cases = []
    for index, row in enumerate(run.by_row):
        for case in _row_cases(run, row, comparisons.get(row), root, texts):
            cases.append({"row": index, **case})
    cases.sort(key=lambda case: (not case["critical"], case["change"] != "lost", case["status"] == "passed"))
    return {
        "rows": [visible(row_name(row, run)) for row in run.by_row],
        "cases": cases,
        "texts": list(map(visible, texts.numbers)),
    }


def _row_cases(
    run: JudgedRun, row: Row, comparison: Comparison | None, root: Path, texts: _Texts
) -> Iterator[dict[str, Any]]:
    earlier: dict[str, dict[int, CaseResult]] = {}
    changes: dict[str, str] = {}
    if comparison:
        changes = dict.fromkeys(comparison.gained, "gained") | dict.fromkeys(comparison.lost, "lost")
        for old in run.baseline.by_row.get(comparison.baseline, ()) if run.baseline else ():
            earlier.setdefault(old.case, {})[old.trial] = old
    for result in run.by_row[row]:
        trials = earlier.get(result.case, {})
        before = trials.get(result.trial) or next(iter(trials.values()), None)
        difference = _difference(before, result)
        sides = []
        if before and run.baseline:
            steps = _steps(before, _transcript(before, run.baseline, root), difference, "old_index", texts)
            sides.append({"name": "Baseline", "status": before.status, **steps})
        elif result.reference_calls is not None:
            marked = difference.old_index if difference else None
            sides.append({"name": "Reference agent", "calls": _calls(result.reference_calls, marked, texts)})
        steps = _steps(result, _transcript(result, run, root), difference, "new_index", texts)
        yield {
            "name": visible(case_name(result)),
            "status": result.status,
            "change": changes.get(result.case, ""),
            "critical": result.critical,
            "reason": texts.number(result.reason),
            "detail": texts.number(result.detail),
            "tags": texts.number(", ".join(f"{name}: {tag}" for name, tag in result.tags.items())),
            "clause": visible(result.left_at or ""),
            "step": difference and difference.step,
            "difference": visible(difference.label) if difference else "",
            "command": visible(result.rerun or show_command(run, row, result.case)),
            "sides": [*sides, {"name": "This run", "status": result.status, **steps}],
        }


def _difference(before: CaseResult | None, result: CaseResult) -> StepDifference | None:
    if before is None:
        return from_reference(result)
    if before.status in UNJUDGED or result.status in UNJUDGED:
        return None
    found = first_difference(before.calls, result.calls, order=True)
    if found is None and before.status != result.status:
        return at_answer(result)
    return found


def _transcript(result: CaseResult, run: Run, root: Path) -> Steps:
    recordings = run.rows[result.row].recordings if result.row in run.rows else None
    if result.transcript or not recordings or not result.replies_digest:
        return result.transcript
    from pytest_sopbench.llm.transcripts import recorded_transcript

    return recorded_transcript(root / recordings, result) or ()


def _steps(
    result: CaseResult, transcript: Steps, difference: StepDifference | None, side: str, texts: _Texts
) -> dict[str, Any]:
    """Steps as ``[kind, text, marked]``, and the bare calls too where the transcript does not show them."""
    marked: int | None = getattr(difference, side) if difference else None
    asked = [call["tool"] for step in transcript for call in step.get("calls") or ()]
    # ReAct's calls are in its text, and a model may ask for calls that are never run.
    shows_the_calls = bool(transcript) and asked == [call["tool"] for call in result.calls]
    steps: list[list[Any]] = []
    position = 0
    for step in transcript:
        calls = step.get("calls") or ()
        if step.get("text") or not calls:
            steps.append(
                ["failed" if step.get("error") else step["role"], texts.number(step.get("text") or ""), 0]
            )
        steps += _calls(calls, marked - position if shows_the_calls and marked is not None else None, texts)
        position += len(calls)
    if steps and difference and difference.kind == "answer":
        steps[-1][2] = 1
    if shows_the_calls:
        return {"steps": steps}
    return {"steps": steps, "calls": _calls(result.calls, marked, texts)}


def _calls(calls: Steps, marked: int | None, texts: _Texts) -> list[list[Any]]:
    return [
        ["call", texts.number(f"{call['tool']} {readable_json(call['arguments'])}"), int(index == marked)]
        for index, call in enumerate(calls)
    ]
