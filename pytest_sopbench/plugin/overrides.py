"""How a test's view of the sop_ fixtures differs from ours."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pytest

from pytest_sopbench.plugin import fixtures

Definitions = Mapping[str, Sequence[pytest.FixtureDef[Any]]]


def definitions_for(function: pytest.Function) -> Definitions:
    # pytest has no public way to ask which definitions a test resolves to.
    return function._fixtureinfo.name2fixturedefs


def _is_ours(definition: pytest.FixtureDef[Any]) -> bool:
    return definition.func.__module__ in (fixtures.__name__, "_pytest.python")


@dataclass(frozen=True, eq=False)
class Overrides:
    definitions: Definitions

    @cached_property
    def own(self) -> tuple[pytest.FixtureDef[Any], ...]:
        """The user's definitions of the overridable fixtures."""
        return tuple(each for name in fixtures.OVERRIDABLE for each in self._of(name))

    @cached_property
    def is_untouched(self) -> bool:
        """No fixture of the user's replaces one of ours or asks for one."""
        others = (each for found in self.definitions.values() for each in found if not _is_ours(each))
        return not self.own and not any(name.startswith("sop_") for each in others for name in each.argnames)

    def has(self, name: str) -> bool:
        return bool(self._of(name))

    def replaces(self, name: str) -> bool:
        """Overridden with no use for our value."""
        return any(name not in each.argnames for each in self._of(name))

    @cached_property
    def per_case(self) -> list[str]:
        return [each.argname for each in self.own if each.scope == "function"]

    @cached_property
    def for_each_case(self) -> list[str]:
        """The user's fixtures that may prepare each case differently."""
        others = (each for found in self.definitions.values() for each in found if not _is_ours(each))
        readers = [each.argname for each in others if {"sop_case", "sop_tools"} & set(each.argnames)]
        return self.per_case + readers

    @cached_property
    def local_to(self) -> str:
        """The test module or class with overrides of its own, whose cases are then a row of their own."""
        return max((each.baseid for each in self.own if ".py" in each.baseid), key=len, default="")

    def parameters_of(self, item: pytest.Function) -> str:
        """The parameters of the user's fixtures on which the case's run depends."""
        names = [
            name for name in self._feeding if name in item.callspec.params and not name.startswith("_sop")
        ]
        return "-".join(
            _id_of(item.callspec.params[name], name, item.callspec.indices[name]) for name in names
        )

    @cached_property
    def _feeding(self) -> list[str]:
        names = list(fixtures.OVERRIDABLE)
        for name in names:
            names += {
                needed: None
                for each in self.definitions.get(name, ())
                for needed in each.argnames
                if needed not in names
            }
        return names

    def _of(self, name: str) -> list[pytest.FixtureDef[Any]]:
        return [each for each in self.definitions.get(name, ()) if not _is_ours(each)]


def _id_of(value: object, name: str, index: int) -> str:
    if isinstance(value, (int, float)) or (isinstance(value, str) and len(value) <= 40):
        return str(value)
    named = getattr(value, "__name__", "")
    return named if named.isidentifier() and named == getattr(value, "__qualname__", "") else f"{name}{index}"
