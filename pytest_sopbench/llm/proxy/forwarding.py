"""Sends a request that is not recorded on to its provider."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from starlette.concurrency import run_in_threadpool

from pytest_sopbench.core.errors import RunStopped
from pytest_sopbench.llm.endpoint import Endpoint
from pytest_sopbench.llm.interception.recorder import HttpRequest, HttpResponse

if TYPE_CHECKING:
    from httpx2 import AsyncClient

_SECONDS_TO_CONNECT = 30
# These describe one connection or its bytes, and do not hold for the next.
_NOT_PASSED_ON = frozenset(
    {
        "accept-encoding",
        "connection",
        "content-length",
        "date",
        "expect",
        "host",
        "keep-alive",
        "proxy-authorization",
        "te",
        "transfer-encoding",
        "upgrade",
    }
)


class Unreachable(Exception):
    """The provider gave no answer."""


class Forwarder:
    """The host always comes from an ``Endpoint``, never from the request, and no redirect is followed."""

    def __init__(self, endpoints: Iterable[Endpoint]) -> None:
        self._configured = {endpoint: endpoint.configured() for endpoint in endpoints}
        self._client: AsyncClient | None = None

    async def send(self, endpoint: Endpoint, request: HttpRequest) -> HttpResponse:
        """Send a request whose ``url`` is only the part after the base URL."""
        import httpx2

        if self._client is None:
            # The process's own client and the case's time limit decide how long a reply may take.
            timeout = httpx2.Timeout(None, connect=_SECONDS_TO_CONNECT)
            self._client = httpx2.AsyncClient(timeout=timeout, limits=httpx2.Limits())
        base = self._configured[endpoint] or endpoint.default_for(request.url, request.headers)
        url = base + request.url
        headers = {name: value for name, value in request.headers.items() if name not in _NOT_PASSED_ON}
        # Finding credentials may take a request of its own.
        headers = await run_in_threadpool(endpoint.signed, request.method, url, headers, request.body)
        try:
            response = await self._client.request(request.method, url, headers=headers, content=request.body)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Unreachable(type(error).__name__) from None
        if response.has_redirect_location:
            # A client that followed it would leave the proxy.
            raise RunStopped(
                f"the provider answered with a redirect ({response.status_code}), which the proxy does not "
                f"follow. Set {endpoint.variable} to where it leads."
            )
        kept = {}
        for name, value in response.headers.items():
            # The body is decoded by now.
            if name not in _NOT_PASSED_ON and name != "content-encoding":
                kept[name] = value
        return HttpResponse(response.status_code, kept, response.content)

    async def close(self) -> None:
        if self._client is not None:
            await self._client.aclose()
