"""The models and the agents of a run, each made once."""

from __future__ import annotations

import pytest

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.task import Agent
from pytest_sopbench.llm.current_case import CurrentCase
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.llm.models import SelectedModel
from pytest_sopbench.llm.provider import Provider
from pytest_sopbench.plugin.options import BUILT_IN_AGENTS
from pytest_sopbench.runner.agents.loading import built_in_agent, import_agent
from pytest_sopbench.runner.trial import Setup


class Factory:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.cases: CurrentCase[Gateway] = CurrentCase()
        self._models: dict[str, SelectedModel] = {}
        self._agents: dict[str, Agent] = {}

    def model(self, name: str | None) -> SelectedModel | None:
        if name is None:
            return None
        if name not in self._models:
            made = self._config.hook.pytest_sop_model(name=name, config=self._config)
            if not isinstance(made, Provider):
                from pytest_sopbench.llm.hook_provider import PluginProvider

                made = PluginProvider(name, made)
            self._models[name] = SelectedModel(name, made, self.cases)
        return self._models[name]

    def imported_agent(self, name: str) -> Agent:
        if name not in self._agents:
            self._agents[name] = import_agent(name, self._config.rootpath)
        return self._agents[name]

    def agent(self, setup: Setup) -> Agent:
        if setup.agent in (*BUILT_IN_AGENTS, "fixture"):
            return built_in_agent(setup.agent, setup.suite)
        return self.imported_agent(setup.agent)

    def agent_for_a_fixture(self, setup: Setup) -> Agent:
        """A suite's fault is raised when the case runs, where it is reported once for all its cases."""
        try:
            return self.agent(setup)
        except SopError:
            return lambda task: self.agent(setup)(task)
