"""Encodings, ids and token counts that the APIs share."""

import base64
import hashlib
import json
import secrets
import struct
import zlib
from dataclasses import dataclass, field

# Ids and signatures describe themselves, so that a conversation may go on against another Provider,
# as it does when the start of a recording is replayed and the rest is recorded.
THINKING_MARK = "Tk9"


@dataclass(frozen=True)
class Response:
    """An HTTP response."""

    body: bytes
    status: int = 200
    content_type: str = "application/json"
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Usage:
    """Token counts. ``fresh`` is the input that was neither read from the cache nor written to it."""

    fresh: int
    read: int
    written: int
    output: int

    @property
    def input(self):
        return self.fresh + self.read + self.written


def tokens(size):
    """One token for four bytes, rounded up."""
    return (size + 3) // 4


def thinking_tokens(reply):
    """The part of a reply's output tokens that went on thinking."""
    return tokens(len((reply.thinking or "").encode()))


def new_id(prefix, reply=None):
    """A random id. Pass the reply for the id of one of its calls."""
    return prefix + secrets.token_hex(11) + (THINKING_MARK if reply and reply.thinking is not None else "")


def came_with_thinking(call_id):
    return call_id.endswith(THINKING_MARK)


def signature(thinking):
    return base64.b64encode(hashlib.sha256(thinking.encode()).digest()).decode()


def halves(text):
    """Split text for a stream, so that a client which keeps only one delta is found out."""
    middle = len(text) // 2
    return [part for part in (text[:middle], text[middle:]) if part]


def encode(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def server_sent_events(events, newline=b"\n"):
    """A response of (name or None, data) pairs."""
    lines = ((f"event: {name}\n".encode() if name else b"") + b"data: " + data for name, data in events)
    body = b"\n\n".join(lines) + b"\n\n"
    return Response(body.replace(b"\n", newline), content_type="text/event-stream; charset=utf-8")


def aws_event_stream(events):
    """A response of (name, JSON value) pairs in AWS's binary framing."""
    body = b"".join(_frame(name, encode(value)) for name, value in events)
    return Response(body, content_type="application/vnd.amazon.eventstream")


def _frame(event, payload):
    string_type = 7
    fields = {":event-type": event, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", string_type, len(value)) + value.encode()
        for name, value in fields.items()
    )
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    return _with_checksum(_with_checksum(prelude) + headers + payload)


def _with_checksum(data):
    return data + struct.pack(">I", zlib.crc32(data))
