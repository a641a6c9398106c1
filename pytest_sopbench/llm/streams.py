"""The framing of streamed responses: server-sent events, JSON lines and AWS event streams."""

import base64
import json
import struct
import zlib
from collections.abc import Iterator

from pytest_sopbench.core.json_data import compact_json
from pytest_sopbench.llm.dialect import Json


def is_stream(content_type: str) -> bool:
    return "event-stream" in content_type or "eventstream" in content_type or "ndjson" in content_type


def events_of(content: str | bytes) -> list[Json]:
    """Return the events of a stream of text, or of an AWS event stream, which is given as bytes."""
    if isinstance(content, bytes):
        return list(_aws_events(content))
    events = []
    for line in content.split("\n"):
        data = line.removeprefix("data:").strip()
        if data.startswith("{"):
            events.append(json.loads(data))
    return events


def with_events(content: str | bytes, events: list[Json]) -> str | bytes:
    """Return the same stream, with these in place of the events that ``events_of`` found."""
    if isinstance(content, bytes):
        return b"".join(_aws_frames(content, events))
    new_events = iter(events)
    lines = []
    for line in content.split("\n"):
        if events_of(line):
            line = ("data: " if line.startswith("data:") else "") + compact_json(next(new_events))
        lines.append(line)
    return "\n".join(lines)


def _aws_events(content: bytes) -> Iterator[Json]:
    from botocore.eventstream import EventStreamBuffer, ParserError

    buffer = EventStreamBuffer()
    buffer.add_data(content)
    try:
        for message in buffer:
            payload = json.loads(message.payload)
            kind = message.headers.get(":event-type", "error")
            yield json.loads(base64.b64decode(payload["bytes"])) if kind == "chunk" else {kind: payload}
    except ParserError as error:
        raise ValueError(str(error)) from None


def _aws_frames(content: bytes, events: list[Json]) -> Iterator[bytes]:
    """A frame is two lengths, their checksum, the headers, the payload and a checksum of it all."""
    start = 0
    for event in events:
        length, headers_length = struct.unpack_from(">II", content, start)
        headers = content[start + 12 : start + 12 + headers_length]
        if b"chunk" in headers:
            payload = {"bytes": base64.b64encode(compact_json(event).encode()).decode()}
        else:
            [payload] = event.values()
        body = headers + compact_json(payload).encode()
        yield _with_checksum(_with_checksum(struct.pack(">II", len(body) + 16, headers_length)) + body)
        start += length


def _with_checksum(data: bytes) -> bytes:
    return data + struct.pack(">I", zlib.crc32(data))
