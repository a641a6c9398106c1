"""The fixtures. Each can be overridden in a ``conftest.py``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

import pytest

if TYPE_CHECKING:
    from collections.abc import Callable

    from pytest_sopbench.core.episode import Episode
    from pytest_sopbench.core.messages import Model
    from pytest_sopbench.core.suite import Case, Suite
    from pytest_sopbench.core.task import Agent
    from pytest_sopbench.core.tools.registry import ToolRegistry
    from pytest_sopbench.plugin.execution import Execution
    from pytest_sopbench.runner.trial import Setup, Trial


def _execution(config: pytest.Config) -> Execution:
    # Imported late, since every pytest run loads this module.
    from pytest_sopbench.plugin.execution import EXECUTION

    return config.stash[EXECUTION]


def _parameter(request: pytest.FixtureRequest) -> Any:
    if not hasattr(request, "param"):
        pytest.fail(
            'the sop_ fixtures need a suite. Mark the test: @pytest.mark.sop("path/to/suite")', pytrace=False
        )
    return request.param


# Session-wide, so that an override of any scope may depend on the suite, the model or the agent.
@pytest.fixture(scope="session")
def _sop_setup(request: pytest.FixtureRequest) -> Setup:
    return cast("Setup", _parameter(request))


@pytest.fixture
def _sop_trial(request: pytest.FixtureRequest) -> Trial:
    _parameter(request)
    return _execution(request.config).current_job.trial


@pytest.fixture(scope="session")
def sop_suite(_sop_setup: Setup) -> Suite:
    """The SOP suite under test."""
    return _sop_setup.suite


@pytest.fixture(scope="session")
def sop_model(_sop_setup: Setup, pytestconfig: pytest.Config) -> Model | None:
    """The model selected with --sop-model, or None."""
    return _execution(pytestconfig).factory.model(_sop_setup.model)


@pytest.fixture(scope="session")
def sop_agent(_sop_setup: Setup, pytestconfig: pytest.Config) -> Agent:
    """The agent selected with --sop-agent: a callable from a Task to the answer."""
    return _execution(pytestconfig).factory.agent_for_a_fixture(_sop_setup)


@pytest.fixture(scope="session")
def sop_state() -> Callable[[], object] | None:
    """None. An override returns a function that reads your own database as a dict of JSON values."""
    return None


@pytest.fixture
def sop_case(_sop_trial: Trial) -> Case:
    """The case of this item: its id, inputs, expected outputs and data."""
    return _sop_trial.case


@pytest.fixture
def sop_tools(sop_suite: Suite, sop_case: Case, request: pytest.FixtureRequest) -> ToolRegistry:
    """The case's tool registry. An override returns a registry, or a list of tools."""
    return _execution(request.config).tools_or_fail(sop_suite, sop_case)


@pytest.fixture
def sop_run(
    request: pytest.FixtureRequest,
    _sop_setup: Setup,
    _sop_trial: Trial,
    sop_suite: Suite,
    sop_case: Case,
    sop_tools: ToolRegistry,
    sop_model: Model | None,
    sop_agent: Agent,
    sop_state: Callable[[], object] | None,
) -> Episode:
    """The case's episode: its answer, outputs, calls() and state. The case runs once, for all tests."""
    return _execution(request.config).episode_or_fail(request.getfixturevalue)
