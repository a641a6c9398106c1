"""Case files saved as Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.cell import range_boundaries

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.archives import opened_archive
from pytest_sopbench.files.cell_text import cell_text
from pytest_sopbench.files.grid import Grid, headed, limit_cells
from pytest_sopbench.files.headings import HEADER_SEARCH_ROWS, header_index, heading_key, matches
from pytest_sopbench.files.text import MAX_FILE_BYTES

MAX_UNPACKED_BYTES = 2 * MAX_FILE_BYTES


@dataclass(frozen=True)
class _Sheet:
    source: str
    cells: Any
    xml: bytes


def read_workbook(path: Path, data: bytes, needed: Sequence[str], name: str | None) -> Grid:
    """Return the table on the sheet called `name`, or else on the one that has the needed columns."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            opened_archive(path, data, MAX_UNPACKED_BYTES) as archive,
        ):
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            cells = _named(path, book, name) if name else _likeliest(path, book, needed)
            # Only the slow, editable mode of openpyxl reports merged cells.
            sheet = _Sheet(f"{path}, sheet {cells.title!r}", cells, archive.read(cells._worksheet_path))
            _refuse_uncalculated(sheet, data, archive)
            return _grid(sheet, needed)
    except SuiteError:
        raise
    except Exception as error:  # openpyxl has no one error for a damaged file
        raise SuiteError(
            f"{path} cannot be read as an Excel workbook ({error}). Save it again as .xlsx or CSV."
        ) from None


def _named(path: Path, book: Any, name: str) -> Any:
    found = [cells for cells in book.worksheets if heading_key(cells.title) == heading_key(name)]
    if not found:
        titles = ", ".join(repr(cells.title) for cells in book.worksheets)
        raise SuiteError(f"{path} has no sheet {name!r}. Set sheet in suite.toml to one of {titles}.")
    return max(found, key=lambda cells: cells.title == name)


def _likeliest(path: Path, book: Any, needed: Sequence[str]) -> Any:
    def fit(cells: Any) -> tuple[int, bool, bool, bool]:
        rows = [row for _, row in islice(_filled_rows(str(path), cells), HEADER_SEARCH_ROWS)]
        header = rows[header_index(rows, needed)] if rows else []
        is_table = len(rows) > 1 and (bool(needed) or sum(map(bool, header)) > 1)
        is_named = heading_key(cells.title) == "cases"
        return matches(header, needed), cells.sheet_state == "visible", is_table, is_named

    fits = {cells.title: fit(cells) for cells in book.worksheets}
    best = max(fits.values())
    titles = [title for title in fits if fits[title] == best]
    if len(titles) > 1 and best[0] == len(needed) and best[2]:
        raise SuiteError(
            f"{path}: the sheets {' and '.join(map(repr, titles))} could each hold the cases. "
            f'Choose one in suite.toml: sheet = "{titles[0]}".'
        )
    return book[titles[0]]


def _cell_rows(source: str, cells: Any) -> Iterator[tuple[int, Sequence[Any]]]:
    cells.reset_dimensions()  # some programs declare a wrong size
    count = 0
    for number, row in enumerate(cells.iter_rows(), 1):
        limit_cells(source, count := count + len(row))
        yield number, row


def _filled_rows(source: str, cells: Any) -> Iterator[tuple[int, list[str]]]:
    for number, row in _cell_rows(source, cells):
        if any(texts := _texts(row)):
            yield number, texts


def _texts(row: Sequence[Any]) -> list[str]:
    texts = ["" if cell.value is None else cell_text(cell.value, cell.number_format or "") for cell in row]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def _grid(sheet: _Sheet, needed: Sequence[str]) -> Grid:
    rows: dict[int, list[str]] = {}
    faults: dict[int, str] = {}
    for number, cells in _cell_rows(sheet.source, sheet.cells):
        if texts := _texts(cells):
            rows[number] = texts
        if fault := next(filter(None, map(_fault, cells)), None):
            faults[number] = fault
    if not rows:
        raise SuiteError(f"{sheet.source} is empty. Add a row of headings, and one row for each case.")
    merges = [found.decode() for found in re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', sheet.xml)]
    for merge in merges:
        _fill_down(rows, merge)
    numbers = list(rows)[header_index(list(rows.values()), needed) :]
    for number in numbers:
        if number in faults:
            raise SuiteError(f"{sheet.source}, {faults[number]}")
    for merge in merges:
        _refuse_merged_across(sheet.source, rows, numbers[0], merge)
    places = [f"row {number}" for number in numbers]
    return headed(sheet.source, places, [rows[number] for number in numbers], needed, localised=True)


def _fault(cell: Any) -> str | None:
    value = cell.value
    if cell.data_type == "e":
        return (
            f"cell {cell.coordinate}: {value!r} is a spreadsheet error. Mend the formula, or type the value."
        )
    if (
        isinstance(value, int | float)
        and abs(value) >= 1e15
        and (isinstance(value, float) or value % 10 == 0)
    ):
        return (
            f"cell {cell.coordinate}: {value:.0f} is longer than the 15 digits that a spreadsheet keeps. "
            "Format the column as Text and enter the value again."
        )
    return None


def _bounds(merge: str) -> tuple[int, ...]:
    return tuple(bound or 1 for bound in range_boundaries(merge))


def _fill_down(rows: dict[int, list[str]], merge: str) -> None:
    """A cell merged down a column holds for each of those rows."""
    left, top, _, bottom = _bounds(merge)
    value = rows.get(top, [])[left - 1 : left]
    for number in range(top + 1, min(bottom, next(reversed(rows))) + 1):
        if value and (row := rows.get(number)):
            row += [""] * (left - len(row))
            row[left - 1] = value[0]


def _refuse_merged_across(source: str, rows: dict[int, list[str]], header: int, merge: str) -> None:
    left, top, right, _ = _bounds(merge)
    value = rows.get(top, [])[left - 1 : left]
    if top > header and any(value) and sum(map(bool, rows[header][left - 1 : right])) > 1:
        raise SuiteError(
            f"{source}, cells {merge}: {value[0][:80]!r} is merged across several columns. "
            "Unmerge it and give each column its value, or delete the row if it is no case."
        )


def _refuse_uncalculated(sheet: _Sheet, data: bytes, archive: zipfile.ZipFile) -> None:
    """Libraries save formulas without results, or with 0 for each and a request to calculate them."""
    if not re.search(rb"<(\w+:)?f[ >/]", sheet.xml):
        return
    written = load_workbook(io.BytesIO(data), read_only=True, keep_links=False)[sheet.cells.title]
    pairs = zip(_cell_rows(sheet.source, written), _cell_rows(sheet.source, sheet.cells), strict=True)
    formulas = [
        (formula, result)
        for (_, formula_row), (_, result_row) in pairs
        for formula, result in zip(formula_row, result_row, strict=True)
        if formula.data_type == "f"
    ]
    settings = archive.read("xl/workbook.xml") if "xl/workbook.xml" in archive.namelist() else b""
    all_zero = b'fullCalcOnLoad="1"' in settings and all(result.value == 0 for _, result in formulas)
    for formula, result in formulas:
        if all_zero or (result.value is None and result.data_type != "str"):
            raise SuiteError(
                f"{sheet.source}, cell {formula.coordinate}: the formula "
                f"{getattr(formula.value, 'text', formula.value)!r} has no saved result. "
                "Open the workbook in a spreadsheet program and save it, or type the value."
            )
