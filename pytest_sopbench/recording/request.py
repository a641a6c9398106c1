"""A request as it is matched and stored: its content, with no host, header or credential."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from pytest_sopbench.models.fingerprint import request_digest
from pytest_sopbench.plain import digest

HOST = "https://recorded.invalid"
CREDENTIAL = "[credential]"
SHORTEST_SECRET = 8

_ENDPOINTS = (
    ("anthropic", re.compile(r"/v1/messages$"), ""),
    ("openai", re.compile(r"(/deployments/[^/]+)?/(chat/completions|responses)$"), "/v1"),
    ("bedrock", re.compile(r"/model/.+/(converse|converse-stream|invoke|invoke-with-response-stream)$"), ""),
)
_SECRET_NAME = re.compile(
    r"(^|[-_])(api[-_]?key|key|token|secret|password|signature|sig|credential|auth|authorization|cookie)$",
    re.I,
)
_SECRET_FIELD = re.compile(r"api[-_]?key|(access|auth|api)[-_]?token|client[-_]?secret|password", re.I)
_ACCOUNT = re.compile(r"(?<=:)\d{12}(?=:)|(?<=%3A)\d{12}(?=%3A)")


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    path: str
    body: Any
    digest: str
    api: str | None
    """Which provider's API this is, if it is one that we know."""

    @classmethod
    def of(cls, method: str, path: str, body: Any, api: str | None) -> Request:
        return cls(method, path, body, request_digest(method, path, body), api)

    @property
    def uri(self) -> str:
        """Holds the digest, so that vcrpy's default matchers match on the whole content."""
        return f"{HOST}{self.path}{'&' if '?' in self.path else '?'}digest={self.digest}"

    @property
    def model(self) -> str:
        if self.api == "bedrock":
            return unquote(self.path.removeprefix("/model/").rpartition("/")[0])
        return str(self.body.get("model", "")) if isinstance(self.body, dict) else ""

    @property
    def is_model_call(self) -> bool:
        return (
            self.api is not None
            or bool(self.model)
            or (isinstance(self.body, dict) and "contents" in self.body)
        )


def without_account(text: str) -> str:
    return _ACCOUNT.sub("0" * 12, text) if "arn" in text else text


def endpoint(path: str) -> tuple[str, str | None]:
    """The path without the prefix of any gateway, and the API that it belongs to."""
    for api, pattern, prefix in _ENDPOINTS:
        if found := pattern.search(path):
            return prefix + without_account(found[0]), api
    return path, None


def credentials_in(uri: str, headers: Mapping[str, Any]) -> set[str]:
    url = urlsplit(uri)
    named = [*parse_qsl(url.query), *headers.items(), ("password", url.password or "")]
    values = (
        value.decode(errors="replace") if isinstance(value, bytes) else str(value)
        for name, value in named
        if _SECRET_NAME.search(name)
    )
    secrets = (re.sub(r"^(Bearer|Basic) ", "", value) for value in values)
    return {secret for secret in secrets if len(secret) >= SHORTEST_SECRET}


def from_http(method: str, uri: str, headers: Mapping[str, Any], content: Any) -> Request:
    url = urlsplit(uri)
    path, api = endpoint(url.path)
    query = sorted(
        pair for pair in parse_qsl(url.query, keep_blank_values=True) if not _SECRET_NAME.search(pair[0])
    )
    text = _text_of(content)
    for secret in credentials_in(uri, headers):
        path, text = path.replace(secret, CREDENTIAL), text.replace(secret, CREDENTIAL)
    return Request.of(
        method.upper(), f"{path}?{urlencode(query)}" if query else path, _body(text, headers), api
    )


def _text_of(content: Any) -> str:
    if hasattr(content, "getvalue"):
        content = content.getvalue()
    if isinstance(content, Iterator):
        content = b"".join(content)
    if isinstance(content, (dict, list)):
        return json.dumps(content)
    if isinstance(content, (bytes, bytearray)):
        try:
            return content.decode()
        except UnicodeDecodeError:
            return f"[{len(content)} bytes, {digest(bytes(content), 32)}]"
    return str(content or "")


def _body(text: str, headers: Mapping[str, Any]) -> Any:
    try:
        body = json.loads(text)
    except ValueError:
        if not any("x-www-form-urlencoded" in str(value) for value in headers.values()):
            return text
        return urlencode([pair for pair in parse_qsl(text, True) if not _SECRET_NAME.search(pair[0])])
    if not isinstance(body, dict):
        return body
    return {key: CREDENTIAL if _SECRET_FIELD.fullmatch(key) else value for key, value in body.items()}


def before_record_request(request: Any) -> Any:
    """The hook with which stock vcrpy replays our cassettes, matching on the whole content."""
    if request.uri.startswith(HOST):
        return request
    uri = from_http(request.method, request.uri, request.headers, request.body).uri
    return type(request)(request.method, uri, None, {})
