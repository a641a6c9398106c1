"""Changes the content of a request or a reply, and leaves its structure alone."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pytest_sopbench.llm.dialects import DIALECTS

Change = Callable[[str], str]

# Providers check these byte for byte, and a pattern could match inside them by chance.
_OPAQUE = frozenset(key for dialect in DIALECTS for key in dialect.opaque_keys)
_BLOCKS = frozenset(kind for dialect in DIALECTS for kind in dialect.opaque_blocks)
# A tool's arguments and results are the user's data, whatever their keys are called.
_USERS_DATA = frozenset({"input", "arguments", "json"})
_WITH_USERS_KEYS = _USERS_DATA | {"args", "functionResponse", "tags"}
_NUMBER = re.compile(r"\[number (.+)\]")


def with_texts(value: Any, change: Callable[[str], Any], is_users: bool = False) -> Any:
    """A copy of JSON data with every text changed, apart from keys and what must go back unchanged."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, (list, tuple)):
        return [with_texts(item, change, is_users) for item in value]
    if not isinstance(value, dict):
        return value
    is_block = str(value.get("type")) in _BLOCKS
    return {
        key: item
        if isinstance(item, str) and not is_users and (key in _OPAQUE or (is_block and key in ("id", "data")))
        else with_texts(item, change, is_users or (key in _USERS_DATA and isinstance(item, dict)))
        for key, item in value.items()
    }


def with_keys_and_numbers(value: Any, change: Change, is_users: bool = False) -> Any:
    """A copy with the keys and numbers of the user's data changed. Those of an API, such as limits, stay.

    A number that changes becomes the text ``[number ...]``, which ``with_numbers_back`` reads.
    """
    if isinstance(value, (list, tuple)):
        return [with_keys_and_numbers(item, change, is_users) for item in value]
    if is_users and type(value) in (int, float):
        text = change(str(value))
        return value if text == str(value) else f"[number {text}]"
    if not isinstance(value, dict):
        return value
    changed: dict[Any, Any] = {}
    for key, item in value.items():
        new_key = change(key) if is_users and isinstance(key, str) else key
        if new_key in changed:
            new_key = f"{new_key} {len(changed) + 1}"
        holds_users = key in _WITH_USERS_KEYS and isinstance(item, dict)
        changed[new_key] = with_keys_and_numbers(item, change, is_users or holds_users)
    return changed


def with_numbers_back(text: str, change: Change) -> Any:
    """Change a text, and return a number if it stood for one and is one again."""
    changed = change(text)
    if changed != text and (found := _NUMBER.fullmatch(changed)):
        with suppress(ValueError):
            return json.loads(found[1])
    return changed
