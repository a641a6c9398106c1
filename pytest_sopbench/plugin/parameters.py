"""Names for the values of a parametrized fixture. They name rows, and so folders of recordings."""

from collections.abc import Sequence
from typing import Any

import pytest

_LONGEST = 40


def parameter_name(
    definitions: Sequence[pytest.FixtureDef[Any]], name: str, index: int, value: object
) -> str:
    """Unique among the fixture's own values, whichever of them a run selects."""
    for definition in reversed(definitions):
        declared = definition.params or ()
        if index < len(declared) and _value(declared[index]) is value:
            names = [
                _given(definition, at) or _made_up(_value(each), name, at) for at, each in enumerate(declared)
            ]
            return names[index] if names.count(names[index]) == 1 else f"{names[index]}#{index}"
    return _made_up(value, name, index)


def _value(declared: Any) -> object:
    return declared.values[0] if isinstance(declared, type(pytest.param(None))) else declared


def _given(definition: pytest.FixtureDef[Any], index: int) -> str | None:
    declared, ids = (definition.params or ())[index], definition.ids
    if isinstance(declared, type(pytest.param(None))) and isinstance(declared.id, str):
        return declared.id
    given = ids(_value(declared)) if callable(ids) else ids[index] if ids else None
    return str(given) if isinstance(given, (str, int, float)) else None


def _made_up(value: object, name: str, index: int) -> str:
    if isinstance(value, (int, float)) or (isinstance(value, str) and 0 < len(value) <= _LONGEST):
        return str(value)
    named = getattr(value, "__name__", "")
    return named if named.isidentifier() and named == getattr(value, "__qualname__", "") else f"{name}{index}"
