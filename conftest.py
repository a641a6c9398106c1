"""Bare ``pytest`` runs the project's tests; with a model or an agent it runs the bundled suites."""

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    selected = config.getoption("sop_model") or config.getoption("sop_agent")
    if selected and config.args_source == pytest.Config.ArgsSource.TESTPATHS:
        config.args[:] = ["sop_suites"]
