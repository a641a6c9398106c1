"""What is kept out of recordings and reports, and what is left out when requests are matched."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from urllib.parse import quote, quote_plus

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.json_data import compact_json
from pytest_sopbench.llm.dialects import DIALECTS
from pytest_sopbench.llm.request import SHORTEST_SECRET, Request
from pytest_sopbench.llm.response import Response

REDACTED = "[redacted]"
_LONGEST_QUOTE = 200

# A look behind the first letter stands for \b, with which the search would be tried at every position.
_KEY_SHAPES = r"s(?<!\ws)k-[\w-]{20,}|A(?<!\wA)(?:[KS]IA[0-9A-Z]{16}\b|Iza[\w-]{35}|BSK[\w+/=]{40,})"
_PROVIDER_SECRET = re.compile(r"(ANTHROPIC|OPENAI|AWS)_\w*(API_KEY|TOKEN|ACCESS_KEY)(_ID|_BEDROCK)?")
_OTHER_SECRET = re.compile(r"\w*(API_KEY|_TOKEN|_SECRET|SECRET_KEY)")
_TOKENS = frozenset({"access_token", "refresh_token", "id_token", "token"})
# What people give a local server that wants no key. These could well be a label too.
_STAND_INS = (
    "not-needed",
    "not_needed",
    "not-required",
    "no-key-required",
    "placeholder",
    "anything",
    "whatever",
)
_PLACEHOLDER = re.compile(r"\[redacted-(\d+)\]")
# Providers check these byte for byte, and a pattern could match inside them by chance.
_OPAQUE = frozenset(key for dialect in DIALECTS for key in dialect.opaque_keys)
_BLOCKS = frozenset(kind for dialect in DIALECTS for kind in dialect.opaque_blocks)
# A tool's arguments and results are the user's data, whatever their keys are called.
_USERS_DATA = frozenset({"input", "arguments", "json"})


class Redactor:
    """Keys are always redacted. ``masks`` are ignored in matching; ``redactions`` are also never stored."""

    def __init__(self, masks: Sequence[str] = (), redactions: Sequence[str] = ()) -> None:
        self._masks = [_compiled("--sop-mask", pattern) for pattern in masks]
        self._redactions = [_compiled("--sop-redact", pattern) for pattern in redactions]
        self._hidden = [re.compile(_KEY_SHAPES), *self._redactions]
        self._secrets: tuple[str, ...] = ()
        self.learn_environment()

    def learn_environment(self) -> None:
        self.learn(
            value
            for name, value in os.environ.items()
            if (_PROVIDER_SECRET.fullmatch(name) and len(value) >= SHORTEST_SECRET)
            or (_OTHER_SECRET.fullmatch(name) and len(value) >= 2 * SHORTEST_SECRET)
        )

    def learn(self, secrets: Iterable[str]) -> None:
        if new := set(secrets).difference(self._secrets, _STAND_INS):
            in_urls = {form for secret in new for form in (quote(secret), quote_plus(secret))}
            self._secrets = tuple(sorted({*self._secrets, *new, *in_urls}, key=len, reverse=True))

    def scrub(self, text: str) -> str:
        text = self._without_secrets(text)
        for pattern in self._hidden:
            text = pattern.sub(REDACTED, text)
        return text

    def scrub_quotes(self, text: str, sources: Iterable[str]) -> str:
        """Hide the start of a match in the sources, where the text quotes it and cuts it short."""
        if not self._redactions or "..." not in text:
            return text
        for source in sources:
            for pattern in self._redactions:
                for found in pattern.finditer(source):
                    text = _without_cut_off(found[0][:_LONGEST_QUOTE], text, shortest=3)
        return text

    def scrub_data(self, value: Any) -> Any:
        return _changed(value, self.scrub) if self.finds(compact_json(value)) else value

    def finds(self, json_text: str) -> bool:
        """False only if there is surely nothing to hide; escapes can keep a user's pattern from matching."""
        return bool(self._redactions) or self.scrub(json_text) != json_text

    def masked(self, request: Request) -> Request:
        """The request as it is matched and stored."""
        if not self._masks and not self._redactions:
            return request
        values = _matches(request.body, self._redactions)

        def mask(text: str) -> str:
            text = _numbered(text, self._redactions, values)
            for pattern in self._masks:
                text = pattern.sub("[masked]", text)
            return text

        # A pattern for dates or numbers must not hide a change of model.
        body = _changed(request.body, mask)
        if isinstance(body, dict) and "model" in body:
            body["model"] = request.body["model"]
        has_fixed_path = request.dialect is not None and not request.dialect.stored_unread
        path = request.path if has_fixed_path else mask(request.path)
        return Request.of(request.method, path, body, request.dialect)

    def conceal(self, data: Any, request: Request) -> Any:
        """Hide text in the response to a request. What the request itself holds, ``reveal`` can put back."""
        if isinstance(data, dict) and _TOKENS & data.keys():
            # A sign-in on the way to the model. The token stays in headers, so replay needs no real one.
            data = {key: REDACTED if key in _TOKENS else item for key, item in data.items()}
        if not self.finds(compact_json(data)):
            return data
        values = _matches(request.body, self._hidden)
        return _changed(data, lambda text: self._without_secrets(_numbered(text, self._hidden, values)))

    def has_placeholder(self, response: Response) -> bool:
        content = response.content
        return "[redacted-" in (content if isinstance(content, str) else compact_json(response.data()))

    def reveal(self, data: Any, request: Request) -> Any:
        """Give the agent back the values that the model copied from the request."""
        values = _matches(request.body, self._hidden)
        return _changed(data, lambda text: _put_back(text, values))

    def masked_values(self, request: Request) -> list[str]:
        """Return every match of the masks in a request, in order."""
        return _every_match(request.body, self._masks) if self._masks else []

    def conceal_result(self, text: str) -> str:
        """A volatile tool's result as it is stored."""
        return self.scrub(_numbered(text, self._redactions, _matches(text, self._redactions)))

    def reveal_result(self, stored: str, fresh: str) -> str:
        """The tool also runs in replay, so what was redacted can be taken from its new result."""
        return _put_back(stored, _matches(fresh, self._redactions))

    def _without_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
            if secret[:SHORTEST_SECRET] in text:
                text = _without_cut_off(secret, text)
        return text


def _without_cut_off(secret: str, text: str, shortest: int = SHORTEST_SECRET) -> str:
    """A message may have been shortened in the middle of a secret."""
    for length in range(len(secret) - 1, shortest - 1, -1):
        text = text.replace(f"{secret[:length]}...", f"{REDACTED}...")
    return text


def _changed(value: Any, change: Callable[[str], str], is_users: bool = False) -> Any:
    """A copy of JSON data with every text changed, apart from keys and what must go back unchanged."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, (list, tuple)):
        return [_changed(item, change, is_users) for item in value]
    if not isinstance(value, dict):
        return value
    is_block = str(value.get("type")) in _BLOCKS
    return {
        key: item
        if isinstance(item, str) and not is_users and (key in _OPAQUE or (is_block and key in ("id", "data")))
        else _changed(item, change, is_users or (key in _USERS_DATA and isinstance(item, dict)))
        for key, item in value.items()
    }


def _compiled(option: str, pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise SopError(f"{option}={pattern} is not a regular expression: {error}. Correct it.") from None
    if compiled.fullmatch(""):
        raise SopError(f"{option}={pattern} matches empty text, and so everywhere. Make it narrower.")
    return compiled


def _matches(body: Any, patterns: Sequence[re.Pattern[str]]) -> list[str]:
    """The distinct matches in a request, in order."""
    return list(dict.fromkeys(_every_match(body, patterns)))


def _every_match(body: Any, patterns: Sequence[re.Pattern[str]]) -> list[str]:
    found: list[str] = []

    def note(text: str) -> str:
        found.extend(match[0] for pattern in patterns for match in pattern.finditer(text))
        return text

    _changed(body, note)
    return found


def _numbered(text: str, patterns: Sequence[re.Pattern[str]], values: list[str]) -> str:
    for pattern in patterns:
        text = pattern.sub(
            lambda found: f"[redacted-{values.index(found[0]) + 1}]" if found[0] in values else REDACTED, text
        )
    return text


def _put_back(text: str, values: Sequence[str]) -> str:
    known = dict(enumerate(values, 1))
    return _PLACEHOLDER.sub(lambda found: known.get(int(found[1]), found[0]), text)
