"""Runs a case on the event loop of its async fixtures, whichever plugin runs those."""

import inspect
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import aclosing, suppress
from functools import wraps
from typing import Any

import pytest

from pytest_sopbench.core.awaiting import FixtureLoop, ending_of
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.plugin import pytest_adapter
from pytest_sopbench.plugin.plan import Job, Plan
from pytest_sopbench.plugin.pytest_adapter import FixtureDefinition


class AsyncFixtures:
    """The plugin that notes the loop of each async fixture behind a case, and the tasks that it starts."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._loops: dict[FixtureDefinition, FixtureLoop] = {}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, object, object]:
        __tracebackhide__ = True
        if not self._plan.async_fixtures:
            return (yield)
        fixture = pytest_adapter.definition_of(fixturedef)
        if fixture not in self._plan.async_fixtures:
            return (yield)
        with pytest_adapter.decorating(fixturedef, lambda function: self._observed(fixture, function)):
            return (yield)

    def loop_for(self, job: Job) -> FixtureLoop | None:
        """The loop of the async fixture that is nearest to the agent, with every worker on that loop."""
        nearest = None
        for fixture in job.overrides.async_fixtures:
            if (found := self._loops.get(fixture)) is None:
                continue
            if any(map(ending_of, found.workers)):
                raise SopError(
                    f"a task of the fixture {fixture.name} ended with an earlier case, so nothing would "
                    "answer this one. Correct that case, or give the fixture function scope."
                )
            nearest = nearest or FixtureLoop(found.loop)
            if found.loop is nearest.loop:
                nearest.workers |= found.workers
        return nearest

    def _observed(self, fixture: FixtureDefinition, function: Callable[..., Any]) -> Callable[..., Any]:
        import asyncio

        def tasks() -> set[asyncio.Task[Any]]:
            # Under trio no loop of asyncio runs.
            with suppress(RuntimeError):
                return asyncio.all_tasks()
            return set()

        def note(before: set[asyncio.Task[Any]]) -> None:
            if before:
                self._loops[fixture] = FixtureLoop(asyncio.get_running_loop(), workers=tasks() - before)

        @wraps(function)
        async def returning(*args: Any, **kwargs: Any) -> object:
            __tracebackhide__ = True
            before = tasks()
            value = await function(*args, **kwargs)
            note(before)
            return value

        @wraps(function)
        async def yielding(*args: Any, **kwargs: Any) -> AsyncIterator[object]:
            __tracebackhide__ = True
            before = tasks()
            async with aclosing(function(*args, **kwargs)) as values:
                async for value in values:
                    note(before)
                    yield value

        return yielding if inspect.isasyncgenfunction(function) else returning
