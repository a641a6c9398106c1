"""Read the final answer out of a reply."""

import re
from collections.abc import Mapping, Sequence

from pytest_sopbench.answers.literals import find_objects
from pytest_sopbench.answers.names import Names, names_for
from pytest_sopbench.answers.reasoning import without_reasoning
from pytest_sopbench.answers.remarks import remarked

_PLAIN_TAG = re.compile(r"<([\w -]{1,100}+)>([^<>&{`:：=|\n]{0,10000}+)</\1>\s*+")
_PLAIN_PROSE = re.compile(r"(?:[^<{|]*[.!][ \r]?\n)?\s*+")


def read_answer(reply: str | Mapping[str, object], outputs: Sequence[str]) -> dict[str, object]:
    """Return the value that a reply gives for each output. An output with no answer is left out."""
    names = names_for(tuple(outputs))
    if isinstance(reply, str):
        written = _closing_tags(reply, names) or _any_form(reply, names)
        return {name: remarked(written[name]) for name in names.outputs if name in written}
    from pytest_sopbench.answers.objects import members

    values = {label.output: value for label, value in members(reply, names).items()}
    return {name: values[name] for name in names.outputs if name in values}


def json_objects(text: str) -> list[dict[str, object]]:
    """Return the complete top-level objects of a reply, in order, outside reasoning blocks."""
    return [found.value for found in find_objects(without_reasoning(text)) if found.value is not None]


def _any_form(reply: str, names: Names) -> dict[str, object]:
    # Its many patterns are slow to compile, and most runs need none of them.
    from pytest_sopbench.answers.any_form import read_any_form

    return read_any_form(reply, names)


def _closing_tags(reply: str, names: Names) -> dict[str, object] | None:
    """Read the usual reply quickly: finished sentences, then one plain tag for each output."""
    at = reply.find("<")
    if at < 0 or (at and not _PLAIN_PROSE.fullmatch(reply, 0, at)):
        return None
    values: dict[str, object] = {}
    while tag := _PLAIN_TAG.match(reply, at):
        label = names.find(tag[1])
        if not label or label.weak or label.output in values:
            return None
        values[label.output] = tag[2].strip()
        at = tag.end()
    return values if at == len(reply) and len(values) == len(names.outputs) else None
