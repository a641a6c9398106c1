"""A case file as a table, however it was saved."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.delimited import read_delimited
from pytest_sopbench.files.grid import Grid
from pytest_sopbench.files.records import read_records
from pytest_sopbench.files.text import OLD_OFFICE_START, ZIP_START, Decoder, read_bytes

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
CASE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES, ".xlsx", ".xlsm")
_SHORTENED = re.compile(r"\d([.,]\d{1,5})?E\+(1[1-9]|[2-9]\d)")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe|gesamt|ergebnis|totaal|合计|合計", re.IGNORECASE)
_UNIT = re.compile(r"[$€£¥%]|[(\[][^\d,]{1,12}[)\]]|USD|EUR|GBP|[kcm]?[gm]|lbs?|days|hours|°[CF]")
_NUMBER = re.compile(r"\D{0,2}?(-?\d[\d,]*(?:\.\d+)?)\D{0,4}")


@dataclass(frozen=True, slots=True)
class CaseRow:
    """One case's cells by heading, and where they stand in the file, such as "line 7"."""

    place: str
    cells: dict[str, object]


@dataclass(frozen=True)
class CaseTable:
    """The headings of a case file, and its rows. Every row has a cell under each heading."""

    columns: tuple[str, ...]
    rows: tuple[CaseRow, ...]


def read_table(
    path: Path,
    columns: Sequence[str] = (),
    *,
    decimal: str | None = None,
    dates: str | None = None,
    sheet: str | None = None,
    verbatim: Sequence[str] = (),
    decoder: Decoder | None = None,
) -> CaseTable:
    """Read a CSV, TSV, JSON, JSON Lines or Excel file. Cells are text, but JSON keeps its values.

    `columns` must be there, in any case and with any spaces or underscores; they come back as spelled here.
    `decimal`, `dates` and `sheet` are the keys of suite.toml. No value is rewritten in a `verbatim` column.
    """
    for key, value, allowed in (("decimal", decimal, (".", ",")), ("dates", dates, ("dmy", "mdy"))):
        if value not in (None, *allowed):
            fix = f'In suite.toml, write "{allowed[0]}" or "{allowed[1]}".'
            raise SuiteError(f'{path} cannot be read with {key} = "{value}". {fix}')
    grid = _read_grid(path, list(dict.fromkeys(columns)), sheet, decoder or Decoder())
    if grid.localised or decimal or dates:
        from pytest_sopbench.files.notation import standardise

        standardise(grid, decimal, dates, verbatim)
    if path.suffix.lower() not in JSON_SUFFIXES:
        _refuse_units_row(grid)
        _drop_totals_row(grid)
    cells = [dict(zip(grid.headings, row)) for row in grid.rows]  # noqa: B905 (rows are even, and strict is slow)
    return CaseTable(tuple(grid.headings), tuple(map(CaseRow, grid.places, cells)))


def require_cases(path: Path, table: CaseTable) -> None:
    if not table.rows:
        raise SuiteError(f"{path} holds no case. Add a row under the headings.")


def _read_grid(path: Path, needed: Sequence[str], sheet: str | None, decoder: Decoder) -> Grid:
    data = read_bytes(path)
    if path.suffix.lower() in JSON_SUFFIXES:
        return read_records(path, decoder.decode(path, data), needed)
    if data.startswith(OLD_OFFICE_START):
        raise SuiteError(f"{path} is an old Excel file, or has a password. Save it as .xlsx without one.")
    if data.startswith(ZIP_START):
        from pytest_sopbench.files.workbook import read_workbook

        return read_workbook(path, data, needed, sheet)
    text = decoder.decode(path, data)
    grid = read_delimited(path, text, needed)
    if "E+" in text:
        _refuse_shortened_numbers(grid)
    return grid


def _refuse_shortened_numbers(grid: Grid) -> None:
    """Refuse a long number that a spreadsheet has saved as 1.23E+11, since its other digits are gone."""
    for row, cells in enumerate(grid.rows):
        for column, cell in enumerate(cells):
            if "E+" in cell and _SHORTENED.fullmatch(cell):
                fix = "Format the column as Text and enter the value again. If it is exact, write it in full."
                raise grid.error(row, column, "is a long number that a spreadsheet has cut short", fix)


def _refuse_units_row(grid: Grid) -> None:
    """Refuse a first row that holds only units, over columns of numbers."""
    if len(grid.rows) < 2 or grid.rows[0][0] not in ("", "-"):
        return
    filled = {column: cell for column, cell in enumerate(grid.rows[0]) if cell not in ("", "-")}
    over_numbers = all(_value(grid.rows[1][column]) is not None for column in filled)
    if filled and over_numbers and all(map(_UNIT.fullmatch, filled.values())):
        raise grid.error(0, min(filled), "looks like a unit, not a case", "Delete the row of units.")


def _drop_totals_row(grid: Grid) -> None:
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
