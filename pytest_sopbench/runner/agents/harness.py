"""Runs an agent written for Amazon's SOP-Bench harness: ``execute(sop, task, tools)``."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from pytest_sopbench.core.awaiting import resolved
from pytest_sopbench.core.errors import Incomplete
from pytest_sopbench.core.task import Task
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.llm.dialects import missing_credentials


@dataclass(frozen=True)
class HarnessCall:
    tool_name: str
    parameters: Mapping[str, Any]
    result: Any
    success: bool
    error: str | None


class HarnessTools:
    """A registry under the names by which that harness's agents reach their tools."""

    def __init__(self, registry: ToolRegistry) -> None:
        self._registry = registry
        self.toolspecs = registry.bedrock_specs

    def __len__(self) -> int:
        return len(self.toolspecs)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.toolspecs)

    def get_tool_specs(self) -> list[Any]:
        return self.toolspecs

    def get_tool_spec(self, tool_name: str) -> Any:
        return next((spec for spec in self.toolspecs if spec["toolSpec"]["name"] == tool_name), None)

    def get_tool_names(self) -> list[str]:
        return list(self._registry.tools)

    def has_tool(self, tool_name: str) -> bool:
        return tool_name in self._registry.tools

    def validate_parameters(self, tool_name: str, parameters: Mapping[str, Any]) -> bool:
        tool = self._registry.tools.get(tool_name)
        return tool is not None and all(name in parameters for name in tool.spec.schema.get("required", ()))

    def execute_tool(self, tool_name: str, parameters: Mapping[str, Any]) -> HarnessCall:
        call = self._registry.run(tool_name, parameters)
        if call.error:
            return HarnessCall(tool_name, parameters, None, False, call.result["error"])
        return HarnessCall(tool_name, parameters, call.result, True, None)


@dataclass(frozen=True)
class HarnessAgent:
    execute: Any

    def __call__(self, task: Task) -> Any:
        result = resolved(self.execute(task.sop, task.inputs, HarnessTools(task.tools)))
        if isinstance(result, Mapping) and {"success", "output"} <= result.keys() - set(task.outputs):
            result = SimpleNamespace(**{str(key): value for key, value in result.items()})
        if not getattr(result, "success", True):
            # Such agents catch every exception, also the one for a missing key.
            error = getattr(result, "error", None)
            raise missing_credentials(Exception(error)) or Incomplete(
                f"the agent reported a failure: {error}"
            )
        return getattr(result, "output", result)
