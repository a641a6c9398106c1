"""What all providers share. Recordings hold the requests that they build: see ``former_body``."""

from __future__ import annotations

import base64
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from operator import is_
from typing import Any

from pytest_sopbench.core.errors import Refused, RunStopped, error_text
from pytest_sopbench.core.messages import Image, Message, ToolCall, ToolSpec
from pytest_sopbench.llm.dialect import Dialect, Json
from pytest_sopbench.llm.digest import Part
from pytest_sopbench.llm.faults import missing_key

_SHARED_PARTS_KEPT = 256


@dataclass(slots=True)
class EncodedHistory:
    """A conversation as it was last encoded, so that only what is new need be encoded again."""

    messages: Sequence[Message] = ()
    system: str = ""
    turns: Sequence[Part] = ()


def continues(history: Sequence[Message], earlier: Sequence[Message]) -> bool:
    """Whether a history is the very messages of an earlier one, then a model's reply and any others."""
    known = len(earlier)
    return len(history) > known and history[known].role == "assistant" and all(map(is_, earlier, history))


@dataclass(frozen=True)
class Sampling:
    """What the user chose to set; nothing else is sent."""

    temperature: float | None = None
    max_tokens: int | None = None
    thinking: str | None = None
    """A budget of tokens, ``adaptive``, ``off`` or a level of effort such as ``high``."""


class Provider(ABC):
    """Writes the requests for one model and sends them. Replay never sends, so it never imports the SDK."""

    prefix: str
    """What stands before the colon in ``--sop-model``."""
    dialect: Dialect
    path: str

    def __init__(self, model_id: str, sampling: Sampling) -> None:
        self.model_id = model_id
        self.sampling = sampling
        self.client: Any = None
        self._needs_former = False
        self._connecting = threading.Lock()
        self._systems: dict[str, list[Part]] = {}
        # The specs are kept too, since an id is unique only while its object lives.
        self._tools: dict[tuple[int, ...], tuple[Sequence[ToolSpec], list[Part]]] = {}

    def encode(
        self, messages: Sequence[Message], tools: Sequence[ToolSpec], last: EncodedHistory
    ) -> tuple[Json, EncodedHistory]:
        """Return the request's body, and the history to pass as ``last`` with the next request."""
        known = len(last.messages)
        if not continues(messages, last.messages):
            last, known = EncodedHistory(), 0
        system, turns = last.system, list(last.turns)
        heard: list[Message] = []
        calls: Sequence[ToolCall] = ()
        for message in messages[known:]:
            if message.role == "system":
                system += f"\n\n{message.text}" if system else message.text
            elif message.role != "assistant":
                heard.append(message)
            else:
                if heard:
                    turns += map(Part, self.heard(heard, calls))
                    heard = []
                calls = message.calls
                turns += map(Part, self.said(message))
        if heard:
            turns += map(Part, self.heard(heard, calls))
        body = self.body(self._system_parts(system), self._tool_parts(tools), turns)
        return body, EncodedHistory(tuple(messages), system, turns)

    def _system_parts(self, text: str) -> list[Part]:
        parts = self._systems.get(text)
        if parts is None:
            if len(self._systems) > _SHARED_PARTS_KEPT:
                self._systems.clear()
            blocks = self.system(text) if text.strip() else []
            parts = self._systems[text] = [Part(block) for block in blocks]
        return parts

    def _tool_parts(self, tools: Sequence[ToolSpec]) -> list[Part]:
        if not tools:
            return []
        key = tuple(map(id, tools))
        known = self._tools.get(key)
        if known is None:
            if len(self._tools) > _SHARED_PARTS_KEPT:
                self._tools.clear()
            known = self._tools[key] = tuple(tools), [Part(entry) for entry in self.tools(tools)]
        return known[1]

    def raw_of(self, message: Message) -> Any:
        """Return a reply in this API's own form, if it came from it, so that it goes back unchanged."""
        if message.raw and message.raw[0] == self.dialect.name:
            return message.raw[1]
        return None

    def prepare(self) -> None:
        """Make the SDK's client, once. Not in ``send``, where its import would be timed as the model's."""
        with self._connecting:
            try:
                self.client = self.client or self.connect()
            except Exception as error:
                cause = f"the {self.prefix} client cannot be made: {error_text(error)}"
                raise missing_key(error, [self.dialect]) or RunStopped(cause) from None

    def ask(self, body: Json, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> Json:
        """Call the model with a request that was encoded from these messages and tools."""
        former = self.former_body(body)
        if former is None:
            return self.send(body)
        if self._needs_former:
            return self.send(former)
        try:
            return self.send(body)
        except (Refused, RunStopped) as refusal:
            # An id does not always tell what serves it, and a refusal costs nothing.
            try:
                reply = self.send(former)
            except (Refused, RunStopped):
                raise refusal from None
        self._needs_former = True
        return reply

    def former_body(self, body: Json) -> Json | None:
        """Return the request as release 0.1.0 wrote it, or ``None`` if it is the same.

        Recordings of that form still match, and it is sent to a server that refuses the new one.
        """
        return None

    @abstractmethod
    def system(self, text: str) -> list[Json]: ...

    @abstractmethod
    def tools(self, specs: Sequence[ToolSpec]) -> list[Json]: ...

    @abstractmethod
    def said(self, message: Message) -> list[Json]:
        """Encode one message of the model's."""

    @abstractmethod
    def heard(self, messages: Sequence[Message], calls: Sequence[ToolCall]) -> list[Json]:
        """Encode all that the user and the tools said after a message of the model's, with these calls."""

    @abstractmethod
    def body(self, system: list[Part], tools: list[Part], turns: list[Part]) -> Json: ...

    @abstractmethod
    def connect(self) -> Any:
        """Return the SDK's client."""

    @abstractmethod
    def send(self, body: Json) -> Json:
        """Return the reply's body. A failure that outlasts the SDK's retries is raised as a ``CaseEnded``."""


def base64_of(image: Image) -> str:
    return base64.b64encode(image.data).decode()


def or_empty(text: str) -> str:
    """Providers refuse a block of no text."""
    return text if text.strip() else "(empty)"
