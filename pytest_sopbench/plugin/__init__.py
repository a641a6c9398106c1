"""The pytest entry point. Every pytest run loads it, so it imports the rest only when a run needs it."""

from __future__ import annotations

import gc
import os
from collections.abc import Generator

import pytest

from pytest_sopbench.plugin import hookspecs, options
from pytest_sopbench.plugin.fixtures import (
    _sop_setup,
    _sop_trial,
    sop_agent,
    sop_case,
    sop_model,
    sop_run,
    sop_suite,
    sop_tools,
)
from pytest_sopbench.plugin.keys import CREDENTIALS, TERMINAL
from pytest_sopbench.plugin.report_paths import clear_report_paths

__all__ = [
    "_sop_setup",
    "_sop_trial",
    "sop_agent",
    "sop_case",
    "sop_model",
    "sop_run",
    "sop_suite",
    "sop_tools",
]


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_options(parser)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    clear_report_paths(early_config)
    if options.is_selected(early_config):
        from pytest_sopbench.plugin.unrewritten import import_plainly

        import_plainly(early_config)
        # Undoes a freeze of the items. Registered first, so that it runs after pytest's closing collections.
        early_config.add_cleanup(gc.unfreeze)
        # Once output is captured, there is no telling whether a person is there to ask.
        if hasattr(os, "ttyname") and os.isatty(0) and os.isatty(1):
            early_config.stash[TERMINAL] = os.ttyname(0)
        if options.record_mode(early_config) == "none":
            from pytest_sopbench.llm.credentials import StandInCredentials

            # A conftest.py may import an agent that makes its client at once.
            credentials = early_config.stash[CREDENTIALS] = StandInCredentials()
            credentials.lend()
            early_config.add_cleanup(credentials.withdraw)
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "sop(*suites): one item for each case of these SOP suites")
    # Again, for a conftest.py that loads the plugin or sets its options.
    clear_report_paths(config)
    if options.is_selected(config):
        from pytest_sopbench.plugin.wiring import activate

        activate(config)
    else:
        from pytest_sopbench.plugin.idle import Idle

        config.pluginmanager.register(Idle(), "sopbench-idle")
