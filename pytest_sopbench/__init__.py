"""Regression tests for LLM agents that follow standard operating procedures."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_sopbench.core.episode import Call, Episode, Verdict
    from pytest_sopbench.core.errors import SuiteError, ToolError
    from pytest_sopbench.core.messages import Image, Message, ToolCall, ToolSpec
    from pytest_sopbench.core.results import CaseResult
    from pytest_sopbench.core.suite import Case, Suite
    from pytest_sopbench.core.task import Task
    from pytest_sopbench.core.tools.declare import Context, tool
    from pytest_sopbench.core.tools.registry import ToolRegistry
    from pytest_sopbench.gates.judged import JudgedRun as Run
    from pytest_sopbench.llm.http import before_record_request
    from pytest_sopbench.loaders.logs.entry import LogEntry

__all__ = [
    "Call",
    "Case",
    "CaseResult",
    "Context",
    "Episode",
    "Image",
    "LogEntry",
    "Message",
    "Run",
    "Suite",
    "SuiteError",
    "Task",
    "ToolCall",
    "ToolError",
    "ToolRegistry",
    "ToolSpec",
    "Verdict",
    "before_record_request",
    "tool",
]

_HOMES = (
    "core.errors",
    "core.messages",
    "core.tools.declare",
    "core.tools.registry",
    "core.episode",
    "core.task",
    "core.suite",
    "core.results",
    "llm.http",
    "loaders.logs.entry",
)


def __getattr__(name: str) -> object:
    # pytest imports this package in every run, so nothing is loaded until it is asked for.
    if name == "Run":
        return import_module(f"{__name__}.gates.judged").JudgedRun
    if name in __all__:
        for home in _HOMES:
            module = import_module(f"{__name__}.{home}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
