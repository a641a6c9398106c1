"""What goes to a model and comes back, in terms that no provider owns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol

from pytest_sopbench.core.frozen import frozen

Role = Literal["system", "user", "assistant", "tool"]
Stop = Literal["end", "cut_off", "refusal", "malformed", "paused"]


@dataclass(frozen=True)
class Image:
    """A picture among a case's inputs."""

    path: Path
    media_type: str

    @cached_property
    def data(self) -> bytes:
        return self.path.read_bytes()


@dataclass(frozen=True)
class ToolSpec:
    """A tool as a model is told of it. ``schema`` is the JSON schema of its arguments."""

    name: str
    description: str
    schema: Mapping[str, Any]


@frozen
class ToolCall:
    """A model's request to run a tool. ``arguments`` stays text if it was not a JSON object."""

    id: str
    name: str
    arguments: Mapping[str, Any] | str


@frozen
class Message:
    """One turn of a conversation with a model."""

    role: Role
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    images: tuple[Image, ...] = ()
    call_id: str = ""
    is_error: bool = False
    stop: Stop = "end"
    # The provider's name and its own form of a reply, so that thinking blocks go back unchanged.
    raw: tuple[str, Any] | None = field(default=None, repr=False, compare=False)
    name: str = ""
    """On a tool's result, the tool."""


def stop_reason(reply: Message) -> str:
    reasons = {"cut_off": "the reply was cut off at the token limit", "refusal": "the model refused"}
    return reasons.get(reply.stop, "the provider reported a malformed reply")


def why_broken(reply: Message) -> str | None:
    """``None`` for a reply that an agent can go on from."""
    return None if reply.stop in ("end", "paused") else stop_reason(reply)


@frozen
class Usage:
    """What model calls took. ``input_tokens`` includes cached ones; an unknown cost is ``None``."""

    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    seconds: float = 0.0

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
            self.seconds + other.seconds,
        )


NO_USAGE = Usage()


class Model(Protocol):
    """The selected model, as an agent sees it."""

    def complete(
        self, messages: str | Sequence[Message | Mapping[str, Any]], tools: Sequence[ToolSpec] = ()
    ) -> Message:
        """Return the model's next message. A dict needs ``role`` and ``content``."""
        ...
