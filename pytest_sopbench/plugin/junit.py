"""pytest's own ``--junitxml``, corrected once the gates have decided."""

import os
from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.plugin.result_collector import ResultCollector
from pytest_sopbench.reports.junit import MARK, correct_junit


class JUnit:
    """The plugin that keeps forgiven misses from being failures in the file, and adds a failed gate.

    pytest writes each test case as it ends, but only the whole run tells whether a miss is forgiven.
    """

    def __init__(self, given_path: str, collector: ResultCollector) -> None:
        self._path = Path(os.path.abspath(os.path.expanduser(os.path.expandvars(given_path))))
        self._collector = collector
        self._marks: dict[str, str] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        # The properties of a test case come from its teardown's report, or its call's if both fail.
        if report.failed and vars(report).get("sop_decided"):
            self._marks.setdefault(report.nodeid, str(len(self._marks)))
        if report.nodeid in self._marks:
            report.user_properties.append((MARK, self._marks[report.nodeid]))
        return (yield)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        run = self._collector.run
        if not (self._marks or (run and run.failures)) or not self._is_a_file():
            return
        forgiven = set()
        for node_id, miss in self._collector.forgiven.items():
            if run and not _fails_a_gate(miss, run):
                forgiven.add(self._marks[node_id])
        correct_junit(self._path, forgiven, run.failures if run else ())

    def _is_a_file(self) -> bool:
        # /dev/stdout may lead to the file that holds a job's log.
        return self._path.is_file() and self._path.parent not in (Path("/dev"), Path("/dev/fd"))


def _fails_a_gate(miss: CaseResult, run: JudgedRun) -> bool:
    """Whether the miss is among those for which a gate fails, which a reader will want to see."""
    for gate in run.gates:
        counts = gate.metric == "tsr" or miss.status == "incomplete"
        if gate.row == miss.row and gate.applied and not gate.holds and counts:
            return True
    for comparison in () if run.accepted else run.comparisons:
        if comparison.row == miss.row and comparison.rule and miss.case in comparison.lost:
            return True
    return False
