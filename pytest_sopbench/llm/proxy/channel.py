"""One process's way into the proxy, and the case to which its calls belong."""

from __future__ import annotations

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.llm.interception.recorder import HttpRequest

_LOOK_EVERY = 0.005
_SEPARATORS = "_-./:"
# Some clients shorten a tool's description.
_DESCRIPTION_COMPARED = 60


class ServedCase:
    """A running case, as the proxy knows it."""

    def __init__(self, gateway: Gateway, tools: ToolRegistry) -> None:
        self.gateway = gateway
        self.tools = tools
        self.tool_lock = threading.Lock()
        """A suite's tools share their state, so they run one at a time."""
        self.is_anothers: Callable[[HttpRequest], bool] = lambda request: False
        """Whether a request shows that it belongs to a case that has ended."""
        self._in_flight = 0
        self._last_call = 0.0
        gateway.transcript.tool_name = self._tool_name

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Enclose the handling of one request. Only the server's own thread may use it."""
        self._in_flight += 1
        try:
            yield
        finally:
            self._last_call = time.monotonic()
            self._in_flight -= 1

    def wait_until_quiet(self, seconds: float) -> None:
        """Wait until no request has been under way for so long."""
        start = time.monotonic()
        while self._in_flight or time.monotonic() - max(start, self._last_call) < seconds:
            self.raise_if_ended()
            time.sleep(_LOOK_EVERY)

    def raise_if_ended(self) -> None:
        with self.gateway:
            pass

    def _tool_name(self, name: str) -> str:
        """Return the suite's name for a tool that an MCP client offered as ``server__name`` or the like."""
        offered = self.gateway.offered_tools.get(name)
        if offered is None or name in self.tools.tools:
            return name
        for spec in sorted(self.tools.specs, key=lambda spec: -len(spec.name)):
            prefix = name.removesuffix(spec.name)
            is_prefixed = prefix != name and prefix[-1] in _SEPARATORS
            if is_prefixed and spec.description.strip()[:_DESCRIPTION_COMPARED] in offered.description:
                return spec.name
        return name


class Channel:
    """A path that only one process is told. A request belongs to the case that it finds on arrival."""

    def __init__(self, tools: ToolRegistry) -> None:
        self.token = secrets.token_hex(16)
        self.tools = tools
        """The tools that MCP lists, also while no case runs: a service asks for them as it starts."""
        self.case: ServedCase | None = None

    @contextmanager
    def serving(self, gateway: Gateway, tools: ToolRegistry) -> Iterator[ServedCase]:
        self.tools = tools
        self.case = ServedCase(gateway, tools)
        try:
            yield self.case
        finally:
            self.case = None
