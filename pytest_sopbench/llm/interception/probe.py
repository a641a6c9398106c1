"""Tries the interception on each HTTP library before any agent depends on it."""

from __future__ import annotations

import socket
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from importlib.metadata import version
from socketserver import TCPServer
from typing import Any
from unittest import mock

from pytest_sopbench.core.awaiting import resolved
from pytest_sopbench.llm.current_case import CurrentCase
from pytest_sopbench.llm.interception.interception import Interception
from pytest_sopbench.llm.interception.recorder import HttpRequest, HttpResponse, PendingRequest, Recorder

_PATH = "/model/probe/converse"
_SENT, _RECORDED, _LIVE, _REWRITTEN = b"sent", b"recorded", b"live", b"rewritten"


def fault_in_interception(skipped: Collection[str], offline: bool) -> str | None:
    """Name the first library whose requests are not replayed or, in a live run, not recorded."""
    recorder = _ProbeRecorder(offline)
    interception = Interception(CurrentCase(), recorder, skipped, offline=False)
    with _no_network() if offline else _server() as url, interception.active():
        for patcher, package, post in _CLIENTS:
            if patcher in interception.skipped or (package and package not in sys.modules):
                continue
            try:
                _try(post, package, url + _PATH, recorder)
            except Exception as error:
                name = f"{package} {version(package)}" if package else "http.client"
                return f"{name} ({type(error).__name__}: {error})"
    return None


def _try(post: Callable[[Any, str], Any], package: str, url: str, recorder: _ProbeRecorder) -> None:
    recorder.sent = recorder.received = None
    answer = resolved(post(sys.modules.get(package), url))
    if recorder.sent != _SENT:
        raise ValueError("the request was not seen")
    if recorder.recorded is None and recorder.received != _LIVE:
        raise ValueError("the response was not seen")
    # Over aiohttp a live response cannot be rewritten.
    live = _LIVE if package == "aiohttp" else _REWRITTEN
    if answer != (_RECORDED if recorder.recorded else live):
        raise ValueError(f"the client was given {answer!r}")


class _ProbeRecorder(Recorder):
    """Is its own exchange, and keeps what passes through it."""

    def __init__(self, offline: bool) -> None:
        super().__init__(CurrentCase(), (), overlapping=False, offline=offline)
        self.recorded = HttpResponse(200, {"content-type": "text/plain"}, _RECORDED) if offline else None
        self.sent: object = None
        self.received: bytes | None = None

    def begin(self, request: HttpRequest) -> PendingRequest | None:
        if not request.url.endswith(_PATH):
            return None
        self.sent = request.body
        return self

    def finish(self, received: HttpResponse) -> HttpResponse:
        self.received = received.body
        return HttpResponse(200, {"content-type": "text/plain"}, _REWRITTEN)


@contextmanager
def _no_network() -> Iterator[str]:
    real_lookup = socket.getaddrinfo

    def lookup(host: Any, *args: Any, **kwargs: Any) -> Any:
        if host in ("probe.invalid", b"probe.invalid"):
            raise ValueError("the request was about to be sent")
        return real_lookup(host, *args, **kwargs)

    with mock.patch.object(socket, "getaddrinfo", lookup):
        yield "http://probe.invalid"


@contextmanager
def _server() -> Iterator[str]:
    with TCPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(len(_SENT))
        self.send_response_only(200)
        self.send_header("content-length", str(len(_LIVE)))
        self.end_headers()
        self.wfile.write(_LIVE)


def _with_httpx(httpx: Any, url: str) -> bytes:
    with httpx.Client(verify=False, trust_env=False) as client:
        return bytes(client.post(url, content=_SENT).content)


async def _with_async_httpx(httpx: Any, url: str) -> bytes:
    async with httpx.AsyncClient(verify=False, trust_env=False) as client:
        return bytes((await client.post(url, content=_SENT)).content)


async def _with_aiohttp(aiohttp: Any, url: str) -> bytes:
    async with aiohttp.ClientSession() as session, session.post(url, data=_SENT) as response:
        return bytes(await response.read())


def _with_requests(requests: Any, url: str) -> bytes:
    with requests.Session() as session:
        session.trust_env = False
        return bytes(session.post(url, data=_SENT).content)


def _with_botocore(botocore: Any, url: str) -> bytes:
    request = botocore.awsrequest.AWSRequest("POST", url, data=_SENT).prepare()
    return bytes(botocore.httpsession.URLLib3Session().send(request).content)


def _with_urllib(_: Any, url: str) -> bytes:
    import urllib.request

    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, _SENT) as response:
        return bytes(response.read())


_CLIENTS: tuple[tuple[str, str, Callable[[Any, str], Any]], ...] = (
    ("httpx2", "httpx2", _with_httpx),
    ("httpx2", "httpx2", _with_async_httpx),
    ("httpx", "httpx", _with_httpx),
    ("httpx", "httpx", _with_async_httpx),
    ("aiohttp", "aiohttp", _with_aiohttp),
    ("requests", "requests", _with_requests),
    ("boto3", "botocore", _with_botocore),
    ("httplib", "", _with_urllib),
)
