"""Answers given as the members of an object."""

import re
from collections.abc import Iterator, Mapping

from pytest_sopbench.answers.literals import MAX_DEPTH, Found, either
from pytest_sopbench.answers.names import Label, Names, field_key
from pytest_sopbench.answers.reasoning import ASIDES
from pytest_sopbench.answers.statements import CUT_OFF, Statement, is_asserted
from pytest_sopbench.answers.values import matches

_ASIDE_KEY = re.compile(
    rf"(?:{ASIDES.replace('[_ ]?', '').replace('[_ ]', '')})s?|(?:previous|prior|initial|original|rejected).*"
    r"|alternatives?|options?|candidates?|history|inputs?|arguments|parameters"
)


def members(root: Mapping[str, object], names: Names) -> dict[Label, object]:
    """Return each output's value: under its own name if possible, and as near the top as possible."""
    best: dict[str, tuple[tuple[bool, bool, int], Label, object]] = {}
    for depth, key, value in _walk(root):
        label = names.find(key)
        if not label or (not label.own and (depth or isinstance(value, Mapping))):
            continue
        rank = (label.weak, not label.key.endswith(field_key(label.output)), depth)
        if label.output not in best or rank < best[label.output][0]:
            best[label.output] = rank, label, value
        elif rank == best[label.output][0] and not matches(best[label.output][2], value):
            best[label.output] = rank, label, either(best[label.output][2], value)
    return {label: value for _, label, value in best.values()}


def object_statements(text: str, objects: list[Found], names: Names) -> Iterator[Statement]:
    """Yield what the objects of a reply say."""
    member = re.compile(rf"(?<!\w)({names.pattern})[\"'”’]?\s*+(?::|\Z)", re.IGNORECASE)
    for found in objects:
        if found.value is None:
            labels = map(names.find, member.findall(text, found.start, found.end))
            given: dict[Label, object] = {label: CUT_OFF for label in labels if label}
        else:
            given = members(found.value, names) if found.value else {}
        if given and is_asserted(text, found.start):
            for label, value in given.items():
                yield Statement(found.start, found.end, label, value, "object", label.weak)


def _walk(root: Mapping[str, object]) -> Iterator[tuple[int, str, object]]:
    queue: list[tuple[int, object]] = [(0, root)]
    seen: set[int] = set()
    for depth, node in queue:
        if depth > MAX_DEPTH or id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, list | tuple):
            queue.extend((depth, item) for item in node if isinstance(item, Mapping))
        elif isinstance(node, Mapping):
            for key, value in node.items():
                yield depth, str(key), value
                if isinstance(value, Mapping | list | tuple) and not _ASIDE_KEY.fullmatch(
                    field_key(str(key))
                ):
                    queue.append((depth + 1, value))
