"""Files and values as the text that detectors search, and quotations from it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pytest_sopbench.checks.deliverables.contents import (
    JSON_SUFFIXES,
    SEPARATORS,
    Content,
    Unreadable,
    as_grids,
    as_json,
    as_text,
    suffix_of,
)
from pytest_sopbench.core.json_data import shorten

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


def readable_file(path: str, content: Content) -> str:
    with suppress(Unreadable):
        if suffix_of(path) in JSON_SUFFIXES:
            return readable(as_json(path, content))
        if suffix_of(path) in SEPARATORS or not isinstance(content, str):
            grids = as_grids(path, content, _separator(content) if isinstance(content, str) else "")
            return "\n\n".join("\n".join(map(_row, rows)) for rows in grids.values())
    return as_text(content)


def _separator(text: str) -> str:
    """Where commas mark decimals, spreadsheets save CSV with semicolons or tabs."""
    lines = text.strip().split("\n")[:20]
    return next((mark for mark in "\t;" if 2 * sum(mark in line for line in lines) > len(lines)), ",")


def readable(value: Any) -> str:
    return "\n".join(_lines(value, ""))


def _lines(value: Any, label: str) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _lines(item, f"{key}: ")
    elif not isinstance(value, list | tuple):
        yield f"{label}{value}"
    elif value and all(isinstance(item, dict) and item.keys() == value[0].keys() for item in value):
        yield from (label, _row(value[0]))
        yield from (_row([readable(item[key]) for key in value[0]]) for item in value)
        yield ""
    else:
        for item in value:
            yield from _lines(item, label)


def _row(cells: Any) -> str:
    return "| " + " | ".join(" ".join(cell.replace("|", "/").split()) for cell in cells) + " |"


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def quoted(text: str, start: int = 0, end: int | None = None) -> str:
    """The text, or a part of it with some of its line on either side, in quotes."""
    if end is not None:
        before, after = text[max(start - 40, 0) : start], text[end : end + 30]
        text = before.rpartition("\n")[2] + text[start:end] + after.partition("\n")[0]
    return repr(shorten(" ".join(text.split()), 120))
