"""A case file as a table, however it was saved."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.delimited import read_delimited
from pytest_sopbench.files.grid import Grid
from pytest_sopbench.files.leftovers import (
    drop_totals_row,
    refuse_rows_of_text,
    refuse_shortened_numbers,
    refuse_units_row,
)
from pytest_sopbench.files.records import read_records
from pytest_sopbench.files.text import OLD_OFFICE_START, ZIP_START, Decoder, read_bytes

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
CASE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES, ".xlsx", ".xlsm")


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
        refuse_units_row(grid)
        # A table that is attached to a case names no columns, and may hold any remarks.
        if columns:
            refuse_rows_of_text(grid)
        drop_totals_row(grid)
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
        refuse_shortened_numbers(grid)
    return grid
