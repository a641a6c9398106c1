"""Regression tests for LLM agents that follow standard operating procedures."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_sopbench.episode import Call, Episode, Verdict
    from pytest_sopbench.errors import SuiteError, ToolError
    from pytest_sopbench.messages import Image, Message, ToolCall, ToolSpec
    from pytest_sopbench.recording.wire import before_record_request
    from pytest_sopbench.results import CaseResult, Run
    from pytest_sopbench.suite import Case, Suite
    from pytest_sopbench.task import Task
    from pytest_sopbench.tools.declare import Context, tool
    from pytest_sopbench.tools.registry import ToolRegistry

__all__ = [
    "Call",
    "Case",
    "CaseResult",
    "Context",
    "Episode",
    "Image",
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
    "errors",
    "messages",
    "tools.declare",
    "tools.registry",
    "episode",
    "task",
    "suite",
    "results",
    "recording.wire",
)


def __getattr__(name: str) -> object:
    # pytest imports this package in every run, so nothing is loaded until it is asked for.
    if name in __all__:
        for home in _HOMES:
            module = import_module(f"{__name__}.{home}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
