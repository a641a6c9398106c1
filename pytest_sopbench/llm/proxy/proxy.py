"""The recording proxy. Its URLs are ``/TOKEN/ROUTE/...``: the token names a process, the route an API."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from urllib.parse import unquote

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pytest_sopbench.core.errors import CaseEnded, InfrastructureError, RunStopped, own_code
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.llm.endpoint import Endpoint
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.llm.http import is_telemetry
from pytest_sopbench.llm.interception.recorder import HttpExchange, HttpRequest, HttpResponse
from pytest_sopbench.llm.proxy.channel import Channel, ServedCase
from pytest_sopbench.llm.proxy.destinations import Destinations
from pytest_sopbench.llm.proxy.environment import MCP_ROUTE, endpoints, environment
from pytest_sopbench.llm.proxy.forwarding import Forwarder, Unreachable
from pytest_sopbench.llm.proxy.server import Server
from pytest_sopbench.llm.request import HOST


class Proxy:
    """Replays or records the model calls of other processes, and serves them the suite's tools."""

    def __init__(self, is_live: bool, unrecorded_hosts: Iterable[str] = ()) -> None:
        self._is_live = is_live
        self._endpoints = endpoints()
        self._channels: dict[str, Channel] = {}
        self._forwarder = Forwarder(self._endpoints.values())
        self._server = Server(self._serve, self._forwarder.close)
        self.destinations = Destinations(self._endpoints.values(), [self._server.url, *unrecorded_hosts])

    def close(self) -> None:
        self._server.close()

    @contextmanager
    def channel(self, tools: ToolRegistry) -> Iterator[Channel]:
        """Open a path for one process. Once it is closed, it is as unknown as any other."""
        channel = Channel(tools)
        self._channels[channel.token] = channel
        try:
            yield channel
        finally:
            del self._channels[channel.token]

    def environment(self, channel: Channel) -> dict[str, str]:
        return environment(f"{self._server.url}/{channel.token}", self._is_live)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A process may be stopped, and the proxy closed, in the middle of a request.
        with suppress(ClientDisconnect, asyncio.CancelledError):
            respond = await self._route(Request(scope, receive))
            await respond(scope, receive, send)

    async def _route(self, request: Request) -> ASGIApp:
        token, _, rest = request.scope["raw_path"].decode("latin-1").removeprefix("/").partition("/")
        route, _, path = rest.partition("/")
        channel = self._channels.get(token)
        if channel is not None and route == MCP_ROUTE:
            return _tools(channel, request)
        if channel is None or route not in self._endpoints or ".." in unquote(path).split("/"):
            return _refusal(404, "there is no such path")
        case = channel.case
        target = "/" + path.lstrip("/")
        if query := request.scope["query_string"].decode("latin-1"):
            target += f"?{query}"
        sent = HttpRequest(request.method, target, dict(request.headers), await request.body())
        endpoint = self._endpoints[route]
        if is_telemetry(request.method, HOST + endpoint.prefix + target):
            return await self._upload(endpoint, sent)
        if case is None:
            return _refusal(400, "this call belongs to no running case")
        try:
            with case.busy(), own_code(case.gateway.end):
                return await self._model_call(case, endpoint, sent)
        except CaseEnded as ending:
            return _refusal(400, f"the case has ended: {ending}")

    async def _upload(self, endpoint: Endpoint, sent: HttpRequest) -> Response:
        """Traces are never recorded, and no case depends on their arrival."""
        if self._is_live:
            with suppress(Unreachable, CaseEnded):
                return _response(await self._forwarder.send(endpoint, sent))
        return JSONResponse({})

    async def _model_call(self, case: ServedCase, endpoint: Endpoint, sent: HttpRequest) -> Response:
        if case.is_anothers(sent):
            raise InfrastructureError(
                "the service made a model call for an earlier case, which was judged without it. "
                "Have your agent function return only once the service has done all its work."
            )
        # A recording must not depend on where the provider was configured to be.
        recorded_as = sent._replace(url=HOST + endpoint.prefix + sent.url)
        while True:
            if self._is_live:
                # A live call may wait for the user's consent, or for its turn in a throttled run.
                exchange = await run_in_threadpool(_begin, case.gateway, recorded_as)
            else:
                exchange = _begin(case.gateway, recorded_as)
            if exchange.recorded is not None:
                return _response(exchange.recorded)
            try:
                received = await self._forwarder.send(endpoint, sent)
            except Unreachable as error:
                # The client may try again. If it gives up, the gateway knows that no answer came.
                return JSONResponse(_error(f"the provider could not be reached ({error})"), 502)
            as_stored = exchange.finish(received)
            if not exchange.was_throttled:
                return _response(as_stored or received)


def _begin(gateway: Gateway, request: HttpRequest) -> HttpExchange:
    with gateway:
        return HttpExchange(gateway, request)


def _tools(channel: Channel, request: Request) -> ASGIApp:
    if request.method != "POST":
        return Response(status_code=405, headers={"allow": "POST"})
    try:
        # The import takes a second or more, which is not the agent's.
        with channel.case.gateway.time_limit.paused() if channel.case else nullcontext():
            from pytest_sopbench.llm.proxy.mcp_server import ToolServer
    except ImportError:
        stop = RunStopped("SOP_MCP_URL needs the mcp package. Run: pip install 'pytest-sopbench[mcp]'")
        if channel.case:
            channel.case.gateway.end(stop)
        return _refusal(400, str(stop))
    return ToolServer(channel.tools, channel.case)


def _response(response: HttpResponse) -> Response:
    return Response(response.body, response.status, response.headers)


def _refusal(status: int, message: str) -> Response:
    """An answer that no SDK retries."""
    headers = {"x-should-retry": "false", "x-amzn-errortype": "ValidationException"}
    return JSONResponse(_error(message), status, headers)


def _error(message: str) -> dict[str, object]:
    """Bedrock's SDKs read the outer message, and the others the inner one."""
    message = f"pytest-sopbench: {message}"
    return {"type": "error", "error": {"type": "proxy_error", "message": message}, "message": message}
