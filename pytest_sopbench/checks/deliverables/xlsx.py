"""Workbooks to and from real xlsx files."""

import io
import warnings
from pathlib import Path

import openpyxl

from pytest_sopbench.checks.deliverables.contents import Workbook
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.grid import limit_cells
from pytest_sopbench.files.text import opened_archive, read_bytes
from pytest_sopbench.files.workbook import MAX_UNPACKED_BYTES, cell_text


def xlsx_bytes(workbook: Workbook) -> bytes:
    book = openpyxl.Workbook()
    book.remove(book.worksheets[0])
    for name, rows in workbook.items():
        sheet = book.create_sheet(name)
        for row, values in enumerate(rows, 1):
            for column, value in enumerate(values, 1):
                cell = sheet.cell(row, column, value)
                if isinstance(value, str):
                    # openpyxl would store text that starts with = as a formula.
                    cell.data_type = "s"
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def read_xlsx(path: Path) -> Workbook:
    """Every visible sheet, with each cell as its author sees it."""
    data = read_bytes(path)
    try:
        with warnings.catch_warnings(action="ignore"), opened_archive(path, data, MAX_UNPACKED_BYTES):
            return _sheets(path, data)
    except SuiteError:
        raise
    except Exception as error:  # openpyxl has no one error for a damaged file
        raise SuiteError(f"{path} cannot be read as a workbook ({error}). Save it again as .xlsx.") from None


def _sheets(path: Path, data: bytes) -> Workbook:
    results, formulas = (
        openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=flag, keep_links=False)
        for flag in (True, False)
    )
    sheets: dict[str, list[list[str]]] = {}
    count = 0
    for name in (sheet.title for sheet in results.worksheets if sheet.sheet_state == "visible"):
        rows = sheets[name] = []
        for book in (results, formulas):
            book[name].reset_dimensions()
        for cells, written in zip(results[name].iter_rows(), formulas[name].iter_rows(), strict=True):
            limit_cells(str(path), count := count + len(cells))
            for cell, formula in zip(cells, written, strict=True):
                if formula.data_type == "f" and cell.value is None and cell.data_type != "str":
                    raise SuiteError(
                        f"{path}, sheet {name!r}, cell {formula.coordinate}: the formula has no saved "
                        "result. Open the workbook in a spreadsheet program and save it, or type the value."
                    )
            rows.append([str(cell_text(cell.value, cell.number_format or "")) for cell in cells])
    return sheets
