"""Case files whose cells are parted by commas, semicolons, tabs or bars."""

import csv
import io
import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.grid import MAX_CELL_CHARACTERS, Grid, headed
from pytest_sopbench.files.headings import HEADER_SEARCH_ROWS, header_index, matches

_FIELD_LIMIT_LOCK = threading.Lock()
_SAMPLE_CHARACTERS = 200_000


def read_delimited(path: Path, text: str, needed: Sequence[str]) -> Grid:
    """Return the table in `text`, which is the content of `path`."""
    declared = re.match(r'"?sep=([^\w\n"])"?[,;\t ]*$', text[:1000].partition("\n")[0], re.IGNORECASE)
    if declared:
        text = text[declared.end() :]
    with _long_cells():
        separator = declared[1] if declared else _separator(path, text, needed)
        lines, rows = _rows(path, text, separator)
    if not rows:
        raise SuiteError(f"{path} is empty. Add a row of headings, and one row for each case.")
    start = header_index(rows, needed)
    places, rows = [f"line {line}" for line in lines[start:]], rows[start:]
    if len(rows[0]) > 1 and min(map(len, rows)) == 1:
        kept = [i for i, row in enumerate(rows) if len(row) > 1 or not row[0].startswith(("# ", "```"))]
        places, rows = [places[i] for i in kept], [rows[i] for i in kept]
    if needed and '"' in text:
        _refuse_swallowed_rows(path, places, rows, separator)
    if matches(rows[0], needed) == len(needed) and len(set(map(len, rows))) > 1:
        _refuse_long_rows(path, places, rows, separator)
        # Editors strip tabs from the ends of lines, so a short row of tabs says nothing.
        _refuse_short_rows(path, places, rows, needed if separator != "\t" else ())
    grid = headed(str(path), places, rows, needed, _is_localised(text, separator))
    return replace(grid, semicolons=separator == ";")


def usual_separators(path: Path) -> str:
    """Return the separators that a file may have, the likeliest first."""
    return "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"


@contextmanager
def _long_cells() -> Iterator[None]:
    with _FIELD_LIMIT_LOCK:
        before = csv.field_size_limit(MAX_CELL_CHARACTERS)
        try:
            yield
        finally:
            csv.field_size_limit(before)


def _separator(path: Path, text: str, needed: Sequence[str]) -> str:
    """Choose the separator that finds the most needed columns, then the one that gives the most even rows."""
    sample = text[:_SAMPLE_CHARACTERS]

    def fit(separator: str) -> tuple[int, int, int]:
        reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
        rows = list(islice(filter(any, reader), HEADER_SEARCH_ROWS))
        if not rows:
            return 0, 0, 0
        start = header_index(rows, needed)
        width = len(rows[start])
        even = sum(len(row) == width for row in rows[start:]) if width > 1 else 0
        return matches(rows[start], needed), even, width

    likeliest = usual_separators(path)
    present = [separator for separator in likeliest if separator == likeliest[0] or separator in sample]
    return max(present, key=fit) if len(present) > 1 else present[0]


def _rows(path: Path, text: str, separator: str) -> tuple[list[int], list[list[str]]]:
    """Return the rows that hold anything, and the line on which each starts."""
    source = io.StringIO(text).readlines()
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    lines, rows, line = [], [], 1
    while line <= len(source):
        try:
            cells = next(reader)
        except csv.Error as error:
            record = "".join(source[line - 1 : reader.line_num])
            cells = _loosely_quoted(f"{path}, line {line}", record, separator, error)
        if any(cells := list(map(str.strip, cells))):
            lines.append(line)
            rows.append(cells)
        line = reader.line_num + 1
    return lines, rows


def _loosely_quoted(place: str, record: str, separator: str, error: csv.Error) -> list[str]:
    if "field limit" in str(error):
        cause = f"a cell holds more than {MAX_CELL_CHARACTERS:,} characters"
        raise SuiteError(f"{place}: {cause}. Close its quote if that is missing, or shorten it.") from None
    mark = re.escape(separator)
    cell = rf' *+(?:"(?:[^"]|"")*+" *+|[^"{mark}\n][^{mark}\n]*+|)'
    if re.fullmatch(rf"{cell}(?:{mark}{cell})*+\n?", record):
        return next(csv.reader([record], delimiter=separator, skipinitialspace=True))
    if separator == "\t" and "\n" not in record.rstrip("\n") and record.count('"') % 2 == 0:
        return record.split("\t")
    first_line = record.partition("\n")[0]
    raise SuiteError(
        f"{place}: a quote in {first_line[:200]!r} is not closed at the end of its cell. "
        'Put the whole cell in quotes and double each quote inside it: "a ""quoted"" word".'
    ) from None


def _refuse_swallowed_rows(path: Path, places: list[str], rows: list[list[str]], separator: str) -> None:
    """Two stray quotes, rows apart, are valid CSV: they make one cell of all that lies between them."""

    @cache
    def shapes(column: int) -> set[str]:
        return {_shape(row[column]) for row in rows[1:] if column < len(row)}

    def belongs_elsewhere(fields: list[str], own_column: int) -> bool:
        for column, field in enumerate(fields):
            if column != own_column and re.search(r"[^\W\d]", field) and _shape(field) in shapes(column):
                return True
        return False

    for place, row in zip(places, rows, strict=True):
        for column, cell in enumerate(row):
            if "\n" not in cell:
                continue
            first, *later = [line.split(separator) for line in cell.split("\n") if line.strip()]
            widths = [column + len(first), *map(len, later)]
            widths[-1] += len(row) - column - 1
            if set(widths) != {len(rows[0])}:
                continue
            # Prose may have the right number of commas by chance, but not another column's values too.
            if any(belongs_elsewhere(fields, column) for fields in ([""] * column + first, *later)):
                raise SuiteError(
                    f"{path}, {place}: the quote before {first[0][:80]!r} joins {len(widths)} rows into one. "
                    'Write a quote that is part of a value as "a ""quoted"" word". '
                    "If this really is one cell, keep the cases in a .xlsx or .jsonl file."
                )


def _shape(cell: str) -> str:
    """The same for ids that differ only in their numbers."""
    return re.sub(r"\d+", "0", cell.strip())


def _refuse_long_rows(path: Path, places: list[str], rows: list[list[str]], separator: str) -> None:
    width = len(rows[0])
    usual = max(width, Counter(map(len, rows[1:])).most_common(1)[0][0])
    # Where the last cell may be blank, one blank too many may be that cell, pushed along.
    may_end_blank = any(len(row) == width and not row[-1] for row in rows[1:])
    for place, row in zip(places, rows, strict=True):
        if any(row[width:]) or (len(row) > usual and may_end_blank):
            raise SuiteError(
                f"{path}, {place}: {separator.join(row)[:200]!r} has {len(row)} cells under "
                f"{width} headings. Put quotes round any cell that holds {separator!r}, or add a heading."
            )


def _refuse_short_rows(path: Path, places: list[str], rows: list[list[str]], needed: Sequence[str]) -> None:
    header = rows[0]
    last = max((index for index, heading in enumerate(header) if matches([heading], needed)), default=0)
    for place, row in zip(places, rows, strict=True):
        if len(row) <= last:
            raise SuiteError(
                f"{path}, {place}: the row ends at {row[-1][:80]!r}, before the column {header[last]!r}. "
                "Give it a cell under each heading, even a blank one, or delete it if it is no case."
            )


def _is_localised(text: str, separator: str) -> bool:
    """Semicolons come from countries with a decimal comma; tabs and bars may be from anywhere."""
    if separator in ",;" or "," not in text:
        return separator == ";"
    decimal_comma = r'(?m)(?:^|[\t|])"?-?\d[\d.\u00a0\u202f]*+,(?:\d\d?|\d{4,})"?(?:$|[\t|])'
    return re.search(decimal_comma, text) is not None
