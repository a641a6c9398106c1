"""A run as lines of text."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence

from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, Cell, Line, Table, Tone
from pytest_sopbench.reports.sections import sections_of
from pytest_sopbench.reports.text import columns, excerpt, one_line, printable

_GAP = "  "
_COLOURS = {"good": "32", "bad": "31", "warn": "33", "title": "1"}
_BY_WEIGHT: tuple[Tone, ...] = ("bad", "warn", "good")


def lines(run: JudgedRun, width: int, *, misses: bool = True) -> Iterable[tuple[str, str | None]]:
    """Each line with its tone. ``misses=False`` leaves out the list of single misses."""
    for position, section in enumerate(sections_of(run, without=() if misses else ("misses",))):
        for index, block in enumerate(section.blocks):
            starts_a_part = index == 0 or isinstance(block, Table) or getattr(block, "tone", None) == "title"
            if starts_a_part and (position or index):
                yield "", None
            for text, tone in _drawn(block, width):
                yield printable(text.rstrip()), tone


def print_run(run: JudgedRun) -> None:
    """Print the report, in colour at a terminal."""
    _print(lines(run, shutil.get_terminal_size().columns))


def print_blocks(blocks: Iterable[Block]) -> None:
    """Print blocks that are of no run, with an empty line before each further heading."""
    drawn: list[tuple[str, str | None]] = []
    for block in blocks:
        if drawn and getattr(block, "tone", None) == "title":
            drawn.append(("", None))
        drawn += [(printable(text), tone) for text, tone in _drawn(block, shutil.get_terminal_size().columns)]
    _print(drawn)


def _print(drawn: Iterable[tuple[str, str | None]]) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    encoding = sys.stdout.encoding or "utf-8"
    for line, tone in drawn:
        text = line.encode(encoding, "backslashreplace").decode(encoding)
        print(f"\x1b[{_COLOURS[tone]}m{text}\x1b[0m" if coloured and tone else text)


def _drawn(block: Block, width: int) -> Iterator[tuple[str, Tone]]:
    if isinstance(block, Table):
        yield from _table(block, width)
    elif isinstance(block, Line):
        if block.tone == "quiet":
            return
        words = filter(None, (one_line(block.text), one_line(block.command, 8000)))
        yield _GAP * block.indent + " ".join(words), block.tone
    else:
        yield from ((2 * _GAP + line, None) for line in excerpt(block.text).split("\n"))


def _table(table: Table, width: int) -> Iterator[tuple[str, Tone]]:
    grid = []
    for row in ([Cell(name) for name in table.header], *table.cells):
        grid.append([Cell(printable(one_line(cell.text, 100)), cell.tone) for cell in row])
    widths = [max(columns(cell.text) for cell in column) for column in zip(*grid, strict=True)]
    if table.title:
        title, aside = one_line(table.title), one_line(table.aside)
        span = min(width, sum(widths) + len(_GAP) * (len(widths) - 1))
        yield title + _GAP + aside.rjust(span - columns(title) - len(_GAP)), "title"
    for part, shown in enumerate(_parts(widths, width) if table.wraps else [range(len(widths))]):
        if part:
            yield "", None
        for row in grid:
            tones = {row[index].tone for index in shown}
            text = _GAP.join(_padded(row[index].text, widths[index], index in table.left) for index in shown)
            yield text, next((tone for tone in _BY_WEIGHT if tone in tones), None)


def _parts(widths: Sequence[int], width: int) -> list[list[int]]:
    """The columns in groups that fit, each led by the first."""
    parts = [[0]]
    for index in range(1, len(widths)):
        taken = sum(widths[column] + len(_GAP) for column in parts[-1])
        if len(parts[-1]) > 1 and taken + widths[index] > width:
            parts.append([0])
        parts[-1].append(index)
    return parts


def _padded(text: str, width: int, left: bool) -> str:
    padding = " " * (width - columns(text))
    return text + padding if left else padding + text
