"""Adds rows to a case file, in the file's own manner and with its bytes left as they are."""

import codecs
import csv
import io
import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_sopbench.authoring.generating.space import Cells, Space, is_blank, lossy
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.files.delimited import usual_separators
from pytest_sopbench.files.headings import HEADER_SEARCH_ROWS, header_index, heading_key, matches
from pytest_sopbench.files.table import JSON_SUFFIXES, CaseTable
from pytest_sopbench.files.text import ZIP_START, read_bytes
from pytest_sopbench.loaders.native.cases import read_case_table, verbatim_columns
from pytest_sopbench.loaders.native.settings import TomlTable
from pytest_sopbench.loaders.native.source import Source

_MARKED = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_FORMULA = re.compile(r"[=@]|[+-](?!\d*(?:[.,]\d+)?\Z)")
_FRACTION = re.compile(r"-?(0|[1-9]\d*)\.\d+")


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
    # A codec that names the byte order keeps the mark as it is.
    marked = [codec for mark, codec in _MARKED if data.startswith(mark)]
    encoding = marked[0] if marked else source.decoder.codec(data)
    text = data.decode(encoding)
    ending = found[0] if (found := re.search(r"\r\n|\n|\r(?!\r\n)", text)) else "\n"
    if suffix in JSON_SUFFIXES:
        texts = [with_records(space, text, rows, ending, escaped=not encoding.startswith("utf"))]
    else:
        texts = list(with_lines(source, space, text, rows, ending))
    for spelling in texts:
        try:
            yield spelling.encode(encoding)
        except UnicodeEncodeError as error:
            cause = f"{encoding} has no {spelling[error.start]!r}"
            raise lossy(path, cause, 'Save it as UTF-8 text (in Excel: "CSV UTF-8").') from None


def with_lines(source: Source, space: Space, text: str, rows: Sequence[Cells], ending: str) -> Iterator[str]:
    """First with the decimal mark that the file seems to use, then with the other."""
    separator, header = _header(space, text)
    missing = space.missing_from(header)
    if missing:
        lead = text.rstrip("\r\n") + separator if text else ""
        text, header = (
            lead + _lines([[_written(name, ".") for name in missing]], separator, ending, quoted=False),
            [*header, *missing],
        )
    columns = space.columns_under(header)
    quoted = bool(
        re.search(rf'(?m)^\ufeff?("[^"\r\n]*"{re.escape(separator)})+"[^"\r\n]*"\r?$', text[:10_000])
    )
    verbatim = verbatim_columns(source)
    for mark in _decimal_marks(source, text, separator):
        lines = [
            [_written(str(row.get(name, "")), "." if name in verbatim else mark) for name in columns]
            for row in rows
        ]
        yield ended(text, ending) + _lines(lines, separator, ending, quoted)


def ended(text: str, ending: str) -> str:
    return text if not text.lstrip("\ufeff") or text.endswith(("\n", "\r")) else text + ending


def _header(space: Space, text: str) -> tuple[str, list[str]]:
    """The separator, and the cells of the header as they are written, unused ones included."""
    usual = usual_separators(space.path)
    if not text:
        return usual[0], []
    sample = re.sub(r"\r+\n?", "\n", text[:100_000].lstrip("\ufeff"))
    declared = re.match(r'(?i)"?sep=([^\w\n"])', sample)
    found = []
    for separator in declared[1] if declared else usual:
        reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
        lines = [cells for row in reader if any(cells := [cell.strip() for cell in row])][:HEADER_SEARCH_ROWS]
        found.append((separator, lines[header_index(lines, space.table.columns)] if lines else []))
    return max(found, key=lambda pair: matches(list(filter(None, pair[1])), space.table.columns))


def _decimal_marks(source: Source, text: str, separator: str) -> str:
    def is_used(mark: str) -> bool:
        edge = rf'"{re.escape(separator)}\r\n'
        return re.search(rf"(?<![^{edge}])-?\d+{mark}\d+(?![^{edge}])", text) is not None

    usual = separator != "," and (is_used(",") or (separator == ";" and not is_used(r"\.")))
    return ",." if source.settings.text("decimal", "," if usual else ".") == "," else "."


def _written(cell: str, mark: str) -> str:
    """A spreadsheet takes a cell that starts with a space for text, and the reader drops the space."""
    if _FRACTION.fullmatch(cell):
        return cell.replace(".", mark)
    return f" {cell}" if _FORMULA.match(cell) else cell


def _lines(rows: Sequence[Sequence[str]], separator: str, ending: str, quoted: bool) -> str:
    """Quoted wherever a program that guesses the separator could split a cell or trim it."""

    def written(cell: str) -> str:
        risky = separator in cell or re.search(r'["\r\n]|^ |[,;\t|]\s*[=@+-]', cell)
        return '"' + cell.replace('"', '""') + '"' if quoted or risky else cell

    return "".join(separator.join(map(written, row)) + ending for row in rows)


def with_records(space: Space, text: str, rows: Sequence[Cells], ending: str, escaped: bool) -> str:
    keys = {heading_key(key): key for key in _keys(text)}
    objects = [{keys.get(heading_key(name), name): cell for name, cell in row.items()} for row in rows]
    if not text and space.path.suffix.lower() == ".json":
        text = "[]\n"
    is_list = space.table.rows[0].place.startswith("item") if space.table.rows else bool(text)
    if not is_list:
        return ended(text, ending) + "".join(
            json.dumps(case, ensure_ascii=escaped) + ending for case in objects
        )
    start, end = _list_of_cases(text)
    inside = text[start + 1 : end]
    lead = inside[: len(inside) - len(inside.lstrip())] if inside.strip() else f"{ending}  "
    nested = re.match(r"\s*\{[\r\n]+([ \t]*)", inside)
    indent = nested[1].removeprefix(lead.lstrip("\r\n")) if nested else None
    items = (json.dumps(case, ensure_ascii=escaped, indent=indent).replace("\n", lead) for case in objects)
    added = ",".join(lead + item for item in items)
    at = start + 1 + len(inside.rstrip())
    return text[:at] + (f",{added}" if inside.strip() else added + ending) + text[at:]


def _keys(text: str) -> Iterator[str]:
    """The keys of a file, the earliest last, for their spelling."""
    for key in reversed(re.findall(r'"((?:[^"\\]|\\.)*+)"(\s*:)?', text[:100_000])):
        if key[1] and "\\" not in key[0]:
            yield key[0]


def _list_of_cases(text: str) -> tuple[int, int]:
    """The brackets of the list, which is the whole file or stands under one of its keys."""
    decoder, at = json.JSONDecoder(), 0
    while found := re.compile(r'["\[]|(?<=:)\s*+(?=\{)').search(text, at):
        start = found.end() - len(found[0].strip())
        value, at = decoder.raw_decode(text, start)
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            return start, at - 1
    raise AssertionError("the reader found a list of cases here")
