"""Counts results and applies the gates, in the one process that sees every report."""

from collections.abc import Generator
from dataclasses import replace

import pytest

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.results import MISSES, CaseResult, RowPlan, Run, result_order
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.gates import failures
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.llm.budget import Guard
from pytest_sopbench.plugin import pytest_adapter, xdist_adapter
from pytest_sopbench.plugin.catalog import Catalog
from pytest_sopbench.plugin.manifest import Key, Manifest, manifest_from_json, result_from_json
from pytest_sopbench.plugin.progress import Progress
from pytest_sopbench.plugin.stopper import STOPPER


class ResultCollector:
    """The plugin that gathers results into a ``Run``, gates it, and sets the exit status."""

    def __init__(self, catalog: Catalog, policy: Policy, guard: Guard | None) -> None:
        self._catalog = catalog
        self._settings = catalog.settings
        self._policy = policy
        self._guard = guard
        self._manifest = Manifest()
        self._results: dict[Key, CaseResult] = {}
        self._misses: list[tuple[str, CaseResult]] = []
        self._broken: dict[str, str] = {}
        """Why each item failed that has no result."""
        self._causes: set[str] = set()
        self._skipped: set[str] = set()
        self._uncollected: dict[str, str] = {}
        self._progress = Progress(self._settings.config)
        self._stopper = self._settings.config.stash.get(STOPPER, None)
        self.run: JudgedRun | None = None
        self.forgiven: dict[str, CaseResult] = {}
        """By node id, the misses that were left to the gates."""

    def set_manifest(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._progress.total = sum(plan.planned for plan in manifest.rows.values())
        if self._stopper:
            self._stopper.start(manifest)

    def receive_manifest(self, text: str) -> None:
        self.set_manifest(manifest_from_json(text))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        node_id = report.nodeid or "."
        if report.failed or (report.skipped and node_id not in self._uncollected):
            self._uncollected[node_id] = report.outcome

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        attached = vars(report)
        if sent := attached.pop("sop_manifest", None):
            self.receive_manifest(sent)
        result = attached.pop("sop_result", None)
        if attached["outcome"] == "rerun":
            # pytest-rerunfailures tries again: a judged case keeps its result, and an error may not.
            return
        if result:
            self._count(report, result_from_json(result) if isinstance(result, str) else result)
        elif (report.failed or attached.get("sop_raised")) and report.when != "teardown":
            self._note_broken(report)
        elif report.skipped:
            self._skipped.add(report.nodeid)
        if self._stopper and report.when != "setup" and report.nodeid in self._manifest.items:
            self._stopper.stop_waiting_for(self._manifest.items[report.nodeid])

    def _note_broken(self, report: pytest.TestReport) -> None:
        if report.nodeid in self._manifest.items:
            cause = self._broken[report.nodeid] = _cause(report)
            if cause in self._causes:
                # pytest has one traceback of this cause to print already.
                vars(report)["sop_status"] = "error"
            self._causes.add(cause)

    def _count(self, report: pytest.TestReport, result: CaseResult) -> None:
        key = _key(result)
        if self._stopper:
            self._stopper.add(result, is_reported=True)
        first = self._results.get(key)
        # Under xdist a second reader replays what the first paid for, and may report sooner.
        if first is None or result.live_calls > first.live_calls:
            self._results[key] = result
        if first is None and self._settings.concurrency == 1:
            self._progress.add(result)
        if report.failed and vars(report).get("sop_decided"):
            covered = self._policy.covers(result, self._manifest.rows.get(result.row) or RowPlan())
            vars(report)["sop_status"] = "missed" if covered else result.status
            if result.status in MISSES:
                self._misses.append((report.nodeid, result))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            outcome = yield
        except (pytest_adapter.SessionFailed, KeyboardInterrupt) as ending:
            by_hand = xdist_adapter.is_ctrl_c(ending)
            if self._results:
                self._finish(session, write_reports=not by_hand)
            stopped_early = self._stopper and self._stopper.has_stopped
            if (stopped_early or (self._guard and self._guard.stopped)) and not by_hand:
                raise pytest_adapter.SessionFailed(str(ending)) from None
            raise
        if not session.config.option.collectonly and not session.config.getoption("setuponly", False):
            self._finish(session, write_reports=True)
        return outcome

    def _finish(self, session: pytest.Session, write_reports: bool) -> None:
        run = (self._stopper or self._policy).judge(self._collected())
        if not (run.rows or run.failures or run.shard or self._policy.accepting):
            return
        forgiven = 0
        for node_id, miss in self._misses:
            if self._policy.covers(miss, run.plan_of(miss.row)):
                self.forgiven[node_id] = miss
                forgiven += 1
        if self._policy.accepting and write_reports and (baseline := self._settings.path("baseline")):
            from pytest_sopbench.reports.baselines import write_if_accepted

            run = write_if_accepted(self._policy, run, baseline)
        run = replace(run, failures=(*run.failures, *self._other_failures(run)))
        if write_reports:
            try:
                session.config.hook.pytest_sop_report(run=run, config=session.config)
            except (OSError, SopError) as error:
                run = replace(run, failures=(*run.failures, f"A report could not be written: {error}"))
        self.run = run
        pytest_adapter.add_to_failure_count(session, bool(run.failures) - forgiven)

    def _other_failures(self, run: JudgedRun) -> list[str]:
        if not run.results and not run.failures and run.shard is None:
            return [failures.NO_CASE_RAN]
        if run.shard:
            if self._settings.path("json") or not any(result.status in MISSES for result in run.results):
                return []
            return ["This shard has misses and no report for merge to gate them by. Add --sop-json=FILE."]
        if not run.gates and self._policy.baseline is None:
            return []
        # A miss that only hand-written tests read has no item to fail; under a gate it must not slip by.
        reported = {_key(miss) for _, miss in self._misses}
        return list(
            failures.of_misses(miss for miss in self._policy.uncovered(run) if _key(miss) not in reported)
        )

    def _collected(self) -> Run:
        """The run, with an error for each trial that should have given a result and did not."""
        manifest, results = self._manifest, dict(self._results)
        stopped = self._guard.stopped if self._guard else None
        for node_id, key in manifest.items.items():
            cause = self._broken.get(node_id) or (None if node_id in self._skipped else stopped)
            if cause and key not in results:
                results[key] = CaseResult(*key[0], key[1], key[2], "error", reason=cause)
        left_out = {key for node_id, key in manifest.items.items() if node_id in self._skipped}
        rows = dict(manifest.rows)
        for row, plan in manifest.rows.items():
            skipped = tuple(sorted(key[1] for key in left_out if key[0] == row and key not in results))
            if skipped:
                rows[row] = replace(
                    plan,
                    planned=plan.planned - len(skipped),
                    partial=True,
                    skipped=skipped,
                    only_skips=not plan.partial,
                )
        uncollected = []
        for node_id, outcome in sorted(self._uncollected.items()):
            if outcome == "failed" or self._holds_a_gated_suite(node_id):
                uncollected.append(node_id)
        return Run(
            results=tuple(sorted(results.values(), key=result_order)),
            rows=rows,
            suites=manifest.suites,
            shard=self._settings.shard,
            selection=manifest.selection,
            uncollected=tuple(uncollected),
            whole_project=self._settings.whole_project,
        )

    def _holds_a_gated_suite(self, node_id: str) -> bool:
        path = self._settings.config.rootpath / node_id
        for _, suite in self._catalog.under(path) if path.is_dir() else ():
            if not isinstance(suite, Suite) or self._policy.has_a_gate_for(suite.name):
                return True
            if suite.min_tsr is not None or suite.min_ecr is not None:
                return True
        return False

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        has_nothing_to_run = session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED
        if has_nothing_to_run and self._settings.shard and self._manifest.rows:
            # With more shards than cases, some are rightly empty.
            session.exitstatus = pytest.ExitCode.OK

    def pytest_unconfigure(self) -> None:
        """The garbage collections at the end of a process would each walk every result."""
        self._results, self._misses, self.forgiven, self.run = {}, [], {}, None


def _key(result: CaseResult) -> Key:
    return result.row, result.case, result.trial


def _cause(report: pytest.TestReport) -> str:
    if xdist_adapter.is_crash_report(report):
        return "the worker process died while it ran this case"
    message = pytest_adapter.crash_message(report).strip().partition("\n")[0]
    return f"the test's {report.when} failed before the case was judged: {message}"
