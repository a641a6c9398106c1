"""What a spreadsheet leaves in a table that is no case, or no longer the value that was typed."""

import math
import re
from functools import cache

from pytest_sopbench.files.grid import Grid

_SHORTENED = re.compile(r"\d([.,]\d{1,5})?E\+(1[1-9]|[2-9]\d)")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe|gesamt|ergebnis|totaal|合计|合計", re.IGNORECASE)
_UNIT = re.compile(r"[$€£¥%]|[(\[][^\d,]{1,12}[)\]]|USD|EUR|GBP|[kcm]?[gm]|lbs?|days|hours|°[CF]")
_NUMBER = re.compile(r"\D{0,2}?(-?\d[\d,]*(?:\.\d+)?)\D{0,4}")
_BRACKETED = re.compile(r"""[(\[](?![\d\s.,]*[)\]])[^"'()\[\]]{1,40}[)\]]""")
_NOTE_START = re.compile(
    r"[*#†]|(notes?|n\.?b\.?|source|remarks?|hinweis|quelle|nota|注)\s?[:：]", re.IGNORECASE
)
_PROSE = re.compile(r"\S+\s+\S+\s+\S|.*。")


def refuse_shortened_numbers(grid: Grid) -> None:
    """Refuse a long number that a spreadsheet has saved as 1.23E+11, since its other digits are gone."""
    for row, cells in enumerate(grid.rows):
        for column, cell in enumerate(cells):
            if "E+" in cell and _SHORTENED.fullmatch(cell):
                fix = "Format the column as Text and enter the value again. If it is exact, write it in full."
                raise grid.error(row, column, "is a long number that a spreadsheet has cut short", fix)


def refuse_units_row(grid: Grid) -> None:
    """Refuse a first row that holds only units, over columns of numbers."""
    if len(grid.rows) < 2 or grid.rows[0][0] not in ("", "-"):
        return
    filled = {column: cell for column, cell in enumerate(grid.rows[0]) if cell not in ("", "-")}
    over_numbers = all(_value(grid.rows[1][column]) is not None for column in filled)
    if filled and over_numbers and all(map(_UNIT.fullmatch, filled.values())):
        raise grid.error(0, min(filled), "looks like a unit, not a case", "Delete the row of units.")


def refuse_rows_of_text(grid: Grid) -> None:
    """Refuse a row that explains the table: a legend in brackets under the header, or a note."""
    if len(grid.rows) > 1 and _is_legend(grid.rows[0], grid.rows[1:]):
        column = next(column for column, cell in enumerate(grid.rows[0]) if cell)
        raise grid.error(0, column, "looks like a unit, not a case", "Delete the row of units.")
    width = len(grid.headings)
    filled = [width - cells.count("") for cells in grid.rows]
    cases = [cells for cells, count in zip(grid.rows, filled, strict=True) if count > 1]
    if not cases:
        return

    @cache
    def is_usual(pattern: re.Pattern[str], column: int) -> bool:
        return any(pattern.match(cells[column]) for cells in cases)

    for row, cells in enumerate(grid.rows):
        if filled[row] > 2:
            continue
        column, text = next((column, cell) for column, cell in enumerate(cells) if cell)
        is_note = bool(_NOTE_START.fullmatch(text)) and text.endswith((":", "："))
        if filled[row] == 1:
            is_note |= any(kind.match(text) and not is_usual(kind, column) for kind in (_NOTE_START, _PROSE))
        if is_note:
            fix = "Delete the row, or fill in its other cells."
            raise grid.error(row, column, "looks like a note, not a case", fix)


def _is_legend(first: list[str], others: list[list[str]]) -> bool:
    """Whether a row holds only units and words in brackets, as no cell below them does."""
    filled = {
        column: cell for column, cell in enumerate(first) if cell.lower() not in ("", "-", "unit", "units")
    }
    bracketed = [column for column, cell in filled.items() if _BRACKETED.fullmatch(cell)]
    if not bracketed or not all(column in bracketed or _UNIT.fullmatch(filled[column]) for column in filled):
        return False
    return not any(cells[column].startswith(("(", "[")) for cells in others for column in bracketed)


def drop_totals_row(grid: Grid) -> None:
    """Drop a last row that is labelled as a total and whose figures all add up."""
    if len(grid.rows) < 2:
        return
    *cases, last = grid.rows
    label, *figures = [column for column, cell in enumerate(last) if cell]
    if not _TOTAL.fullmatch(last[label]) or any(_value(last[column]) is None for column in figures):
        return
    if any(row[label] == last[label] for row in cases):
        return
    has_blanks = len(figures) + 1 < len(last)
    sums = {column: sum(_value(row[column]) or 0 for row in cases) for column in figures}
    adds_up = sums and all(math.isclose(sums[at], _value(last[at]) or 0, abs_tol=0.005) for at in sums)
    if adds_up and (has_blanks or len(cases) > 1):
        del grid.rows[-1], grid.places[-1]
    elif has_blanks:
        fix = "Delete it, or fill it in as a case."
        raise grid.error(len(cases), label, "looks like a row of totals", fix)


def _value(cell: str) -> float | None:
    found = _NUMBER.fullmatch(cell)
    return float(found[1].replace(",", "")) if found else None
