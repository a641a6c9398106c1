"""Finds out how a test's fixtures change what runs, and makes a name for the difference."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import pytest

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.plugin import pytest_adapter
from pytest_sopbench.plugin.pytest_adapter import FixtureDefinition

OVERRIDABLE = ("sop_suite", "sop_case", "sop_tools", "sop_model", "sop_agent", "sop_state")

_PATCHERS = frozenset({"monkeypatch", "mocker"})
# Ours, and counters such as that of pytest-repeat.
_NOT_PARAMETERS = ("_sop", "__")
_ONE_FOR_EACH_WORKER = frozenset({"worker_id", "tmp_path", "tmp_path_factory"})
_LONGEST_NAME = 40


class Overrides:
    """The user's fixtures that one test function gets, and what they do to the sop_ fixtures."""

    def __init__(self, test: pytest.Function) -> None:
        self._definitions = pytest_adapter.fixture_definitions(test)
        self._implicit = pytest_adapter.implicit_fixtures(test)
        self._marked = {name for mark in test.iter_markers("usefixtures") for name in mark.args}
        self.own = self._users(OVERRIDABLE)
        """The user's definitions of the overridable fixtures."""
        self.shaping = frozenset(self._users(self._with_dependencies(OVERRIDABLE)))
        """Those, and the definitions of the fixtures that they ask for."""
        self.per_case = [fixture.name for fixture in self.own if fixture.scope == "function"]
        self._overridden = {fixture.name for fixture in self.own}

    def has(self, name: str) -> bool:
        return name in self._overridden

    def replaces(self, name: str) -> bool:
        """Whether the fixture is overridden with no use for our value."""
        return any(fixture.name == name and name not in fixture.requests for fixture in self.own)

    @cached_property
    def patches(self) -> list[FixtureDefinition]:
        """Fixtures that patch something for this test, and that the suite's own items do not get."""
        everywhere = list(OVERRIDABLE)
        for name in self._implicit:
            if name not in self._marked and not any(map(_is_in_a_test_module, self._users([name]))):
                everywhere.append(name)
        only_here = self._definitions.keys() - self._with_dependencies(everywhere)
        return [fixture for fixture in self._users(sorted(only_here)) if _PATCHERS & set(fixture.requests)]

    @cached_property
    def is_untouched(self) -> bool:
        """Whether no fixture of the user's replaces one of ours or asks for one."""
        for fixture in self._users(self._definitions):
            if any(name.startswith("sop_") for name in fixture.requests):
                return False
        return not self.own

    @cached_property
    def case_dependent(self) -> list[str]:
        """The user's fixtures that may prepare each case differently."""
        names = list(self.per_case)
        for fixture in self._users(self._definitions):
            if "sop_case" in fixture.requests or "sop_tools" in fixture.requests:
                names.append(fixture.name)
        return names

    @cached_property
    def async_fixtures(self) -> list[FixtureDefinition]:
        """The async ones of ``shaping``, starting from the agent."""
        names = self._with_dependencies(["sop_agent"]) + self._with_dependencies(OVERRIDABLE)
        return [fixture for fixture in self._users(dict.fromkeys(names)) if fixture.is_async]

    @cached_property
    def may_share_a_database(self) -> bool:
        """Whether there is a ``sop_state``, and no sign that each xdist worker has a database of its own."""
        return self.has("sop_state") and _ONE_FOR_EACH_WORKER.isdisjoint(
            self._with_dependencies(["sop_state"])
        )

    @cached_property
    def local_to(self) -> str:
        """The test module or class with overrides of its own, whose cases are then a row of their own."""
        places = [fixture.node_id for fixture in self.shaping if _is_in_a_test_module(fixture)]
        return max(places, key=len, default="")

    def parameters_of(self, item: pytest.Function, is_generated: bool) -> dict[str, Any]:
        """The parameters that may change how the case runs. A test's own do not: it reads the one run."""
        given = pytest_adapter.parameters(item)
        for name in OVERRIDABLE:
            definitions = self._definitions.get(name)
            if name in given and not (definitions and _is_users(definitions[-1])):
                raise SopError(
                    f"{item.nodeid} parametrizes {name}, which cannot be done directly. "
                    f"Override it with a fixture that has the values: @pytest.fixture(params=[...])."
                )
        names = given.keys() if is_generated else given.keys() & self._feeding
        return {name: given[name] for name in sorted(names) if not name.startswith(_NOT_PARAMETERS)}

    def name_of(self, item: pytest.Function, parameters: Mapping[str, Any]) -> str:
        """Name the item's patches and parameters. This names a row, and so a folder of recordings."""
        words = []
        for patch in self.patches:
            words.append(f"{patch.name}@{patch.node_id}" if _is_in_a_test_module(patch) else patch.name)
        for name, value in parameters.items():
            words.append(self._parameter_name(name, pytest_adapter.parameter_index(item, name), value))
        return "-".join(words)

    def _parameter_name(self, name: str, index: int, value: object) -> str:
        """Unique among the fixture's own values, whichever of them a run selects."""
        for fixture in reversed(self._definitions.get(name, ())):
            values = fixture.param_values()
            if index < len(values) and values[index] is value:
                names = [
                    _value_name(name, at, other, fixture.param_id(at)) for at, other in enumerate(values)
                ]
                return names[index] if names.count(names[index]) == 1 else f"{names[index]}#{index}"
        return _value_name(name, index, value)

    @cached_property
    def _feeding(self) -> list[str]:
        """The fixtures that are set up before the case runs and may bear on it."""
        patches = [fixture.name for fixture in self.patches]
        return self._with_dependencies([*OVERRIDABLE, *self._implicit, *patches])

    def _with_dependencies(self, roots: Iterable[str]) -> list[str]:
        names = list(dict.fromkeys(roots))
        for name in names:
            for fixture in self._definitions.get(name, ()):
                names += [needed for needed in fixture.requests if needed not in names]
        return names

    def _users(self, names: Iterable[str]) -> list[FixtureDefinition]:
        """The user's definitions of these fixtures."""
        found: list[FixtureDefinition] = []
        for name in names:
            found += filter(_is_users, self._definitions.get(name, ()))
        return found


def _is_users(fixture: FixtureDefinition) -> bool:
    return fixture.module != f"{__package__}.fixtures" and not fixture.is_direct_parameter


def _is_in_a_test_module(fixture: FixtureDefinition) -> bool:
    return ".py" in fixture.node_id


def _value_name(fixture: str, index: int, value: object, given_id: object = None) -> str:
    if isinstance(given_id, (str, int, float)) and given_id != "":
        return str(given_id)
    if isinstance(value, (int, float)) or (isinstance(value, str) and 0 < len(value) <= _LONGEST_NAME):
        return str(value)
    name = getattr(value, "__name__", "")
    if name.isidentifier() and name == getattr(value, "__qualname__", ""):
        return name
    return f"{fixture}{index}"
