"""Writes the requests of one conversation, and spares a replay the writing of those that it has recorded.

A request that continues another is decided by that one and by the messages that were added. A recording keeps
a key of those two beside the request's digest, so a replay can look the digest up. Where no key fits, the
request is written out: a key can save work, but its absence makes nothing stale.
"""

import marshal
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from operator import is_
from typing import Any, NamedTuple

from pytest_sopbench.core.json_data import digest
from pytest_sopbench.core.messages import Message, ToolSpec
from pytest_sopbench.llm.dialect import Json
from pytest_sopbench.llm.provider import EncodedHistory, Provider, continues
from pytest_sopbench.llm.request import Request, without_account

# Later versions write equal values differently, by which of them are one object.
_MARSHAL_VERSION = 2


class _Written(NamedTuple):
    history: tuple[Message, ...]
    tools: tuple[ToolSpec, ...]
    request: Request


class RequestWriter:
    """``digests`` are those of the recording that is being played, by their requests' keys.

    With ``None``, requests get no keys. That is for the user's code, which may change what it sent before.
    """

    def __init__(self, provider: Provider, digests: Mapping[str, str] | None) -> None:
        self._provider = provider
        self._digests = digests
        self._path = without_account(provider.path)
        self._encoded = EncodedHistory()
        self._last: _Written | None = None

    def write(self, messages: Sequence[Message], specs: Sequence[ToolSpec]) -> Request:
        provider, path, last = self._provider, self._path, self._last
        history, tools = tuple(messages), tuple(specs)
        digests = self._digests
        key = _key(last, history, tools) if last and digests is not None else ""
        request: Request
        if last and digests and key in digests:
            encode = partial(_encoded_anew, provider, history, tools)
            request = _UnwrittenRequest(last.request, digests[key], encode)
            request.former = lambda: _former_request(provider, path, encode())
        else:
            body, self._encoded = provider.encode(history, tools, self._encoded)
            request = Request.of("POST", path, body, provider.dialect)
            request.former = partial(_former_request, provider, path, body)
        request.key = key
        self._last = _Written(history, tools, request)
        return request


class _UnwrittenRequest(Request):
    """A request whose digest is known. Its body is made only if something reads it."""

    def __init__(self, previous: Request, digest: str, encode: Callable[[], Json]) -> None:
        self.method, self.path, self.dialect = previous.method, previous.path, previous.dialect
        self.model, self.is_model_call = previous.model, previous.is_model_call
        self.digest, self.former_digest = digest, ""
        self._encode = encode

    @cached_property
    def body(self) -> Any:
        return self._encode()


def _key(last: _Written, history: tuple[Message, ...], tools: tuple[ToolSpec, ...]) -> str:
    """Return an empty text unless the request continues the last one, with the same tools."""
    if not continues(history, last.history):
        return ""
    if len(tools) != len(last.tools) or not all(map(is_, tools, last.tools)):
        return ""
    parts: list[Any] = [last.request.digest]
    for message in history[len(last.history) :]:
        if message.role == "system":
            # It joins the system prompt, of which a blank start is not in the last digest.
            return ""
        parts += message.role, message.text, message.images, message.call_id, message.is_error
        parts += message.stop, message.raw, message.name, len(message.calls)
        for call in message.calls:
            parts += call.id, call.name, call.arguments
    try:
        # The bytes are only hashed, never loaded. JSON would take as long as writing the request.
        return digest(marshal.dumps(parts, _MARSHAL_VERSION), 24)
    except ValueError:
        # An image, or a value of the user's own type.
        return ""


def _encoded_anew(provider: Provider, history: Sequence[Message], tools: Sequence[ToolSpec]) -> Json:
    return provider.encode(history, tools, EncodedHistory())[0]


def _former_request(provider: Provider, path: str, body: Json) -> Request | None:
    former = provider.former_body(body)
    return Request.of("POST", path, former, provider.dialect) if former else None
