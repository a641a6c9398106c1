"""Reads an HTTP request as a ``Request``, and takes its credentials out."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from pytest_sopbench.core.json_data import digest, parse_json
from pytest_sopbench.llm.dialects import recognise
from pytest_sopbench.llm.request import CREDENTIAL, HOST, SHORTEST_SECRET, Request, without_account

_SECRET_NAME = re.compile(
    r"(?!.*(idempotency|page|next|continuation|sort|partition|cache))"
    r"(.*[-_])?((api|access|auth)?(key|token)|secret|password|signature|sig|credential|auth|authorization|cookie)",
    re.I,
)
_SECRET_FIELD = re.compile(
    r"(x-)?api[-_]?key|(access|auth|api|authorization)[-_]?token|client[-_]?secret|password|authorization",
    re.I,
)
# What is said to a model and the schemas of tools are content, whatever their keys are called.
_CONTENT = frozenset({"messages", "input", "contents", "system", "properties"})
# A signature is new for each request and opens nothing, so only the key's id is taken.
_SCHEME = re.compile(r"AWS4-\S+ Credential=([^/]+).*|(?:Bearer|Basic|Token|Api-?Key|Key) +(.+)", re.I)
# OpenTelemetry and OpenAI's tracing, LangSmith, Langfuse and Sentry.
_TELEMETRY = re.compile(
    r"(/v1/(traces|logs|metrics)(/ingest)?|/runs/(batch|multipart)|/api/public/ingestion|/api/\d+/envelope)/?$"
)
_BOUNDARY = re.compile(r'boundary="?([^";\s]+)')


def is_telemetry(method: str, url: str) -> bool:
    """Whether a request uploads traces. Exporters send those when they please, so no recording holds one."""
    return method.upper() != "GET" and _TELEMETRY.search(urlsplit(url).path) is not None


def secrets_in_links(text: str) -> set[str]:
    """Return the credentials in the URLs of a header, such as the signature of a download."""
    return {
        secret
        for url in re.findall(r"[^\s<>]*\?[^\s<>]+", text)
        for secret in from_http("GET", url, {}, "")[1]
    }


def from_http(method: str, uri: str, headers: Mapping[str, Any], content: Any) -> tuple[Request, set[str]]:
    """The request without its credentials, and those credentials."""
    url = urlsplit(uri)
    query = parse_qsl(url.query, keep_blank_values=True)
    secrets = _secrets_among([*query, *headers.items(), ("password", unquote(url.password or ""))])
    content_type = _as_text(next((headers[name] for name in headers if name.lower() == "content-type"), ""))
    full_path, text = url.path, _text_of(content, content_type)
    for secret in sorted(secrets, key=len, reverse=True):
        full_path, text = full_path.replace(secret, CREDENTIAL), text.replace(secret, CREDENTIAL)
    body = _body(text, content_type, secrets)
    path, dialect = recognise(full_path, body)
    if dialect and not dialect.stored_unread:
        path = without_account(path)
    if kept := _without_secrets(sorted(query)):
        path = f"{path}?{kept}"
    return Request.of(method.upper(), path, body, dialect), secrets


def _secrets_among(named: Iterable[tuple[str, Any]]) -> set[str]:
    secrets = set()
    for name, value in named:
        if _is_secret_name(name):
            found = _SCHEME.fullmatch(_as_text(value))
            secrets.add(found[1] or found[2] if found else _as_text(value))
    return {secret for secret in secrets if len(secret) >= SHORTEST_SECRET}


@lru_cache(maxsize=256)
def _is_secret_name(name: str) -> bool:
    return _SECRET_NAME.fullmatch(name) is not None


def _without_secrets(pairs: Iterable[tuple[str, str]]) -> str:
    return urlencode([pair for pair in pairs if not _is_secret_name(pair[0])])


def _as_text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _text_of(content: Any, content_type: str) -> str:
    if hasattr(content, "getvalue"):
        content = content.getvalue()
    if isinstance(content, Iterator):
        content = b"".join(piece.encode() if isinstance(piece, str) else piece for piece in content)
    if isinstance(content, (dict, list)):
        return json.dumps(content, default=str)
    if not isinstance(content, (bytes, bytearray)):
        return str(content or "")
    if boundary := _BOUNDARY.search(content_type):
        content = content.replace(boundary[1].encode(), b"boundary")
    try:
        return str(content, "utf-8")
    except UnicodeDecodeError:
        return f"[{len(content)} bytes, {digest(bytes(content), 32)}]"


def _body(text: str, content_type: str, secrets: set[str]) -> Any:
    try:
        body = parse_json(text)
    except ValueError:
        if "x-www-form-urlencoded" not in content_type:
            return text
        form = parse_qsl(text, keep_blank_values=True)
        secrets |= _secrets_among(form)
        return _without_secrets(form)
    _take_secrets(body, secrets)
    return body


def _take_secrets(node: Any, secrets: set[str]) -> None:
    if isinstance(node, list):
        for item in node:
            _take_secrets(item, secrets)
    elif isinstance(node, dict):
        for key, value in node.items():
            if isinstance(value, str) and _SECRET_FIELD.fullmatch(key):
                secrets |= _secrets_among([("key", value)])
                node[key] = CREDENTIAL
            elif key not in _CONTENT:
                _take_secrets(value, secrets)


def before_record_request(request: Any) -> Any:
    """The hook with which stock vcrpy replays our cassettes, matching on the whole content."""
    if request.uri.startswith(HOST):
        return request
    uri = from_http(request.method, request.uri, request.headers, request.body)[0].uri
    return type(request)(request.method, uri, None, {})
