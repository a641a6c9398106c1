"""Lets agents and tools be sync or async."""

import contextvars
from collections.abc import Awaitable
from typing import Any


def resolved(value: Any) -> Any:
    """The value itself or, if it must be awaited, its result."""
    if not hasattr(value, "__await__"):
        return value
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # A thread can run one loop only, and this one is waiting for us.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(contextvars.copy_context().run, asyncio.run, _result(value)).result()
    return asyncio.run(_result(value))


async def _result(value: Awaitable[Any]) -> Any:
    return await value
