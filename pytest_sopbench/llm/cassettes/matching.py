"""A second digest of a request, equal for two that differ only in what their agent does not control."""

from contextlib import suppress
from itertools import groupby
from typing import Any

from pytest_sopbench.core.json_data import canonical_json
from pytest_sopbench.llm.dialect import Dialect
from pytest_sopbench.llm.dialects import NOT_THIS_FORMAT, dialect_of
from pytest_sopbench.llm.digest import request_digest


def loose_digest(method: str, path: str, body: Any) -> str | None:
    """Leave out the ids of calls, which a framework may invent, and the order of results that carry an id.

    Return ``None`` for a request that has no calls.
    """
    dialect = dialect_of(path, body)
    if dialect is None:
        return None
    with suppress(*NOT_THIS_FORMAT):
        numbers: dict[str, str] = {}
        history = dialect.read_history(body)
        for message in history:
            for call in message.calls:
                numbers.setdefault(call.id, f"call {len(numbers)}")
        if any(message.role == "tool" for message in history):
            key = dialect.history_key
            return request_digest(method, path, body | {key: _normalised(body[key], dialect, numbers)})
    return None


def _normalised(node: Any, dialect: Dialect, numbers: dict[str, str]) -> Any:
    if isinstance(node, dict):
        fields = {}
        for key, value in node.items():
            if key in dialect.call_id_keys and isinstance(value, str):
                fields[key] = value and numbers.get(value, value)
            elif key != dialect.cache_key:
                fields[key] = _normalised(value, dialect, numbers)
        return fields
    if not isinstance(node, list):
        return node
    items: list[Any] = []
    normalised = [_normalised(item, dialect, numbers) for item in node]
    for are_results, run in groupby(
        normalised, lambda item: isinstance(item, dict) and dialect.is_result(item)
    ):
        members = list(run)
        items += sorted(members, key=canonical_json) if are_results else members
    return items
