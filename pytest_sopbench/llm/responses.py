"""A live response made fit to store, and a stored one made fit to play."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pytest_sopbench.core.json_data import compact_json
from pytest_sopbench.llm.cassettes.cassette import JSON
from pytest_sopbench.llm.dialects.streams import events_of, with_events
from pytest_sopbench.llm.redactor import Redactor
from pytest_sopbench.llm.request import Request

_STREAMED_TEXTS = frozenset(
    {"text", "partial_json", "thinking", "content", "arguments", "delta", "reasoning_content", "input"}
)


@dataclass(frozen=True)
class Response:
    status: int
    content_type: str
    content: str | bytes


def read_response(status: int, received_headers: Mapping[str, str], body: bytes) -> Response:
    headers = {name.lower(): value for name, value in received_headers.items()}
    content_type = headers.get("content-type", JSON)
    content = decompressed(body, headers.get("content-encoding"))
    # Clients read text/* by its charset, and everything else the same without it.
    kept_type = content_type if content_type.startswith("text/") else content_type.partition(";")[0].strip()
    if "eventstream" not in content_type:
        with suppress(UnicodeDecodeError):
            return Response(status, kept_type, content.decode())
    return Response(status, kept_type, content)


def decompressed(content: bytes, encoding: str | None) -> bytes:
    """httpx knows every encoding that it asks for. Some clients have decoded the body already."""
    if not encoding:
        return content
    import httpx2

    try:
        return httpx2.Response(200, headers={"content-encoding": encoding}, content=content).content
    except httpx2.DecodingError:
        return content


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def concealed(response: Response, request: Request, privacy: Redactor) -> str | bytes:
    """The content itself, byte for byte, if it holds nothing to hide."""
    content = response.content
    if events := _events(content, response.content_type):
        # A secret can be split over several events, so each text is first gathered into its first one.
        _gather_texts(events)
        hidden = privacy.conceal(events, request)
        return content if hidden == events else with_events(content, hidden)
    if isinstance(content, bytes):
        return content
    try:
        value = json.loads(content)
    except ValueError:
        return privacy.concealer(request)(content)
    hidden = privacy.conceal(value, request)
    return content if hidden == value else compact_json(hidden)


def revealed(content: str | bytes, content_type: str, request: Request, privacy: Redactor) -> str | bytes:
    if isinstance(content, str):
        return privacy.reveal(content, request)
    stored = compact_json(_events(content, content_type))
    whole = privacy.reveal(stored, request)
    return content if whole == stored else with_events(content, json.loads(whole))


def is_whole(response: Response) -> bool:
    """For a reply in a format that we do not know: whether it at least arrived in one piece."""
    if "eventstream" not in response.content_type:
        return bool(response.content)
    events = _events(response.content, response.content_type)
    return bool(events) and not any("error" in event for event in events)


def _events(content: str | bytes, content_type: str) -> list[dict[str, Any]]:
    if ("eventstream" if isinstance(content, bytes) else "event-stream") in content_type:
        with suppress(ValueError):
            return events_of(content)
    return []


def _gather_texts(events: list[dict[str, Any]]) -> None:
    pieces: dict[tuple[Any, ...], list[dict[str, Any]]] = defaultdict(list)
    for place, holder in _streamed_texts(events, ()):
        pieces[place].append(holder)
    for place, holders in pieces.items():
        whole = "".join(holder[place[-1]] for holder in holders)
        for holder in holders:
            holder[place[-1]], whole = whole, ""


def _streamed_texts(node: Any, place: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], dict[str, Any]]]:
    if isinstance(node, list):
        for item in node:
            yield from _streamed_texts(item, place)
    elif isinstance(node, dict):
        place = (*place, node.get("index", node.get("contentBlockIndex")), node.get("item_id"))
        for key, value in node.items():
            if key in _STREAMED_TEXTS and isinstance(value, str) and "delta" in (*place, key):
                yield (*place, key), node
            else:
                yield from _streamed_texts(value, (*place, key))
