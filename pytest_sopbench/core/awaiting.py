"""Lets agents and tools be sync or async."""

from __future__ import annotations

import atexit
import contextvars
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from pytest_sopbench.core.errors import CaseEnded

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Task

_SECONDS_TO_UNWIND = 1.0


class Attempt(NamedTuple):
    """What the user's code returned or, instead, raised."""

    value: Any = None
    error: BaseException | None = None


@dataclass
class FixtureLoop:
    """The event loop of a user's async fixtures. What they made, such as a worker, runs on it alone."""

    loop: AbstractEventLoop
    workers: set[Task[Any]] = field(default_factory=set)
    """The tasks that the fixtures started."""
    in_use: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def preferred(self) -> Iterator[None]:
        """Within this block, await on this loop whenever it is not running already."""
        token = _fixture_loop.set(self)
        try:
            yield
        finally:
            _fixture_loop.reset(token)

    def run(self, value: Awaitable[Any]) -> Attempt:
        import asyncio

        theirs = asyncio.all_tasks(self.loop)
        try:
            return self.loop.run_until_complete(self._result(value))
        finally:
            _cancel(self.loop, asyncio.all_tasks(self.loop) - theirs)

    async def _result(self, value: Awaitable[Any]) -> Attempt:
        import asyncio

        main = asyncio.create_task(_result(value))
        pending = {main, *self.workers}
        while not main.done():
            done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
            # A worker whose model call ended the case will never answer the agent.
            if ending := next(filter(None, map(ending_of, done)), None):
                return Attempt(error=ending)
        return main.result()


_fixture_loop: contextvars.ContextVar[FixtureLoop | None] = contextvars.ContextVar("loop", default=None)


def ending_of(task: Task[Any]) -> CaseEnded | None:
    """The end of a case, such as a stale request, that stopped this task, if one did."""
    error = task.exception() if task.done() and not task.cancelled() else None
    return error if isinstance(error, CaseEnded) else None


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
    theirs = _fixture_loop.get()
    if theirs and theirs.in_use.acquire(blocking=False):
        try:
            return theirs.run(value)
        finally:
            theirs.in_use.release()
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
                _cancel(loop, asyncio.all_tasks(loop))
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


def _cancel(loop: AbstractEventLoop, left: set[Task[Any]]) -> None:
    import asyncio

    if left:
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
