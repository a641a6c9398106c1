"""Lines for the user while cases run."""

import sys
import time

import pytest

from pytest_sopbench.core.messages import NO_USAGE
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.plugin import pytest_adapter, xdist_adapter

_SECONDS_BETWEEN_LINES = 10


def say(config: pytest.Config, line: str) -> None:
    """Show a line to the user at once, whatever pytest captures."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    with pytest_adapter.capture_disabled(config):
        if terminal is None or xdist_adapter.is_worker(config):
            # A worker's standard output is xdist's channel, but its standard error is the user's.
            print(f"\n{line}", file=sys.stderr, flush=True)
        else:
            terminal.write(f"\n{line}\n", flush=True)


class Progress:
    """Says now and then how far a live run has come. A replay says nothing."""

    def __init__(self, config: pytest.Config, total: int = 0) -> None:
        self._config, self.total = config, total
        self._done = self._live = 0
        self._usage = NO_USAGE
        self._said_at = time.monotonic()

    def add(self, result: CaseResult) -> None:
        self._done += 1
        if not result.live_calls:
            return
        self._live += 1
        self._usage += result.usage + result.user_usage + result.judge_usage
        if time.monotonic() - self._said_at >= _SECONDS_BETWEEN_LINES:
            self._said_at = time.monotonic()
            cost = "cost unknown" if self._usage.cost is None else f"${self._usage.cost:.2f}"
            say(self._config, f"{self._done} of {self.total} cases done, {self._live} of them live, {cost}")
