"""Finds the case to which a model call belongs, from whichever thread or task it comes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, TypeVar

Value = TypeVar("Value")


class CurrentCase(Generic[Value]):
    """Holds a value for each running case."""

    def __init__(self) -> None:
        self._own: ContextVar[Value | None] = ContextVar("case", default=None)
        self._running: list[Value] = []

    @contextmanager
    def connected(self, value: Value) -> Iterator[None]:
        token = self._own.set(value)
        self._running.append(value)
        try:
            yield
        finally:
            self._running.remove(value)
            self._own.reset(token)

    def current(self) -> Value | None:
        """A thread that the agent started inherits no context; it belongs to the only case that runs."""
        running = self._running[:]
        return self._own.get() or (running[0] if len(running) == 1 else None)
