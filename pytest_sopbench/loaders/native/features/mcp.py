"""``[mcp]``: tools from an MCP server, beside those of ``tools.py``."""

import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from typing import Any

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.messages import ToolSpec
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.tools.declare import Context, Tool
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.loaders.native.mcp_client import Launch, Servers
from pytest_sopbench.loaders.native.settings import Settings, nearest
from pytest_sopbench.loaders.native.source import Source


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
        _check_names(settings, [each.name for each in offered])
        served = [
            _tool(each, servers, each.name in volatile)
            for each in offered
            if each.name in chosen or not chosen
        ]
        names = [*registry.tools, *(each.spec.name for each in served)]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise settings.error(
                "tools", f"two tools are named {twice}", "Rename one, or list the others here."
            )
        return registry.with_tools(*served)

    return replace(suite, tools=tools)


def _launch(source: Source, settings: Settings) -> Launch:
    command = settings.values["command"]
    if not isinstance(command, list) or not command or not all(isinstance(each, str) for each in command):
        raise settings.error(
            "command", f"{command!r} is not a list of words", 'Write ["python", "server.py"].'
        )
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


def _check_names(settings: Settings, names: list[str]) -> None:
    if not names:
        raise settings.error("command", "the server offers no tool", "Check the command.")
    for key in ("tools", "volatile"):
        for name in settings.texts(key):
            if name not in names:
                raise settings.error(key, f"the server has no tool {name!r}", nearest(name, names))


def _tool(offered: Any, servers: Servers, volatile: bool) -> Tool:
    def run(context: Context, arguments: Mapping[str, Any]) -> Any:
        return servers.call(context, offered.name, arguments)

    # MCP allows dots and longer names; providers do not.
    name = re.sub(r"[^A-Za-z0-9_-]", "_", offered.name)[:64]
    return Tool(ToolSpec(name, offered.description or name, offered.input_schema), run, volatile)
