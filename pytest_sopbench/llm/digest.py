"""The digest on which requests are matched. It is part of the recording format."""

from functools import lru_cache
from typing import Any

from pytest_sopbench.core.json_data import canonical_json, digest, map_texts


class Part(dict[str, Any]):
    """A piece of a request that is sent many times and never changed, so its digest can be kept."""

    __slots__ = ("fingerprint",)

    def __init__(self, content: dict[str, Any]) -> None:
        self.update(content)
        self.fingerprint = _of_json(content)


def request_digest(method: str, path: str, body: Any) -> str:
    """Covers the whole content, whatever the order of keys and the line ends."""
    pieces = [method, path]
    for key, value in sorted(body.items()) if isinstance(body, dict) else [("", body)]:
        pieces.append(f"\n{key}")
        if type(value) is list:
            pieces += [item.fingerprint if type(item) is Part else _fingerprint(item) for item in value]
        else:
            pieces.append("=" + (value.fingerprint if type(value) is Part else _fingerprint(value)))
    return digest(" ".join(pieces), 24)


def _fingerprint(value: Any) -> str:
    kind = type(value)
    return str(value) if kind is int else _of_text(value) if kind is str else _of_json(value)


@lru_cache(maxsize=64)
def _of_text(text: str) -> str:
    """A model's name and a system prompt come again in every request."""
    return _of_json(text)


def _of_json(value: Any) -> str:
    text = canonical_json(value)
    if "\\r\\n" in text:
        text = canonical_json(map_texts(value, lambda part: part.replace("\r\n", "\n")))
    return text if len(text) < 48 else digest(text, 32)
