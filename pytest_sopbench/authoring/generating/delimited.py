"""Adds lines to a CSV or TSV file, with its separator, quoting and decimal mark."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from pytest_sopbench.authoring.generating.space import Cells, Space
from pytest_sopbench.files.delimited import usual_separators
from pytest_sopbench.files.headings import HEADER_SEARCH_ROWS, header_index, matches
from pytest_sopbench.loaders.native.cases import verbatim_columns
from pytest_sopbench.loaders.native.source import Source

_FORMULA = re.compile(r"[=@]|[+-](?!\d*(?:[.,]\d+)?\Z)")
_FRACTION = re.compile(r"-?(0|[1-9]\d*)\.\d+")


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
    return max(found, key=lambda each: matches(list(filter(None, each[1])), space.table.columns))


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
