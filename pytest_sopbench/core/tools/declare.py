"""The ``@tool`` decorator and what a tool is given."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, overload

from pytest_sopbench.core.awaiting import attempt
from pytest_sopbench.core.errors import SuiteError, ToolCrash, ToolError, interruption
from pytest_sopbench.core.messages import ToolSpec
from pytest_sopbench.core.tools.arguments import Parameters, hints_of
from pytest_sopbench.core.tools.schema import object_schema, split_docstring

PORTABLE_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass
class Context:
    """One case as its tools see it. Annotate a parameter with it; the model never sees that one."""

    inputs: Mapping[str, Any] = field(default_factory=dict)
    data: Mapping[str, Any] = field(default_factory=dict)
    """The case's columns, all but its outputs."""
    state: Any = field(default_factory=dict)
    """The case's own database."""


@dataclass(frozen=True)
class Tool:
    """A tool of any origin: its description, and a way to run it on a model's arguments."""

    spec: ToolSpec
    run: Callable[[Context, Mapping[str, Any]], Any]
    volatile: bool = False
    succeeded: Callable[[Any], object] | None = None
    function: Callable[..., Any] | None = None
    parameters: Parameters | None = None
    keeps_state: bool = False
    """Whether each call is logged with a copy of the state before it."""
    from_a_log: bool = False
    """It has no code, and only gives the results that a production log holds."""

    def as_run(self, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        if self.parameters:
            return self.parameters.as_run(arguments)
        return with_defaults(self.spec.schema, arguments)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Call the decorated function itself, as another tool or a unit test would."""
        if self.function is None:
            raise TypeError(f"{self.spec.name} is not a Python function")
        return self.function(*args, **kwargs)


def with_defaults(schema: Mapping[str, Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments, and the default of each that the schema has and they lack."""
    defaults = {}
    for name, described in schema.get("properties", {}).items():
        if isinstance(described, Mapping) and described.get("default") is not None:
            defaults[name] = described["default"]
    return defaults | dict(arguments)


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(
    *, name: str | None = None, volatile: bool = False, succeeded: Callable[[Any], object] | None = None
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    volatile: bool = False,
    succeeded: Callable[[Any], object] | None = None,
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """Make a function a tool. Its signature gives the schema and its docstring the description.

    ``volatile`` is for a result that differs from run to run (clock, random, ids): in replay the tool
    runs, and the agent is given the recorded result. ``succeeded`` tests a result, for rules.
    """

    def declare(function: Callable[..., Any]) -> Tool:
        return _declare(_undeclared(function), name or name_of(function), volatile, succeeded)

    return declare if function is None else declare(function)


def _declare(
    function: Callable[..., Any], name: str, volatile: bool, succeeded: Callable[[Any], object] | None
) -> Tool:
    if not PORTABLE_NAME.fullmatch(name):
        raise SuiteError(
            f"providers refuse the tool name {name!r}. Use 1 to 64 ASCII letters, digits, _ or -, "
            "or give one with @tool(name=...)."
        )
    named = _named_parameters(function)
    positional = [parameter for parameter in named if parameter.kind is parameter.POSITIONAL_ONLY]
    hidden = [parameter.name for parameter in named if _is_context(parameter)]
    parameters = Parameters([parameter for parameter in named if parameter.name not in hidden])
    description, notes = split_docstring(inspect.getdoc(documented(function)) or "")

    is_ours = str(function.__module__).startswith("pytest_sopbench.")

    def run(context: Context, arguments: Mapping[str, Any]) -> Any:
        values = parameters.check(arguments)
        for name in hidden:
            values[name] = context
        leading = []
        for parameter in positional:
            leading.append(values.pop(parameter.name, parameter.default))
        call = partial(function, *leading, **values)
        return call() if is_ours else run_tool_code(call)

    spec = ToolSpec(name, description or name, object_schema(name, parameters.declared, notes))
    return Tool(spec, run, volatile, succeeded, function, parameters)


def name_of(function: Callable[..., Any]) -> str:
    """A function's name; for a partial that of its function, and for a callable object that of its class."""
    if hasattr(function, "__name__"):
        return function.__name__
    if isinstance(function, Tool):
        return function.spec.name
    return name_of(function.func) if isinstance(function, partial) else type(function).__name__


def _undeclared(function: Callable[..., Any]) -> Callable[..., Any]:
    """A partial of a ``@tool`` as a partial of its function, which has the signature."""
    if isinstance(function, partial) and isinstance(function.func, Tool) and function.func.function:
        return partial(function.func.function, *function.args, **function.keywords)
    return function


def documented(function: Callable[..., Any]) -> Callable[..., Any]:
    """The callable whose docstring describes a tool."""
    if isinstance(function, partial) and "__doc__" not in vars(function):
        return documented(function.func)
    return function


def _named_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """With their annotations. What a partial has bound is no parameter, so a model cannot override it."""
    annotated: Any = function
    bound: set[str] = set()
    while isinstance(annotated, partial) and not hasattr(annotated, "__wrapped__"):
        bound.update(annotated.keywords)
        annotated = annotated.func
    hints = hints_of(annotated if hasattr(annotated, "__name__") else annotated.__call__)
    named = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name not in bound and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            named.append(parameter.replace(annotation=hints.get(name, Any)))
    return named


def run_tool_code(call: Callable[[], Any]) -> Any:
    """Run the user's code of a tool. What it raises becomes a ``ToolError``, which only such code causes."""
    value, error = attempt(call)
    if hasattr(type(value), "__next__"):
        value, error = attempt(partial(list, value))
    if error is None:
        return value
    if isinstance(error, (ToolError, SuiteError)) or not isinstance(error, (Exception, SystemExit)):
        raise error
    raise interruption(error) or ToolCrash(error)


def _is_context(parameter: inspect.Parameter) -> bool:
    return parameter.annotation in (Context, Context | None) or (
        parameter.name == "ctx" and parameter.annotation is Any
    )
