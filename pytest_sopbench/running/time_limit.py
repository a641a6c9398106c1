"""Stops an agent, or a tool that hangs, at the case's time limit."""

import contextvars
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from pytest_sopbench.errors import TimedOut

Result = TypeVar("Result")

_INSIST_EVERY = 0.25


def within(seconds: float | None, work: Callable[[], Result]) -> Result:
    if seconds is None:
        return work()
    # A signal keeps the work on its thread, which connections such as sqlite's insist on.
    if hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
        return _interrupted(seconds, work)
    return _abandoned(seconds, work)


def _interrupted(seconds: float, work: Callable[[], Result]) -> Result:
    running, rang = True, False

    def ring(*_: object) -> None:
        nonlocal rang
        if running:
            rang = True
            raise TimedOut(seconds)

    handler = signal.signal(signal.SIGALRM, ring)
    timer = signal.setitimer(signal.ITIMER_REAL, seconds, _INSIST_EVERY)
    try:
        result = work()
    finally:
        running = False
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
    if rang:
        raise TimedOut(seconds)
    return result


def _abandoned(seconds: float, work: Callable[[], Result]) -> Result:
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    if not wait([future], seconds).done:
        raise TimedOut(seconds)
    return future.result()
