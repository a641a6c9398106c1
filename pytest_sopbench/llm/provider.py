"""What all providers share. The request bodies that they build are part of the recording format."""

from __future__ import annotations

import base64
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import is_
from typing import Any

from pytest_sopbench.core.errors import RunStopped, error_text
from pytest_sopbench.core.messages import Image, Message, ToolSpec
from pytest_sopbench.llm.digest import Part
from pytest_sopbench.llm.faults import missing_credentials

Json = dict[str, Any]

DEFAULT_MAX_TOKENS = 8192
EMPTY_TEXT = "(empty)"
_SHARED_PARTS_KEPT = 256


class Memo:
    """A conversation as last encoded: its messages, system prompt and turns. One value, for threads."""

    last: tuple[Sequence[Message], str, list[Part]] = ((), "", [])


@dataclass(frozen=True)
class Sampling:
    """What the user chose to set; nothing else is sent."""

    temperature: float | None = None
    max_tokens: int | None = None
    thinking: str | None = None
    """A budget of tokens, ``adaptive``, ``off`` or a level of effort such as ``high``."""

    @property
    def token_limit(self) -> int:
        budget = int(self.thinking) if self.thinking and self.thinking.isdigit() else 0
        return self.max_tokens or DEFAULT_MAX_TOKENS + budget

    def claude_thinking(self) -> Json:
        if self.thinking is None:
            return {}
        if self.thinking.isdigit():
            return {"thinking": {"type": "enabled", "budget_tokens": int(self.thinking)}}
        if self.thinking in ("off", "adaptive"):
            return {"thinking": {"type": "disabled" if self.thinking == "off" else "adaptive"}}
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": self.thinking}}


class Provider(ABC):
    """One model behind one API. Only ``send`` needs the SDK, so replay never imports it."""

    api: str
    path: str

    def __init__(self, model_id: str, sampling: Sampling) -> None:
        self.model_id, self.sampling = model_id, sampling
        self._systems: dict[str, list[Part]] = {}
        # The specs are kept too, since an id is unique only while its object lives.
        self._tools: dict[tuple[int, ...], tuple[Sequence[ToolSpec], list[Part]]] = {}
        self.client: Any = None
        self._connecting = threading.Lock()

    def encode(self, messages: Sequence[Message], tools: Sequence[ToolSpec], memo: Memo) -> Json:
        """The request body. Of a history that has only grown since the last call, the rest is encoded."""
        earlier, system, turns = memo.last
        grew = len(messages) > len(earlier) and messages[len(earlier)].role == "assistant"
        if not (grew and all(map(is_, earlier, messages))):
            earlier, system, turns = (), "", []
        news = messages[len(earlier) :]
        for message in news:
            if message.role == "system":
                system += f"\n\n{message.text}" if system else message.text
        turns = turns[:]
        for group in _groups(news):
            turns += map(Part, self.turns(group))
        memo.last = tuple(messages), system, turns
        return self.body(self._system_parts(system), self._tool_parts(tools), turns)

    def _system_parts(self, text: str) -> list[Part]:
        parts = self._systems.get(text)
        if parts is None:
            if len(self._systems) > _SHARED_PARTS_KEPT:
                self._systems.clear()
            parts = self._systems[text] = [Part(each) for each in self.system(text)] if text.strip() else []
        return parts

    def _tool_parts(self, tools: Sequence[ToolSpec]) -> list[Part]:
        key = tuple(map(id, tools))
        known = self._tools.get(key)
        if known is None:
            if len(self._tools) > _SHARED_PARTS_KEPT:
                self._tools.clear()
            known = self._tools[key] = (
                tuple(tools),
                [Part(each) for each in self.tools(tools)] if tools else [],
            )
        return known[1]

    def prepare(self) -> None:
        """Make the SDK's client, once. Not in ``send``, where its import would be timed as the model's."""
        with self._connecting:
            try:
                self.client = self.client or self.connect()
            except Exception as error:
                cause = f"the {self.api} client cannot be made: {error_text(error)}"
                raise missing_credentials(error) or RunStopped(cause) from None

    @abstractmethod
    def system(self, text: str) -> list[Json]: ...

    @abstractmethod
    def tools(self, specs: Sequence[ToolSpec]) -> list[Json]: ...

    @abstractmethod
    def turns(self, group: Sequence[Message]) -> list[Json]:
        """One assistant message, or all that the other side said between two."""

    @abstractmethod
    def body(self, system: list[Part], tools: list[Part], turns: list[Part]) -> Json: ...

    @abstractmethod
    def connect(self) -> Any: ...

    @abstractmethod
    def send(self, body: Json) -> Json:
        """Call the model. A failure that outlasts the SDK's retries is raised as a ``CaseEnded``."""


def _groups(messages: Sequence[Message]) -> Iterator[list[Message]]:
    group: list[Message] = []
    for message in messages:
        if message.role == "assistant":
            if group:
                yield group
            yield [message]
            group = []
        elif message.role != "system":
            group.append(message)
    if group:
        yield group


def raw_of(message: Message, dialect: str) -> Any:
    return message.raw[1] if message.raw and message.raw[0] == dialect else None


def base64_of(image: Image) -> str:
    return base64.b64encode(image.data).decode()


def or_empty(text: str) -> str:
    """Providers refuse a block of no text."""
    return text if text.strip() else EMPTY_TEXT
