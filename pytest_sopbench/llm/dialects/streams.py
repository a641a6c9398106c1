"""Puts a streamed reply together as the body that the same call would have had unstreamed."""

import base64
import json
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pytest_sopbench.core.json_data import compact_json
from pytest_sopbench.llm.dialects.base import parsed

Json = dict[str, Any]


def events_of(content: str | bytes) -> list[Json]:
    """The events of a server-sent stream, given as text, or of an AWS event stream, given as bytes."""
    if isinstance(content, bytes):
        return list(_aws_events(content))
    data = (line[5:].strip() for line in content.split("\n") if line.startswith("data:"))
    return [json.loads(each) for each in data if each.startswith("{")]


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


def with_events(content: str | bytes, events: list[Json]) -> str | bytes:
    """The same stream, with these in place of the events that ``events_of`` found."""
    if isinstance(content, bytes):
        return b"".join(_aws_frames(content, events))
    new = iter(events)
    lines = content.split("\n")
    return "\n".join(f"data: {compact_json(next(new))}" if events_of(line) else line for line in lines)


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


def assembled(events: list[Json]) -> Json | None:
    """``None`` if the stream broke off, held an error, or is in no format that we know."""
    if not events or any(event.get("error") for event in events):
        return None
    if events[0].get("type") == "message_start":
        return _anthropic(events)
    if any("choices" in event for event in events):
        return _chat(events)
    if "messageStart" in events[0]:
        return _converse(events)
    ended = events[-1].get("type") in ("response.completed", "response.incomplete")
    return events[-1]["response"] if ended else None


def _anthropic(events: list[Json]) -> Json | None:
    body = {**events[0]["message"], "usage": dict(events[0]["message"].get("usage") or {})}
    blocks: dict[int, Json] = {}
    pieces: dict[int, list[str]] = defaultdict(list)
    for event in events:
        if event["type"] == "content_block_start":
            blocks[event["index"]] = event["content_block"]
            pieces[event["index"]].append(event["content_block"].get("text", ""))
        elif event["type"] == "content_block_delta":
            pieces[event["index"]].append(
                event["delta"].get("text") or event["delta"].get("partial_json") or ""
            )
        elif event["type"] == "message_delta":
            body |= event["delta"]
            body["usage"] |= {key: count for key, count in (event.get("usage") or {}).items() if count}
    whole = {index: "".join(pieces[index]) for index in blocks}
    body["content"] = [
        {**block, "input": parsed(whole[index] or block["input"])}
        if "input" in block
        else {**block, "text": whole[index]}
        for index, block in blocks.items()
    ]
    return body if body.get("stop_reason") else None


def _chat(events: list[Json]) -> Json | None:
    choices = [choice for event in events for choice in event.get("choices") or () if not choice.get("index")]
    deltas = [choice.get("delta") or {} for choice in choices]
    calls: dict[int, Json] = defaultdict(lambda: {"id": "", "function": {"name": "", "arguments": ""}})
    for piece in (piece for delta in deltas for piece in delta.get("tool_calls") or ()):
        call = calls[piece.get("index", 0)]
        call["id"] = piece.get("id") or call["id"]
        for key in ("name", "arguments"):
            call["function"][key] += (piece.get("function") or {}).get(key) or ""
    reason = next((choice["finish_reason"] for choice in choices if choice.get("finish_reason")), None)
    message = {
        "content": "".join(each.get("content") or "" for each in deltas),
        "tool_calls": list(calls.values()),
    }
    usage = next((event["usage"] for event in reversed(events) if event.get("usage")), None)
    return {"choices": [{"message": message, "finish_reason": reason}], "usage": usage} if reason else None


def _converse(events: list[Json]) -> Json | None:
    body: Json = {}
    uses: dict[int, Json] = {}
    pieces: dict[int, list[str]] = defaultdict(list)
    for event in events:
        body |= event.get("messageStop", {}) | event.get("metadata", {})
        if (start := event.get("contentBlockStart")) and "toolUse" in start.get("start", {}):
            uses[start["contentBlockIndex"]] = start["start"]["toolUse"]
        if part := event.get("contentBlockDelta"):
            piece = part["delta"].get("text") or part["delta"].get("toolUse", {}).get("input") or ""
            pieces[part["contentBlockIndex"]].append(piece)
    whole = {index: "".join(pieces[index]) for index in sorted({*uses, *pieces})}
    content = [
        {"toolUse": {**uses[index], "input": parsed(text)}} if index in uses else {"text": text}
        for index, text in whole.items()
    ]
    return {**body, "output": {"message": {"content": content}}} if "stopReason" in body else None
