"""One case that did not pass, in words: the failure text of pytest and of JUnit."""

from collections.abc import Iterator
from textwrap import indent

from pytest_sopbench.core.json_data import call_text
from pytest_sopbench.core.results import MISSES, CaseResult
from pytest_sopbench.gates.steps import from_reference
from pytest_sopbench.reports.text import excerpt, one_line, printable

_CALLS_SHOWN = 12


def explain(result: CaseResult) -> str:
    """The reason, the calls made, where they left the reference's path, and how to run the case again."""
    parts = [f"{result.status}: {excerpt(result.reason, width=1000)}"]
    if result.calls:
        parts.append("calls made:")
        for number, call in enumerate(result.calls[:_CALLS_SHOWN], 1):
            parts.append(f"  {number}. {one_line(call_text(call))}")
        if len(result.calls) > _CALLS_SHOWN:
            parts.append(f"  and {len(result.calls) - _CALLS_SHOWN} more")
    elif result.status in MISSES:
        parts.append("calls made: none")
    parts += map(one_line, remarks(result))
    if result.detail:
        parts.append(indent(excerpt(result.detail, lines=40), "  "))
    if result.rerun:
        parts.append(f"rerun: {result.rerun}")
    return printable("\n".join(parts))


def remarks(result: CaseResult) -> Iterator[str]:
    """Where a miss left the reference's path: the clause, then the call."""
    if result.left_at:
        yield f"left the reference's path at clause {result.left_at}"
    if difference := from_reference(result):
        wanted = ""
        if difference.old_index is not None and result.reference_calls:
            wanted = f"; the reference called {call_text(result.reference_calls[difference.old_index])}"
        yield f"first differs from the reference at step {difference.step}, {difference.label}{wanted}"
