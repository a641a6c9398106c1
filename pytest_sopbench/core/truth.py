"""Reads what a user's predicate or success test returned."""

import inspect
from collections.abc import AsyncIterator, Iterator

from pytest_sopbench.core.awaiting import resolved
from pytest_sopbench.core.episode import Verdict


def truth(returned: object, origin: str) -> bool:
    """A coroutine, a generator and a verdict are all true to Python, whatever they would say."""
    value = returned
    while inspect.isawaitable(value):
        value = resolved(value)
    if isinstance(value, Iterator | AsyncIterator):
        raise TypeError(f"{origin} yields, and must return True or False")
    if inspect.isroutine(value):
        raise TypeError(f"{origin} returns a function without calling it, and must return True or False")
    if isinstance(value, Verdict):
        return value.passed
    if isinstance(value, list | tuple) and any(isinstance(item, Verdict) for item in value):
        return all(truth(item, origin) for item in value)
    return bool(value)
