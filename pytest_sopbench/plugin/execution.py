"""Runs each item's case, once, in the process that runs the items."""

from __future__ import annotations

from collections.abc import Generator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import pytest

from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.errors import RunStopped, SopError, is_a_skip
from pytest_sopbench.core.json_data import digest
from pytest_sopbench.core.results import UNJUDGED, CaseResult
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.llm.budget import Guard
from pytest_sopbench.llm.cassettes.store import CassetteStore, row_folder
from pytest_sopbench.llm.gateway import RunLimits
from pytest_sopbench.llm.prices import Prices
from pytest_sopbench.llm.redactor import Redactor
from pytest_sopbench.plugin import options
from pytest_sopbench.plugin.concurrent_runner import ConcurrentRunner
from pytest_sopbench.plugin.factory import Factory
from pytest_sopbench.plugin.fixtures import OVERRIDABLE
from pytest_sopbench.plugin.keys import CREDENTIALS, JOB
from pytest_sopbench.plugin.manifest import Key, result_to_json
from pytest_sopbench.plugin.parts import parts_for, shared_by_the_row
from pytest_sopbench.plugin.patching import Patching
from pytest_sopbench.plugin.plan import Job, Plan
from pytest_sopbench.plugin.settings import Settings
from pytest_sopbench.reports.miss import explain
from pytest_sopbench.runner.runner import Parts, Runner, Store
from pytest_sopbench.runner.trial import Trial

Outcome = tuple[Episode | None, CaseResult]


class Execution:
    def __init__(self, settings: Settings, plan: Plan, scratch: Path | None) -> None:
        config = self._config = settings.config
        self._settings, self.plan, self._scratch = settings, plan, scratch
        self.cast = Factory(config)
        self.guard = Guard(scratch, settings.budget, self._announce) if scratch else None
        privacy = Redactor(options.values(config, "mask"), options.values(config, "redact"))
        self._patching = Patching(settings, self.cast)
        self.runner = Runner(
            RunLimits(self.guard, privacy, Prices(options.values(config, "price")), settings.max_steps),
            self.cast.cases,
            self._patching.active,
            self.cast.model(options.value(config, "user_model")),
            settings.timeout,
            settings=repr(tuple(vars(settings.sampling).values())),
            transcripts=settings.path("html") is not None,
        )
        self._overlap = ConcurrentRunner(settings, plan)
        self._kept: dict[Key, Outcome] = {}
        self._last: tuple[Job, Outcome] | None = None
        self._current: pytest.Item | None = None
        self._is_worker = hasattr(config, "workerinput")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self._current is None:
            # A conftest.py or an agent may have loaded keys from a file by now.
            self.runner.terms.privacy.learn_environment()
        self._current = item
        if credentials := self._config.stash.get(CREDENTIALS, None):
            credentials.lend() if JOB in item.stash else credentials.withdraw()

    def run_current_item(self) -> None:
        __tracebackhide__ = True
        assert isinstance(self._current, pytest.Function)
        job, given = self._current.stash[JOB], self._current.funcargs
        result = self._outcome(job, {name: given[name] for name in OVERRIDABLE if name in given})[1]
        # Otherwise the report is failed afterwards, since an exception costs more than a replay does.
        if result.status != "passed" and job.item.get_closest_marker("xfail"):
            pytest.fail(explain(result), pytrace=False)

    def episode_or_fail(self, item: pytest.Item, given: Mapping[str, Any]) -> Episode:
        episode, result = self._outcome(item.stash[JOB], given)
        return episode or pytest.fail(explain(result), pytrace=False)

    def tools_or_fail(self, item: pytest.Item, suite: Suite, case: Case) -> ToolRegistry:
        try:
            return suite.tools(case)
        except SopError as error:
            self._fail(item.stash[JOB], error)

    def _fail(self, job: Job, error: SopError) -> NoReturn:
        job.result = self.runner.result(job.trial, status="error", reason=str(error))
        raise pytest.fail.Exception(str(error), pytrace=False) from None

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        job = item.stash.get(JOB, None)
        if job and call.excinfo and not is_a_skip(call.excinfo.value):
            # An xfail mark would make this look like a skip.
            vars(report)["sop_raised"] = True
        if job is None or job.result is None or (report.when == "setup" and report.passed):
            return report
        result, job.result = job.result, None
        # A hand-written test judges for itself, but it cannot pass on an episode that never finished.
        fails = result.status != "passed" if job.is_generated else result.status == "incomplete"
        is_ours = result.status in UNJUDGED or (fails and report.passed)
        if fails and report.passed:
            report.outcome, report.longrepr = "failed", explain(result)
        vars(report).update(sop_result=result, sop_decided=is_ours)
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_report_to_serializable(self) -> Generator[None, Any, Any]:
        data = yield
        if data and isinstance(data.get("sop_result"), CaseResult):
            data["sop_result"] = result_to_json(data["sop_result"])
        return data

    def _outcome(self, job: Job, given: Mapping[str, Any]) -> Outcome:
        key = job.trial.key
        if self._last and self._last[0] is job:
            # A plugin runs the item again. Trying a case until it passes would inflate the rates.
            self._kept[key] = self._last[1]
            self.plan.readers[key] += 1
        if key not in self._kept and self._settings.concurrency > 1 and self.guard:
            self._kept |= self._run_the_row(job, given)
        episode, result = self._kept.get(key) or self._run(job, given)
        self._last = None if result.status in UNJUDGED else (job, (episode, result))
        self.plan.readers[key] -= 1
        if self.plan.readers[key] > 0:
            self._kept[key] = episode, result
        else:
            self._kept.pop(key, None)
        if result.status != "passed":
            result = replace(
                result, rerun=self.runner.terms.privacy.scrub(self.plan.command(job.item.nodeid))
            )
        if result.status == "error" and result.reason == self._stopped and not self._kept:
            job.item.session.shouldfail = "the SOP run was stopped"
        job.result = result
        return episode, result

    @property
    def _stopped(self) -> str | None:
        return self.guard.stopped if self.guard else self._patching.fault

    def _run_the_row(self, first: Job, given: Mapping[str, Any]) -> dict[Key, Outcome]:
        shared = shared_by_the_row(first, given)
        with ExitStack() as stack:
            try:
                # vcrpy's patches belong to one thread, which must outlive the cases.
                if parts_for(first, given, self.cast).may_have_a_client:
                    stack.enter_context(self._patching.active())
            except (SopError, RunStopped):
                # The case meets the same fault when it runs alone, and reports it.
                return {}
            return self._overlap.run(first, self._kept, lambda job: self._run(job, shared))

    def _run(self, job: Job, given: Mapping[str, Any]) -> Outcome:
        trial = job.trial
        try:
            parts = parts_for(job, given, self.cast)
        except SopError as error:
            return None, self.runner.result(trial, status="error", reason=str(error))
        mode = self._settings.record
        if self._is_worker and self._scratch and self.plan.readers[trial.key] > 1:
            return self._run_for_all_workers(trial, parts, self._scratch)
        return self.runner.run(
            trial, parts, Store(trial.setup.shelf, mode in ("missing", "none"), mode in ("missing", "all"))
        )

    def _run_for_all_workers(self, trial: Trial, parts: Parts, scratch: Path) -> Outcome:
        """Another worker's test may read this case: the first pays for it, and the others replay."""
        from filelock import FileLock

        shelf, mode = trial.setup.shelf, self._settings.record
        if mode == "off":
            shelf = CassetteStore(
                row_folder(scratch / digest(trial.setup.suite.name), trial.setup.row), trial.setup.cases
            )
        done = scratch / digest(repr(trial.key))
        with FileLock(done.with_suffix(".lock")):
            outcome = self.runner.run(
                trial, parts, Store(shelf, mode == "missing" or done.exists(), write=True)
            )
            if outcome[0] is not None:
                done.touch()
        return outcome

    def _announce(self, unforeseen: bool) -> None:
        from pytest_sopbench.plugin.cost_prompt import announce

        announce(self._settings, self.plan, self.cast, self.runner, unforeseen)
