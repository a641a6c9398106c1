"""Finds the function in a framework's tool object, for ``ToolRegistry.wrap``. No framework is imported."""

import copy
import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from pytest_sopbench.core.errors import SuiteError

Wrap = Callable[[Callable[..., Any]], Callable[..., Any]]

# The attributes in which the tools of each package keep their function.
_FUNCTIONS = {
    "google.adk": ("func",),
    "langchain_core": ("func", "coroutine"),
    "pydantic_ai": ("function", "function_schema"),
    "strands": ("_tool_func",),
}


def is_tool_object(tool: object) -> bool:
    return not callable(tool) or any(hasattr(tool, attribute) for attribute in _function_attributes(tool))


def name_of(tool: object) -> str:
    return str(getattr(tool, "name", None) or getattr(tool, "tool_name", None) or type(tool).__name__)


def invoked_schema(tool: object) -> Mapping[str, Any] | None:
    """Return the schema of an OpenAI Agents ``FunctionTool``, which is invoked with JSON text."""
    return getattr(tool, "params_json_schema", None) if hasattr(tool, "on_invoke_tool") else None


def with_wrapped_invoker(tool: Any, wrap: Wrap) -> Any:
    """Return a copy of such a tool, whose invocations pass through ``wrap`` as keyword arguments."""

    async def on_invoke_tool(context: object, text: str) -> Any:
        async def invoke(**arguments: Any) -> Any:
            return await tool.on_invoke_tool(context, text)

        arguments = None
        with suppress(ValueError):
            arguments = json.loads(text or "{}")
        if not isinstance(arguments, dict):
            return await invoke()
        return await wrap(invoke)(**arguments)

    changed = copy.copy(tool)
    changed.on_invoke_tool = on_invoke_tool
    return changed


def with_wrapped_function(tool: Any, wrap: Wrap) -> Any:
    """Return a copy of a tool object that runs ``wrap(function)`` in place of its function."""
    replacements: dict[str, Any] = {}
    for attribute in _function_attributes(tool):
        held = getattr(tool, attribute, None)
        if attribute == "function_schema" and held is not None:
            replacements[attribute] = with_wrapped_function(held, wrap)
        elif callable(held) and not inspect.isasyncgenfunction(held):
            replacements[attribute] = wrap(held)
    if not replacements:
        raise SuiteError(
            f"task.tools.wrap finds no function in {name_of(tool)}, a {type(tool).__name__}. If a model "
            "calls it, drop the wrap and list its name in agent_tools: such calls are read from the traffic. "
            "Otherwise wrap the function that does the work, and make the tool of what wrap returns."
        )
    changed = copy.copy(tool)
    for attribute, replacement in replacements.items():
        setattr(changed, attribute, replacement)
    return changed


def _function_attributes(tool: object) -> tuple[str, ...]:
    for kind in type(tool).__mro__:
        for package, attributes in _FUNCTIONS.items():
            if kind.__module__.startswith(f"{package}."):
                return attributes
    return ()
