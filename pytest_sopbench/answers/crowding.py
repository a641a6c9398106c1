"""Bound the work on a reply that is packed with syntax, as when a model repeats itself without end."""

import re
from collections import deque

from pytest_sopbench.answers.names import Names

_MOST_MARKS = 200_000
_MOST_MENTIONS = 10_000
_REACH = 30_000
_UNINDENTED_LINE = re.compile(r"\n(?=\S)")


def is_crowded(text: str) -> bool:
    """Tell whether a text holds too many lines, tags and values to parse them all."""
    return len(text) > _MOST_MARKS and sum(map(text.count, "\n<|{[,:&\\")) > _MOST_MARKS


def part_to_read(text: str, names: Names) -> tuple[int, int]:
    """Return the span of the whole text, or in a crowded one the span round the last name of an output."""
    mentions = deque(re.finditer(names.pattern, text, re.IGNORECASE), _MOST_MENTIONS + 1)
    if not mentions:
        return 0, 0
    if len(mentions) <= _MOST_MENTIONS and not is_crowded(text):
        return 0, len(text)
    last = mentions[-1].start()
    start, end = max(0, last - _REACH), last + _REACH
    if start and (line := _UNINDENTED_LINE.search(text, start, last + 1)):
        return line.end(), end
    # Cut from the object that holds them, the records of a history would pass for answers.
    brace = max(0, text.rfind("{", 0, last))
    is_nested = text.count("{", 0, brace) > text.count("}", 0, brace)
    return (0, 0) if start and is_nested else (start, end)
