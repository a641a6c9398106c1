"""The suite's tools over MCP's streamable HTTP. Each call is run and logged by the case's registry."""

from __future__ import annotations

from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from pytest_sopbench.core.errors import CaseEnded, own_code
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.llm.proxy.channel import ServedCase


class ToolServer:
    """Answers one HTTP request. There are no sessions, so a service's client can outlast a case."""

    def __init__(self, tools: ToolRegistry, case: ServedCase | None) -> None:
        self._tools = tools
        self._case = case

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server: Server[Any] = Server("sop", on_list_tools=self._list, on_call_tool=self._call)
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    async def _list(self, context: object, params: object) -> types.ListToolsResult:
        tools = []
        for spec in self._tools.specs:
            schema = {"type": "object", **spec.schema}
            tools.append(types.Tool(name=spec.name, description=spec.description, input_schema=schema))
        return types.ListToolsResult(tools=tools)

    async def _call(self, context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if self._case is None:
            return _result("pytest-sopbench: this call belongs to no running case", is_error=True)
        with self._case.busy():
            return await run_in_threadpool(_run, self._case, params)


def _run(case: ServedCase, params: types.CallToolRequestParams) -> types.CallToolResult:
    try:
        with case.tool_lock, own_code(case.gateway.end):
            case.raise_if_ended()
            call = case.tools.run(params.name, params.arguments)
    except CaseEnded as ending:
        return _result(f"pytest-sopbench: the case has ended: {ending}", is_error=True)
    return _result(call.text, call.error)


def _result(text: str, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=is_error)
