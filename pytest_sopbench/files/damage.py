"""What a spreadsheet leaves in a table that is no case, or no longer the value that was typed."""

import math
import re

from pytest_sopbench.files.grid import Grid

_SHORTENED = re.compile(r"\d([.,]\d{1,5})?E\+(1[1-9]|[2-9]\d)")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe|gesamt|ergebnis|totaal|合计|合計", re.IGNORECASE)
_UNIT = re.compile(r"[$€£¥%]|[(\[][^\d,]{1,12}[)\]]|USD|EUR|GBP|[kcm]?[gm]|lbs?|days|hours|°[CF]")
_NUMBER = re.compile(r"\D{0,2}?(-?\d[\d,]*(?:\.\d+)?)\D{0,4}")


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
    if filled and all(
        _UNIT.fullmatch(cell) and _value(grid.rows[1][c]) is not None for c, cell in filled.items()
    ):
        raise grid.error(0, min(filled), "looks like a unit, not a case", "Delete the row of units.")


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
    adds_up = figures and all(
        math.isclose(sum(_value(row[c]) or 0 for row in cases), _value(last[c]) or 0, abs_tol=0.005)
        for c in figures
    )
    if adds_up and (has_blanks or len(cases) > 1):
        del grid.rows[-1], grid.places[-1]
    elif has_blanks:
        raise grid.error(
            len(cases), label, "looks like a row of totals", "Delete it, or fill it in as a case."
        )


def _value(cell: str) -> float | None:
    found = _NUMBER.fullmatch(cell)
    return float(found[1].replace(",", "")) if found else None
