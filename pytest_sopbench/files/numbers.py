"""Numbers with decimal commas, grouped thousands or an accountant's minus."""

import re
from collections.abc import Mapping

from pytest_sopbench.files.grid import Grid

_UNIT = r"[$€£¥₹%]|[A-Z]{3}|R\$|kr\.?|zł|Kč|[kcm]?[gml]|°[CF]"
_AMOUNT = re.compile(
    r"(?P<open>\()?(?P<sign>[-+−]?)(?P<before>(?:[$€£¥₹]|R\$|CHF|EUR|USD|GBP)\s?[-−]?)?"
    rf"(?P<digits>\d(?:[\d.,'’\s]{{0,40}}\d)?)(?P<power>[Ee][-+]\d\d)?(?P<minus>-)?(?P<after>\s?(?:{_UNIT}))?(?(open)\))"
)
_DIGITS = {
    ".": re.compile(
        r"(0|[1-9]\d*|[1-9]\d{0,2}([,'’\s])\d{3}(?:\2\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?"
    ),
    ",": re.compile(r"(0|[1-9]\d*|[1-9]\d{0,2}([.'’\s])\d{3}(?:\2\d{3})*)(?:,(\d+))?"),
}
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－", "0123456789.,-")
_IP_ADDRESS = re.compile(r"((25[0-5]|2[0-4]\d|1?\d?\d)(\.|$)){4}")


def readings(text: str) -> dict[str, str]:
    """Return the plain form of a number under each decimal mark that it could have been written with."""
    found = _AMOUNT.fullmatch(text.translate(_FULL_WIDTH))
    if not found or _IP_ADDRESS.fullmatch(text):
        return {}
    sign = "-" if found["open"] or found["minus"] else found["sign"]
    plain = {}
    for mark, pattern in _DIGITS.items():
        if digits := pattern.fullmatch(found["digits"]):
            number = re.sub(r"\D", "", digits[1]) + (f".{digits[3]}" if digits[3] else "")
            parts = sign, found["before"], number, found["power"], found["after"]
            plain[mark] = "".join(filter(None, parts)).replace("−", "-")
    return plain


def rewrite_numbers(grid: Grid, columns: Mapping[int, Mapping[int, str]], decimal: str | None) -> None:
    """Rewrite the columns of numbers. `columns` holds the text of each column's cells by row."""
    numeric = {column: found for column, cells in columns.items() if (found := _numbers(cells))}
    marks = {column: _proven_marks(columns[column], found) for column, found in numeric.items()}
    in_file = set[str]().union(*marks.values())
    if not decimal and not grid.semicolons:
        _refuse_possible_lists(grid, numeric)
    for column, found in numeric.items():
        known = {decimal} if decimal else marks[column] or in_file
        for row, plain in found.items():
            values = {plain[mark] for mark in known or plain if mark in plain}
            if len(values) > 1:
                fix = 'Give the decimal mark in suite.toml: decimal = "," or decimal = ".".'
                raise grid.error(row, column, f"could be {plain[',']} or {plain['.']}", fix)
            if values and (known or len(plain) > 1):
                grid.rows[row][column] = values.pop()


def _refuse_possible_lists(grid: Grid, numeric: Mapping[int, Mapping[int, Mapping[str, str]]]) -> None:
    """Outside a semicolon file, 1,2 alone is as likely to be two numbers as one."""
    cells = [
        (row, column) for column, rows in numeric.items() for row in rows if "," in grid.rows[row][column]
    ]
    if cells and all(re.fullmatch(r"[1-9]\d?,[1-9]\d?", grid.rows[row][column]) for row, column in cells):
        fix = 'In suite.toml, set decimal = "," for a number, or decimal = "." to keep it as it is.'
        raise grid.error(*cells[0], "could be one number or a list of two", fix)


def _numbers(cells: Mapping[int, str]) -> dict[int, dict[str, str]]:
    """Read a column's numbers; there are none in prose, in lists such as 1,2,3 or in phone numbers."""
    if not any(re.search(r"\d[.,'’\u00a0\u202f]\d|^−\d|[０-９]", text) for text in cells.values()):
        return {}
    found = {row: plain for row, text in cells.items() if (plain := readings(text))}
    others = [text for row, text in cells.items() if row not in found]
    if len(others) > len(found) or any(re.fullmatch(r"\d+([.,] ?\d+)+", text) for text in others):
        return {}
    return found


def _proven_marks(cells: Mapping[int, str], found: Mapping[int, Mapping[str, str]]) -> set[str]:
    certain = {row: mark for row, plain in found.items() if len(plain) == 1 for mark in plain}
    return {mark for row, mark in certain.items() if mark in cells[row].translate(_FULL_WIDTH)}
