"""Any Python value as plain JSON data that is the same in every process."""

import dataclasses
import datetime
import enum
import hashlib
import json
import math
import re
from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any

import jiter

_PLAIN = frozenset({str, int, bool, type(None)})
_ADDRESS = re.compile(r"<.* at 0x[0-9a-fA-F]+>")


canonical_json = json.JSONEncoder(check_circular=False, sort_keys=True, separators=(",", ":")).encode
compact_json = json.JSONEncoder(check_circular=False, ensure_ascii=False, separators=(",", ":")).encode
readable_json = json.JSONEncoder(check_circular=False, ensure_ascii=False, default=str).encode


class NoDataError(TypeError):
    """An object shows nothing of itself but its address. The message is the name of its type."""


def plain(value: Any, strict: bool = False) -> Any:
    """A deep copy made of dicts, lists, text, numbers, booleans and ``None``.

    Any other object becomes its text. If that is only its address, ``strict`` raises ``NoDataError``.
    """
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is dict or isinstance(value, Mapping):
        copy = {}
        for key, item in value.items():
            if type(key) is not str:
                key = str(plain(key))
            copy[key] = item if type(item) in _PLAIN else plain(item, strict)
        return copy
    if isinstance(value, (list, tuple, Iterator)):
        return [plain(item, strict) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, (set, frozenset)):
        return sorted((plain(item, strict) for item in value), key=canonical_json)
    return _plain_object(value, strict)


def _plain_object(value: Any, strict: bool) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name), strict) for field in dataclasses.fields(value)}
    # pydantic, pandas and numpy, without importing them.
    for method in ("model_dump", "to_dict", "tolist"):
        if callable(getattr(value, method, None)):
            return plain(getattr(value, method)(), strict)
    text = str(value)
    if _ADDRESS.fullmatch(text):
        if hasattr(value, "keys") and hasattr(value, "__getitem__"):  # such as sqlite3.Row
            return plain(dict(value), strict)
        if strict:
            raise NoDataError(type(value).__qualname__)
    return text


def map_texts(value: Any, change: Callable[[str], Any], spare: Container[str] = ()) -> Any:
    """A copy of JSON data with every text changed, apart from keys and the values of spared keys."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {
            key: item if key in spare and isinstance(item, str) else map_texts(item, change, spare)
            for key, item in value.items()
        }
    return [map_texts(item, change, spare) for item in value] if isinstance(value, (list, tuple)) else value


def parse_json(text: str | bytes) -> Any:
    """As ``json.loads``, in half the time."""
    try:
        return jiter.from_json(text.encode() if isinstance(text, str) else text, cache_mode="keys")
    except ValueError:
        # What jiter refuses and the standard library reads: a byte order mark, half a surrogate pair.
        return json.loads(text)


def digest(text: str | bytes, length: int = 16) -> str:
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    return hashlib.sha256(data).hexdigest()[:length]


def shorten(text: str, limit: int = 200) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def call_text(call: Mapping[str, Any], limit: int = 160) -> str:
    arguments = call.get("arguments", {})
    if isinstance(arguments, Mapping):
        inside = ", ".join(f"{name}={shorten(readable_json(value), 60)}" for name, value in arguments.items())
    else:
        inside = readable_json(arguments)
    return shorten(f"{call.get('tool')}({inside})", limit)
