"""How a test's view of the sop_ fixtures differs from ours."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pytest

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.plugin import fixtures
from pytest_sopbench.plugin.parameters import parameter_name

Definitions = Mapping[str, Sequence[pytest.FixtureDef[Any]]]
_PATCHERS = frozenset({"monkeypatch", "mocker"})
# Ours, and counters such as that of pytest-repeat.
_NOT_PARAMETERS = ("_sop", "__")


def definitions_for(function: pytest.Function) -> Definitions:
    # pytest has no public way to ask which definitions a test resolves to.
    return function._fixtureinfo.name2fixturedefs


def _is_ours(definition: pytest.FixtureDef[Any]) -> bool:
    return definition.func.__module__ in (fixtures.__name__, "_pytest.python")


def _is_in_a_test_module(definition: pytest.FixtureDef[Any]) -> bool:
    return ".py" in definition.baseid


@dataclass(frozen=True, eq=False)
class Overrides:
    definitions: Definitions
    unasked: tuple[str, ...]
    """The fixtures that the test gets without naming them as arguments, such as autouse ones."""
    marked: frozenset[str]
    """Those of them that a ``usefixtures`` mark names."""

    @classmethod
    def of(cls, function: pytest.Function) -> Overrides:
        info = function._fixtureinfo
        unasked = (name for name in info.initialnames if name not in info.argnames)
        marked = (name for mark in function.iter_markers("usefixtures") for name in mark.args)
        return cls(definitions_for(function), tuple(unasked), frozenset(marked))

    @cached_property
    def own(self) -> tuple[pytest.FixtureDef[Any], ...]:
        """The user's definitions of the overridable fixtures."""
        return tuple(each for name in fixtures.OVERRIDABLE for each in self._of(name))

    @cached_property
    def shaping(self) -> frozenset[pytest.FixtureDef[Any]]:
        """Those, and the definitions of the fixtures that they ask for."""
        return frozenset(each for name in self._with_needs(fixtures.OVERRIDABLE) for each in self._of(name))

    @cached_property
    def patches(self) -> tuple[pytest.FixtureDef[Any], ...]:
        """Fixtures that patch something for this test, and that the suite's own items do not get."""
        everywhere = [
            name
            for name in self.unasked
            if name not in self.marked and not any(map(_is_in_a_test_module, self._of(name)))
        ]
        shared = self._with_needs((*fixtures.OVERRIDABLE, *everywhere))
        own = (each for name in sorted(self.definitions) if name not in shared for each in self._of(name))
        return tuple(each for each in own if _PATCHERS.intersection(each.argnames))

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
        return max((each.baseid for each in self.shaping if _is_in_a_test_module(each)), key=len, default="")

    def parameters_of(self, item: pytest.Function, every: bool) -> dict[str, Any]:
        """The parameters that may change how the case runs. A test's own do not: it reads the one run."""
        given = item.callspec.params
        for name in fixtures.OVERRIDABLE:
            if name in given and not self._is_the_users(name):
                raise SopError(
                    f"{item.nodeid} parametrizes {name}, which cannot be done directly. "
                    f"Override it with a fixture that has the values: @pytest.fixture(params=[...])."
                )
        names = given if every else self._feeding
        return {
            name: given[name]
            for name in sorted(names)
            if name in given and not name.startswith(_NOT_PARAMETERS)
        }

    def name_of(self, item: pytest.Function, parameters: Mapping[str, Any]) -> str:
        patches = (
            f"{each.argname}@{each.baseid}" if _is_in_a_test_module(each) else each.argname
            for each in self.patches
        )
        values = (
            parameter_name(self.definitions.get(name, ()), name, item.callspec.indices[name], value)
            for name, value in parameters.items()
        )
        return "-".join([*patches, *values])

    def _is_the_users(self, name: str) -> bool:
        found = self.definitions.get(name)
        return bool(found and not _is_ours(found[-1]))

    @cached_property
    def _feeding(self) -> list[str]:
        return self._with_needs(
            (*fixtures.OVERRIDABLE, *self.unasked, *(each.argname for each in self.patches))
        )

    def _with_needs(self, roots: Sequence[str]) -> list[str]:
        names = list(dict.fromkeys(roots))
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
