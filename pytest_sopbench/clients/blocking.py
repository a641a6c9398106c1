"""Patches for boto3, requests and urllib, one step above vcrpy's own.

vcrpy's patches of these lift themselves for the whole process whenever they open a connection, so calls
from other threads reach the provider unrecorded. These are never lifted.
"""

import http.client
import io
import urllib.request
import urllib.response
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from pytest_sopbench.clients.cassette import ClientCassette
from pytest_sopbench.clients.responses import decompressed

Patch = tuple[object, str, object]


def blocking_patches(cassette: ClientCassette, skipped: Iterable[str]) -> Iterator[Patch]:
    for name, patch in (("boto3", _botocore), ("requests", _requests), ("httplib", _urllib)):
        if name not in skipped:
            with suppress(ImportError):
                yield patch(cassette)


def _exchange(
    cassette: ClientCassette, parts: tuple[str, str, Any, Any], send: Callable[[], tuple[int, Any, bytes]]
) -> tuple[int, dict[str, str], bytes]:
    """The status, headers and decoded body, from the recording or from ``send``."""
    from vcr.request import Request

    method, url, body, sent = parts
    request = Request(method, url, iter(body) if isinstance(body, list) else body, sent)
    if cassette.can_play_response_for(request):
        played = cassette.play_response(request)
        return (
            played["status"]["code"],
            {"content-type": played["headers"]["content-type"][0]},
            played["body"]["string"],
        )
    status, received, content = send()
    headers = {name.lower(): value for name, value in received.items()}
    content = decompressed(content, headers.get("content-encoding"))
    for name in ("content-encoding", "content-length", "transfer-encoding"):
        headers.pop(name, None)
    listed = {name: [value] for name, value in headers.items()}
    cassette.append(request, {"status": {"code": status}, "headers": listed, "body": {"string": content}})
    return status, headers, cassette.take_rewritten() or content


def _whole(body: Any) -> Any:
    """A generator can be read only once, and it is needed both to match and to send."""
    return list(body) if isinstance(body, Iterator) and not hasattr(body, "read") else body


def _raw(status: int, headers: dict[str, str], content: bytes, original: Any = None) -> Any:
    from urllib3 import HTTPResponse

    reason = http.client.responses.get(status)
    return HTTPResponse(
        io.BytesIO(content), headers, status, reason=reason, preload_content=False, original_response=original
    )


def _botocore(cassette: ClientCassette) -> Patch:
    from botocore.awsrequest import AWSResponse
    from botocore.httpsession import URLLib3Session

    real = URLLib3Session.send

    def send(session: Any, request: Any) -> Any:
        # Only models: the same session also fetches credentials, which must never be stored.
        if cassette.lets_through(request.url) or not cassette.is_for_a_model(request.url):
            return real(session, request)

        def live() -> tuple[int, Any, bytes]:
            response = real(session, request)
            return response.status_code, response.headers, response.content

        status, headers, content = _exchange(
            cassette, (request.method, request.url, request.body, dict(request.headers)), live
        )
        return AWSResponse(request.url, status, headers, _raw(status, headers, content))

    return URLLib3Session, "send", send


def _requests(cassette: ClientCassette) -> Patch:
    from requests.adapters import HTTPAdapter

    real = HTTPAdapter.send

    def send(adapter: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        if cassette.lets_through(request.url):
            return real(adapter, request, *args, **kwargs)
        request.body, original = _whole(request.body), None

        def live() -> tuple[int, Any, bytes]:
            nonlocal original
            response = real(adapter, request, *args, **kwargs)
            # A session takes its cookies from there.
            original = getattr(response.raw, "_original_response", None)
            return response.status_code, response.headers, response.content

        answer = _exchange(cassette, (request.method, request.url, request.body, dict(request.headers)), live)
        return adapter.build_response(request, _raw(*answer, original))

    return HTTPAdapter, "send", send


def _urllib(cassette: ClientCassette) -> Patch:
    real = urllib.request.AbstractHTTPHandler.do_open

    def do_open(handler: Any, connection: Any, request: Any, **options: Any) -> Any:
        if cassette.lets_through(request.full_url):
            return real(handler, connection, request, **options)

        def live() -> tuple[int, Any, bytes]:
            with real(handler, connection, request, **options) as response:
                return response.status, response.headers, response.read()

        parts = (request.get_method(), request.full_url, request.data, dict(request.header_items()))
        status, headers, content = _exchange(cassette, parts, live)
        message = http.client.HTTPMessage()
        for name, value in headers.items():
            message[name] = value
        response: Any = urllib.response.addinfourl(io.BytesIO(content), message, request.full_url, status)
        response.msg = response.reason = http.client.responses.get(status, "")
        return response

    return urllib.request.AbstractHTTPHandler, "do_open", do_open
