"""Whether a volatile tool's recorded result may still stand in for the one that it gives now."""

import datetime
import decimal
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pytest_sopbench.core.json_data import digest

_AMOUNT = re.compile(r"\W?[\d,]*\.?\d*\W?")


def data_digest(columns: Mapping[str, Any], state: object) -> str:
    """A digest of what a case's tools read, equal on every machine."""
    text = json.dumps([sorted(columns.items()), state], default=_portable, skipkeys=True)
    return digest(text.replace("\\r\\n", "\\n"), 8)


def _portable(value: object) -> str:
    if isinstance(value, datetime.date | datetime.time | decimal.Decimal):
        return str(value)
    # The text of any other object may hold a path or an address.
    return type(value).__name__


def same_shape(old: Any, new: Any) -> bool:
    """Whether two results have the same keys and kinds of value, and neither alone is empty."""
    if _is_empty(old) != _is_empty(new):
        return False
    return _fits(old, new)


def _is_empty(value: Any) -> bool:
    return value in (None, "", [], {})


def _fits(old: Any, new: Any) -> bool:
    """Inside a result, a null and an empty list say nothing of the shape."""
    if old is None or new is None:
        return True
    if isinstance(old, dict) and isinstance(new, dict):
        old_fields, new_fields = _fields(old), _fields(new)
        if old_fields.keys() != new_fields.keys():
            return False
        return all(_fits(value, new_fields[key]) for key, value in old_fields.items())
    if isinstance(old, list) and isinstance(new, list):
        return not old or all(any(_fits(known, item) for known in old) for item in new)
    return _kind(old) is _kind(new)


def _fields(value: dict[str, Any]) -> dict[str, Any]:
    """A key with a digit in it is taken for an id or a date, which may differ like any value."""
    return {key: item for key, item in value.items() if not any(map(str.isdigit, key))}


def _kind(value: Any) -> type:
    return float if type(value) is int else type(value)


def renamed_values(new: Any, old: Any) -> Iterator[tuple[str, str]]:
    """Yield each text of a result that looks like an id or a time, with the other that stood in its place."""
    if isinstance(new, dict) and isinstance(old, dict):
        for key in new.keys() & old.keys():
            yield from renamed_values(new[key], old[key])
    elif isinstance(new, list) and isinstance(old, list):
        for pair in zip(new, old, strict=False):
            yield from renamed_values(*pair)
    elif isinstance(new, str) and isinstance(old, str) and len(new.split()) == len(old.split()):
        for new_word, old_word in zip(new.split(), old.split(), strict=True):
            if new_word != old_word and _is_made_up(new_word) and _is_made_up(old_word):
                yield new_word.rstrip(".,"), old_word.rstrip(".,")


def _is_made_up(word: str) -> bool:
    """A word or a plain amount that has changed may be a real change, which the state must still show."""
    return len(word) >= 6 and any(map(str.isdigit, word)) and not _AMOUNT.fullmatch(word)


def with_values(data: Any, values: Mapping[str, str]) -> Any:
    """Return JSON data with these texts replaced, as keys and as values."""
    if isinstance(data, dict):
        return {values.get(key, key): with_values(item, values) for key, item in data.items()}
    if isinstance(data, list):
        return [with_values(item, values) for item in data]
    return values.get(data, data) if isinstance(data, str) else data
