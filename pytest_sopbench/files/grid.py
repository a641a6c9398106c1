"""What every kind of case file is read into: headings, and rows of the same length."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.headings import renamed

MAX_CELL_CHARACTERS = 10_000_000
MAX_CELLS = 20_000_000


class Typed(str):
    """The text of a workbook's number or date, whose notation is ours and not the author's."""


@dataclass(frozen=True)
class Grid:
    """Cells on their way to a table. Later steps edit `rows` in place."""

    source: str
    headings: list[str]
    places: list[str]
    rows: list[list[Any]]
    localised: bool = False
    """Whether numbers and dates may follow the conventions of the author's country."""
    semicolons: bool = False

    def error(self, row: int, column: int, cause: str, fix: str) -> SuiteError:
        """Return the error for one cell."""
        place = f"{self.source}, {self.places[row]}, column {self.headings[column]!r}"
        return SuiteError(f"{place}: {self.rows[row][column]!r} {cause}. {fix}")


def headed(
    source: str, places: list[str], rows: list[list[str]], needed: Sequence[str], localised: bool
) -> Grid:
    """Return the grid whose header is the first of `rows`, without repeats of it or unused columns."""
    header, width = rows[0], max(map(len, rows))
    limit_cells(source, width * len(rows))
    if min(map(len, rows)) < width:
        for row in rows:
            row += [""] * (width - len(row))
    if width > 1 and rows.count(header) > 1:
        kept = [index for index, row in enumerate(rows) if index == 0 or row != header]
        places, rows = [places[index] for index in kept], [rows[index] for index in kept]
    used = [column for column in range(width) if any(row[column] for row in rows)]
    unnamed = [column for column in used if not header[column]]
    headings = [f"column {column + 1}" if column in unnamed[1:] else str(header[column]) for column in used]
    body = rows[1:] if len(used) == width else [[row[column] for column in used] for row in rows[1:]]
    return Grid(source, renamed(f"{source}, {places[0]}", headings, needed), places[1:], body, localised)


def limit_cells(source: str, count: int) -> None:
    """Refuse a table past the limit."""
    if count > MAX_CELLS:
        raise SuiteError(f"{source} spans more than {MAX_CELLS:,} cells. Split it, or delete unused columns.")
