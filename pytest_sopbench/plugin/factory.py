"""Makes what a trial runs with: its model, its agent and its tools."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import pytest

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.task import Agent
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.llm.current_case import CurrentCase
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.llm.models import SelectedModel
from pytest_sopbench.llm.provider import Provider, Sampling
from pytest_sopbench.plugin.options import BUILT_IN_AGENTS
from pytest_sopbench.plugin.other_processes import OtherProcesses
from pytest_sopbench.plugin.plan import Job
from pytest_sopbench.runner.agents.function_calling import function_calling
from pytest_sopbench.runner.agents.loading import as_agent, built_in_agent, import_agent
from pytest_sopbench.runner.agents.react import react
from pytest_sopbench.runner.database import Database
from pytest_sopbench.runner.runner import Parts
from pytest_sopbench.runner.trial import Setup


class Factory:
    """Makes each model and each agent of a run once."""

    def __init__(self, config: pytest.Config, processes: OtherProcesses) -> None:
        self._config = config
        self._processes = processes
        self.cases: CurrentCase[Gateway] = CurrentCase()
        self._models: dict[str, SelectedModel] = {}
        self._agents: dict[str, Agent] = {}

    def model(self, name: str | None) -> SelectedModel | None:
        if name is None:
            return None
        if name not in self._models:
            self._models[name] = SelectedModel(name, provider_of(name, self._config), self.cases)
        return self._models[name]

    def judge(self, name: str | None) -> SelectedModel | None:
        model = self.model(name)
        return None if model is None else as_judge(model.name, model.provider, self.cases)

    def imported_agent(self, name: str) -> Agent:
        if name not in self._agents:
            self._agents[name] = import_agent(name, self._config.rootpath)
        return self._agents[name]

    def agent(self, setup: Setup) -> Agent:
        if setup.agent in (*BUILT_IN_AGENTS, "fixture"):
            return built_in_agent(setup.agent, setup.suite)
        return self._processes.program(setup.agent) or self.imported_agent(setup.agent)

    def agent_for_a_fixture(self, setup: Setup) -> Agent:
        """A suite's fault is raised when the case runs, where it is reported once for all its cases."""
        try:
            return self.agent(setup)
        except SopError:
            return lambda task: self.agent(setup)(task)

    def parts(self, job: Job, fixtures: Mapping[str, Any]) -> Parts:
        """Take what the fixtures gave, and make the rest."""
        suite = fixtures.get("sop_suite", job.selected.suite)
        case = fixtures.get("sop_case", job.trial.case)
        if "sop_tools" in fixtures:
            tools = _registry(job, fixtures["sop_tools"], suite, case)
        else:
            tools = suite.tools(case)
        model = fixtures["sop_model"] if "sop_model" in fixtures else self.model(job.selected.model)
        wraps_ours = job.overrides.has("sop_agent") and not job.overrides.replaces("sop_agent")
        if job.agent == "fixture" or wraps_ours:
            agent, is_reference = as_agent(fixtures["sop_agent"]), False
        else:
            agent, is_reference = self.agent(job.selected), job.selected.agent == "reference"
        is_built_in = is_reference or agent in (function_calling, react)
        return Parts(
            suite,
            case,
            tools,
            model,
            agent,
            is_users_agent=not is_built_in,
            database=_database(fixtures.get("sop_state")),
            process=None if is_reference else self._processes.behind(job, is_built_in),
        )


def provider_of(name: str, config: pytest.Config) -> Provider:
    made = config.hook.pytest_sop_model(name=name, config=config)
    if isinstance(made, Provider):
        return made
    from pytest_sopbench.llm.dialects.chat import HookProvider

    return HookProvider(name, made)


def as_judge(name: str, provider: Provider, cases: CurrentCase[Gateway]) -> SelectedModel:
    """The judge has its model's defaults, so that a change in the agent's sampling leaves it alone."""
    provider = copy(provider)
    provider.sampling = Sampling()
    return SelectedModel(name, provider, cases)


def _database(read: object) -> Database | None:
    if read is None:
        return None
    if not callable(read):
        raise SopError(
            f"the sop_state fixture returned a {type(read).__name__}. "
            "Return a function that reads the database, so that it can be read before and after the case."
        )
    return Database(read)


def _registry(job: Job, given: object, suite: Suite, case: Case) -> ToolRegistry:
    if isinstance(given, (list, tuple)):
        return ToolRegistry(given, suite.tools(case).context)
    if not isinstance(given, ToolRegistry):
        raise SopError(f"the sop_tools fixture returned {given!r}. Return a registry or a list of tools.")
    if job.overrides.has("sop_tools") and "sop_tools" not in job.overrides.per_case:
        # It outlives the case, so its log and its state are not this case's.
        return ToolRegistry(given.tools.values(), suite.tools(case).context)
    return given
