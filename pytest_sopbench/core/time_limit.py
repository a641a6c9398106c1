"""Stops an agent, or a tool that hangs, at the case's time limit."""

import contextvars
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from pytest_sopbench.core.errors import TimedOut

Result = TypeVar("Result")

_LOOK_EVERY = 0.05


class TimeLimit:
    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds or 0.0
        self._deadline = 0.0
        self._pauses: list[float] = []

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For time that is ours and not the agent's, such as importing an SDK or asking the user."""
        self._pauses.append(time.monotonic())
        try:
            yield
        finally:
            self._deadline += time.monotonic() - self._pauses[-1]
            self._pauses.pop()

    def run(self, work: Callable[[], Result]) -> Result:
        if not self._seconds:
            return work()
        self._deadline = time.monotonic() + self._seconds
        # A signal keeps the work on its thread, which connections such as sqlite's insist on.
        if hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
            return self._interrupting(work)
        return self._abandoning(work)

    def _enforce(self) -> None:
        if not self._pauses and time.monotonic() > self._deadline:
            raise TimedOut(self._seconds)

    def _interrupting(self, work: Callable[[], Result]) -> Result:
        running = True
        handler = signal.signal(signal.SIGALRM, lambda *_: self._enforce() if running else None)
        # It rings again and again, for an agent that swallows the first.
        timer = signal.setitimer(signal.ITIMER_REAL, self._seconds, _LOOK_EVERY)
        try:
            result = work()
        finally:
            running = False
            signal.setitimer(signal.ITIMER_REAL, *timer)
            signal.signal(signal.SIGALRM, handler)
        self._enforce()
        return result

    def _abandoning(self, work: Callable[[], Result]) -> Result:
        from concurrent.futures import Future, wait

        future: Future[Result] = Future()

        def attempt() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=contextvars.copy_context().run, args=(attempt,), daemon=True).start()
        while not wait([future], _LOOK_EVERY).done:
            self._enforce()
        return future.result()
