"""Patches the HTTP libraries while an agent of the user's runs."""

from __future__ import annotations

import asyncio
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.llm.current_case import CurrentCase
from pytest_sopbench.llm.dialects import recognise
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.llm.interception import vcrpy
from pytest_sopbench.llm.interception.certificates import certificate_patches
from pytest_sopbench.llm.interception.recorder import Recorder
from pytest_sopbench.llm.interception.socket_guard import SocketGuard
from pytest_sopbench.llm.interception.thread_drain import waiting_for_threads

LIBRARIES = ("httpx", "httpx2", "aiohttp", "tornado", "requests", "urllib3", "boto3", "httplib", "httplib2")
# These never reach a network: they are the user's own test doubles and applications.
_IN_PROCESS = (
    ("MockTransport", "handle_request"),
    ("MockTransport", "handle_async_request"),
    ("WSGITransport", "handle_request"),
    ("ASGITransport", "handle_async_request"),
)


class Interception:
    """Sends HTTP requests to a recorder and, if ``offline``, bars every other connection."""

    def __init__(
        self, cases: CurrentCase[Gateway], recorder: Recorder, skipped: Collection[str], offline: bool
    ) -> None:
        for name in skipped:
            if name not in LIBRARIES:
                raise SopError(f"--sop-skip-patcher={name} is unknown. Choose from {', '.join(LIBRARIES)}.")
        # vcrpy patches requests by patching urllib3, under either name.
        self.skipped = {*skipped, "urllib3"} if "requests" in skipped else set(skipped)
        self._recorder = recorder
        self._offline = offline
        self._rewritten: vcrpy.Rewritten = ContextVar("rewritten", default=None)
        self._socket_guard = SocketGuard(cases, recorder.hosts)
        self._certificates = list(certificate_patches())
        self._users = 0
        self._patches = ExitStack()
        self._lock = threading.Lock()

    @contextmanager
    def active(self) -> Iterator[None]:
        """Keep the patches on. Where threads overlap, the first to enter must be the last to leave."""
        with self._lock:
            if not self._users:
                self._patches = self._patch()
            self._users += 1
        try:
            with waiting_for_threads(self._recorder.callers) if self._offline else nullcontext():
                yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._patches.close()

    def _patch(self) -> ExitStack:
        unpatched = list(_in_process_transports())
        with ExitStack() as stack:
            stack.enter_context(vcrpy.patched(self._recorder, self.skipped, self._rewritten))
            for patch in (*unpatched, _only_models_of_boto3(self._recorder)):
                stack.enter_context(mock.patch.object(*patch))
            offline_patches = (*self._socket_guard.patches(), *self._certificates)
            for patch in offline_patches if self._offline else self._live_patches():
                stack.enter_context(mock.patch.object(*patch))
            return stack.pop_all()

    def _live_patches(self) -> Iterator[tuple[Any, str, Any]]:
        """Send a throttled request again, and give httpx the response as it was stored."""
        for httpx in _httpx_modules():
            transport, async_transport = httpx.HTTPTransport, httpx.AsyncHTTPTransport
            yield transport, "handle_request", self._sending(transport.handle_request, self._as_stored)
            handle = self._sending_async(async_transport.handle_async_request)
            yield async_transport, "handle_async_request", handle
        for module, name in (
            ("botocore.httpsession", "URLLib3Session"),
            ("requests.adapters", "HTTPAdapter"),
        ):
            if module in sys.modules:
                owner = getattr(sys.modules[module], name)
                yield owner, "send", self._sending(owner.send, lambda response: response)

    def _sending(self, send: Callable[..., Any], as_stored: Callable[[Any], Any]) -> Callable[..., Any]:
        def send_until_let_through(*args: Any, **options: Any) -> Any:
            while True:
                with self._recorder.own_code():
                    self._forget_last_request()
                response = send(*args, **options)
                with self._recorder.own_code():
                    if not self._recorder.take_throttling():
                        return as_stored(response)

        return send_until_let_through

    def _sending_async(self, send: Callable[..., Any]) -> Callable[..., Any]:
        async def send_until_let_through(*args: Any) -> Any:
            while True:
                with self._recorder.own_code():
                    self._forget_last_request()
                try:
                    response = await send(*args)
                except asyncio.CancelledError:
                    self._recorder.note_cancelled()
                    raise
                with self._recorder.own_code():
                    if not self._recorder.take_throttling():
                        return self._as_stored(response)

        return send_until_let_through

    def _forget_last_request(self) -> None:
        self._rewritten.set(None)
        self._recorder.take_throttling()

    def _as_stored(self, response: Any) -> Any:
        stored = self._rewritten.get()
        if stored is None:
            return response
        return type(response)(
            stored.status, headers=stored.headers, stream=type(response.stream)(stored.body)
        )


def _httpx_modules() -> list[Any]:
    """Importing vcrpy has imported those that are installed."""
    return [sys.modules[name] for name in ("httpx", "httpx2") if name in sys.modules]


def _in_process_transports() -> Iterator[tuple[Any, str, Any]]:
    for httpx in _httpx_modules():
        for name, method in _IN_PROCESS:
            transport = getattr(httpx, name)
            yield transport, method, vars(transport)[method]


def _only_models_of_boto3(recorder: Recorder) -> tuple[Any, str, Any]:
    """The session that calls a model also fetches credentials, which must never be stored."""
    from botocore.httpsession import URLLib3Session

    real_send = URLLib3Session.send

    def send(session: Any, request: Any) -> Any:
        with recorder.own_code():
            token = recorder.left_out.set(not _is_for_a_model(request.url))
        try:
            return real_send(session, request)
        finally:
            recorder.left_out.reset(token)

    return URLLib3Session, "send", send


def _is_for_a_model(url: str) -> bool:
    parts = urlsplit(url)
    return (
        recognise(parts.path, None)[1] is not None or "bedrock" in parts.netloc or "sagemaker" in parts.netloc
    )
