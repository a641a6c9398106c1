"""One side of a trial as the steps that the page draws."""

from collections.abc import Mapping, Sequence
from typing import Any

from pytest_sopbench.core.json_data import readable_json
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.gates.steps import StepDifference

Steps = Sequence[Mapping[str, Any]]
Step = dict[str, Any]
"""Has ``kind`` and ``text``. A call has its ``number`` and ``tool``, and may have its ``result``."""
_LONGEST_TEXT = 20_000


class Texts:
    """Stores each text once: two sides of a case, and often all cases, share most of theirs."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def number(self, text: str) -> int:
        if len(text) > _LONGEST_TEXT:
            half = _LONGEST_TEXT // 2
            text = f"{text[:half]}\n[{len(text) - _LONGEST_TEXT:,} characters left out]\n{text[-half:]}"
        return self.numbers.setdefault(text, len(self.numbers))


def side_steps(
    result: CaseResult, transcript: Steps, difference: StepDifference | None, side: str, texts: Texts
) -> dict[str, list[Step]]:
    """The transcript's ``steps``, and the bare ``calls`` too where it does not show them."""
    marked: int | None = getattr(difference, side) if difference else None
    asked = [call for message in transcript for call in message.get("calls") or ()]
    # ReAct's calls are in its text, and a model may ask for calls that are never run.
    shows_the_calls = [call["tool"] for call in asked] == [call["tool"] for call in result.calls]
    if transcript and shows_the_calls:
        found = {"steps": _steps(transcript, call_steps(asked, marked, texts), texts)}
    else:
        unnumbered = [{**call, "number": None} for call in call_steps(asked, None, texts)]
        found = {
            "steps": _steps(transcript, unnumbered, texts),
            "calls": call_steps(result.calls, marked, texts),
        }
    replies = [step for step in found["steps"] if step["kind"] == "assistant"]
    if replies and difference and difference.kind == "answer":
        replies[-1]["marked"] = True
    return found


def call_steps(calls: Steps, marked: int | None, texts: Texts) -> list[Step]:
    """Calls, numbered from 1 as the steps of a first difference are."""
    steps = []
    for index, call in enumerate(calls):
        text = texts.number(f"{call['tool']} {readable_json(call['arguments'])}")
        steps.append({"kind": "call", "text": text, "number": index + 1, "tool": texts.number(call["tool"])})
        if index == marked:
            steps[-1]["marked"] = True
    return steps


def _steps(transcript: Steps, calls: Sequence[Step], texts: Texts) -> list[Step]:
    steps: list[Step] = []
    unused = iter(calls)
    lone_call = None
    for message in transcript:
        kind = "failed" if message.get("error") else message["role"]
        step = {"kind": kind, "text": texts.number(message.get("text") or "")}
        made = [next(unused) for _ in message.get("calls") or ()]
        if lone_call and message["role"] == "tool":
            lone_call["result"] = step
        elif message.get("text") or not made:
            steps.append(step)
        steps += made
        # Results do not name their calls, so those of several calls at once stay steps of their own.
        lone_call = made[0] if len(made) == 1 else None
    return steps
