"""Dates as spreadsheets show them, rewritten as year-month-day."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date

from pytest_sopbench.files.grid import Grid

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = tuple(_MONTH_NAMES.split())
_DATE = re.compile(
    r"(?P<first>\d{1,4}|[a-z]{3,9})(?P<mark>[-/. ]) ?"
    r"(?P<second>\d\d?|[a-z]{3,9})(?:(?P=mark) ?|, )(?P<third>\d{1,4})"
    r"(?:(?:,? |T)(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:\.\d+)?)?)\s?(?P<half>[ap]m)?)?",
    re.IGNORECASE,
)
_ORDERS = ("dmy", "mdy")


def rewrite_dates(grid: Grid, columns: Mapping[int, Mapping[int, str]], order: str | None) -> None:
    """Rewrite the columns of dates. `columns` holds the text of each column's cells by row."""
    dated = {column: found for column, cells in columns.items() if (found := _dates(cells))}
    proven = {column: _proven_orders(found) for column, found in dated.items()}
    in_file = set[str]().union(*proven.values())
    for column, found in dated.items():
        for row, parts in found.items():
            usual = {"dmy"} if parts["mark"] == "." else in_file
            known = {order} if order else proven[column] or usual
            grid.rows[row][column] = _day(grid, row, column, parts, known, order) + _time(parts)


def _dates(cells: Mapping[int, str]) -> dict[int, re.Match[str]]:
    """Read a column's dates; there are none in prose, or among codes that only look like dates."""
    shaped = {row: parts for row, text in cells.items() if (parts := _DATE.fullmatch(text))}
    found = {row: parts for row, parts in shaped.items() if _readings(parts)}
    if 2 * len(found) <= len(cells):
        return {}
    return {row: parts for row, parts in found.items() if not re.match(r"\d{4}-\d\d-\d\d", parts[0])}


def _readings(parts: re.Match[str]) -> dict[str, date]:
    first, second, third = parts.group("first", "second", "third")
    if len(first) == 4 and first.isdigit():
        layouts = dict.fromkeys(_ORDERS, (first, second, third))
    elif not first.isdigit():
        layouts = dict.fromkeys(_ORDERS, (third, first, second))
    elif not second.isdigit():
        layouts = dict.fromkeys(_ORDERS, (third, second, first))
    elif len(third) == 4 or parts["mark"] == "/" or (parts["mark"] == "." and len(first + second) == 4):
        layouts = {"dmy": (third, second, first), "mdy": (third, first, second)}
    else:
        layouts = {}  # 1.2.24 is a version, and 12-03-04 a bank's sort code
    found = {}
    for order, (year, month, day) in layouts.items():
        with suppress(ValueError):
            if parts["mark"] != " " or not (first + second).isdigit():
                found[order] = date(_year(year), _month(month), int(day))
    return found


def _year(text: str) -> int:
    year = int(text)
    if len(text) == 2:
        return year + (2000 if year < 70 else 1900)
    if not 1800 <= year < 2200 and year != 9999:
        raise ValueError(text)
    return year


def _month(text: str) -> int:
    for number, name in enumerate(_MONTHS, 1):
        if name.startswith(text.lower()):
            return number
    return int(text)


def _proven_orders(found: Mapping[int, re.Match[str]]) -> set[str]:
    return {order for parts in found.values() if len(days := _readings(parts)) == 1 for order in days}


def _day(grid: Grid, row: int, column: int, parts: re.Match[str], known: set[str], order: str | None) -> str:
    days = _readings(parts)
    if order and order not in days:
        fix = "Correct the date, or the setting in suite.toml."
        raise grid.error(row, column, f'is no date under dates = "{order}"', fix)
    possible = {day for name, day in days.items() if name in known} or set(days.values())
    if len(possible) > 1:
        fix = 'Give the order in suite.toml: dates = "dmy" (day first) or dates = "mdy" (month first).'
        raise grid.error(row, column, f"could be {days['dmy']} or {days['mdy']}", fix)
    day = possible.pop()
    if 2030 <= day.year < 2070 and str(day.year) not in parts[0]:
        if re.search(r"birth|born|dob", grid.headings[column], re.IGNORECASE):
            return day.replace(year=day.year - 100).isoformat()
        fix = "Write the year in full."
        raise grid.error(row, column, f"could be in {day.year - 100} or {day.year}", fix)
    return day.isoformat()


def _time(parts: re.Match[str]) -> str:
    if not parts["hour"]:
        return ""
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    return f" {hour:02}{parts['minutes']}"
