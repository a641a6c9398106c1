"""Finds the case to which a model call belongs, from whichever thread or task it comes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, TypeVar

Line = TypeVar("Line")


class CurrentCase(Generic[Line]):
    def __init__(self) -> None:
        self._own: ContextVar[Line | None] = ContextVar("case", default=None)
        self._open: list[Line] = []

    @contextmanager
    def connected(self, line: Line) -> Iterator[None]:
        token = self._own.set(line)
        self._open.append(line)
        try:
            yield
        finally:
            self._open.remove(line)
            self._own.reset(token)

    def current(self) -> Line | None:
        """A thread that the agent started inherits no context; it belongs to the only case that runs."""
        running = self._open[:]
        return self._own.get() or (running[0] if len(running) == 1 else None)
