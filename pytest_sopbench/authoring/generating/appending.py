"""Adds rows to a case file, in the file's own manner and with its bytes left as they are."""

import codecs
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_sopbench.authoring.generating.delimited import with_lines
from pytest_sopbench.authoring.generating.records import with_records
from pytest_sopbench.authoring.generating.space import Cells, Space, is_blank, lossy
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.files.table import JSON_SUFFIXES, CaseTable
from pytest_sopbench.files.text import ZIP_START, decoded, read_bytes
from pytest_sopbench.loaders.native.cases import read_case_table
from pytest_sopbench.loaders.native.settings import TomlTable
from pytest_sopbench.loaders.native.source import Source

_MARKED = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_UNMARKED = ("utf-8", "cp1252", "mac_roman", "utf-16-le", "utf-16-be")


def with_rows(source: Source, space: Space, rows: Sequence[Cells]) -> tuple[bytes, CaseTable]:
    """The file's new content, and the table that it was seen to read back as."""
    faults = []
    for content in _spellings(source, space, rows):
        try:
            table = _read_back(source, space.path, content)
        except SuiteError as error:
            faults.append(f"it would no longer load ({str(error).rstrip('.')})")
            continue
        if (fault := _difference([*(row.cells for row in space.table.rows), *rows], table)) is None:
            return content, table
        faults.append(fault)
    raise lossy(space.path, faults[0], "Correct that, or keep the cases in a .jsonl file.")


def _read_back(source: Source, path: Path, content: bytes) -> CaseTable:
    with tempfile.TemporaryDirectory() as folder:
        trial, copy = Source(source.path), Path(folder, path.name)
        copy.write_bytes(content)
        trial.settings = TomlTable(source.path, {**source.settings.values, "cases": str(copy)})
        try:
            return read_case_table(trial)
        except SuiteError as error:
            raise SuiteError(str(error).replace(str(copy), path.name)) from None


def _difference(wanted: Sequence[Cells], table: CaseTable) -> str | None:
    if len(table.rows) != len(wanted):
        return "a row that is no case, such as a last row of totals, would be read as one"
    for cells, row in zip(wanted, table.rows, strict=True):
        for name, cell in cells.items():
            if (read := row.cells.get(name, "")) != cell:
                return f"{name} would be read as {shorten(repr(read))} in place of {shorten(repr(cell))}"
    return None


def _spellings(source: Source, space: Space, rows: Sequence[Cells]) -> Iterator[bytes]:
    path, suffix = space.path, space.path.suffix.lower()
    data = b"" if is_blank(path) else read_bytes(path)
    if data.startswith(ZIP_START) or (not data and suffix in (".xlsx", ".xlsm")):
        from pytest_sopbench.authoring.generating.sheets import with_sheet_rows

        yield with_sheet_rows(source, space, data, rows)
        return
    encoding = _encoding(path, data)
    text = data.decode(encoding)
    ending = found[0] if (found := re.search(r"\r\n|\n|\r(?!\r\n)", text)) else "\n"
    if suffix in JSON_SUFFIXES:
        texts = [with_records(space, text, rows, ending, escaped=encoding in ("cp1252", "mac_roman"))]
    else:
        texts = list(with_lines(source, space, text, rows, ending))
    for each in texts:
        try:
            yield each.encode(encoding)
        except UnicodeEncodeError as error:
            cause = f"{encoding} has no {each[error.start]!r}"
            raise lossy(path, cause, 'Save it as UTF-8 text (in Excel: "CSV UTF-8").') from None


def _encoding(path: Path, data: bytes) -> str:
    """The codec under which the bytes give the text that the suite reads. A byte-order mark is kept."""
    text = decoded(path, data)
    for codec in (*(codec for mark, codec in _MARKED if data.startswith(mark)), *_UNMARKED):
        try:
            if decoded(path, b"\xef\xbb\xbf" + data.decode(codec).encode()) == text:
                return codec
        except (UnicodeError, SuiteError):
            continue
    raise lossy(path, "its encoding cannot be told", "Save it as UTF-8 text.")
