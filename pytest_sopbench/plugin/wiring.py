"""Puts the plugin's parts together for a run that selects a model or an agent."""

import shutil
import tempfile
from pathlib import Path

import pytest

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.llm.budget import unknown_price
from pytest_sopbench.llm.dialect import Tokens
from pytest_sopbench.plugin import options, xdist_adapter
from pytest_sopbench.plugin.built_in import BuiltIn
from pytest_sopbench.plugin.catalog import Catalog
from pytest_sopbench.plugin.collection import Collection
from pytest_sopbench.plugin.database_lock import DatabaseLock
from pytest_sopbench.plugin.execution import EXECUTION, Execution
from pytest_sopbench.plugin.manifest import Manifest, WorkerReporter
from pytest_sopbench.plugin.plan import Plan
from pytest_sopbench.plugin.result_collector import ResultCollector
from pytest_sopbench.plugin.selection import Selection, add_bundled_suites
from pytest_sopbench.plugin.settings import Settings
from pytest_sopbench.plugin.startup import TTY
from pytest_sopbench.plugin.stopper import STOPPER, Stopper
from pytest_sopbench.plugin.terminal import Terminal


def activate(config: pytest.Config) -> None:
    try:
        _register(config, Settings(config))
    except SopError as error:
        raise pytest.UsageError(str(error)) from None


def _register(config: pytest.Config, settings: Settings) -> None:
    register = config.pluginmanager.register
    register(BuiltIn(settings), "sopbench-built-in")
    add_bundled_suites(config)
    catalog = Catalog(settings)
    policy = settings.policy()
    scratch = _scratch(settings)
    if settings.stop_early and scratch is not None:
        config.stash[STOPPER] = Stopper(policy, scratch)
        register(config.stash[STOPPER], "sopbench-stopper")
        xdist_adapter.hand_out_one_by_one(config)
    plan = Plan(settings)
    execution = config.stash[EXECUTION] = Execution(settings, plan, scratch if settings.is_live else None)
    results: WorkerReporter | ResultCollector
    if xdist_adapter.is_worker(config):
        results = WorkerReporter(config)
        assert scratch is not None
        register(DatabaseLock(scratch), "sopbench-database-lock")
    else:
        _check(settings, execution)
        results = ResultCollector(catalog, policy, execution.guard)
        register(Terminal(results), "sopbench-terminal")
        if junit_path := config.getoption("xmlpath", None):
            from pytest_sopbench.plugin.junit import JUnit

            register(JUnit(junit_path, results), "sopbench-junit")
        shared = {"scratch": str(scratch or ""), "tty": config.stash.get(TTY, "")}
        register(xdist_adapter.WorkerChannel(shared, results.receive_manifest), "sopbench-worker-channel")
    register(results, "sopbench-results")
    register(Collection(catalog, execution.run_current_item), "sopbench-collection")

    def on_manifest(manifest: Manifest) -> None:
        results.set_manifest(execution.redacted(manifest))

    register(Selection(catalog, plan, execution.factory, policy, on_manifest), "sopbench-selection")
    register(execution, "sopbench-execution")
    register(execution.async_fixtures, "sopbench-async-fixtures")


def _check(settings: Settings, execution: Execution) -> None:
    """Refuse options that would fail, or lose a file, only after cases have been paid for."""
    models = [execution.factory.model(name) for name in settings.models]
    for name in options.REPORTS:
        if (path := settings.path(name)) and path.is_dir():
            raise SopError(f"--sop-{name}: {path} is a folder. Name a file.")
        if name != "json" and path and path == settings.path("baseline"):
            raise SopError(f"--sop-{name}: {path} is the baseline, and would be lost. Name another file.")
    if (path := settings.path("cassettes")) and path.is_file():
        raise SopError(f"--sop-cassettes: {path} is a file. Name a folder.")
    if settings.path("html") and (revision := options.value(settings.config, "baseline_rev")):
        from pytest_sopbench.files.git import Repository

        Repository.around(settings.config.rootpath).commit(revision)
    if not settings.is_live:
        return
    if settings.concurrency > 1 and settings.service and not settings.commands:
        raise SopError(
            "--sop-concurrency cannot be combined with --sop-service: a model call does not say which case "
            "it is for. Use xdist, which starts a service for each worker: pytest -n N."
        )
    if settings.concurrency > 1 and xdist_adapter.has_workers(settings.config):
        raise SopError(
            "--sop-concurrency cannot be combined with xdist's -n: each worker would run every case. "
            "Use one of them."
        )
    if settings.budget is not None:
        for model in filter(None, [*models, execution.runner.judge_model]):
            if execution.runner.limits.prices.cost(model.provider.model_id, Tokens(input=1)) is None:
                raise SopError(unknown_price(model.provider.model_id))


def _scratch(settings: Settings) -> Path | None:
    """A folder for what the processes of one run share. A replay in one process needs none."""
    config = settings.config
    if not (settings.is_live or xdist_adapter.has_workers(config) or xdist_adapter.is_worker(config)):
        return None
    shared = xdist_adapter.from_controller(config)
    if shared.get("scratch"):
        if Path(shared["scratch"]).is_dir():
            config.stash[TTY] = shared["tty"]
            return Path(shared["scratch"])
        if settings.is_live and settings.budget is not None:
            raise SopError(
                "--sop-budget cannot be shared with workers on other machines. "
                "Use shards, each with a budget."
            )
    scratch = tempfile.mkdtemp(prefix="sopbench-")
    config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
    return Path(scratch)
