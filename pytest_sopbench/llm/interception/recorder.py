"""Replays or records the HTTP requests of an agent's own client, for the case that is running."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol
from weakref import WeakSet

from pytest_sopbench.core.errors import CaseEnded, InfrastructureError, RunStopped, Throttled, own_code
from pytest_sopbench.core.tools.registry import unrecorded
from pytest_sopbench.llm.current_case import CurrentCase
from pytest_sopbench.llm.exchange import Exchange
from pytest_sopbench.llm.faults import retry_after
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.llm.http import from_http, is_telemetry, secrets_in_links
from pytest_sopbench.llm.interception.hosts import UnrecordedHosts
from pytest_sopbench.llm.response import Response

NEEDS_XDIST = (
    "the agent has an HTTP client of its own, and --sop-concurrency overlaps only calls through task.model. "
    "Drop it and use xdist: pytest -n N."
)
_OF_THE_BYTES = ("content-encoding", "content-length", "transfer-encoding")


class HttpRequest(NamedTuple):
    method: str
    url: str
    headers: Mapping[str, Any]
    body: Any


class HttpResponse(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class PendingRequest(Protocol):
    """One request on its way. If ``recorded`` is ``None``, send it and pass the response to ``finish``."""

    recorded: HttpResponse | None

    def finish(self, received: HttpResponse) -> HttpResponse | None:
        """Record the response. Return it as replay will give it, if that differs."""
        ...


class Recorder:
    """Hands each request to the case that made it."""

    def __init__(
        self, cases: CurrentCase[Gateway], unrecorded_hosts: Collection[str], overlapping: bool, offline: bool
    ) -> None:
        self._cases = cases
        self._overlapping = overlapping
        self._offline = offline
        self.hosts = UnrecordedHosts(unrecorded_hosts)
        self.callers: WeakSet[threading.Thread] = WeakSet()
        self._last: ContextVar[HttpExchange | None] = ContextVar("last_exchange", default=None)
        self.left_out: ContextVar[bool] = ContextVar("left_out", default=False)
        """True during a request that is never recorded, although replay bars it."""

    @contextmanager
    def own_code(self) -> Iterator[None]:
        """End the running case with an error if the enclosed code raises."""
        with own_code(self._end_case):
            yield

    def _end_case(self, ending: CaseEnded) -> None:
        if gateway := self._cases.current():
            gateway.end(ending)

    def begin(self, request: HttpRequest) -> PendingRequest | None:
        """Look the request up in the recording. Return ``None`` if it is to be sent unrecorded."""
        if unrecorded.get() or self.left_out.get() or self.hosts.has_url(request.url):
            return None
        if is_telemetry(request.method, request.url):
            return DroppedUpload() if self._offline else None
        self.callers.add(threading.current_thread())
        gateway = self._cases.current()
        if gateway is None and self._overlapping:
            raise RunStopped(NEEDS_XDIST)
        if gateway is None:
            raise InfrastructureError("a request was made after its case ended")
        with gateway:
            if self._overlapping:
                raise RunStopped(NEEDS_XDIST)
            exchange = HttpExchange(gateway, request)
        self._last.set(exchange)
        return exchange

    def note_cancelled(self) -> None:
        """Note that the agent cancelled the request that this task was making."""
        if exchange := self._last.get():
            exchange.note_cancelled()

    def take_throttling(self) -> bool:
        """Whether the provider throttled the request that this thread or task has just made."""
        exchange = self._last.get()
        self._last.set(None)
        return exchange is not None and exchange.was_throttled


class DroppedUpload:
    """In replay, an exporter is told that its traces have arrived."""

    recorded: HttpResponse | None = HttpResponse(200, {"content-type": "application/json"}, b"{}")

    def finish(self, received: HttpResponse) -> None:
        return None


class HttpExchange:
    """An exchange with an HTTP client."""

    def __init__(self, gateway: Gateway, sent: HttpRequest) -> None:
        request, credentials = from_http(*sent)
        gateway.limits.redactor.learn(credentials)
        self._gateway = gateway
        self._exchange = Exchange(gateway, request, role="agent", route="client")
        self.was_throttled = False
        """If so, send the request again through a new exchange, rather than pass the refusal on."""
        self.recorded: HttpResponse | None = None
        if response := self._exchange.response:
            self.recorded = HttpResponse(response.status, response.headers, response.body)

    def note_cancelled(self) -> None:
        self._exchange.note_cancelled()

    def finish(self, received: HttpResponse) -> HttpResponse | None:
        with self._gateway:
            live = Response.from_http(*received)
            for _, links in live.links:
                self._gateway.limits.redactor.learn(secrets_in_links(links))
            fault = self._exchange.finish(live, retry_after(received.headers))
        self.was_throttled = isinstance(fault, Throttled)
        response = self._exchange.response
        if response is None or response.body == received.body:
            return None
        headers = {
            name: value for name, value in received.headers.items() if name.lower() not in _OF_THE_BYTES
        }
        return HttpResponse(received.status, headers, response.body)
