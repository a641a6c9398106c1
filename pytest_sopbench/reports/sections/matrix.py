"""Several set-ups side by side: suites down, set-ups across."""

from collections.abc import Iterator, Sequence

from pytest_sopbench.core.formatting import DASH, dollars, duration, p_text, percent
from pytest_sopbench.core.results import Row
from pytest_sopbench.gates.comparison import SetUp, head_to_head
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.stats.summary import Summary, summarize
from pytest_sopbench.reports.blocks import Block, Cell, Line, Table, short_table

ORDER = 150


def blocks(run: JudgedRun) -> Iterator[Block]:
    rows = [row for row in run.by_row if row.variant is None]
    setups = sorted(
        {SetUp(row.model, row.agent) for row in rows}, key=lambda each: (each.model or "", each.agent)
    )
    if len(setups) < 2:
        return
    names = {setup: _name(setup, setups) for setup in setups}
    lines = []
    for suite in dict.fromkeys(row.suite for row in rows):
        summaries = [summarize(run.by_row.get(Row(suite, *setup), ())) for setup in setups]
        best = max((each.tsr for each in summaries if each.tsr is not None), default=None)
        lines.append([Cell(suite), *(_cell(summary, best) for summary in summaries)])
    yield Table(
        ["suite", *names.values()], lines, "TSR, model time and cost", left=range(len(setups) + 1), wraps=True
    )
    yield Line("* the highest TSR in its suite")
    matches = [
        [
            names[each.first],
            names[each.second],
            *map(str, (each.wins, each.losses, each.ties)),
            p_text(each.p_value),
        ]
        for each in head_to_head(run)
    ]
    header = ["set-up", "against", "wins", "losses", "ties", "p"]
    yield from short_table(Table(header, matches, "head to head, by case", left=(0, 1)), 15)


def _name(setup: SetUp, setups: Sequence[SetUp]) -> str:
    """The model or the agent alone, where that is all that differs."""
    if setup.model and len({each.agent for each in setups if each.model}) == 1:
        return setup.model
    if len({each.model for each in setups}) == 1:
        return setup.agent
    return ", ".join(filter(None, setup))


def _cell(summary: Summary, best: float | None) -> Cell:
    if summary.tsr is None:
        return Cell(DASH)
    text = percent(summary.tsr).rjust(6) + ("*" if summary.tsr == best else " ")
    if summary.usage.calls:
        text += f" {duration(summary.usage.seconds)}, {dollars(summary.usage.cost)}"
    return Cell(text, "title" if summary.tsr == best else None)
