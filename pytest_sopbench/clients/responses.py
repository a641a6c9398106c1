"""A live response, made fit to store."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pytest_sopbench.errors import Outage
from pytest_sopbench.models.streams import assembled, events_of
from pytest_sopbench.plain import compact_json
from pytest_sopbench.recording.cassette import JSON
from pytest_sopbench.recording.privacy import Privacy
from pytest_sopbench.recording.request import Request

_STREAMED_TEXTS = ("text", "partial_json", "thinking", "content", "arguments", "delta", "reasoning_content")


@dataclass(frozen=True)
class Response:
    status: int
    content_type: str
    content: str | bytes


def read_response(vcr_response: dict[str, Any]) -> Response:
    from vcr.filters import decode_response

    decoded = decode_response({**vcr_response, "body": {"string": vcr_response["body"].get("string", b"")}})
    types = [values for name, values in decoded["headers"].items() if name.lower() == "content-type"]
    content_type = (types[0][0] if types else JSON).partition(";")[0].strip()
    content = decoded["body"]["string"]
    if "eventstream" not in content_type:
        try:
            content = content.decode()
        except UnicodeDecodeError:
            content = bytes(content)
    return Response(decoded["status"]["code"], content_type, content)


def concealed(response: Response, request: Request, privacy: Privacy) -> str | bytes:
    content = response.content
    if isinstance(content, bytes):
        whole = assembled(events_of(content)) if "eventstream" in response.content_type else None
        if privacy.conceal(whole, request) != whole:
            raise Outage(
                "a Bedrock stream holds text to redact, which cannot be done. Call it without streaming."
            )
        return content
    if "event-stream" in response.content_type:
        return _concealed_stream(content, request, privacy)
    try:
        return compact_json(privacy.conceal(json.loads(content), request))
    except ValueError:
        return privacy.concealer(request)(content)


def _concealed_stream(content: str, request: Request, privacy: Privacy) -> str:
    """A secret can be split over several events, so each text is first gathered into its first one."""
    events = events_of(content)
    pieces: dict[tuple[Any, ...], list[dict[str, Any]]] = defaultdict(list)
    for event in events:
        for place, holder in _streamed_texts(event, ()):
            pieces[place].append(holder)
    for place, holders in pieces.items():
        whole = "".join(holder[place[-1]] for holder in holders)
        for holder in holders:
            holder[place[-1]], whole = whole, ""
    hidden = privacy.conceal(events, request)
    if hidden == events:
        return content
    rewritten = iter(hidden)
    lines = content.split("\n")
    return "\n".join(f"data: {compact_json(next(rewritten))}" if events_of(line) else line for line in lines)


def _streamed_texts(node: Any, place: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], dict[str, Any]]]:
    if isinstance(node, list):
        for item in node:
            yield from _streamed_texts(item, place)
    elif isinstance(node, dict):
        place = (*place, node.get("index"), node.get("item_id"))
        for key, value in node.items():
            if key in _STREAMED_TEXTS and isinstance(value, str) and "delta" in (*place, key):
                yield (*place, key), node
            else:
                yield from _streamed_texts(value, (*place, key))
