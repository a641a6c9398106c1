"""Keeps what a provider has signed, such as a model's thinking, whole through masks and redaction."""

from collections.abc import Callable, Collection
from typing import Any

from pytest_sopbench.llm.dialects import DIALECTS
from pytest_sopbench.llm.request import Request
from pytest_sopbench.llm.response import Response

_SIGNED = frozenset(key for dialect in DIALECTS for key in dialect.signed_keys)
_SIGNATURES = frozenset(key for dialect in DIALECTS for key in dialect.signature_keys)
# A tool's arguments and results are the user's data, whatever their keys are called.
_USERS_DATA = frozenset({"input", "args", "arguments", "json", "functionResponse", "function_response"})


class SignedTexts:
    """The agent of one case gets signed texts as they were written, and its recording as they are stored."""

    def __init__(self) -> None:
        self._stored: dict[str, str] = {}

    def restored(self, played: Response, original: Response) -> Response:
        """Return ``played`` with the signed texts of ``original``, from which it was made."""

        def restore(stored: str, signed: str) -> str:
            if stored != signed:
                self._stored[signed] = stored
            return signed

        return _merged_response(played, original, _SIGNED, restore)

    def as_replayed(self, request: Request) -> Request:
        """Return the request that the agent would have made, had it been given the stored texts."""
        if not self._stored:
            return request
        body = _merged(request.body, request.body, _SIGNED, lambda text, _: self._stored.get(text, text))
        return Request.of(request.method, request.path, body, request.dialect)


def with_signatures(stored: Response, received: Response) -> Response:
    """Put back the signatures, in which a pattern can match only by chance."""
    return _merged_response(stored, received, _SIGNATURES, lambda _, signature: signature)


def _merged_response(
    changed: Response, original: Response, keys: Collection[str], choose: Callable[[str, str], str]
) -> Response:
    if changed.content == original.content or not changed.data():
        return changed
    source = original.gathered_data()
    return changed.changed(lambda data: _merged(data, source, keys, choose))


def _merged(
    node: Any,
    other: Any,
    keys: Collection[str],
    choose: Callable[[str, str], str],
    is_under_key: bool = False,
) -> Any:
    """Copy JSON data, choosing each text under one of the keys from it and from data of the same shape."""
    if isinstance(node, str) and isinstance(other, str) and is_under_key:
        return choose(node, other)
    if isinstance(node, list) and isinstance(other, list):
        return [_merged(*pair, keys, choose, is_under_key) for pair in zip(node, other, strict=True)]
    if not isinstance(node, dict) or not isinstance(other, dict):
        return node
    fields = {}
    for key, value in node.items():
        if key in _USERS_DATA and isinstance(value, dict):
            fields[key] = value
        else:
            is_named = is_under_key or key in keys or f"{node.get('type')}.{key}" in keys
            fields[key] = _merged(value, other.get(key), keys, choose, is_named)
    return fields
