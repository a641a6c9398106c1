"""A trial's suite, case, tools, model and agent: what the fixtures gave, and ours for the rest."""

from collections.abc import Mapping
from typing import Any

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.plugin.factory import Factory
from pytest_sopbench.plugin.plan import Job
from pytest_sopbench.runner.agents.function_calling import function_calling
from pytest_sopbench.runner.agents.loading import as_agent
from pytest_sopbench.runner.agents.react import react
from pytest_sopbench.runner.runner import Parts


def parts_for(job: Job, given: Mapping[str, Any], cast: Factory) -> Parts:
    suite, case = given.get("sop_suite", job.selected.suite), given.get("sop_case", job.trial.case)
    tools = _registry(job, given["sop_tools"], suite, case) if "sop_tools" in given else suite.tools(case)
    model = given["sop_model"] if "sop_model" in given else cast.model(job.selected.model)
    from_fixture = job.uses_agent_fixture and job.overrides.has("sop_agent")
    agent = as_agent(given["sop_agent"]) if from_fixture else cast.agent(job.selected)
    is_reference = job.selected.agent == "reference" and not from_fixture
    is_built_in = is_reference or agent in (function_calling, react)
    return Parts(suite, case, tools, model, agent, is_users_agent=not is_built_in)


def _registry(job: Job, given: object, suite: Suite, case: Case) -> ToolRegistry:
    if isinstance(given, (list, tuple)):
        return ToolRegistry(given, suite.tools(case).context)
    if not isinstance(given, ToolRegistry):
        raise SopError(f"the sop_tools fixture returned {given!r}. Return a registry or a list of tools.")
    if job.overrides.has("sop_tools") and "sop_tools" not in job.overrides.per_case:
        # It outlives the case, so its log and its state are not this case's.
        return ToolRegistry(given.tools.values(), suite.tools(case).context)
    return given


def shared_by_the_row(job: Job, given: Mapping[str, Any]) -> dict[str, Any]:
    per_case = ("sop_case",) if job.overrides.has("sop_tools") else ("sop_case", "sop_tools")
    return {name: value for name, value in given.items() if name not in per_case}
