"""Typed reads of ``suite.toml``, with errors that name the key and the fix."""

from __future__ import annotations

import difflib
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.rates import parse_rate

Default = TypeVar("Default")


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the likeliest meaning of a name, or else all the choices."""
    choices = sorted(known)
    close = difflib.get_close_matches(name, choices, n=1)
    if close:
        return f"Did you mean {close[0]!r}?"
    return f"Remove it or use one of: {', '.join(choices)}." if choices else "Remove it."


class TomlTable:
    """One table of the file, or of a case's cell. In messages, ``place`` leads its keys: ``rules[2].``."""

    def __init__(self, path: Path, values: Mapping[str, Any], place: str = "") -> None:
        self.path, self.values, self.place = path, values, place

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def __iter__(self) -> Iterator[str]:
        return iter(self.values)

    def error(self, key: str, cause: str, fix: str) -> SuiteError:
        return SuiteError(f"{self.path}, {self.place}{key}: {cause}. {fix}")

    def check_name(self, key: str, name: str, known: Collection[str], cause: str) -> None:
        """Refuse a name that is not among the known ones. The name ends the ``cause``."""
        if name not in known:
            raise self.error(key, f"{cause} {name!r}", nearest(name, known))

    def allow(self, *keys: str) -> None:
        for key in self.values:
            if key not in keys:
                raise self.error(key, "unknown key", nearest(key, keys))

    def require(self, *keys: str) -> None:
        for key in keys:
            if key not in self.values:
                raise self.error(key, "this key is missing", f"Add a line: {key} = ...")

    def text(self, key: str, default: Default) -> str | Default:
        return cast(str, self._typed(key, (str,), default, "text in quotes"))

    def flag(self, key: str, default: bool) -> bool:
        return cast(bool, self._typed(key, (bool,), default, "true or false"))

    def integer(self, key: str, default: Default) -> int | Default:
        return cast(int, self._not_negative(key, self._typed(key, (int,), default, "a whole number")))

    def number(self, key: str, default: Default) -> float | Default:
        return cast(float, self._not_negative(key, self._typed(key, (int, float), default, "a number")))

    def rate(self, key: str) -> float | None:
        value = self._typed(key, (int, float, str), None, 'a rate, such as 0.9 or "90%"')
        try:
            return None if value is None else parse_rate(str(value))
        except ValueError as error:
            raise SuiteError(f"{self.path}, {self.place}{key}: {error}") from None

    def texts(self, key: str) -> tuple[str, ...]:
        """A list of names; one name alone is a list of one."""
        value = self._typed(key, (list, str), [], 'a list, such as ["a", "b"]')
        values = [value] if isinstance(value, str) else value
        if not all(isinstance(item, str) for item in values):
            raise self.error(key, f"{value!r} holds more than text", "Put each name in quotes.")
        return tuple(dict.fromkeys(values))

    def table(self, key: str) -> TomlTable:
        values = self._typed(key, (dict,), {}, f"a table, [{self.place}{key}]")
        return TomlTable(self.path, values, f"{self.place}{key}.")

    def tables(self, key: str) -> list[TomlTable]:
        wanted = f"tables, each under [[{key}]]"
        values = self._typed(key, (list,), [], wanted)
        if not all(isinstance(item, dict) for item in values):
            raise self.error(key, f"{values!r} is the wrong kind of value", f"Write {wanted}.")
        return [TomlTable(self.path, item, f"{self.place}{key}[{n}].") for n, item in enumerate(values, 1)]

    def _typed(self, key: str, kinds: tuple[type, ...], default: Any, wanted: str) -> Any:
        if key in self.values and type(self.values[key]) not in kinds:
            raise self.error(key, f"{self.values[key]!r} is the wrong kind of value", f"Write {wanted}.")
        return self.values.get(key, default)

    def _not_negative(self, key: str, value: Any) -> Any:
        if key in self.values and not 0 <= value < math.inf:
            raise self.error(key, f"{value} is out of range", "Write a number from 0 up.")
        return value
