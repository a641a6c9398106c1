"""``[mcp]``: tools from an MCP server, beside those of ``tools.py``."""

from __future__ import annotations

import asyncio
import base64
import gc
import json
import os
import re
import shlex
import sys
import tempfile
import threading
import weakref
from collections.abc import Mapping
from concurrent.futures import CancelledError, Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TextIO, cast

from pytest_sopbench.core.errors import SuiteError, ToolError
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.messages import ToolSpec
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.tools.declare import Context, Tool
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.loaders.native.settings import TomlTable
from pytest_sopbench.loaders.native.source import Source

_SECONDS_TO_STOP = 10


def extend(suite: Suite, source: Source) -> Suite:
    settings = source.settings.table("mcp")
    settings.allow("command", "cwd", "env", "tools", "volatile", "fresh", "startup_timeout")
    settings.require("command")
    servers = Servers(_launch(source, settings), settings.flag("fresh", False))
    chosen, volatile = settings.texts("tools"), settings.texts("volatile")

    @cache
    def listed() -> list[Any] | SuiteError:
        """A server that failed to start is not tried again for every case."""
        if find_spec("mcp") is None:
            return settings.error("command", "the mcp package is missing", "Install pytest-sopbench[mcp].")
        try:
            return servers.tools()
        except SuiteError as error:
            return error

    def tools(case: Case) -> ToolRegistry:
        offered, registry = listed(), suite.tools(case)
        if isinstance(offered, SuiteError):
            raise offered.with_traceback(None)
        _check_names(settings, [listing.name for listing in offered])
        wanted = [listing for listing in offered if listing.name in chosen or not chosen]
        served = [_tool(listing, servers, listing.name in volatile) for listing in wanted]
        names = [*registry.tools, *(tool.spec.name for tool in served)]
        if twice := next((name for name in names if names.count(name) > 1), None):
            fix = "Rename one, or list the others here."
            raise settings.error("tools", f"two tools are named {twice}", fix)
        return registry.with_tools(*served)

    return replace(suite, tools=tools)


def _launch(source: Source, settings: TomlTable) -> Launch:
    command = settings.values["command"]
    if not isinstance(command, list) or not command or not all(isinstance(item, str) for item in command):
        fix = 'Write ["python", "server.py"].'
        raise settings.error("command", f"{command!r} is not a list of words", fix)
    cwd = source.folder / settings.text("cwd", ".")
    if not cwd.is_dir():
        raise settings.error("cwd", f"{cwd} is not a folder", "Give a path from the suite's folder.")
    env = settings.table("env")
    return Launch(
        f"{source.path}, mcp.command",
        # The environment that runs the tests need not be the first on PATH.
        (sys.executable if command[0] == "python" else command[0], *command[1:]),
        cwd.absolute(),
        {name: env.text(name, "") for name in env},
        settings.number("startup_timeout", 60.0),
    )


def _check_names(settings: TomlTable, names: list[str]) -> None:
    if not names:
        raise settings.error("command", "the server offers no tool", "Check the command.")
    for key in ("tools", "volatile"):
        for name in settings.texts(key):
            settings.check_name(key, name, names, "the server has no tool")


def _tool(offered: Any, servers: Servers, volatile: bool) -> Tool:
    def run(context: Context, arguments: Mapping[str, Any]) -> Any:
        return servers.call(context, offered.name, arguments)

    # MCP allows dots and longer names; providers do not.
    name = re.sub(r"[^A-Za-z0-9_-]", "_", offered.name)[:64]
    return Tool(ToolSpec(name, offered.description or name, offered.input_schema), run, volatile)


@dataclass(frozen=True)
class Launch:
    """How to start a server. ``place`` leads every message."""

    place: str
    command: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str]
    startup_timeout: float


class Connection:
    """One server process. Its client lives in a thread of its own, so any thread may call."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._started: Future[list[Any]] = Future()
        self._stop: Future[None] = Future()
        self._stopped: Future[None] = Future()
        self._last_words = ""
        threading.Thread(target=self._run, name="sopbench-mcp", daemon=True).start()

    @property
    def is_closed(self) -> bool:
        return self._stop.done()

    def tools(self) -> list[Any]:
        """Waits for the server to start."""
        if error := self._started.exception():
            raise self._failure(_why_not_started(error, self._launch))
        return self._started.result()

    def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        from mcp import MCPError
        from mcp.types import CONNECTION_CLOSED

        self.tools()
        if not self.is_closed:
            request = self._client.call_tool(name, {**arguments})
            calling = asyncio.run_coroutine_threadsafe(request, self._loop)
            try:
                return _value(calling.result())
            except MCPError as error:
                if error.code != CONNECTION_CLOSED:
                    raise ToolError(error.message) from None
            except CancelledError:
                pass
            finally:
                calling.cancel()
        self.close()
        raise self._failure(f"stopped during a call of {name}")

    def close(self) -> None:
        if not self.is_closed:
            self._stop.set_result(None)
        # The garbage collector may call this on the client's own thread, which cannot wait for itself.
        if threading.current_thread().name != "sopbench-mcp":
            wait([self._stopped], _SECONDS_TO_STOP)

    def _run(self) -> None:
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stderr:
            failure: BaseException = ConnectionError()
            try:
                asyncio.run(self._serve(cast(TextIO, stderr)))
            except BaseException as error:
                failure = error
            stderr.seek(0)
            self._last_words = stderr.read().strip().rpartition("\n")[2]
        if not self._started.done():
            self._started.set_exception(failure)
        self._stopped.set_result(None)

    async def _serve(self, stderr: TextIO) -> None:
        from mcp import Client, StdioServerParameters, stdio_client

        launch, self._loop = self._launch, asyncio.get_running_loop()
        program, *args = launch.command
        env = {**os.environ, **launch.env}
        server = StdioServerParameters(command=program, args=args, env=env, cwd=launch.cwd)
        async with (
            asyncio.timeout(launch.startup_timeout) as deadline,
            Client(stdio_client(server, stderr)) as self._client,
        ):
            pages = [await self._client.list_tools()]
            while pages[-1].next_cursor:
                pages.append(await self._client.list_tools(cursor=pages[-1].next_cursor))
            deadline.reschedule(None)
            self._started.set_result([item for page in pages for item in page.tools])
            await asyncio.wrap_future(self._stop)

    def _failure(self, cause: str) -> SuiteError:
        launch = self._launch
        said = f" Its last words: {shorten(self._last_words).rstrip('.')}." if self._last_words else ""
        return SuiteError(
            f"{launch.place}: the MCP server {cause}.{said} "
            f"Correct the command, or try it in {launch.cwd}: {shlex.join(launch.command)}"
        )


class Servers:
    """One server for all cases or, if ``fresh``, one for each. Each starts when it is first needed."""

    def __init__(self, launch: Launch, fresh: bool) -> None:
        self._launch, self._fresh = launch, fresh
        self._open: dict[int, Connection] = {}
        self._lock = threading.Lock()

    def tools(self) -> list[Any]:
        no_case = Context()
        return self._of(no_case).tools()

    def call(self, context: Context, name: str, arguments: Mapping[str, Any]) -> Any:
        return self._of(context).call(name, arguments)

    def _of(self, context: Context) -> Connection:
        """A server lasts as long as its owner, and at most until the process exits."""
        owner = context if self._fresh else self
        with self._lock:
            connection = self._open.get(id(owner))
            if connection is None or connection.is_closed:
                if self._fresh and self._open:
                    # Finished cases may linger in cycles, and their servers with them.
                    gc.collect()
                connection = self._open[id(owner)] = Connection(self._launch)
                weakref.finalize(owner, _close, self._open, id(owner))
        return connection


def _close(connections: dict[int, Connection], key: int) -> None:
    if connection := connections.pop(key, None):
        connection.close()


def _why_not_started(error: BaseException, launch: Launch) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"did not answer within {launch.startup_timeout:g} s (mcp.startup_timeout)"
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be started ({error.strerror})"
    return f"did not list its tools ({shorten(str(error))})"


def _text_of(block: Any) -> str:
    """A block's text, or that of the resource that it embeds. Any other block is only named."""
    content = getattr(block, "resource", block)
    if hasattr(content, "blob") and re.match(r"text/|application/json", content.mime_type or ""):
        return base64.b64decode(content.blob).decode(errors="replace")
    return str(getattr(content, "text", f"({block.type})"))


def _value(result: Any) -> Any:
    """JSON values where the server gave any, so that a reference agent can read them; else its text."""
    text = "\n".join(map(_text_of, result.content))
    if result.is_error:
        raise ToolError(text or "The tool failed")
    written = None
    with suppress(ValueError):
        written = json.loads(text)
    structured = result.structured_content
    if structured is None:
        return written if isinstance(written, (dict, list)) else text
    # The Python SDK wraps any result that is not an object.
    is_wrapped = isinstance(structured, dict) and structured.keys() == {"result"} and written != structured
    return structured["result"] if is_wrapped else structured
