"""Read the one JSON object that a reply gives as its answer."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from pytest_sopbench.answers.literals import Found, find_objects
from pytest_sopbench.answers.names import Label
from pytest_sopbench.answers.reasoning import is_crowded, without_reasoning
from pytest_sopbench.answers.statements import CUT_OFF, Statement, is_asserted, settle

_LABEL = Label("answer", "answer")
_LEFT_OPEN = re.compile(r"[{\[,]\s*+(?:\w++\s*+)?\Z")


class UnreadableError(Exception):
    """The reply holds no one answer. The message says why."""


def offered_objects(reply: str, keys: Collection[str]) -> list[dict[str, Any]]:
    """The objects that a reply offers as an answer with these keys, the likeliest first."""
    text = without_reasoning(reply.replace("\r\n", "\n"))
    if is_crowded(text):
        raise UnreadableError("the reply holds too many lines and values to be one answer")
    objects = list(find_objects(text))
    if any(found.value is None and _matters(text, found, keys) for found in objects):
        raise UnreadableError("the reply's JSON is broken or cut off")
    whole = [(found, found.value) for found in reversed(objects) if found.value is not None]
    if not whole:
        raise UnreadableError("the reply holds no JSON object")
    found, answer = max(whole, key=lambda pair: sum(key in pair[1] for key in keys))
    _check_stated(text, found, objects[-1].end)
    return [answer, *(other for _, other in whole if other is not answer and _is_rival(other, answer, keys))]


def _matters(text: str, broken: Found, keys: Collection[str]) -> bool:
    """Braces in prose do no harm, unless they run to the end or name a key of the answer."""
    inside = text[broken.start : broken.end]
    return not text[broken.end :].strip() or any(key in inside for key in keys)


def _check_stated(text: str, found: Found, last_end: int) -> None:
    before, rest = text[: found.start].rstrip(), text[last_end:].strip()
    left_open = _LEFT_OPEN.search(rest[-100:])
    if left_open and (left_open[0][0] != "," or rest == ","):
        raise UnreadableError("the reply's JSON is broken or cut off")
    if before.endswith("[") or text[found.end :].lstrip().startswith("]"):
        raise UnreadableError("the reply is a list, not one JSON object")
    statement = Statement(found.start, found.end, _LABEL, found.value, "object")
    if not is_asserted(text, found.start) or settle(text, [statement])[_LABEL.output] is CUT_OFF:
        raise UnreadableError("the reply hedges or withdraws its answer")


def _is_rival(other: Mapping[str, Any], answer: Mapping[str, Any], keys: Collection[str]) -> bool:
    """A quoted record may share a key with the answer, but it has keys of its own and lacks others."""
    return other.keys() <= {*answer, *keys} or all(key in other for key in keys if key in answer)
