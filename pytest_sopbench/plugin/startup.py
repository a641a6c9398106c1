"""What must happen before pytest loads any ``conftest.py``, captures output or checks the command line."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_sopbench.plugin import options

if TYPE_CHECKING:
    from pytest_sopbench.llm.credentials import StandInCredentials

TTY: pytest.StashKey[str] = pytest.StashKey()
"""The path of the terminal device, if a person is there to ask."""
CREDENTIALS: pytest.StashKey[StandInCredentials] = pytest.StashKey()

_WINDOWS_CONSOLE = "CON"
_OPTIONS_THAT_ONLY_LIST = (
    "help",
    "version",
    "markers",
    "collectonly",
    "showfixtures",
    "show_fixtures_per_test",
)


def prepare_run(config: pytest.Config) -> None:
    from pytest_sopbench.plugin.garbage import GarbageCollection

    config.pluginmanager.register(GarbageCollection(config), "sopbench-garbage")
    if os.isatty(0) and os.isatty(1):
        config.stash[TTY] = os.ttyname(0) if hasattr(os, "ttyname") else _WINDOWS_CONSOLE
    if options.record_mode(config) == "none":
        from pytest_sopbench.llm.credentials import StandInCredentials

        # A conftest.py may import an agent that makes its client at once.
        credentials = config.stash[CREDENTIALS] = StandInCredentials()
        credentials.lend()
        config.add_cleanup(credentials.withdraw)


def clear_report_paths(config: pytest.Config) -> None:
    """Remove an earlier run's reports, so that not even a usage error leaves them to be taken for new."""
    given = vars(config.known_args_namespace).copy()
    given.update((name, value) for name, value in vars(config.option).items() if value)
    if any(given.get(name) for name in _OPTIONS_THAT_ONLY_LIST):
        return
    asked = any(given.get(f"sop_{name}") for name in (*options.REPORTS, *options.SELECTING))
    if not (asked or any(options.configured(config, name) for name in options.SELECTING)):
        return
    from pytest_sopbench.core.errors import SopError
    from pytest_sopbench.reports.old_files import remove_old_reports

    outputs = []
    for name in options.REPORTS:
        outputs += _paths(config, name, given.get(f"sop_{name}"))[:1]
    baselines = _paths(config, "baseline", given.get("sop_baseline"))
    try:
        remove_old_reports(outputs, [*baselines, *_named_twice(config)])
    except SopError as error:
        raise pytest.UsageError(str(error)) from None


def _paths(config: pytest.Config, name: str, typed: str | None) -> list[Path]:
    """The path from the command line, then the one from configuration."""
    paths = [options.located(config, typed, is_typed=True)] if typed else []
    for text in options.configured(config, name):
        paths.append(options.located(config, text, is_typed=False))
    return paths


def _named_twice(config: pytest.Config) -> list[Path]:
    """A baseline that is also the output must outlive a misspelled ``--sop-baseline``."""
    words = [str(arg).split("=", 1)[-1] for arg in config.invocation_params.args]
    return [config.invocation_params.dir / word for word in words if words.count(word) > 1]
