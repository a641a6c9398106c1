"""Whether a volatile tool's recorded result may still stand in for the one that it gives now."""

import datetime
import decimal
import json
from collections.abc import Mapping
from typing import Any

from pytest_sopbench.core.json_data import digest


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
