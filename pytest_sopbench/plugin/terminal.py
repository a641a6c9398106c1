"""The SOP results in pytest's own output."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from pytest_sopbench.core.results import MISSES
from pytest_sopbench.plugin.result_collector import ResultCollector

_FAILURES_SHOWN = 5
_MARKUP = {"good": {"green": True}, "bad": {"red": True}, "warn": {"yellow": True}, "title": {"bold": True}}


class Terminal:
    def __init__(self, tally: ResultCollector) -> None:
        self._tally = tally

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
        stats = terminalreporter.stats
        whole: dict[str, list[Any]] = {kind: stats[kind] for kind in ("failed", "error") if kind in stats}
        everything = terminalreporter.config.get_verbosity() > 1
        misses = sorted(
            (each for each in whole.get("failed", ()) if _status(each) in MISSES),
            key=lambda each: each.nodeid,
        )
        shown = misses if everything else misses[:_FAILURES_SHOWN]
        for kind, reports in whole.items():
            stats[kind] = [each for each in reports if _status(each) is None] + (
                shown if kind == "failed" else []
            )
        try:
            yield
        finally:
            stats.update(whole)
        self._print(terminalreporter, len(misses) - len(shown))

    def _print(self, reporter: pytest.TerminalReporter, not_shown: int) -> None:
        if self._tally.run is None:
            return
        from pytest_sopbench.reports.terminal import lines

        if not_shown:
            reporter.write_line(f"and {not_shown} more failed cases; -vv lists them all")
        reporter.write_sep("=", "SOP results")
        width = reporter.config.get_terminal_writer().fullwidth
        for text, tone in lines(self._tally.run, width, misses=bool(reporter.stats.get("missed"))):
            reporter.write_line(text, **_MARKUP.get(tone or "", {}))


def _status(report: object) -> str | None:
    status: str | None = getattr(report, "sop_status", None)
    return status
