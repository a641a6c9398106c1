"""Lets agents and tools be sync or async."""

from __future__ import annotations

import atexit
import contextvars
from collections.abc import Awaitable, Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_SECONDS_TO_UNWIND = 1.0


class Attempt(NamedTuple):
    """What the user's code returned or, instead, raised."""

    value: Any = None
    error: BaseException | None = None


def attempt(work: Callable[[], Any]) -> Attempt:
    """Call the user's code and await its result if need be. Whatever this raises is our own fault."""
    try:
        value = work()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return Attempt(error=error)
    if not hasattr(value, "__await__"):
        return Attempt(value)
    return _run(value)


def resolved(value: Any) -> Any:
    """The value itself or, if it must be awaited, its result."""
    if not hasattr(value, "__await__"):
        return value
    value, error = _run(value)
    if error is not None:
        raise error
    return value


def _run(value: Awaitable[Any]) -> Attempt:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # A thread can run one loop only, and this one is waiting for us. At a time limit we do not wait.
        pool = ThreadPoolExecutor(1)
        try:
            return pool.submit(contextvars.copy_context().run, _loops().run, value).result()
        finally:
            pool.shutdown(wait=False)
    return _loops().run(value)


class _Loops:
    """One case after another gets the same loop, since a shared async client is bound to its first one."""

    def __init__(self) -> None:
        self._idle: list[AbstractEventLoop] = []

    def run(self, value: Awaitable[Any]) -> Attempt:
        import asyncio

        try:
            loop = self._idle.pop()
        except IndexError:
            loop = asyncio.new_event_loop()
        try:
            return loop.run_until_complete(_result(value))
        finally:
            try:
                _cancel_what_is_left(loop)
            finally:
                self._idle.append(loop)

    def close(self) -> None:
        for loop in self._idle:
            loop.close()


@cache
def _loops() -> _Loops:
    loops = _Loops()
    atexit.register(loops.close)
    return loops


def _cancel_what_is_left(loop: AbstractEventLoop) -> None:
    import asyncio

    if left := asyncio.all_tasks(loop):
        for task in left:
            task.cancel()
        loop.run_until_complete(asyncio.wait(left, timeout=_SECONDS_TO_UNWIND))


async def _result(value: Awaitable[Any]) -> Attempt:
    try:
        return Attempt(await value)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return Attempt(error=error)
