"""Makes each case of a suite a parametrized pytest item."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, NamedTuple

import pytest

from pytest_sopbench.core.errors import SopError, SuiteError
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.llm.cassettes.store import SHARED
from pytest_sopbench.loaders.anchors import files_under, format_of
from pytest_sopbench.plugin.catalog import Catalog
from pytest_sopbench.plugin.fixtures import OVERRIDABLE
from pytest_sopbench.plugin.keys import EXECUTION
from pytest_sopbench.plugin.overrides import Overrides
from pytest_sopbench.runner.selection import sample
from pytest_sopbench.runner.trial import Setup

_OURS_AND_THEIR_NEEDS = (*OVERRIDABLE, "_sop_setup", "_sop_trial", "pytestconfig", "request")


class Slot(NamedTuple):
    """An item's case and trial, under any set-up."""

    suite: str
    case: str
    number: int


class SuiteFile(pytest.Module):
    """A suite's file, collected as a module whose one test runs a case."""

    def __init__(self, *, found: Suite | SuiteError, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.found = found
        self.add_marker("sop")
        if isinstance(found, Suite):
            self.extra_keyword_matches.add(found.name)

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        if isinstance(self.found, SuiteError):
            raise self.CollectError(str(self.found))
        execution = self.config.stash[EXECUTION]

        @pytest.mark.usefixtures("_sop_setup", "_sop_trial", *OVERRIDABLE)
        def test_sop() -> None:
            execution.run_current_item()

        self.obj = ModuleType(self.found.name)
        self.obj.test_sop = test_sop
        items = list(super().collect())
        file = self.nodeid.replace("/", os.sep)
        for item in items:
            # pytest would point at the function above, and look it up anew for each case.
            vars(item)["location"] = (file, 0, item.name)
        return items

    def funcnamefilter(self, name: str) -> bool:
        return name == "test_sop"


class Collection:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._settings = catalog.settings

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        recordings = collection_path.name == "cassettes" and any(collection_path.glob(f"**/{SHARED}"))
        return recordings or collection_path.name == "sop_cassettes" or None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collect_directory(self, path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        """Amazon's suites lie in its package, which pytest would import, and which needs its own set-up."""
        if (path / "__init__.py").is_file() and _holds_suites_and_no_tests(path):
            return pytest.Dir.from_parent(parent, path=path)
        return None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        found = self._catalog.load(file_path, parent.ihook)
        if found is None:
            return None
        return SuiteFile.from_parent(
            parent, path=file_path, nodeid=self._catalog.node_id(file_path), found=found
        )

    @pytest.hookimpl(wrapper=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None, Any, Any]:
        definition, names = metafunc.definition, metafunc.fixturenames
        if definition.get_closest_marker("sop") is None:
            return (yield)
        try:
            suites = self._suites(definition)
            setups = [setup for suite in suites for setup in self._catalog.setups(suite)]
        except SopError as error:
            raise pytest.Collector.CollectError(str(error)) from None
        untouched = isinstance(definition.parent, SuiteFile) and Overrides.of(definition).is_untouched
        self._parametrize(metafunc, setups, len(suites) > 1, untouched and not _others(names))
        made = yield
        if untouched:
            # With nothing overridden the fixtures would only hand back what we have, and they are slow.
            names[:] = _others(names)
        return made

    def _suites(self, definition: pytest.Function) -> list[Suite]:
        if isinstance(definition.parent, SuiteFile) and isinstance(definition.parent.found, Suite):
            return [definition.parent.found]
        bases = (definition.config.rootpath, definition.path.parent)
        paths = [self._catalog.locate(str(name), *bases) for name in _marked_with(definition)]
        found = list({file: each for path in paths for file, each in self._catalog.under(path)}.values())
        for each in found:
            if isinstance(each, SuiteError):
                raise each
        if not found:
            raise SopError(f'{definition.nodeid} names no suite. Write @pytest.mark.sop("path/to/suite").')
        return [each for each in found if isinstance(each, Suite)]

    def _parametrize(
        self, metafunc: pytest.Metafunc, setups: Sequence[Setup], several_suites: bool, bare: bool
    ) -> None:
        trials = range(self._settings.repeat)
        cases = dict.fromkeys((setup.suite.name, case.id) for setup in setups for case in self._cases(setup))
        slots = [Slot(suite, case, number) for suite, case in cases for number in trials]
        kinds = [_kind(setup, several_suites) for setup in setups]
        names = metafunc.fixturenames
        names += [name for name in ("_sop_setup", "_sop_trial") if name not in names]
        # With no fixture to share, pytest need not sort the items by set-up.
        scope: Literal["function"] | None = "function" if bare else None
        metafunc.parametrize("_sop_setup", setups, ids=kinds, indirect=True, scope=scope)
        metafunc.parametrize("_sop_trial", slots, ids=[self._id(slot) for slot in slots], indirect=True)

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self) -> Generator[None, Any, Any]:
        """Two parameters multiply, but a set-up goes only with the cases of its own suite."""
        made = yield
        return list(filter(_is_a_real_pair, made)) if isinstance(made, list) else made

    def _cases(self, setup: Setup) -> Sequence[Case]:
        size = self._settings.sample
        return setup.suite.cases if size is None else sample(setup.suite.cases, size)

    def _id(self, slot: Slot) -> str:
        return f"{slot.case}-trial{slot.number}" if self._settings.repeat > 1 else slot.case


def _marked_with(definition: pytest.Function) -> list[object]:
    """The arguments of every mark on the test or, if it has none, on the nearest class or module."""
    marks = list(definition.iter_markers_with_node("sop"))
    return [name for node, mark in marks if node is marks[0][0] for name in mark.args]


def _others(fixtures: Sequence[str]) -> list[str]:
    return [name for name in fixtures if name not in _OURS_AND_THEIR_NEEDS]


def _kind(setup: Setup, several_suites: bool) -> Any:
    return (
        "-".join(filter(None, (setup.suite.name if several_suites else "", setup.label)))
        or pytest.HIDDEN_PARAM
    )


def _is_a_real_pair(node: object) -> bool:
    params = getattr(getattr(node, "callspec", None), "params", {})
    if "_sop_setup" not in params:
        return True
    setup, slot = params["_sop_setup"], params["_sop_trial"]
    return bool(setup.suite.name == slot.suite and slot.case in setup.cases)


def _holds_suites_and_no_tests(folder: Path) -> bool:
    holds_suites = False
    for path in files_under(folder):
        if path.suffix == ".py" and (path.name.startswith("test_") or path.stem.endswith("_test")):
            return False
        holds_suites = holds_suites or format_of(path) is not None
    return holds_suites
