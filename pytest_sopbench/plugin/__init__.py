"""The pytest entry point. Every pytest run loads it, so it imports the rest only when a run needs it."""

from collections.abc import Generator

import pytest

from pytest_sopbench.plugin import hookspecs, options, startup

pytest_plugins = ["pytest_sopbench.plugin.fixtures"]


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_options(parser)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    startup.clear_report_paths(early_config)
    if options.is_selected(early_config):
        startup.prepare_run(early_config)
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "sop(*suites, label=None): one item for each case of these SOP suites")
    # Again, for a conftest.py that loads the plugin or sets its options.
    startup.clear_report_paths(config)
    if options.is_selected(config):
        from pytest_sopbench.plugin.wiring import activate

        activate(config)
    else:
        from pytest_sopbench.plugin.idle import Idle

        config.pluginmanager.register(Idle(), "sopbench-idle")
