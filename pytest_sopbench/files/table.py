"""A case file as a table, however it was saved."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.damage import drop_totals_row, refuse_shortened_numbers, refuse_units_row
from pytest_sopbench.files.delimited import read_delimited
from pytest_sopbench.files.grid import Grid
from pytest_sopbench.files.records import read_records
from pytest_sopbench.files.text import OLD_OFFICE_START, ZIP_START, decoded, read_bytes

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
CASE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES, ".xlsx", ".xlsm")


@dataclass(frozen=True, slots=True)
class Row:
    """One case's cells by heading, and where they stand in the file, such as "line 7"."""

    place: str
    cells: dict[str, object]


@dataclass(frozen=True)
class Table:
    """The headings of a case file, and its rows. Every row has a cell under each heading."""

    columns: tuple[str, ...]
    rows: tuple[Row, ...]


def read_table(
    path: Path,
    columns: Sequence[str] = (),
    *,
    decimal: str | None = None,
    dates: str | None = None,
    sheet: str | None = None,
    verbatim: Sequence[str] = (),
) -> Table:
    """Read a CSV, TSV, JSON, JSON Lines or Excel file. Cells are text, but JSON keeps its values.

    `columns` must be there, in any case and with any spaces or underscores; they come back as spelled here.
    `decimal`, `dates` and `sheet` are the keys of suite.toml. No value is rewritten in a `verbatim` column.
    """
    _check_setting(path, "decimal", decimal, (".", ","))
    _check_setting(path, "dates", dates, ("dmy", "mdy"))
    holds_json = path.suffix.lower() in JSON_SUFFIXES
    needed = list(dict.fromkeys(columns))
    grid = (
        read_records(path, decoded(path, read_bytes(path)), needed)
        if holds_json
        else _cells(path, needed, sheet)
    )
    if grid.localised or decimal or dates:
        from pytest_sopbench.files.notation import standardise

        standardise(grid, decimal, dates, verbatim)
    if not holds_json:
        refuse_units_row(grid)
        drop_totals_row(grid)
    cells = [dict(zip(grid.headings, row)) for row in grid.rows]  # noqa: B905 (rows are even, and strict is slow)
    return Table(tuple(grid.headings), tuple(map(Row, grid.places, cells)))


def require_cases(path: Path, table: Table) -> None:
    if not table.rows:
        raise SuiteError(f"{path} holds no case. Add a row under the headings.")


def _check_setting(path: Path, key: str, value: str | None, allowed: tuple[str, str]) -> None:
    if value is not None and value not in allowed:
        raise SuiteError(
            f'{path} cannot be read with {key} = "{value}". '
            f'In suite.toml, write "{allowed[0]}" or "{allowed[1]}".'
        )


def _cells(path: Path, needed: Sequence[str], sheet: str | None) -> Grid:
    data = read_bytes(path)
    if data.startswith(OLD_OFFICE_START):
        raise SuiteError(f"{path} is an old Excel file, or has a password. Save it as .xlsx without one.")
    if data.startswith(ZIP_START):
        from pytest_sopbench.files.workbook import read_workbook

        return read_workbook(path, data, needed, sheet)
    text = decoded(path, data)
    grid = read_delimited(path, text, needed)
    if "E+" in text:
        refuse_shortened_numbers(grid)
    return grid
