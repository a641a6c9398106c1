"""Everything that we use of pytest and that pytest does not promise to keep. Each part has a test."""

import inspect
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

import pytest

SessionFailed = pytest.Session.Failed
_ParameterSet = type(pytest.param(None))


@dataclass(frozen=True)
class FixtureDefinition:
    """One definition of a fixture. A name that is overridden has several."""

    name: str
    scope: str
    requests: tuple[str, ...]
    """The fixtures that it asks for."""
    node_id: str
    """The folder, module or class whose tests see it."""
    module: str
    _fixturedef: pytest.FixtureDef[Any]

    @property
    def is_direct_parameter(self) -> bool:
        """Whether pytest made it up for an argument of ``parametrize``."""
        return self.module == "_pytest.python"

    @property
    def is_async(self) -> bool:
        function = self._fixturedef.func
        return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)

    def param_values(self) -> list[object]:
        params = self._fixturedef.params or ()
        return [param.values[0] if isinstance(param, _ParameterSet) else param for param in params]

    def param_id(self, index: int) -> object:
        """The id that the user gave to one of the fixture's ``params``, if any."""
        param, ids = (self._fixturedef.params or ())[index], self._fixturedef.ids
        if isinstance(param, _ParameterSet) and isinstance(param.id, str):
            return param.id
        if callable(ids):
            return ids(self.param_values()[index])
        return ids[index] if ids else None


def definition_of(raw: pytest.FixtureDef[Any]) -> FixtureDefinition:
    return FixtureDefinition(raw.argname, raw.scope, raw.argnames, raw.baseid, raw.func.__module__, raw)


def fixture_definitions(test: pytest.Function) -> dict[str, list[FixtureDefinition]]:
    """The definitions of each fixture that a test gets, the nearest last."""
    return {name: list(map(definition_of, raws)) for name, raws in test._fixtureinfo.name2fixturedefs.items()}


@contextmanager
def decorating(
    fixturedef: Any, decorator: Callable[[Callable[..., Any]], Callable[..., Any]]
) -> Iterator[None]:
    """Have a fixture that is set up within this block run its function through a decorator."""
    function = fixturedef.func
    if inspect.ismethod(function):
        # pytest binds a method anew to each test's instance.
        fixturedef.func = MethodType(decorator(function.__func__), function.__self__)
    else:
        fixturedef.func = decorator(function)
    try:
        yield
    finally:
        fixturedef.func = function


def fixtures_key(item: pytest.Function) -> int:
    """Equal for the items of one test function, which all see the same fixtures."""
    return id(item._fixtureinfo.name2fixturedefs)


def implicit_fixtures(test: pytest.Function) -> list[str]:
    """The fixtures that a test gets without naming them as arguments, such as autouse ones."""
    return [name for name in test._fixtureinfo.initialnames if name not in test._fixtureinfo.argnames]


def fixture_values(item: pytest.Function) -> Mapping[str, Any]:
    return item.funcargs


def add_fixtures(metafunc: pytest.Metafunc, names: Iterable[str]) -> None:
    """Let a test be parametrized on these fixtures, although it may not ask for them."""
    metafunc.fixturenames += [name for name in names if name not in metafunc.fixturenames]


def drop_fixtures(metafunc: pytest.Metafunc, names: Container[str]) -> None:
    """Keep pytest from setting these fixtures up. The test's items keep their parameters."""
    metafunc.fixturenames[:] = [name for name in metafunc.fixturenames if name not in names]


def place_in(test: Callable[[], None], path: Path) -> None:
    """Have reports give the first line of this file as the place of a test function."""
    vars(test)["place_as"] = FunctionType(compile("", path, "exec"), {})


def parameters(node: object) -> Mapping[str, Any]:
    """An item's parameters by name. Empty for anything that is not a parametrized test."""
    callspec = getattr(node, "callspec", None)
    return callspec.params if callspec else {}


def parameter_index(item: pytest.Function, name: str) -> int:
    return item.callspec.indices[name]


def add_to_failure_count(session: pytest.Session, change: int) -> None:
    """The exit status is 1 unless this count ends at 0."""
    session.testsfailed += change


def stop_after_this_item(session: pytest.Session, reason: str) -> None:
    session.shouldfail = reason


def crash_message(report: pytest.TestReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longrepr)


def debug_at(call: pytest.CallInfo[None], excinfo: pytest.ExceptionInfo[BaseException]) -> None:
    """Have ``--pdb`` open at this exception. Call it once the call's report has been made."""
    call.excinfo = excinfo


def capture_disabled(config: pytest.Config) -> AbstractContextManager[object]:
    capture = config.pluginmanager.get_plugin("capturemanager")
    return capture.global_and_fixture_disabled() if capture else nullcontext()


def reports_in(reporter: pytest.TerminalReporter, category: str) -> list[pytest.TestReport]:
    return reporter.stats.get(category, [])


@contextmanager
def listing_only(
    reporter: pytest.TerminalReporter, category: str, reports: Sequence[pytest.TestReport]
) -> Iterator[None]:
    """Have pytest's summary list only these reports of a category. Its last line still counts them all."""
    counted = reports_in(reporter, category)
    if counted:
        reporter.stats[category] = list(reports)
    try:
        yield
    finally:
        if counted:
            reporter.stats[category] = counted
