"""Runs each item's case, once, in the process that runs the items."""

from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.errors import RunStopped, SopError, is_a_skip
from pytest_sopbench.core.json_data import digest
from pytest_sopbench.core.results import MISSES, UNJUDGED, CaseResult
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.llm.budget import Guard
from pytest_sopbench.llm.cassettes.cassette import CONFLICTED
from pytest_sopbench.llm.cassettes.store import CassetteStore, row_folder
from pytest_sopbench.llm.gateway import RunLimits
from pytest_sopbench.llm.interception.check_guard import CheckGuard
from pytest_sopbench.llm.interception.hosts import UnrecordedHosts
from pytest_sopbench.llm.limiter import Limiter
from pytest_sopbench.llm.prices import Prices
from pytest_sopbench.llm.redactor import Redactor
from pytest_sopbench.plugin import debugging, options, pytest_adapter, xdist_adapter
from pytest_sopbench.plugin.async_fixtures import AsyncFixtures
from pytest_sopbench.plugin.concurrent_runner import ConcurrentRunner
from pytest_sopbench.plugin.factory import Factory
from pytest_sopbench.plugin.manifest import Key, Manifest, result_to_json
from pytest_sopbench.plugin.other_processes import OtherProcesses
from pytest_sopbench.plugin.overrides import OVERRIDABLE
from pytest_sopbench.plugin.patching import Patching
from pytest_sopbench.plugin.plan import JOB, Job, Outcome, Plan
from pytest_sopbench.plugin.progress import say
from pytest_sopbench.plugin.settings import Settings
from pytest_sopbench.plugin.startup import CREDENTIALS
from pytest_sopbench.reports.miss import explain
from pytest_sopbench.reports.text import printable
from pytest_sopbench.runner.runner import Parts, Runner
from pytest_sopbench.runner.trial import Recording, Trial


class Execution:
    """The plugin that runs an item's case, and attaches the result to the item's report."""

    def __init__(self, settings: Settings, plan: Plan, scratch: Path | None) -> None:
        config = self._config = settings.config
        self._settings = settings
        self._plan = plan
        self._scratch = scratch
        self._processes = OtherProcesses(settings, lambda host: self._patching.leave_unrecorded(host))
        self.factory = Factory(config, self._processes)
        self.guard = None
        if scratch is not None:
            limiter = Limiter(scratch, settings.max_wait, lambda line: say(config, line))
            self.guard = Guard(scratch, settings.budget, self._before_first_call, limiter)
        self._redactor = Redactor(options.values(config, "mask"), options.values(config, "redact"))
        self._patching = Patching(settings, self.factory)
        hosts = UnrecordedHosts(options.values(config, "unrecorded_host"))
        self.runner = Runner(
            RunLimits(
                self.guard, self._redactor, Prices(options.values(config, "price")), settings.max_steps
            ),
            self.factory.cases,
            self._patching.active,
            self.factory.model(options.value(config, "user_model")),
            settings.timeout,
            settings=repr(tuple(vars(settings.sampling).values())),
            transcripts=settings.path("html") is not None,
            judge_model=self.factory.judge(options.value(config, "judge_model")),
            check_guard=None if settings.is_live else CheckGuard(hosts),
        )
        self.async_fixtures = AsyncFixtures(plan)
        self._concurrent_runner = ConcurrentRunner(settings, plan)
        self._kept: dict[Key, Outcome] = {}
        """The outcomes that an item has yet to read."""
        self._last: tuple[Job, Outcome] | None = None
        self._current: pytest.Item | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self._current is None:
            # A conftest.py or an agent may have loaded keys from a file by now.
            self._redactor.learn_environment()
        self._current = item
        if credentials := self._config.stash.get(CREDENTIALS, None):
            if JOB in item.stash:
                credentials.lend()
            else:
                credentials.withdraw()

    def redacted(self, manifest: Manifest) -> Manifest:
        """The manifest with nothing secret in the procedures, which reports quote."""
        self._redactor.learn_environment()
        suites = {}
        for name, text in manifest.suites.items():
            quoted = {"sop": text.sop, "procedures": dict(text.procedures), "notes": text.notes}
            suites[name] = replace(text, **self._redactor.scrub_data(quoted))
        return replace(manifest, suites=suites)

    @property
    def current_job(self) -> Job:
        assert self._current is not None
        return self._current.stash[JOB]

    def run_current_item(self) -> None:
        """The body of a suite's own test."""
        __tracebackhide__ = True
        job = self.current_job
        values = pytest_adapter.fixture_values(job.item)
        episode, result = self._outcome(job, {name: values[name] for name in OVERRIDABLE if name in values})
        # Otherwise the report is failed afterwards, since an exception costs more than a replay does.
        if result.status != "passed" and job.item.get_closest_marker("xfail"):
            pytest.fail(debugging.failure_text(job.item, result, episode, self._redactor), pytrace=False)

    def episode_or_fail(self, value_of: Callable[[str], Any]) -> Episode:
        episode, result = self._outcome(self.current_job, {name: value_of(name) for name in OVERRIDABLE})
        return episode or pytest.fail(explain(result), pytrace=False)

    def tools_or_fail(self, suite: Suite, case: Case) -> ToolRegistry:
        try:
            return suite.tools(case)
        except SopError as error:
            job = self.current_job
            job.outcome = None, self.runner.unjudged(job.trial, error)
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
        if job and report.failed:
            debugging.disarm(report)
        if job is None or job.outcome is None or (report.when == "setup" and report.passed):
            return report
        episode, result = job.outcome
        job.outcome = None
        # A hand-written test judges for itself, but it cannot pass on an episode that never finished.
        fails = result.status != "passed" if job.is_generated else result.status == "incomplete"
        is_decided = result.status in UNJUDGED or (fails and report.passed)
        if fails and report.passed:
            report.outcome = "failed"
            report.longrepr = debugging.failure_text(item, result, episode, self._redactor)
            self._expect_if_listed(report, result)
        elif report.failed and episode and (text := debugging.traceback_text(item, episode, self._redactor)):
            report.sections.append(("Raised in the SOP case", text))
        if report.failed and self._config.getoption("usepdb", False):
            debugging.aim_debugger(call, job.trial.case, episode, result)
        vars(report).update(sop_result=result, sop_decided=is_decided)
        return report

    def _expect_if_listed(self, report: pytest.TestReport, result: CaseResult) -> None:
        """A listed miss is pytest's expected failure, so that ``-x`` and ``--lf`` pass over it."""
        plan = self._plan.rows.get(result.row)
        if plan and plan.lists(result.case) and result.status in MISSES and not result.critical:
            report.outcome, report.wasxfail = "skipped", printable(plan.why_listed(result.case))

    @pytest.hookimpl(wrapper=True)
    def pytest_report_to_serializable(self) -> Generator[None, Any, Any]:
        data = yield
        if data and isinstance(data.get("sop_result"), CaseResult):
            data["sop_result"] = result_to_json(data["sop_result"])
        return data

    def _outcome(self, job: Job, fixtures: Mapping[str, Any]) -> Outcome:
        """Run the job's trial, unless it has run for another item, and keep it for those that follow."""
        key = job.trial.key
        if self._last and self._last[0] is job:
            # A plugin runs the item again. Trying a case until it passes would inflate the rates.
            self._kept[key] = self._last[1]
            self._plan.readers[key] += 1
        if key not in self._kept and self._settings.concurrency > 1 and self.guard:
            self._kept |= self._run_the_row(job, fixtures)
        episode, result = self._kept.get(key) or self._run(job, fixtures)
        self._last = None if result.status in UNJUDGED else (job, (episode, result))
        self._plan.readers[key] -= 1
        if self._plan.readers[key] > 0:
            self._kept[key] = episode, result
        else:
            self._kept.pop(key, None)
        if result.status != "passed":
            command = self._plan.command(job.item.nodeid)
            result = replace(result, rerun=self._redactor.scrub(command))
        if CONFLICTED in result.reason:
            result = replace(result, detail=self._redactor.scrub(self._plan.resolving_command()))
        if result.status == "error" and result.reason == self._stopped and not self._kept:
            pytest_adapter.stop_after_this_item(job.item.session, "the SOP run was stopped")
        job.outcome = episode, result
        return episode, result

    @property
    def _stopped(self) -> str | None:
        return self.guard.stopped if self.guard else self._patching.fault or self._processes.fault

    def _run_the_row(self, first: Job, fixtures: Mapping[str, Any]) -> dict[Key, Outcome]:
        shared = dict(fixtures)
        shared.pop("sop_case", None)
        if not first.overrides.has("sop_tools"):
            shared.pop("sop_tools", None)
        with ExitStack() as stack:
            try:
                # vcrpy's patches belong to one thread, which must outlive the cases.
                if self.factory.parts(first, fixtures).may_have_a_client:
                    stack.enter_context(self._patching.active())
            except (SopError, RunStopped):
                # The case meets the same fault when it runs alone, and reports it.
                return {}
            return self._concurrent_runner.run(first, self._kept, lambda job: self._run(job, shared))

    def _run(self, job: Job, fixtures: Mapping[str, Any]) -> Outcome:
        try:
            parts = self.factory.parts(job, fixtures)
            loop = self.async_fixtures.loop_for(job)
        except SopError as error:
            return None, self.runner.unjudged(job.trial, error)
        with loop.preferred() if loop else nullcontext():
            return self._run_trial(job.trial, parts)

    def _run_trial(self, trial: Trial, parts: Parts) -> Outcome:
        mode = self._settings.record
        if self._scratch and self._plan.readers[trial.key] > 1 and xdist_adapter.is_worker(self._config):
            return self._run_for_all_workers(trial, parts, self._scratch)
        return self.runner.run(
            trial,
            parts,
            Recording(trial.setup.store, mode in ("missing", "none"), mode in ("missing", "all")),
        )

    def _run_for_all_workers(self, trial: Trial, parts: Parts, scratch: Path) -> Outcome:
        """Another worker's test may read this case: the first pays for it, and the others replay."""
        from filelock import FileLock

        store, mode = trial.setup.store, self._settings.record
        if mode == "off":
            store = CassetteStore(
                row_folder(scratch / digest(trial.setup.suite.name), trial.setup.row), trial.setup.cases
            )
        done = scratch / digest(repr(trial.key))
        with FileLock(done.with_suffix(".lock")):
            outcome = self.runner.run(
                trial, parts, Recording(store, mode == "missing" or done.exists(), write=True)
            )
            if outcome[0] is not None:
                done.touch()
        return outcome

    def _before_first_call(self, unforeseen: bool) -> None:
        from pytest_sopbench.plugin.cost_prompt import confirm_cost
        from pytest_sopbench.plugin.outputs import check_outputs

        check_outputs(self._settings, self._plan)
        confirm_cost(self._settings, self._plan, self.factory, self.runner, unforeseen)


EXECUTION = pytest.StashKey[Execution]()
