"""Read JSON and its near misses: Python quoting, bare words, comments and trailing commas.

The standard parser is no use here. It refuses these, and each refusal costs time in proportion to
the offset, which is quadratic on a reply full of braces.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from types import MappingProxyType

MAX_DEPTH = 64

_SPACE = re.compile(r"(?:\s++|//[^\n]*+|#[ ][^\n]*+)*+")
_BARE_KEY = r"""[^\s:{}\[\],"'<][^:{}\[\],\n<]{0,100}+"""
_OBJECT_START = re.compile(rf"""\{{(?=\s*+(?:["'“‘}}]|//|{_BARE_KEY}:))""")
_KEY = re.compile(_BARE_KEY)
_BARE_ITEM = re.compile(r"[^,{}\[\]\n]++")
_BARE_MEMBER = re.compile(r"(?:[^,{}\[\]\n ]++| (?!//|# )|(?<=\d),(?=\d{3}\b))++")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,400})(\.[0-9]{1,400})?([eE][+-]?[0-9]{1,3})?")
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = MappingProxyType(dict(zip("ntrbf\\/\"'", "\n\t\r\b\f\\/\"'", strict=True)))
_CONSTANTS = MappingProxyType(
    {"true": True, "True": True, "false": False, "False": False, "null": None, "None": None}
)
# A quote ends a string only where the structure goes on, so an unescaped apostrophe does no harm.
_STRINGS = MappingProxyType(
    {
        left: rf"(?s)((?:[^\\{right}]++|\\.|{right}(?![ \t]*+(?:[,:}}\]\r\n]|//|# |\Z)))*+){right}"
        for left, right in ('""', "''", "“”", "‘’")
    }
)


@dataclass(frozen=True)
class Found:
    """Where an object stands in a text. Its value is None if it is broken or cut off."""

    start: int
    end: int
    value: dict[str, object] | None


def find_objects(text: str) -> Iterator[Found]:
    """Yield the top-level objects of a text, reading each character once."""
    parser = _Parser(text)
    while opening := _OBJECT_START.search(text, parser.at):
        parser.at = opening.start()
        try:
            value = parser.members(0)
        except _BrokenError:
            value = None
        yield Found(opening.start(), parser.at, value)


def parse_literal(text: str) -> object:
    """Return the list or dict that is the whole text, or else the text."""
    if text.startswith(("[", "{")):
        parser = _Parser(text)
        with suppress(_BrokenError):
            value = parser.value(_BARE_ITEM, 0)
            if parser.at == len(text):
                return value
    return text


def either(*values: object) -> str:
    """Stand for different values offered at once, in a form that matches none of them."""
    return " or ".join(dict.fromkeys(repr(value)[:200] for value in values))


class _BrokenError(Exception):
    """The text is no literal, or ends before the literal does."""


class _Parser:
    """A recursive-descent parser that keeps its position in ``at``."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def peek(self) -> str:
        self.take(_SPACE)
        if self.at >= len(self.text):
            raise _BrokenError
        return self.text[self.at]

    def take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.at)
        if not found:
            raise _BrokenError
        self.at = found.end()
        return found[0]

    def value(self, bare: re.Pattern[str], depth: int) -> object:
        first = self.peek()
        if depth > MAX_DEPTH:
            self.at = len(self.text)
            raise _BrokenError
        if first == "{":
            return self.members(depth)
        if first == "[":
            return [self.value(_BARE_ITEM, depth + 1) for _ in self.entries("]")]
        return self.string() if first in _STRINGS else _scalar(self.take(bare).strip())

    def entries(self, closing: str) -> Iterator[str]:
        self.at += 1
        while (first := self.peek()) != closing:
            yield first
            if self.peek() == ",":
                self.at += 1
        self.at += 1

    def members(self, depth: int) -> dict[str, object]:
        members: dict[str, object] = {}
        for first in self.entries("}"):
            key = self.string() if first in _STRINGS else self.take(_KEY).strip()
            if self.peek() != ":":
                raise _BrokenError
            self.at += 1
            value = self.value(_BARE_MEMBER, depth + 1)
            members[key] = value if members.get(key, value) == value else either(members[key], value)
        return members

    def string(self) -> str:
        found = re.compile(_STRINGS[self.text[self.at]]).match(self.text, self.at + 1)
        if not found:
            self.at = len(self.text)
            raise _BrokenError
        self.at = found.end()
        if "\\" not in found[1]:
            return found[1]
        # The round trip joins the halves of a character that was escaped as a surrogate pair.
        return _ESCAPE.sub(_unescape, found[1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescape(escape: re.Match[str]) -> str:
    code = escape[0][1:]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, escape[0])


def _scalar(word: str) -> object:
    if number := _NUMBER.fullmatch(word):
        return float(word) if number[1] or number[2] else int(word)
    return _CONSTANTS.get(word, word)
