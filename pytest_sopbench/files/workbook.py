"""Excel workbooks. A cell's text is what its author sees, unrounded and in no country's notation."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.cell import range_boundaries

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.grid import Grid, Typed, headed, limit_cells
from pytest_sopbench.files.headings import HEADER_SEARCH_ROWS, header_index, heading_key, matches
from pytest_sopbench.files.text import MAX_FILE_BYTES, composed, opened_archive

MAX_UNPACKED_BYTES = 2 * MAX_FILE_BYTES
_LITERAL = r'"[^"]*"|\\.|[_*].|\[[^\]]*\]'
_HALF_A_SECOND = timedelta(milliseconds=500)


@dataclass(frozen=True)
class _Sheet:
    """A worksheet, with its name for messages and the XML that it was read from."""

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
            sheet = _Sheet(f"{path}, sheet {cells.title!r}", cells, sheet_xml(archive, cells))
            _refuse_uncalculated(sheet, data, archive)
            return _grid(sheet, needed)
    except SuiteError:
        raise
    except Exception as error:  # openpyxl has no one error for a damaged file
        fix = "Save it again as .xlsx or CSV."
        raise SuiteError(f"{path} cannot be read as an Excel workbook ({error}). {fix}") from None


def sheet_xml(archive: zipfile.ZipFile, cells: Any) -> bytes:
    """Found through a private attribute: only openpyxl's slow, editable mode reports merged cells."""
    return archive.read(cells._worksheet_path)


def _named(path: Path, book: Any, name: str) -> Any:
    found = [cells for cells in book.worksheets if heading_key(cells.title) == heading_key(name)]
    if not found:
        titles = ", ".join(repr(cells.title) for cells in book.worksheets)
        raise SuiteError(f"{path} has no sheet {name!r}. Set sheet in suite.toml to one of {titles}.")
    return max(found, key=lambda cells: cells.title == name)


def _likeliest(path: Path, book: Any, needed: Sequence[str]) -> Any:
    def fit(cells: Any) -> tuple[int, bool, bool, bool]:
        texts = (_texts(row) for _, row in _cell_rows(str(path), cells))
        rows = list(islice(filter(None, texts), HEADER_SEARCH_ROWS))
        header = rows[header_index(rows, needed)] if rows else []
        is_table = len(rows) > 1 and (bool(needed) or sum(map(bool, header)) > 1)
        is_named = heading_key(cells.title) == "cases"
        return matches(header, needed), cells.sheet_state == "visible", is_table, is_named

    fits = {cells.title: fit(cells) for cells in book.worksheets}
    best = max(fits.values())
    titles = [title for title in fits if fits[title] == best]
    if len(titles) > 1 and best[0] == len(needed) and best[2]:
        cause = f"the sheets {' and '.join(map(repr, titles))} could each hold the cases"
        raise SuiteError(f'{path}: {cause}. Choose one in suite.toml: sheet = "{titles[0]}".')
    return book[titles[0]]


def _cell_rows(source: str, cells: Any) -> Iterator[tuple[int, Sequence[Any]]]:
    cells.reset_dimensions()  # some programs declare a wrong size
    count = 0
    for number, row in enumerate(cells.iter_rows(), 1):
        limit_cells(source, count := count + len(row))
        yield number, row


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
        fix = "Mend the formula, or type the value."
        return f"cell {cell.coordinate}: {value!r} is a spreadsheet error. {fix}"
    is_long = isinstance(value, int | float) and abs(value) >= 1e15
    if is_long and (isinstance(value, float) or value % 10 == 0):
        cause = f"{value:.0f} is longer than the 15 digits that a spreadsheet keeps"
        return f"cell {cell.coordinate}: {cause}. Format the column as Text and enter the value again."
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


def cell_text(value: object, number_format: str) -> str:
    """Return the text of a value that openpyxl has read."""
    if isinstance(value, str):
        text = re.sub(r"_x(00[01][0-9A-F])_", lambda found: chr(int(found[1], 16)), value)
        return composed(re.sub(r"\r\n?", "\n", text).strip())
    if isinstance(value, bool):
        return Typed(str(value).lower())
    if isinstance(value, int | float):
        return Typed(_number(value, number_format))
    if isinstance(value, date | time | timedelta):
        return Typed(_moment(value, re.sub(_LITERAL, "", number_format).lower()))
    return ""


def _number(value: float, number_format: str) -> str:
    # A spreadsheet keeps 15 digits; what follows them in a float is noise.
    number = Decimal(value if isinstance(value, int) else f"{value + 0.0:.15g}")
    section = number_format.split(";")[0]
    digits = re.sub(_LITERAL, "", section)
    is_code = re.fullmatch(r"[-() /]*0[-0() /]*0", digits.strip())
    if is_code and number >= 0 and number == number.to_integral():
        return _code(f"{number:f}", section)
    percent = "%" if "%" in digits else ""
    whole, _, fraction = f"{number.scaleb(2) if percent else number:f}".partition(".")
    shown = re.search(r"\.(0+)(?!.*[Ee])", digits)
    fraction = fraction.rstrip("0").ljust(len(shown[1]) if shown else 0, "0")
    return f"{whole}.{fraction}{percent}" if fraction else whole + percent


def _code(digits: str, pattern: str) -> str:
    """Fill a format such as ``00000`` or ``"ORD-"0000`` from the right."""
    parts = re.findall(f"{_LITERAL}|.", pattern)
    slots = [index for index, part in enumerate(parts) if part == "0"]
    parts = ["" if part[0] in "[_*" else part.removeprefix("\\").strip('"') for part in parts]
    digits = digits.zfill(len(slots))
    spare = len(digits) - len(slots) + 1
    for index, piece in zip(slots, [digits[:spare], *digits[spare:]], strict=True):
        parts[index] = piece
    return "".join(parts).strip()


def _moment(value: date | time | timedelta, shown: str) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
        text = f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}"
        return f"{text}:{seconds:02}" if seconds or "s" in shown else text
    if isinstance(value, time):
        return _clock(datetime.combine(date.min, value), shown)[1]
    if not isinstance(value, datetime):
        return value.isoformat()
    day, clock = _clock(value, shown)
    return day if "h" not in shown and not clock.strip("0:") else f"{day} {clock}"


def _clock(moment: datetime, shown: str) -> tuple[str, str]:
    if "s.0" in shown:
        precision = "milliseconds"
    else:
        moment = min(moment, datetime.max - _HALF_A_SECOND) + _HALF_A_SECOND
        precision = "seconds" if moment.second or "s" in shown else "minutes"
    return moment.date().isoformat(), moment.time().isoformat(precision)
