"""Undoing what a spreadsheet does to values, a column at a time, so that prose and codes are spared."""

import re
from collections.abc import Mapping, Sequence

from pytest_sopbench.files.dates import rewrite_dates
from pytest_sopbench.files.grid import Grid, Typed
from pytest_sopbench.files.numbers import rewrite_numbers

_CODE_HEADING = re.compile(
    r"\b(ids?|codes?|skus?|zip|phone|ip|version|clauses?|steps?|sections?|ref|no|nr)\W*$"
)
_DATE_HEADING = re.compile(r"^date\b|(?<!\bto )\b(date|datum|dob|deadline)$|ed (on|at)$")
_TRUTH_WORDS = (("TRUE", "FALSE"), ("WAHR", "FALSCH"), ("VRAI", "FAUX"), ("VERDADERO", "FALSO"))


def standardise(grid: Grid, decimal: str | None, dates: str | None, verbatim: Sequence[str]) -> None:
    """Rewrite the grid's numbers, dates and truth values, as far as the file's kind or the suite asks."""
    columns = {
        column: {row: cells[column] for row, cells in enumerate(grid.rows) if _is_written(cells[column])}
        for column, heading in enumerate(grid.headings)
        if heading not in verbatim and not _CODE_HEADING.search(_words(heading))
    }
    with_digits = {
        column: {row: text for row, text in cells.items() if len(text) > 12 or re.search(r"\d", text)}
        for column, cells in columns.items()
    }
    if grid.localised or decimal:
        rewrite_numbers(grid, with_digits, decimal)
    if grid.localised or dates:
        rewrite_dates(grid, with_digits, dates)
        for column in columns:
            _refuse_day_counts(grid, column)
    if grid.localised:
        for column, cells in columns.items():
            _rewrite_truth_values(grid, column, cells)
        for row in grid.rows:
            row[:] = map(str, row)


def _is_written(cell: object) -> bool:
    return isinstance(cell, str) and cell != "" and not isinstance(cell, Typed)


def _words(heading: str) -> str:
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", heading).lower()


def _rewrite_truth_values(grid: Grid, column: int, cells: Mapping[int, str]) -> None:
    values = set(cells.values())
    for true, false in _TRUTH_WORDS:
        if values <= {true, false}:
            for row, text in cells.items():
                grid.rows[row][column] = "true" if text == true else "false"
            return


def _refuse_day_counts(grid: Grid, column: int) -> None:
    """A date that has lost its format shows as the number of days since 1900."""
    if not _DATE_HEADING.search(_words(grid.headings[column])):
        return
    for row, cells in enumerate(grid.rows):
        if re.fullmatch(r"[2-5]\d{4}(\.\d+)?", str(cells[column])):
            fix = "Format the column as a date and save it again, or write dates as 2024-01-31."
            raise grid.error(row, column, "looks like a date that is shown as a count of days", fix)
