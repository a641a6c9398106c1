"""What every log format is read into."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from pytest_sopbench.core.json_data import parse_json

_CONVERSATION_KEYS = (
    *("conversation_id", "conversationId", "thread_id", "threadId"),
    *("session_id", "sessionId"),
)


@dataclass(frozen=True, kw_only=True)
class LogEntry:
    """One model call of a log, or a whole conversation, or the sign that a tool ran."""

    request: Any = None
    """A request's body or a list of messages, in any format that a dialect reads."""
    response: Any = None
    """A reply's body, its stream's events, or the model's message."""
    whole: bool = False
    """``request`` is a stored conversation, so that no response is due."""
    conversation: str = ""
    """The id that the entries of one conversation share."""
    name: str = ""
    """What to call a conversation that has no such id, if this is its first entry."""
    time: float = 0.0
    """Orders a conversation's entries. Equal times keep the order of the files."""
    columns: Mapping[str, Any] = field(default_factory=dict)
    """What rules may read as a case's columns."""
    failed: bool = False
    """The call ended in an error, so that no response is due."""
    missing: str = ""
    """Why the messages are not there, and how to capture them, if they are not."""
    lost_its_start: bool = False
    """The first messages of the request were dropped."""
    may_be_chained: bool = False
    """The request may continue an earlier response, and the log would not say so."""
    tool: str = ""
    """If the entry is the run of a tool, its name."""
    trace: str = ""
    span: str = ""
    parent: str = ""
    response_id: str = ""
    is_call: bool = True
    """False for an entry that only ties its trace to a conversation, or its span to a parent."""

    def __post_init__(self) -> None:
        """A log may hold anything where an id is due, and that must cost only its own record."""
        for name in ("conversation", "name", "tool", "trace", "span", "parent", "response_id"):
            value = getattr(self, name)
            if type(value) is int or value is None:
                object.__setattr__(self, name, "" if value is None else str(value))
            elif not isinstance(value, str):
                raise TypeError(f"the {name} of a LogEntry must be text")
        if not math.isfinite(self.time):
            raise ValueError("the time of a LogEntry must be a finite number")


def conversation_id(*tables: Any) -> str:
    """The first conversation id, under any of its usual names, that these objects hold."""
    for table in tables:
        for key in _CONVERSATION_KEYS if isinstance(table, dict) else ():
            if table.get(key) not in (None, ""):
                return str(table[key])
    return ""


def parsed(value: Any) -> Any:
    """Containers hold bodies as objects or as JSON text."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return parse_json(value)
    return value


def as_object(value: Any) -> dict[str, Any]:
    value = parsed(value)
    return value if isinstance(value, dict) else {}


def seconds(time: Any) -> float:
    """A number, or a time in ISO 8601, which is in UTC unless it says otherwise."""
    if not time or isinstance(time, int | float):
        return float(time or 0)
    moment = datetime.fromisoformat(time)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
