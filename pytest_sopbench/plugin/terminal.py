"""The SOP results in pytest's own output."""

from collections.abc import Generator
from itertools import filterfalse
from operator import attrgetter
from typing import Any

import pytest

from pytest_sopbench.core.results import MISSES
from pytest_sopbench.plugin.pytest_adapter import listing_only, reports_in
from pytest_sopbench.plugin.result_collector import ResultCollector

_FAILURES_SHOWN = 5
_MARKUP = {"good": {"green": True}, "bad": {"red": True}, "warn": {"yellow": True}, "title": {"bold": True}}


class Terminal:
    """The plugin that marks misses in the progress line, and prints the table of results."""

    def __init__(self, collector: ResultCollector) -> None:
        self._collector = collector

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, Any] | None:
        status = vars(report).get("sop_status")
        if status == "missed":
            return "missed", "m", ("MISSED", {"yellow": True})
        if status in ("stale", "error") and report.when == "call":
            return "failed", "E", (status.upper(), {"red": True})
        return None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(
        self, terminalreporter: pytest.TerminalReporter
    ) -> Generator[None, None, None]:
        """pytest would print each of thousands of failures; it gets a few, and we print the causes."""
        failed, errors = reports_in(terminalreporter, "failed"), reports_in(terminalreporter, "error")
        misses = sorted((report for report in failed if _status(report) in MISSES), key=attrgetter("nodeid"))
        shown = misses if terminalreporter.config.get_verbosity() > 1 else misses[:_FAILURES_SHOWN]
        with (
            listing_only(terminalreporter, "failed", [*filterfalse(_status, failed), *shown]),
            listing_only(terminalreporter, "error", [*filterfalse(_status, errors)]),
        ):
            yield
        self._print(terminalreporter, not_shown=len(misses) - len(shown))

    def _print(self, reporter: pytest.TerminalReporter, not_shown: int) -> None:
        if self._collector.run is None:
            return
        from pytest_sopbench.reports.terminal import lines

        if not_shown:
            reporter.write_line(f"and {not_shown} more failed cases; -vv lists them all")
        reporter.write_sep("=", "SOP results")
        width = reporter.config.get_terminal_writer().fullwidth
        for text, tone in lines(self._collector.run, width, misses=bool(reports_in(reporter, "missed"))):
            reporter.write_line(text, **_MARKUP.get(tone or "", {}))


def _status(report: object) -> str | None:
    status: str | None = getattr(report, "sop_status", None)
    return status
