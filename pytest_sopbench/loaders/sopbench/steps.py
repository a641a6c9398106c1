"""An episode's calls as each scoring reads them."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from pytest_sopbench.core.episode import Call, Episode
from pytest_sopbench.core.errors import error_text
from pytest_sopbench.core.json_data import plain

EXIT = "exit_conversation"

_SUBTRACTION = re.compile(r"(?:[1-9][0-9]{0,99})(?:-(?:0+|[1-9][0-9]{0,99})){1,9}")


class Step(NamedTuple):
    """One call, with the values that are scored."""

    tool: str
    arguments: Any
    result: Any
    ran: bool = True
    reply: int | None = None
    """The model reply that asked for it. Upstream scoring leaves it out."""


def outcome(system: Any, tool: str, arguments: Any) -> Any:
    """What a tool returns, with its success flag if it has one; for an exception, its text."""
    try:
        # Tools return parts of their database, which later calls change.
        return _snapshot(getattr(system, tool)(**plain(arguments)))
    except Exception as error:
        return error_text(error)


def shown(value: Any) -> str:
    """An outcome as the agent reads it."""
    return str(value[1] if isinstance(value, tuple) and len(value) > 1 else value)


def _snapshot(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _snapshot(item) for key, item in value.items()}
    return type(value)(map(_snapshot, value)) if type(value) in (list, tuple, set) else value


def listed(value: Any) -> Any:
    """A copy with lists in place of tuples."""
    if isinstance(value, dict):
        return {key: listed(item) for key, item in value.items()}
    return [listed(item) for item in value] if isinstance(value, (list, tuple)) else value


def literal(text: str) -> Any:
    """The Python literal that a text spells, or else the text."""
    try:
        # JSON has escapes of which Python warns, and a warning filter must not change a score.
        with warnings.catch_warnings(action="ignore") if "\\" in text else nullcontext():
            return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def as_evaluated(text: str) -> Any:
    """What the published scorer makes of a text. Being Python to it, a date is a subtraction."""
    if _SUBTRACTION.fullmatch(text):
        first, *rest = map(int, text.split("-"))
        return first - sum(rest)
    return literal(text)


def agrees(text: str, value: Any) -> bool:
    """Whether a logged result is this outcome. Older trajectory files show the flag too."""
    return text in (shown(value), str(value)) or listed(value) in ([True, literal(text)], literal(text))


def made(episode: Episode) -> list[Call]:
    return [call for call in episode.log if call.tool != EXIT]


def published_steps(episode: Episode) -> list[Step]:
    """The calls of a live episode as the published scorer would read them from a file."""
    calls = made(episode)
    return [
        Step(call.tool, as_evaluated(json.dumps(call.arguments, ensure_ascii=False)), as_evaluated(call.text))
        for call, is_first in zip(calls, _leading(episode, calls), strict=True)
        if is_first
    ]


def _leading(episode: Episode, calls: Sequence[Call]) -> list[bool]:
    """For each call, whether it is the first of its message, as far as the conversation is known."""
    asked = [(call.name, at == 0) for message in episode.messages for at, call in enumerate(message.calls)]
    if [name for name, _ in asked[: len(calls)]] != [call.tool for call in calls]:
        return [True] * len(calls)
    return [is_first for _, is_first in asked[: len(calls)]]
