"""What a dialect must know of its API, and the neutral forms into which it reads."""

from __future__ import annotations

import base64
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pytest_sopbench.core.json_data import compact_json, parse_json
from pytest_sopbench.core.messages import Image, Message, ToolSpec
from pytest_sopbench.llm.endpoint import Endpoint

Json = dict[str, Any]


class Tokens(NamedTuple):
    """What one call took. ``input`` includes the tokens read from and written to the cache."""

    input: int = 0
    cache_read: int = 0
    cache_written: int = 0
    output: int = 0


class Reply(NamedTuple):
    """A model's answer to one request."""

    message: Message
    tokens: Tokens
    hosted_calls: tuple[str, ...] = ()
    """The tools that the provider itself called for the model, as on a remote MCP server."""
    outage: str = ""
    """Why this is no answer, although it came with the status of one."""
    former_reading: Message | None = None
    """The message as release 0.1.0 read it, if that differs. The recordings of that release depend on it."""


class Conversation(NamedTuple):
    """What one request tells a model."""

    system: str
    messages: list[Message]
    tools: list[ToolSpec]
    settings: Json


class Dialect(ABC):
    """One API's wire format. A method may raise on a body that is not in that format."""

    name: str
    path_pattern: re.Pattern[str]
    """Finds the API's own part of a URL's path."""
    history_key = "messages"
    prompt_keys: tuple[str, ...] = ("system", "tools")
    """The keys of a request, beside the history, that are not settings."""
    call_id_keys: tuple[str, ...] = ("id",)
    cache_key = ""
    """The key that marks where a cached prefix ends. Frameworks put it on whichever block comes last."""
    opaque_keys: tuple[str, ...] = ()
    """Keys whose text the provider checks byte for byte, so that no pattern may change it."""
    opaque_blocks: tuple[str, ...] = ()
    """Types of block whose ``id`` and ``data`` are such text."""
    signed_keys: tuple[str, ...] = ()
    """Keys with a model's thinking under them, which may be redacted on disk but must go back unchanged."""
    signature_keys: tuple[str, ...] = ()
    """Keys, or ``TYPE.KEY``, that are never changed in a reply, though masks apply to them in matching."""
    streamed_keys: tuple[str, ...] = ()
    """Keys whose text a stream sends in pieces, somewhere under ``piece_key``."""
    piece_key = "delta"
    index_keys: tuple[str, ...] = ("index",)
    """Keys that tell the pieces of one streamed text from those of another."""
    endpoints: tuple[Endpoint, ...] = ()
    """The variables by which its SDKs are sent to the recording proxy."""
    key_variables = "the key"
    no_key_signs: tuple[str, ...] = ()
    """What the SDKs say when they find no credentials."""
    expired_login_signs: tuple[str, ...] = ()
    login_command = ""
    stored_unread = False
    """Release 0.1.0 recorded this API without reading it. So that those recordings hold, the whole path is
    matched, a recorded reply need not be readable, and its raw text makes the digest of the replies."""

    def stored_path(self, path: str, body: Any) -> str | None:
        """Return the path without the prefix of any gateway, or ``None`` if the request is not this API's."""
        found = self.path_pattern.search(path)
        if found is None:
            return None
        return path if self.stored_unread else found[0]

    def model(self, path: str, body: Json) -> str:
        return str(body.get("model", ""))

    def carries_other_formats(self, path: str) -> bool:
        """Whether the bodies on this path are in the format of each model's maker."""
        return False

    def has_known_reply(self, path: str, body: Any) -> bool:
        """Whether a reply that cannot be read must be broken, and not merely in another format."""
        return True

    def is_request(self, body: Json) -> bool:
        """Whether a body that came by an unknown path is in this format."""
        return isinstance(body.get(self.history_key), list)

    def read_request(self, body: Json) -> Conversation:
        messages = self.read_history(body)
        system = [self.read_system(body)]
        system += [message.text for message in messages if message.role == "system"]
        settings = {}
        for key, value in body.items():
            if key != self.history_key and key not in self.prompt_keys:
                settings[key] = value
        return Conversation(
            system="\n\n".join(filter(None, system)),
            messages=[message for message in messages if message.role != "system"],
            tools=list(self.read_tools(body)),
            settings=settings,
        )

    def read_history(self, body: Json) -> list[Message]:
        messages: list[Message] = []
        for turn in body.get(self.history_key) or ():
            messages += self.read_turn(turn)
        return messages

    def read_system(self, body: Json) -> str:
        return text_of(body.get("system"))

    @abstractmethod
    def read_turn(self, turn: Json) -> Iterator[Message]:
        """Read one entry of a history, which may hold several results and a user's words."""

    @abstractmethod
    def read_tools(self, body: Json) -> Iterator[ToolSpec]: ...

    @abstractmethod
    def is_result(self, item: Json) -> bool:
        """Whether this turn or block is a tool's result that names its call by an id."""

    @abstractmethod
    def read_reply(self, body: Json) -> Reply | None:
        """Return ``None`` if the body is not a reply of this API."""

    @abstractmethod
    def assemble(self, events: list[Json]) -> Json | None:
        """Return a stream as one body; ``None`` if it broke off or is not this API's."""

    def sent_back(self, body: Json) -> Json | None:
        """Return a reply as the next request usually holds it. Recordings refer to this, so it is fixed."""
        return None

    def advice_on_unknown_model(self, model: str) -> str:
        return "Check the id and the base URL."

    def better_api(self, refusal: str) -> str | None:
        """Return the prefix of ``--sop-model`` to use, if a refusal says that the model needs another API."""
        return None


@dataclass(frozen=True)
class InlineImage(Image):
    """A picture that came in a request, as base64 or as a URL."""

    source: str = field(default="", repr=False)

    @cached_property
    def data(self) -> bytes:
        return base64.b64decode(self.source.rpartition("base64,")[2])


def inline_image(media_type: str | None, source: object) -> Image:
    return InlineImage(Path(), media_type or "image/*", str(source))


def user_turn(texts: Iterable[str], images: Iterable[Image]) -> Iterator[Message]:
    """Yield the user's message, unless the turn held nothing but results."""
    message = Message("user", "\n".join(filter(None, texts)), images=tuple(images))
    if message.text or message.images:
        yield message


def text_of(content: Any) -> str:
    """Return the text of a string, a block or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if not isinstance(content, dict):
        return str(content or "")
    if "json" in content:
        return compact_json(content["json"])
    return str(content.get("text") or "")


def arguments_of(arguments: Any) -> Json | str:
    """Return a tool call's arguments as an object, or else as the text that the model wrote."""
    if isinstance(arguments, dict):
        return arguments
    try:
        value = parse_json(arguments or "{}")
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else str(arguments)


def count(usage: Mapping[str, Any] | None, key: str) -> int:
    """Read a count of tokens. Gateways send one as text, as a float or not at all."""
    try:
        value = usage[key] if usage else 0
        return value if type(value) is int and value >= 0 else max(int(float(value)), 0)
    except (LookupError, TypeError, ValueError, OverflowError):
        return 0
