"""Takes a tool's result out of what frameworks put round it on its way to a model."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pytest_sopbench.core.json_data import readable_json

_BLOCK_KEYS = frozenset({"annotations", "_meta", "meta", "id"})
_MCP_KEYS = frozenset({"isError", "structuredContent", "resultType", "_meta", "meta"})


def without_envelope(text: str, tool: str) -> str:
    """Return the result inside an envelope that holds nothing else, or else the text as it is."""
    match _value(text):
        case {"name": str(name), "content": inner, **rest} if name.endswith(tool) and not rest:
            return without_envelope(_text(inner), tool)
        case {"content": [block], **rest} if rest.keys() <= _MCP_KEYS and not rest.get("isError"):
            inside = _in_block(block)
        case [block] | ({"type": "text"} as block):
            inside = _in_block(block)
        case _:
            inside = None
    return text if inside is None else inside


def parts_of(text: str) -> Iterator[str]:
    """Yield the texts in what may be an envelope or the tool's own data. Any may report a failure."""
    value = _value(text)
    if isinstance(value, dict) and "content" in value and value.keys() - {"content"} <= _MCP_KEYS:
        value = value["content"]
        yield _text(value)
    for block in value if isinstance(value, list) else ():
        if (inside := _in_block(block)) is not None:
            yield inside


def _in_block(block: Any) -> str | None:
    match block:
        case {"type": "text", "text": str(text), **rest} if rest.keys() <= _BLOCK_KEYS:
            return text
        case {"text": inner, **rest} | {"json": inner, **rest} if not rest:
            return _text(inner)
    return None


def _value(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def _text(value: Any) -> str:
    return value if isinstance(value, str) else readable_json(value)
