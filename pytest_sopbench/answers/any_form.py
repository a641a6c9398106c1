"""Read an answer in any form: objects, tags, boxes, tables, labelled lines or a bare value."""

import re

from pytest_sopbench.answers.lines import line_statements
from pytest_sopbench.answers.literals import Found, find_objects
from pytest_sopbench.answers.names import Names
from pytest_sopbench.answers.objects import object_statements
from pytest_sopbench.answers.reasoning import is_crowded, part_to_read, without_reasoning
from pytest_sopbench.answers.statements import CUT_OFF, is_withdrawn, settle
from pytest_sopbench.answers.tables import table_statements
from pytest_sopbench.answers.tags import box_statements, tag_statements, unboxed, unfenced

_LIST = re.compile(r"[\[{]|[-*+•] |1[.)] ")
_LAST_WORD = re.compile(r"[.!]\n\n++(?![-*+•] |\d+[.)] )([^\n<:|]{1,60}+)\Z")
_ESCAPED_TAG = re.compile(r"(?:&lt;|\\<)(/?[\w -]{1,100}+)(?:&gt;|\\?>)")
_SYNTAX = ":：=<>|\n -→\\"
_STAND_INS = "".join(chr(0xFDD0 + index) for index in range(len(_SYNTAX)))
_DEFUSE = str.maketrans(_SYNTAX, _STAND_INS)
_RESTORE = str.maketrans(_STAND_INS, _SYNTAX)


def read_any_form(reply: str, names: Names) -> dict[str, object]:
    """Return what a reply writes for each output."""
    text = without_reasoning(reply.replace("\r\n", "\n").replace("\r", "\n"), names).strip("\ufeff \n")
    start, end = part_to_read(text, names)
    if part := text[start:end]:
        values = _stated(part, names)
        if not values and not start and _ESCAPED_TAG.search(part):
            values = _stated(without_reasoning(_ESCAPED_TAG.sub(r"<\1>", part), names), names)
        if values:
            if end < len(text) and is_withdrawn(text, end - 100):
                return {}
            return {name: value for name, value in values.items() if value is not CUT_OFF}
    bare = _unnamed(unfenced(text)) if len(names.outputs) == 1 else ""
    return {names.outputs[0]: bare} if bare else {}


def _unnamed(text: str) -> str:
    """Return the value of a reply that names no output: its short last paragraph, or all of it."""
    if last := _LAST_WORD.search(text):
        return last[1]
    return text if ("\n" not in text or _LIST.match(text)) and not is_crowded(text) else ""


def _stated(text: str, names: Names) -> dict[str, object]:
    objects = list(find_objects(text))
    prose = _defused(text, objects)
    statements = [
        *object_statements(text, objects, names),
        *tag_statements(prose, names),
        *box_statements(prose, names),
        *table_statements(prose, names),
        *line_statements(prose, names),
    ]
    return {name: _restored(value) for name, value in settle(prose, statements).items()}


def _defused(text: str, objects: list[Found]) -> str:
    """Swap the punctuation inside objects for noncharacters, so that no other reader sees a field there."""
    parts: list[str] = []
    at = 0
    for found in objects:
        inside = text[found.start : found.end].rstrip()
        parts += text[at : found.start], inside.translate(_DEFUSE)
        at = found.start + len(inside)
    return "".join([*parts, text[at:]])


def _restored(value: object) -> object:
    if isinstance(value, list):
        return [item.translate(_RESTORE) if isinstance(item, str) else item for item in value]
    return unboxed(value.translate(_RESTORE)) if isinstance(value, str) else value
