"""Puts the plugin's parts together for a run that selects a model or an agent."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import Any

import pytest

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.llm.budget import unknown_price
from pytest_sopbench.llm.dialects.base import Tokens
from pytest_sopbench.plugin.built_in import BuiltIn
from pytest_sopbench.plugin.catalog import Catalog
from pytest_sopbench.plugin.collection import Collection
from pytest_sopbench.plugin.collection_failures import CollectionFailures
from pytest_sopbench.plugin.execution import Execution
from pytest_sopbench.plugin.keys import EXECUTION, TERMINAL
from pytest_sopbench.plugin.plan import Plan
from pytest_sopbench.plugin.result_collector import ResultCollector
from pytest_sopbench.plugin.selection import Selection, add_bundled_suites
from pytest_sopbench.plugin.settings import Settings
from pytest_sopbench.plugin.terminal import Terminal
from pytest_sopbench.plugin.worker_reporter import WorkerReporter


def activate(config: pytest.Config) -> None:
    try:
        _register(config, Settings(config))
    except SopError as error:
        raise pytest.UsageError(str(error)) from None


def _register(config: pytest.Config, settings: Settings) -> None:
    register = config.pluginmanager.register
    register(BuiltIn(settings), "sopbench-built-in")
    add_bundled_suites(config)
    catalog, policy, scratch = Catalog(settings), settings.policy(), _scratch(settings)
    plan = Plan(catalog)
    execution = config.stash[EXECUTION] = Execution(settings, plan, scratch)
    counter: WorkerReporter | ResultCollector
    if hasattr(config, "workerinput"):
        counter = WorkerReporter(config)
    else:
        _check(settings, execution)
        absences = CollectionFailures(catalog, policy)
        counter = ResultCollector(settings, policy, execution.guard, absences)
        register(absences, "sopbench-absences")
        register(Terminal(counter), "sopbench-terminal")
        register(_WorkerBriefing(config, scratch), "sopbench-workers")
    register(counter, "sopbench-tally")
    register(Collection(catalog), "sopbench-collection")
    register(Selection(catalog, plan, execution.cast, policy, counter.adopt), "sopbench-selection")
    register(execution, "sopbench-execution")


def _check(settings: Settings, execution: Execution) -> None:
    models = [execution.cast.model(name) for name in settings.models]
    for name in ("json", "markdown", "html"):
        if (path := settings.path(name)) and path.is_dir():
            raise SopError(f"--sop-{name}: {path} is a folder. Name a file.")
        if name != "json" and path and path == settings.path("baseline"):
            raise SopError(f"--sop-{name}: {path} is the baseline, and would be lost. Name another file.")
    if (path := settings.path("cassettes")) and path.is_file():
        raise SopError(f"--sop-cassettes: {path} is a file. Name a folder.")
    if not settings.is_live:
        return
    if settings.concurrency > 1 and settings.config.getoption("tx", None):
        raise SopError(
            "--sop-concurrency cannot be combined with xdist's -n: each worker would run every case. "
            "Use one of them."
        )
    for model in filter(None, models) if settings.budget is not None else ():
        if execution.runner.terms.prices.cost(model.provider.model_id, Tokens(input=1)) is None:
            raise SopError(unknown_price(model.provider.model_id))


def _scratch(settings: Settings) -> Path | None:
    """A folder for what the processes of one live run share."""
    if not settings.is_live:
        return None
    config = settings.config
    briefing = vars(config).get("workerinput", {})
    if shared := briefing.get("sop_scratch"):
        if Path(shared).is_dir():
            if briefing["sop_terminal"]:
                config.stash[TERMINAL] = briefing["sop_terminal"]
            return Path(shared)
        if settings.budget is not None:
            raise SopError(
                "--sop-budget cannot be shared with workers on other machines. "
                "Use shards, each with a budget."
            )
    scratch = tempfile.mkdtemp(prefix="sopbench-")
    config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
    return Path(scratch)


class _WorkerBriefing:
    def __init__(self, config: pytest.Config, scratch: Path | None) -> None:
        self._briefing = {"sop_scratch": str(scratch or ""), "sop_terminal": config.stash.get(TERMINAL, "")}

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput.update(self._briefing)
