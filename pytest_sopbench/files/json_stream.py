"""The values of a JSON or JSON Lines file of any size, one at a time."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from pytest_sopbench.core.errors import SopError

_CHUNK = 1 << 18
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff\x1a]*")
_NOT_DECODED = re.compile("[\udc80-\udcff]")
_DECODER = json.JSONDecoder()


class Record(NamedTuple):
    """A value with its number in the file and its line, or why what stands there is no value."""

    number: int
    line: int
    value: Any = None
    fault: str = ""


def read_records(path: Path, is_part: Callable[[Any], bool]) -> Iterator[Record]:
    """Yield each value at the top of a file, which may be gzipped.

    A list yields its items, unless ``is_part`` says of the first that it is only a part of a record.
    """
    try:
        with path.open("rb") as file:
            opener = gzip.open if file.read(2) == b"\x1f\x8b" else open
    except OSError as error:
        raise SopError(f"{path} cannot be read: {error.strerror}. Name a file that can.") from None
    number = line = 0
    try:
        with opener(path, "rb") as file:
            encoding = json.detect_encoding(file.read(4))
        with opener(path, "rt", encoding=encoding, errors="surrogateescape") as text:
            for line, value, fault in _Scanner(text).values(is_part):
                number += 1
                yield Record(number, line, value, fault)
    except (EOFError, gzip.BadGzipFile, zlib.error, UnicodeError):
        yield Record(number + 1, line + 1, fault="the rest of the file is damaged")


class _Scanner:
    """Holds only as much of the text as the value at hand needs."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._at = 0
        self._line = 1
        self._indent = 0

    def values(self, is_part: Callable[[Any], bool]) -> Iterator[tuple[int, Any, str]]:
        in_list = False
        while character := self._next_character():
            line = self._line
            if character == "]" and in_list:
                in_list = False
                self._advance(self._at + 1)
            elif character == "[" and not in_list and self._opens_records(is_part):
                in_list = True
                self._advance(self._at + 1)
            else:
                yield (line, *self._value(in_list))
        if in_list:
            yield self._line, None, "the file ends inside a list"

    def _opens_records(self, is_part: Callable[[Any], bool]) -> bool:
        try:
            return not is_part(self._decode(skip=1)[0])
        except (ValueError, RecursionError):
            # A list that is cut off on its first line is a bad line, and the next line is no item of it.
            return re.match(r"\[\s*?[\n\]]", self._text[self._at : self._at + 80]) is not None

    def _value(self, in_list: bool) -> tuple[Any, str]:
        try:
            value, end = self._decode()
        except (ValueError, RecursionError) as error:
            self._skip_value(in_list)
            cause = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else "too large"
            return None, f"it is not valid JSON ({cause})"
        is_text = self._text.isascii() or not _NOT_DECODED.search(self._text, self._at, end)
        self._advance(end)
        return (value, "") if is_text else (None, "it is not Unicode text, as JSON must be")

    def _decode(self, skip: int = 0) -> tuple[Any, int]:
        while True:
            start = _end_of_space(self._text, self._at + skip)
            try:
                return _DECODER.raw_decode(self._text, start)
            except json.JSONDecodeError as error:
                if self._text.find("\n", error.pos) >= 0 or not self._read():
                    raise

    def _skip_value(self, in_list: bool) -> None:
        """Go to the next line that is indented no further than the bad value, and does not close it."""
        next_value = rf"[ \t]{{0,{self._indent}}}[^\s\]}}]"
        following = re.compile(rf"\n(?={next_value}|\])" if in_list else rf"\n(?={next_value})")
        while not (found := following.search(self._text, self._at)):
            if not self._read():
                self._advance(len(self._text))
                return
        self._advance(found.start())

    def _next_character(self) -> str:
        while (end := _end_of_space(self._text, self._at)) == len(self._text):
            if not self._read():
                return ""
        if (line_end := self._text.rfind("\n", self._at, end)) >= 0:
            self._indent = end - line_end - 1
        self._advance(end)
        return self._text[end]

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read(self) -> bool:
        more = self._file.read(max(_CHUNK, len(self._text) - self._at))
        self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)


def _end_of_space(text: str, start: int) -> int:
    found = _BETWEEN_VALUES.match(text, start)
    return found.end() if found else start
