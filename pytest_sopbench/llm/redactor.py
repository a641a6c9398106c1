"""What is kept out of recordings and reports, and what is left out when requests are matched."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.json_data import compact_json
from pytest_sopbench.llm.key_shapes import OTHER_KEYS, PROVIDER_KEYS, holds_a_key
from pytest_sopbench.llm.request import CREDENTIAL, SHORTEST_SECRET, Request
from pytest_sopbench.llm.response import Response
from pytest_sopbench.llm.rewriting import with_keys_and_numbers, with_numbers_back, with_texts
from pytest_sopbench.llm.sign_in import path_without_credentials, without_credentials

REDACTED = "[redacted]"
_LONGEST_QUOTE = 200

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
_TOKEN_PLACEHOLDER = re.compile(r"\[redacted-token-(\d+)\]")


class Redactor:
    """Keys are always redacted. ``masks`` are ignored in matching; ``redactions`` are also never stored."""

    def __init__(self, masks: Sequence[str] = (), redactions: Sequence[str] = ()) -> None:
        self._masks = [_compiled("--sop-mask", pattern) for pattern in masks]
        self._redactions = [_compiled("--sop-redact", pattern) for pattern in redactions]
        self._hidden = [OTHER_KEYS, PROVIDER_KEYS, *self._redactions]
        self._secrets: tuple[str, ...] = ()
        self._tokens: set[str] = set()
        """The secrets that a service or a volatile tool handed to the agent, which differ in every run."""
        self._lock = threading.Lock()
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
            with self._lock:
                self._secrets = tuple(sorted({*self._secrets, *_url_forms(new)}, key=len, reverse=True))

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
        if not self.finds(compact_json(value)):
            return value
        return with_keys_and_numbers(with_texts(value, self.scrub), self.scrub)

    def finds(self, json_text: str) -> bool:
        """False only if there is surely nothing to hide; escapes can keep a user's pattern from matching."""
        return (
            bool(self._redactions) or holds_a_key(json_text) or self._without_secrets(json_text) != json_text
        )

    def masked(self, request: Request) -> Request:
        """The request as it is matched and stored. It keeps the digest that release 0.1.0 gave it."""
        if request.is_model_call and not (self._masks or self._redactions or self._tokens):
            return request
        former = self._with_texts_masked(request)
        path, body = former.path, former.body
        if self._redactions:
            values = _with_later_matches(_matches(request.body, self._redactions), request, self._redactions)
            body = with_keys_and_numbers(
                body, lambda text: _numbered(text, self._redactions, values), not request.is_model_call
            )
        if request.is_model_call:
            if tokens := self._tokens_in(body):
                body = with_texts(body, lambda text: _replaced(text, tokens, REDACTED))
        else:
            path, body = self._without_credentials(path, body)
        if path == former.path and (body is former.body or body == former.body):
            return former
        masked = Request.of(request.method, path, body, request.dialect)
        masked.former_digest = former.digest
        return masked

    def _without_credentials(self, path: str, body: Any) -> tuple[str, Any]:
        """A token that the agent sends on is the real one live, and the stand-in in replay."""
        tokens = [*self._tokens_in([path, body]), *_url_forms([REDACTED])]
        found: set[str] = set()
        path = path_without_credentials(_replaced(path, tokens, CREDENTIAL), CREDENTIAL, found)
        body = with_texts(body, lambda text: _replaced(text, tokens, CREDENTIAL), is_users=True)
        body = without_credentials(body, CREDENTIAL, found)
        self.learn(filter(_could_be_secret, found))
        return path, body

    def _with_texts_masked(self, request: Request) -> Request:
        if not self._masks and not self._redactions:
            return request
        values = _matches(request.body, self._redactions)

        def mask(text: str) -> str:
            text = _numbered(text, self._redactions, values)
            for pattern in self._masks:
                text = pattern.sub("[masked]", text)
            return text

        # A pattern for dates or numbers must not hide a change of model.
        body = with_texts(request.body, mask)
        if isinstance(body, dict) and "model" in body:
            body["model"] = request.body["model"]
        has_fixed_path = request.dialect is not None and not request.dialect.stored_unread
        path = request.path if has_fixed_path else mask(request.path)
        return Request.of(request.method, path, body, request.dialect)

    def conceal(self, data: Any, request: Request) -> Any:
        """Hide text in the response to a request. What the request itself holds, ``reveal`` can put back."""
        if not request.is_model_call:
            data = self._without_new_tokens(data)
        if isinstance(data, dict) and _TOKENS & data.keys():
            data = {key: REDACTED if key in _TOKENS else item for key, item in data.items()}
        if not self.finds(compact_json(data)):
            return data
        values, tokens = self._hidden_values(request), self._tokens_in(request.body)

        def hide(text: str) -> str:
            return self._without_secrets(_numbered(_numbered_tokens(text, tokens), self._hidden, values))

        return with_keys_and_numbers(with_texts(data, hide), hide, not request.is_model_call)

    def learn_tokens(self, response: Response) -> None:
        """Learn those in a service's recorded answer, which release 0.1.0 may have stored whole."""
        self._without_new_tokens(response.data() or response.content)

    def _without_new_tokens(self, data: Any) -> Any:
        found: set[str] = set()
        data = without_credentials(data, REDACTED, found)
        # A refusal such as {"password": "is required"} names no token.
        self._note_tokens(value for value in found if _could_be_secret(value) and " " not in value)
        return data

    def _note_tokens(self, tokens: Iterable[str]) -> None:
        if new := set(tokens).difference(_STAND_INS):
            with self._lock:
                self._tokens = self._tokens | _url_forms(new)
            self.learn(new)

    def _tokens_in(self, data: Any) -> list[str]:
        """The tokens that were handed to the agent and that this data holds, in order."""
        if not self._tokens:
            return []
        texts: list[str] = []
        with_texts(data, lambda text: _noted(text, texts), is_users=True)
        whole = "\n".join(texts)
        return sorted((token for token in self._tokens if token in whole), key=whole.index)

    def _hidden_values(self, request: Request) -> list[str]:
        """What a placeholder's number counts. Those that release 0.1.0 counted come first."""
        first = _matches(request.body, [PROVIDER_KEYS, *self._redactions])
        return _with_later_matches(first, request, self._hidden)

    def has_placeholder(self, response: Response) -> bool:
        content = response.content
        return "[redacted-" in (content if isinstance(content, str) else compact_json(response.data()))

    def reveal(self, data: Any, request: Request) -> Any:
        """Give the agent back the values that the model copied from the request."""
        values, tokens = self._hidden_values(request), self._tokens_in(request.body)

        def put_back(text: str) -> str:
            return _put_back_tokens(_put_back(text, values), tokens)

        data = with_texts(data, lambda text: with_numbers_back(text, put_back))
        return with_keys_and_numbers(data, put_back, not request.is_model_call)

    def masked_values(self, request: Request) -> list[str]:
        """Return every match of the masks in a request, in order."""
        return _every_match(request.body, self._masks) if self._masks else []

    def conceal_result(self, text: str) -> str:
        """A volatile tool's result as it is stored."""
        values = _matches(text, self._redactions)
        text = _numbered_tokens(text, self._tokens_of_result(text))
        return self.scrub(_numbered(text, self._redactions, values))

    def reveal_result(self, stored: str, fresh: str) -> str:
        """The tool also runs in replay, so what was redacted can be taken from its new result."""
        text = _put_back(stored, _matches(fresh, self._redactions))
        return _put_back_tokens(text, self._tokens_of_result(fresh)) if "[redacted-token-" in text else text

    def _tokens_of_result(self, text: str) -> list[str]:
        tokens = _matches(text, [OTHER_KEYS])
        self._note_tokens(tokens)
        return tokens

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

    with_texts(body, note)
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


def _with_later_matches(first: list[str], request: Request, patterns: Sequence[re.Pattern[str]]) -> list[str]:
    """These matches, and then the request's others, in its keys and numbers too."""
    texts: list[str] = []
    with_keys_and_numbers(request.body, lambda text: _noted(text, texts), not request.is_model_call)
    return list(dict.fromkeys([*first, *_every_match([request.body, texts], patterns)]))


def _noted(text: str, texts: list[str]) -> str:
    texts.append(text)
    return text


def _numbered_tokens(text: str, tokens: Sequence[str]) -> str:
    for token in sorted(tokens, key=len, reverse=True):
        text = text.replace(token, f"[redacted-token-{tokens.index(token) + 1}]")
    return text


def _put_back_tokens(text: str, tokens: Sequence[str]) -> str:
    """In replay the agent holds only the stand-in for a token that a service gave it."""
    known = dict(enumerate(tokens, 1))
    return _TOKEN_PLACEHOLDER.sub(lambda found: known.get(int(found[1]), REDACTED), text)


def _replaced(text: str, secrets: Iterable[str], stand_in: str) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, stand_in)
    return text


def _url_forms(secrets: Iterable[str]) -> set[str]:
    return {form for secret in secrets for form in (secret, quote(secret), quote_plus(secret))}


def _could_be_secret(value: str) -> bool:
    """Whether a value may be searched for in every text."""
    return len(value) >= SHORTEST_SECRET and not unquote(value).startswith(("[redacted", CREDENTIAL))
