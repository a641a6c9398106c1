"""Settles what runs once pytest has collected, and refuses a selection that would test nothing."""

import os
from collections.abc import Callable, Generator, Sequence

import pytest

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.loaders.anchors import bundled_suites
from pytest_sopbench.plugin import options, xdist_adapter
from pytest_sopbench.plugin.catalog import Catalog
from pytest_sopbench.plugin.factory import Factory
from pytest_sopbench.plugin.manifest import Manifest
from pytest_sopbench.plugin.plan import Plan

_ASKS_FOR_CASES = (*options.SELECTING, "service", "suite", *options.GATES)


def add_bundled_suites(config: pytest.Config) -> None:
    """``--sop-suite``, and pasted ids of installed suites, which name no path of the project's."""
    bundled = bundled_suites()
    for index, arg in enumerate(config.args):
        file, separator, rest = arg.partition("::")
        folder, _, inside = file.replace(os.sep, "/").partition("/")
        name = inside.partition("/")[0]
        if folder == "sop_suites" and name in bundled and not (config.invocation_params.dir / file).exists():
            config.args[index] = f"{bundled[name]}{separator}{rest}"
    names = options.values(config, "suite")
    for name in names:
        if name != "all" and name not in bundled:
            raise SopError(
                f"--sop-suite={name} is not a bundled suite. "
                f"Give a path instead, or one of: all, {', '.join(bundled)}."
            )
    paths_named = config.args_source == pytest.Config.ArgsSource.ARGS
    if names and options.typed(config, "suite") and not paths_named:
        config.args.clear()
    if options.typed(config, "suite") or not paths_named:
        config.args += [str(path) for name, path in bundled.items() if name in names or "all" in names]


class Selection:
    """The plugin that makes the plan from the collected items, and checks it."""

    def __init__(
        self,
        catalog: Catalog,
        plan: Plan,
        factory: Factory,
        policy: Policy,
        on_manifest: Callable[[Manifest], None],
    ) -> None:
        self._catalog = catalog
        self._plan = plan
        self._factory = factory
        self._policy = policy
        self._on_manifest = on_manifest
        self._config = catalog.settings.config
        self._collected_whole = True
        self._deselected_a_case = False

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self._deselected_a_case |= any(item.get_closest_marker("sop") for item in items)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._collected_whole &= not report.failed

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        yield
        try:
            manifest = self._plan.make(items)
            if self._collected_whole:
                self._check(manifest)
        except SopError as error:
            self._refuse(error, items)
            return
        self._on_manifest(manifest)

    def _check(self, manifest: Manifest) -> None:
        config = self._config
        paths_named = config.args_source == pytest.Config.ArgsSource.ARGS
        narrowed = paths_named or any(config.getoption(name, None) for name in ("keyword", "markexpr", "lf"))
        asked = any(options.typed(config, name) for name in _ASKS_FOR_CASES)
        if not manifest.rows and not self._plan.jobs and (asked or not narrowed):
            if self._deselected_a_case:
                raise SopError(
                    "a model or an agent is selected, but no SOP case matches -k, -m or --deselect."
                )
            raise SopError(
                "a model or an agent is selected, but no SOP case is. "
                "Name a suite's folder, add it to testpaths, "
                "or choose a bundled one with --sop-suite=NAME."
            )
        self._policy.check_suites(self._suite_names())
        if not config.option.collectonly:
            for name in {job.selected.agent for job in self._plan.jobs if ":" in job.selected.agent}:
                if name not in self._catalog.settings.commands:
                    self._factory.imported_agent(name)

    def _suite_names(self) -> set[str]:
        """Those of this run and, for a gate in configuration, those elsewhere in the project."""
        names = {suite.name for suite in self._catalog.suites}
        gates = (*self._policy.min_tsr, *self._policy.min_ecr)
        self._policy.check_suites(names, configured=False)
        if any(gate.suite and gate.suite not in names for gate in gates):
            for path, found in self._catalog.under(self._config.rootpath):
                names.add(getattr(found, "name", path.parent.name))
            names |= bundled_suites().keys()
        return names

    def _refuse(self, error: SopError, items: list[pytest.Item]) -> None:
        items.clear()
        if not xdist_adapter.is_worker(self._config):
            raise pytest.UsageError(str(error))
        # From an xdist worker only a report reaches the user.
        report = pytest.CollectReport("SOP suites", "failed", longrepr=str(error), result=None)
        self._config.hook.pytest_collectreport(report=report)
