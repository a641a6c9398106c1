"""Says why a request is not the one that was recorded, in words that equal causes share."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from types import MappingProxyType
from typing import Any, NamedTuple

from pytest_sopbench.core.episode import Call
from pytest_sopbench.core.errors import Stale
from pytest_sopbench.core.json_data import compact_json, shorten
from pytest_sopbench.core.messages import Message, ToolSpec
from pytest_sopbench.llm.cassettes.compact import common_length
from pytest_sopbench.llm.dialect import Conversation
from pytest_sopbench.llm.dialects import read_request

_SHOWN_LINES = 8
_ABSENT = "(not set)"

Place = tuple[Any, ...]


class Origins(NamedTuple):
    """What a request was made from."""

    texts: Mapping[str, str]
    """The procedure and the nested ones, by file name."""
    inputs: Mapping[str, Any] = MappingProxyType({})
    calls: Sequence[Call] = ()


def what_changed(path: str, old_body: Any, new_body: Any, origins: Origins) -> Stale:
    old, new = read_request(path, old_body), read_request(path, new_body)
    if old and new and (stale := _conversation_changed(old, new, origins)):
        return stale
    if not isinstance(old_body, dict) or not isinstance(new_body, dict):
        return Stale("the request changed", _changed_lines(_as_text(old_body), _as_text(new_body)))
    return _parameter_changed(old_body, new_body) or Stale("the request changed in a redacted part")


def _conversation_changed(old: Conversation, new: Conversation, origins: Origins) -> Stale | None:
    """Look in the order in which one change causes others: settings, tools, system prompt, messages."""
    if stale := _parameter_changed(old.settings, new.settings) or _tools_changed(old.tools, new.tools):
        return stale
    if _as_text(old.system) != _as_text(new.system):
        return _text_changed("system prompt", _as_text(old.system), _as_text(new.system), origins)
    for before, after in zip_longest(old.messages, new.messages):
        if before is None or after is None or (before.role, before.calls) != (after.role, after.calls):
            return Stale("the conversation changed", _changed_lines(_told(before), _told(after)))
        if before.images != after.images:
            return Stale("an image among the inputs changed")
        if _as_text(before.text) != _as_text(after.text):
            kind = "tool result" if after.role == "tool" else "prompt"
            return _text_changed(kind, _as_text(before.text), _as_text(after.text), origins)
    return None


def _told(message: Message | None) -> str:
    if message is None:
        return _ABSENT
    calls = [f"{call.name} {compact_json(call.arguments)} (id {call.id})" for call in message.calls]
    return "\n".join([f"{message.role}: {message.text}", *calls])


def _parameter_changed(old: dict[str, Any], new: dict[str, Any]) -> Stale | None:
    for key in sorted({*old, *new}):
        for place, before, after in _differences(old.get(key, _ABSENT), new.get(key, _ABSENT), (key,)):
            name = ".".join(map(str, place))
            return Stale(f"the parameter {name} changed", _changed_lines(_as_text(before), _as_text(after)))
    return None


def _differences(old: Any, new: Any, place: Place) -> Iterator[tuple[Place, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in dict.fromkeys([*new, *old]):
            yield from _differences(old.get(key, _ABSENT), new.get(key, _ABSENT), (*place, key))
    elif isinstance(old, list) and isinstance(new, list):
        for index, (before, after) in enumerate(zip_longest(old, new, fillvalue=_ABSENT)):
            yield from _differences(before, after, (*place, index))
    elif old != new or type(old) is not type(new):
        yield place, old, new


def _text_changed(kind: str, old: str, new: str, origins: Origins) -> Stale:
    detail = _changed_lines(old, new)
    for name, text in origins.texts.items():
        if text and (line := _changed_line_of(text, old, new)):
            return Stale(f"{name} line {line} changed", detail)
    if kind == "tool result" or new.startswith("Observation:"):
        return _result_changed(old, new, origins.calls)
    first = _first_changed_line(old, new)
    if kind == "prompt" and (changed := _changed_input(old, new, first, origins.inputs)):
        return Stale(f"the input {changed} changed", detail)
    if kind == "system prompt":
        return Stale(f"the system prompt changed at line {first + 1}", detail)
    return Stale(f"the {kind} changed", detail)


def _changed_line_of(text: str, old: str, new: str) -> int | None:
    """The first changed line of ``text``, if the change lies within it."""
    start = new.find(text)
    if start < 0 or (text in old and old != new and len(old) - len(text) <= len(new) - len(text)):
        return None
    line = _first_changed_line(old, new) - new.count("\n", 0, start) + 1
    ends_alike = old.endswith(new[start + len(text) :])
    return line if 1 <= line <= text.count("\n") + 2 and (text not in old or ends_alike) else None


def _changed_input(old: str, new: str, line: int, inputs: Mapping[str, Any]) -> str | None:
    lines = new.split("\n")
    for name, value in inputs.items():
        if isinstance(value, str) and value in new and value not in old:
            return name
    changed = lines[line] if line < len(lines) else ""
    return next((name for name in inputs if changed.startswith(f"{name}: ")), None)


def _result_changed(old: str, new: str, calls: Sequence[Call]) -> Stale:
    before, after = (_json_or_text(text.removeprefix("Observation:").strip()) for text in (old, new))
    tool = next((call.tool for call in reversed(calls) if after in (call.result, call.text.strip())), None)
    place, was, now = next(_differences(before, after, ()), ((), old, new))
    field = ".".join(step for step in place if isinstance(step, str))
    subject = f"the result of {tool}" if tool else "a tool's result"
    hint = "\nIf it differs on every run, declare it: @tool(volatile=True)."
    if tool is None:
        hint = "\nIf it differs on every run, leave it out of matching with --sop-mask=REGEX."
    return Stale(
        f"{subject} changed in {field}" if field else f"{subject} changed",
        _changed_lines(_as_text(was), _as_text(now)) + hint,
    )


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _tools_changed(old_specs: Sequence[ToolSpec], new_specs: Sequence[ToolSpec]) -> Stale | None:
    old = {spec.name: vars(spec) for spec in old_specs}
    new = {spec.name: vars(spec) for spec in new_specs}
    for name in new | old:
        if name not in old or name not in new:
            return Stale(f"the tool {name} was {'added' if name in new else 'removed'}")
        for place, before, after in _differences(old[name], new[name], ()):
            lines = _changed_lines(_as_text(before), _as_text(after))
            return Stale(f"the spec of the tool {name} changed", f"{'.'.join(map(str, place))}:\n{lines}")
    if list(old) == list(new):
        return None
    advice = "If a library takes it from a set, record and replay with PYTHONHASHSEED=0."
    return Stale("the order of the tools changed", advice)


def _as_text(value: Any) -> str:
    return value.replace("\r\n", "\n") if isinstance(value, str) else compact_json(value)


def _first_changed_line(old: str, new: str) -> int:
    return common_length(old.split("\n"), new.split("\n"))


def _changed_lines(old: str, new: str) -> str:
    same = _first_changed_line(old, new)
    before, after = old.split("\n")[same:], new.split("\n")[same:]
    while before and after and before[-1] == after[-1]:
        del before[-1], after[-1]
    lines: list[str] = []
    for kind, i, j, k, m in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            skip = _equal_start(before[i], after[k]) if kind == "replace" else 0
            lines += [f"- {_from(skip, line)}" for line in before[i:j]]
            lines += [f"+ {_from(skip, line)}" for line in after[k:m]]
    more = [f"and {len(lines) - _SHOWN_LINES} more lines"] if len(lines) > _SHOWN_LINES else []
    return "\n".join(lines[:_SHOWN_LINES] + more)


def _equal_start(one: str, other: str) -> int:
    """How much of two long lines to leave out, so that their difference is in view."""
    same = common_length(one, other)
    return same - 60 if same > 120 else 0


def _from(skip: int, line: str) -> str:
    return shorten(f"...{line[skip:]}" if 0 < skip < len(line) else line)
