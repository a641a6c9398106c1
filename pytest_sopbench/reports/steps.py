"""Cases that first differ at the same step, in words."""

from collections.abc import Iterator, Sequence

from pytest_sopbench.core.formatting import counted, show_command
from pytest_sopbench.core.results import Row
from pytest_sopbench.gates.comparison import StepGroup
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, Line, first_few


def step_text(group: StepGroup, outcomes: bool = True) -> str:
    differ = "differs" if len(group.cases) == 1 else "differ"
    place = f"only in {group.label}" if group.kind == "answer" else f"at step {group.step}, {group.label}"
    text = f"{counted(len(group.cases), 'case')} {'' if group.kind == 'answer' else 'first '}{differ} {place}"
    if not outcomes:
        return text
    others = len(group.cases) - len(group.now_fail) - len(group.still_pass)
    rest = f", {others} missed before" if others else ""
    return f"{text}: {len(group.now_fail)} now fail, {len(group.still_pass)} still pass{rest}"


def step_lines(
    run: JudgedRun, row: Row, groups: Sequence[StepGroup], limit: int, outcomes: bool = True
) -> Iterator[Block]:
    """The largest groups, and the command that shows one of their cases."""
    yield from first_few(
        groups, limit, lambda group: [Line(step_text(group, outcomes), indent=True)], "groups", indent=True
    )
    if groups:
        yield Line("see one:", indent=True, command=show_command(run, row, groups[0].cases[0]))
