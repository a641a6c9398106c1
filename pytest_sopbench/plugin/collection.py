"""Makes each case of a suite a parametrized pytest item."""

import re
from collections.abc import Callable, Generator, Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, NamedTuple

import pytest

from pytest_sopbench.core.errors import SopError, SuiteError
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.llm.cassettes.store import SHARED
from pytest_sopbench.loaders.anchors import files_under, format_of
from pytest_sopbench.plugin import pytest_adapter
from pytest_sopbench.plugin.catalog import Catalog
from pytest_sopbench.plugin.overrides import OVERRIDABLE, Overrides
from pytest_sopbench.runner.selection import sample
from pytest_sopbench.runner.trial import Setup

_OUR_FIXTURES = {*OVERRIDABLE, "_sop_setup", "_sop_trial", "pytestconfig", "request"}
_COMMAND = re.compile(r"##(vso)?(?=\[)")


class TrialParameter(NamedTuple):
    """The parameter that says which trial of which case an item is, under any set-up."""

    suite: str
    case: str
    number: int


class SuiteFile(pytest.Module):
    """A suite's file, collected as a module whose one test runs a case."""

    def __init__(self, *, found: Suite | SuiteError, run_item: Callable[[], None], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.found = found
        self._run_item = run_item
        self.add_marker("sop")
        if isinstance(found, Suite):
            self.extra_keyword_matches.add(found.name)

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        if isinstance(self.found, SuiteError):
            raise self.CollectError(str(self.found))

        @pytest.mark.usefixtures("_sop_setup", "_sop_trial", *OVERRIDABLE)
        def test_sop() -> None:
            self._run_item()

        pytest_adapter.place_in(test_sop, self.path)
        self.obj = ModuleType(self.found.name)
        self.obj.test_sop = test_sop
        return super().collect()

    def funcnamefilter(self, name: str) -> bool:
        return name == "test_sop"


class Collection:
    """The plugin that collects suites' files, and parametrizes each marked test with their cases."""

    def __init__(self, catalog: Catalog, run_item: Callable[[], None]) -> None:
        self._catalog = catalog
        self._run_item = run_item
        self._settings = catalog.settings

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if collection_path.name == "cassettes" and any(collection_path.glob(f"**/{SHARED}")):
            return True
        return True if collection_path.name == "sop_cassettes" else None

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
        node_id = self._catalog.node_id(file_path)
        return SuiteFile.from_parent(
            parent, path=file_path, nodeid=node_id, found=found, run_item=self._run_item
        )

    @pytest.hookimpl(wrapper=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None, Any, Any]:
        test = metafunc.definition
        if test.get_closest_marker("sop") is None:
            return (yield)
        setups: list[Setup] = []
        try:
            suites = self._suites(test)
            for suite in suites:
                setups += self._catalog.setups(suite)
        except SopError as error:
            raise pytest.Collector.CollectError(str(error)) from None
        untouched = isinstance(test.parent, SuiteFile) and Overrides(test).is_untouched
        pytest_adapter.add_fixtures(metafunc, ("_sop_setup", "_sop_trial"))
        scope: Literal["function"] | None = None
        if untouched and _OUR_FIXTURES.issuperset(metafunc.fixturenames):
            # With no fixture to share, pytest need not sort the items by set-up.
            scope = "function"
        ids = [_setup_id(setup, with_suite=len(suites) > 1) for setup in setups]
        metafunc.parametrize("_sop_setup", setups, ids=ids, indirect=True, scope=scope)
        trials = self._trials(setups)
        metafunc.parametrize("_sop_trial", list(trials), ids=list(trials.values()), indirect=True)
        outcome = yield
        if untouched:
            # With nothing overridden the fixtures would only hand back what we have, and they are slow.
            pytest_adapter.drop_fixtures(metafunc, _OUR_FIXTURES)
        return outcome

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self) -> Generator[None, Any, Any]:
        """Two parameters multiply, but a set-up goes only with the cases of its own suite."""
        made = yield
        return list(filter(_is_a_real_pair, made)) if isinstance(made, list) else made

    def _suites(self, test: pytest.Function) -> list[Suite]:
        if isinstance(test.parent, SuiteFile) and isinstance(test.parent.found, Suite):
            return [test.parent.found]
        suites = {}
        for mark in nearest_marks(test):
            for name in mark.args:
                path = self._catalog.locate(str(name), test.config.rootpath, test.path.parent)
                for file, found in self._catalog.under(path):
                    if isinstance(found, SuiteError):
                        raise found
                    suites[file] = found
        if not suites:
            raise SopError(f'{test.nodeid} names no suite. Write @pytest.mark.sop("path/to/suite").')
        return list(suites.values())

    def _trials(self, setups: Sequence[Setup]) -> dict[TrialParameter, str]:
        """Every trial of the set-ups' cases, with its part of an item's id."""
        size, repeat = self._settings.sample, self._settings.repeat
        trials = {}
        for setup in setups:
            suite = setup.suite
            for case in suite.cases if size is None else sample(suite.cases, size):
                for number in range(repeat):
                    name = f"{case.id}-trial{number}" if repeat > 1 else case.id
                    trials[TrialParameter(suite.name, case.id, number)] = _harmless(name)
        return trials


def nearest_marks(test: pytest.Function) -> list[pytest.Mark]:
    """Every ``sop`` mark on the test or, if it has none, on the nearest class or module."""
    marks = list(test.iter_markers_with_node("sop"))
    return [mark for node, mark in marks if node is marks[0][0]]


def _setup_id(setup: Setup, with_suite: bool) -> Any:
    words = (setup.suite.name, setup.label) if with_suite else (setup.label,)
    return _harmless("-".join(filter(None, words))) or pytest.HIDDEN_PARAM


def _harmless(name: str) -> str:
    """pytest prints ids as they are, and a CI runner takes ``##[`` anywhere in a line for a command."""
    return _COMMAND.sub(r"\g<0>_", name) if "##" in name else name


def _is_a_real_pair(node: object) -> bool:
    parameters = pytest_adapter.parameters(node)
    if "_sop_setup" not in parameters:
        return True
    setup, trial = parameters["_sop_setup"], parameters["_sop_trial"]
    return bool(setup.suite.name == trial.suite and trial.case in setup.cases)


def _holds_suites_and_no_tests(folder: Path) -> bool:
    holds_suites = False
    for path in files_under(folder):
        if path.suffix == ".py" and (path.name.startswith("test_") or path.stem.endswith("_test")):
            return False
        holds_suites = holds_suites or format_of(path) is not None
    return holds_suites
