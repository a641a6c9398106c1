"""Says why a request is not the one that was recorded, in words that equal causes share."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pytest_sopbench.core.episode import Call
from pytest_sopbench.core.errors import Stale
from pytest_sopbench.core.json_data import compact_json, shorten
from pytest_sopbench.llm.cassettes.compact import common_length, history_key

_SHOWN_LINES = 8
_ABSENT = "(not set)"

Place = tuple[Any, ...]


class Origins(NamedTuple):
    """What a request was made from."""

    texts: Mapping[str, str]
    """The procedure and the nested ones, by file name."""
    inputs: Mapping[str, Any]
    calls: Sequence[Call]


def what_changed(old: Any, new: Any, origins: Origins) -> Stale:
    if not isinstance(old, dict) or not isinstance(new, dict):
        return Stale("the request changed", _changed_lines(_as_text(old), _as_text(new)))
    history = history_key(new)
    # In the order in which a change causes others: settings, tools, system prompt, conversation.
    keys = sorted(
        {*old, *new}, key=lambda key: (key == history, key == "system", key in ("tools", "toolConfig"), key)
    )
    for key in keys:
        for place, before, after in _differences(old.get(key, _ABSENT), new.get(key, _ABSENT), (key,)):
            if key in ("tools", "toolConfig"):
                return _tools_changed(_specs(old.get(key)), _specs(new.get(key)))
            if key in (history, "system", "instructions"):
                return _text_changed(_kind(new, place), _as_text(before), _as_text(after), origins)
            name = ".".join(map(str, place))
            return Stale(f"the parameter {name} changed", f"- {_as_text(before)}\n+ {_as_text(after)}")
    return Stale("the request changed in a redacted part")


def _differences(old: Any, new: Any, place: Place) -> Iterator[tuple[Place, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in dict.fromkeys([*new, *old]):
            yield from _differences(old.get(key, _ABSENT), new.get(key, _ABSENT), (*place, key))
    elif isinstance(old, list) and isinstance(new, list):
        for index in range(max(len(old), len(new))):
            before, after = (each[index] if index < len(each) else _ABSENT for each in (old, new))
            yield from _differences(before, after, (*place, index))
    elif old != new or type(old) is not type(new):
        yield place, old, new


def _kind(body: Mapping[str, Any], place: Place) -> str:
    if place[0] in ("system", "instructions"):
        return "system prompt"
    node: Any = body
    for step in place:
        try:
            node = node[step]
        except (LookupError, TypeError):
            return "conversation"
        if isinstance(node, dict) and node.get("role") in ("system", "developer"):
            return "system prompt"
        if isinstance(node, dict) and {"tool_use_id", "tool_call_id", "toolResult", "call_id"} & node.keys():
            return "tool result"
    return "image" if {"image", "image_url", "source"} & set(place) else "prompt"


def _text_changed(kind: str, old: str, new: str, origins: Origins) -> Stale:
    if kind == "image":
        return Stale("an image among the inputs changed")
    detail = _changed_lines(old, new)
    for name, text in origins.texts.items():
        if text and (line := _changed_line_of(text, old, new)):
            return Stale(f"{name} line {line} changed", detail)
    if kind == "tool result" or new.startswith("Observation:"):
        return _result_changed(old, new, origins.calls)
    first = _first_changed_line(old, new)
    if kind == "prompt" and (changed := _changed_input(old, new, first, origins.inputs)):
        return Stale(f"the input {changed} changed", detail)
    return Stale(
        f"the {kind} changed"
        if kind != "system prompt"
        else f"the system prompt changed at line {first + 1}",
        detail,
    )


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
    return Stale(
        f"{subject} changed in {field}" if field else f"{subject} changed",
        _changed_lines(_as_text(was), _as_text(now)) + hint,
    )


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _specs(tools: Any) -> dict[str, Any]:
    listed = tools.get("tools", []) if isinstance(tools, dict) else tools or []
    specs = (each.get("function") or each.get("toolSpec") or each for each in listed)
    return {
        spec["name"]: {k: v for k, v in spec.items() if k != "cache_control"}
        for spec in specs
        if "name" in spec
    }


def _tools_changed(old: Mapping[str, Any], new: Mapping[str, Any]) -> Stale:
    for name in dict.fromkeys([*new, *old]):
        if name not in old or name not in new:
            return Stale(f"the tool {name} was {'added' if name in new else 'removed'}")
        for place, before, after in _differences(old[name], new[name], ()):
            lines = _changed_lines(_as_text(before), _as_text(after))
            return Stale(f"the spec of the tool {name} changed", f"{'.'.join(map(str, place))}:\n{lines}")
    return Stale("the order or the settings of the tools changed")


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
