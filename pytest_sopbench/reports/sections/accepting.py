"""The misses that a person has agreed to: listed cases, and a new baseline."""

from collections.abc import Iterator

from pytest_sopbench.core.formatting import row_name
from pytest_sopbench.core.results import MISSES, Run
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, Line, first_lines


def listed_cases(run: Run) -> Iterator[Block]:
    """Known failures that now pass, then the listed cases that missed, with their reasons."""
    now_pass, missed = [], []
    for row, results in run.by_row.items():
        plan = run.plan_of(row)
        statuses: dict[str, set[str]] = {}
        for result in results:
            if plan.lists(result.case) and not result.critical:
                statuses.setdefault(result.case, set()).add(result.status)
        for case, seen in statuses.items():
            name = f"{row_name(row, run)} {case}"
            if seen.intersection(MISSES):
                missed.append(Line(f"{name} missed ({plan.why_listed(case)})"))
            elif case in plan.known_failures and seen == {"passed"}:
                now_pass.append(Line(f"{name} now passes. Take it out of [known_failures].", "warn"))
    yield from first_lines(now_pass, 10, "known failures that now pass")
    yield from first_lines(missed, 5, "listed cases that missed")


def accepted(run: JudgedRun) -> Iterator[Block]:
    """What was accepted with the new baseline."""
    if run.accepted:
        yield Line(f"Accepted. {run.accepted[0]}", "good")
        yield from (Line(text, indent=True) for text in run.accepted[1:])
