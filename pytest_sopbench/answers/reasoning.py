"""The part of a reply that is read: not what a model thought or quoted, nor all of an endless repetition."""

import re
from bisect import bisect
from collections import deque

from pytest_sopbench.answers.literals import find_objects
from pytest_sopbench.answers.names import Names

ASIDES = (
    r"think(?:ing)?|thoughts?|reason(?:ing)?|scratch[_ ]?pad|analysis|reflection|rationale|explanation"
    r"|justification|(?:inner|internal)[_ ]monologue|(?:thought|thinking)[_ ]process|chain[_ ]of[_ ]thought"
    r"|draft|example|observation|(?:tool|function)[_ ](?:results?|response|output|calls?|use)"
)
_MARK = re.compile(
    rf"<(?P<end>/?)(?:\w{{1,20}}:)?(?P<name>{ASIDES})(?:\s[^<>]{{0,200}}+)?(?<!/)>|<!--|-->", re.IGNORECASE
)
_MOST_MARKS = 200_000
_MOST_MENTIONS = 10_000
_REACH = 30_000
_UNINDENTED_LINE = re.compile(r"\n(?=\S)")


def without_reasoning(text: str, names: Names | None = None) -> str:
    """Return the text outside reasoning blocks and comments. A block named after an output stays."""
    text = text.replace("[THINK]", "<think>").replace("[/THINK]", "</think>")
    kept: list[str] = []
    resume = depth = 0
    block = ""
    unclosed: int | None = None
    marks = list(_MARK.finditer(text))
    if names and (outputs := set(filter(names.find, {mark["name"] or "" for mark in marks}))):
        marks = [mark for mark in marks if mark["name"] not in outputs]
    objects = find_objects(text) if marks and not is_crowded(text) else ()
    edges = [edge for found in objects if found.value is not None for edge in (found.start, found.end)]
    last_end = {_name(mark): mark.start() for mark in marks if _is_end(mark)}
    for mark in marks:
        name = _name(mark)
        if depth:
            if name == block and (_is_end(mark) or _starts_line(text, mark.start())):
                depth = 0 if mark.start() == last_end[name] else depth + (-1 if _is_end(mark) else 1)
                resume = mark.end()
        elif text[mark.start() - 1 : mark.start()] == "`" or bisect(edges, mark.start()) % 2:
            continue
        elif _is_end(mark):
            # Some servers put the opening tag in the prompt, so the reply starts inside the block.
            if name in ("think", "thinking"):
                kept, resume = [], mark.end()
        elif last_end.get(name, -1) > mark.start():
            kept.append(text[resume : mark.start()])
            block, depth = name, 1
        elif _starts_line(text, mark.start()) or text[mark.end() : mark.end() + 1] not in " .,":
            unclosed = mark.start()
            break
    return "\n".join([*kept, text[resume:unclosed]])


def _name(mark: re.Match[str]) -> str:
    return (mark["name"] or "").lower()


def _is_end(mark: re.Match[str]) -> bool:
    return bool(mark["end"]) or mark[0] == "-->"


def _starts_line(text: str, at: int) -> bool:
    return text[max(0, at - 40) : at].rstrip(" \t")[-1:] in ("", "\n")


def is_crowded(text: str) -> bool:
    """Tell whether a text holds too many lines, tags and values to parse them all."""
    return len(text) > _MOST_MARKS and sum(map(text.count, "\n<|{[,:&\\")) > _MOST_MARKS


def part_to_read(text: str, names: Names) -> tuple[int, int]:
    """Return the span of the whole text, or in a crowded one the span round the last name of an output."""
    mentions = deque(re.finditer(rf"{names.pattern}|\\boxed", text, re.IGNORECASE), _MOST_MENTIONS + 1)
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
