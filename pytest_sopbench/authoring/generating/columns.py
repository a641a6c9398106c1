"""The values that ``[generate]`` declares for a column. Each is known by its index."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from pytest_sopbench.checks.rules.conditions import as_number
from pytest_sopbench.core.json_data import compact_json, plain
from pytest_sopbench.files.headings import heading_key
from pytest_sopbench.loaders.native.settings import TomlTable

MAX_STEPS = 10**15

_FIELD = re.compile(r"\{([^{}]+)\}")
_NUMBER_FIELD = re.compile(r"\{n(?::0?(\d{1,2}))?\}")
_FORMS = 'Write a list such as ["a", "b"], a range such as {min = 0, max = 9}, or text such as "A-{n}".'


@dataclass(frozen=True)
class Choices:
    """In the text of a value, ``{NAME}`` stands for the case's cell in that column."""

    name: str
    values: tuple[Any, ...]

    @property
    def size(self) -> int:
        return len(self.values)


@dataclass(frozen=True)
class Serial:
    """Text with a running number, which makes each new case's cell its own."""

    name: str
    pattern: str
    size: int = 1

    def value(self, number: int) -> str:
        return _NUMBER_FIELD.sub(lambda found: str(number).zfill(int(found[1] or 0)), self.pattern)

    def number(self, cell: object) -> int:
        """The running number in a cell, or 0 if the cell is not of this pattern."""
        found = re.fullmatch(
            r"(\d{1,30})".join(map(re.escape, _NUMBER_FIELD.split(self.pattern)[::2])), str(cell)
        )
        return int(found[1]) if found else 0


@dataclass(frozen=True)
class Range:
    """Numbers, or days by their ordinals, a fixed step apart."""

    name: str
    start: Decimal
    step: Decimal
    size: int
    date_format: str | None = None
    """``None`` for numbers, and empty for year-month-day."""
    stated: tuple[int, ...] = ()

    def at(self, index: int) -> Decimal:
        return self.start + self.step * index

    def near(self, position: Decimal) -> int:
        return round((position - self.start) / self.step)

    def value(self, index: int) -> Decimal | str:
        if self.date_format is None:
            return self.at(index)
        day = date.fromordinal(int(self.at(index)))
        return day.strftime(self.date_format) if self.date_format else day.isoformat()

    def index(self, cell: object) -> int | None:
        try:
            position = as_number(cell) if self.date_format is None else self._day(str(cell))
        except ValueError:
            return None
        if position is None or not self.start <= position <= self.at(self.size - 1):
            return None
        return self.near(position) if self.at(self.near(position)) == position else None

    def _day(self, text: str) -> Decimal:
        return Decimal(datetime.strptime(text, self.date_format or "%Y-%m-%d").toordinal())


Column = Choices | Serial | Range


def declared_columns(table: TomlTable) -> Iterator[Column]:
    for name, value in table.values.items():
        if isinstance(value, dict):
            yield _range(name, table.table(name))
        elif isinstance(value, str) and _NUMBER_FIELD.search(value):
            yield Serial(name, value)
        elif value == []:
            raise table.error(name, "the list is empty", _FORMS)
        elif _NUMBER_FIELD.search(compact_json(plain(value))):
            fix = 'Give it a column of its own, such as order_id = "A-{n}", and write {order_id} here.'
            raise table.error(name, "{n} cannot stand in a list", fix)
        else:
            values = plain(value if isinstance(value, list) else [value])
            yield Choices(name, tuple({compact_json(item): item for item in values}.values()))


def _range(name: str, table: TomlTable) -> Range:
    table.allow("min", "max", "step", "thresholds", "format")
    table.require("min", "max")
    low, high, stated = table.values["min"], table.values["max"], table.values.get("thresholds", [])
    of_days = type(low) is date
    start, end = _position(table, "min", low, of_days), _position(table, "max", high, of_days)
    if end < start:
        raise table.error("max", f"{high} is less than min", "Swap the two.")
    positions = [
        _position(table, "thresholds", threshold, of_days)
        for threshold in (stated if isinstance(stated, list) else [stated])
    ]
    step = _step(table, of_days, [start, end, *positions])
    if (end - start) / step > MAX_STEPS:
        raise table.error("step", f"the range has more than {MAX_STEPS:,} steps", "Narrow it.")
    if not of_days and "format" in table:
        raise table.error("format", "only a range of dates has a format", "Remove it.")
    date_format = table.text("format", "") if of_days else None
    found = Range(name, start, step, int((end - start) / step) + 1, date_format)
    for position in positions:
        if not start <= position <= found.at(found.size - 1):
            raise table.error("thresholds", "one of them lies outside the range", "Widen min and max.")
    return replace(found, stated=tuple(map(found.near, positions)))


def _position(table: TomlTable, key: str, value: Any, of_days: bool) -> Decimal:
    if of_days and type(value) is date:
        return Decimal(value.toordinal())
    if not of_days and type(value) in (int, float) and math.isfinite(value):
        return Decimal(repr(value))
    fix = "Write numbers, or dates such as 2025-01-31, with no quotes and all of one kind."
    raise table.error(key, f"{str(value)!r} is the wrong kind of value", fix)


def _step(table: TomlTable, of_days: bool, positions: list[Decimal]) -> Decimal:
    """Whole numbers go by 1, and others by a hundredth, or by less if they are written finer."""
    if "step" not in table:
        finest = min(int(position.as_tuple().exponent) for position in positions)
        return Decimal(1).scaleb(min(finest, -2) if finest < 0 else 0)
    step = table.integer("step", 0) if of_days else table.number("step", 0)
    if not step:
        raise table.error("step", "0 leads nowhere", "Write a number above 0.")
    return Decimal(repr(step))


def filled(value: Any, cells: Mapping[str, Any]) -> Any:
    """The value with its fields replaced. ``cells`` is by ``heading_key``; other braces are left alone."""
    if isinstance(value, dict):
        return {as_text(filled(key, cells)): filled(item, cells) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, cells) for item in value]
    if not isinstance(value, str) or "{" not in value:
        return value
    if whole := _FIELD.fullmatch(value):
        return cells.get(heading_key(whole[1]), value)
    return _FIELD.sub(lambda found: as_text(cells.get(heading_key(found[1]), found[0])), value)


def as_json(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if int(value.as_tuple().exponent) >= 0 else float(value)
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    return [as_json(item) for item in value] if isinstance(value, list) else value


def as_text(value: Any) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, str):
        return value
    return "" if value is None else compact_json(as_json(value))
