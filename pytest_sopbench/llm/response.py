"""A response as it is stored and played, and changes to the text in it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from pytest_sopbench.core.json_data import compact_json, parse_json
from pytest_sopbench.llm import dialects
from pytest_sopbench.llm.dialect import Dialect, Json, Reply
from pytest_sopbench.llm.streams import events_of, is_stream, with_events

JSON = "application/json"
LINK_HEADERS = ("location", "link")
_STREAMED_KEYS = frozenset(key for dialect in dialects.DIALECTS for key in dialect.streamed_keys)
_PIECE_KEYS = frozenset(dialect.piece_key for dialect in dialects.DIALECTS)
_INDEX_KEYS = sorted({key for dialect in dialects.DIALECTS for key in dialect.index_keys})


class Response(NamedTuple):
    """Its content is decompressed, and is text unless it is binary."""

    content: str | bytes
    content_type: str = JSON
    status: int = 200
    links: tuple[tuple[str, str], ...] = ()
    """The headers that tell a client where to go next. No other is kept."""

    @classmethod
    def from_http(cls, status: int, headers: Mapping[str, str], body: bytes) -> "Response":
        headers = {name.lower(): value for name, value in headers.items()}
        body = _decompressed(body, headers.get("content-encoding"))
        content_type = headers.get("content-type", JSON)
        # Clients read text/* by its charset, and everything else the same without it.
        if not content_type.startswith("text/"):
            content_type = content_type.partition(";")[0].strip()
        links = tuple((name, headers[name]) for name in LINK_HEADERS if name in headers)
        if "eventstream" not in content_type:
            with suppress(UnicodeDecodeError):
                return cls(body.decode(), content_type, status, links)
        return cls(body, content_type, status, links)

    @property
    def headers(self) -> dict[str, str]:
        # SDKs will not parse a reply without its type.
        return {"content-type": self.content_type, **dict(self.links)}

    @property
    def is_redirect(self) -> bool:
        return 300 <= self.status < 400 and "location" in self.headers

    @property
    def body(self) -> bytes:
        return self.content.encode() if isinstance(self.content, str) else self.content

    def data(self) -> Any:
        """Return the content as JSON values, a stream as the list of its events, or else ``None``."""
        try:
            return events_of(self.content) if is_stream(self.content_type) else parse_json(self.content)
        except (ValueError, LookupError, TypeError):
            return None

    def gathered_data(self) -> Any:
        """Return the data with each text of a stream in its first event, since a word can span several."""
        data = self.data()
        if data and is_stream(self.content_type):
            _gather_texts(data)
        return data

    def reply(self, expected: Dialect | None = None) -> Reply | None:
        return dialects.read_reply(self.data(), expected)

    def is_whole(self) -> bool:
        """For a reply in a format that we do not know: whether it at least arrived in one piece."""
        if "eventstream" not in self.content_type:
            return bool(self.content)
        events = self.data()
        return bool(events) and not any("error" in event for event in events)

    def changed(self, change: Callable[[Any], Any]) -> "Response":
        """Apply ``change`` to the data, or to plain text. If it changes nothing, every byte is kept."""
        data = self.gathered_data()
        if not data:
            is_text = isinstance(self.content, str)
            return self._replace(content=change(self.content)) if is_text else self
        new = change(data)
        if new == data:
            return self
        if is_stream(self.content_type):
            return self._replace(content=with_events(self.content, new))
        return self._replace(content=compact_json(new))


def _decompressed(content: bytes, encoding: str | None) -> bytes:
    """httpx knows every encoding that it asks for. Some clients have decoded the body already."""
    if not encoding:
        return content
    import httpx2

    try:
        return httpx2.Response(200, headers={"content-encoding": encoding}, content=content).content
    except httpx2.DecodingError:
        return content


def _gather_texts(events: list[Json]) -> None:
    holders: dict[tuple[Any, ...], list[Json]] = defaultdict(list)
    for place, holder in _streamed_texts(events, ()):
        holders[place].append(holder)
    for (*_, key), pieces in holders.items():
        whole = "".join(piece[key] for piece in pieces)
        for piece in pieces:
            piece[key], whole = whole, ""


def _streamed_texts(node: Any, place: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Json]]:
    """Yield each object that holds a piece of text, with a place that the pieces of one text share."""
    if isinstance(node, list):
        for item in node:
            yield from _streamed_texts(item, place)
    elif isinstance(node, dict):
        place += tuple(str(node.get(key)) for key in _INDEX_KEYS)
        for key, value in node.items():
            if key in _STREAMED_KEYS and isinstance(value, str) and _PIECE_KEYS.intersection((*place, key)):
                yield (*place, key), node
            else:
                yield from _streamed_texts(value, (*place, key))
