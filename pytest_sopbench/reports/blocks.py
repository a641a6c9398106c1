"""What sections say, with no word of how it is drawn. Their text is raw: each output escapes it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar

from pytest_sopbench.reports.links import Link, Parts, text_of

Tone = Literal["good", "bad", "warn", "title", "quiet"] | None
T = TypeVar("T")


@dataclass(frozen=True)
class Line:
    """A sentence, or with the tone ``title`` a heading. An indented one adds to the line above it.

    A ``quiet`` one explains terms to a reviewer, and the terminal leaves it out.
    """

    text: str
    tone: Tone = None
    indent: bool = False
    command: str = ""
    """Follows the text, and is shown whole so that it can be copied."""
    parts: Parts = ()
    """The text again, cut where it has links."""

    @classmethod
    def of(cls, *parts: str | Link, tone: Tone = None, indent: bool = False, command: str = "") -> "Line":
        """A line with links."""
        return cls(text_of(parts), tone, indent, command, parts)


class Cell(NamedTuple):
    """A table cell that has a tone, or links."""

    text: str
    tone: Tone = None
    parts: Parts = ()

    @classmethod
    def of(cls, *parts: str | Link) -> "Cell":
        return cls(text_of(parts), parts=parts)


@dataclass(frozen=True)
class Table:
    """Every row is as long as the header."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    title: str = ""
    aside: str = ""
    """A few words opposite the title."""
    left: Collection[int] = (0,)
    """The columns of words. The rest hold figures, and align to the right."""
    wraps: bool = False
    """Whether a narrow terminal may move columns to a second table, which repeats the first column."""

    @property
    def cells(self) -> list[list[Cell]]:
        return [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows]


@dataclass(frozen=True)
class Preformatted:
    """Text whose line breaks and spacing matter, such as a diff."""

    text: str


Block = Line | Table | Preformatted


def first_few(
    items: Sequence[T], limit: int, plural: str, indent: bool = False
) -> tuple[Sequence[T], list[Line]]:
    """The items to show, and a line that counts the rest. A single item is never left out."""
    if len(items) <= limit + 1:
        return items, []
    return items[:limit], [Line(f"and {len(items) - limit:,} more {plural}", indent=indent)]


def first_lines(lines: Sequence[Line], limit: int, plural: str, indent: bool = False) -> list[Line]:
    """The first lines, then a count of the rest."""
    shown, rest = first_few(lines, limit, plural, indent)
    return [*shown, *rest]


def short_table(table: Table, limit: int = 24) -> Iterator[Block]:
    """The table's first rows, then a count of the rest. An empty table gives nothing."""
    if table.rows:
        yield replace(table, rows=table.rows[:limit])
    if len(table.rows) > limit:
        yield Line(f"and {len(table.rows) - limit:,} more")
