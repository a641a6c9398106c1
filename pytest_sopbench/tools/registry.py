"""One case's tools, and the log of their calls."""

from __future__ import annotations

import copy
import dis
import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, NoReturn, Protocol, TypeVar

from pytest_sopbench.awaiting import resolved
from pytest_sopbench.episode import Call
from pytest_sopbench.errors import (
    CaseEnded,
    Finished,
    Outage,
    SuiteError,
    ToolError,
    error_text,
    interruption,
    raised_at,
)
from pytest_sopbench.files.modules import is_users_module
from pytest_sopbench.messages import ToolSpec
from pytest_sopbench.plain import plain, readable_json
from pytest_sopbench.tools import adapters
from pytest_sopbench.tools.arguments import defaults_of
from pytest_sopbench.tools.declare import Context, Tool, tool
from pytest_sopbench.truth import truth

Function = TypeVar("Function", bound=Callable[..., Any])
Completing = Callable[[Mapping[str, Any]], Mapping[str, Any]]

unrecorded: ContextVar[bool] = ContextVar("unrecorded", default=False)
"""True in code whose network traffic is not the agent's own: a suite's tools, and our SDK calls."""


class Witness(Protocol):
    """Sees each call of a case, so that it can be recorded or replayed."""

    def before_tool(self, name: str) -> None: ...

    def after_volatile_tool(self, call: Call) -> Call: ...

    def end(self, ending: CaseEnded) -> None: ...


class ToolRegistry:
    """The tools of one case. Every call is logged, whichever agent makes it."""

    def __init__(
        self, tools: Iterable[Tool | Callable[..., Any]] = (), context: Context | None = None
    ) -> None:
        declared = (each if isinstance(each, Tool) else tool(each) for each in tools)
        self.tools = {each.spec.name: each for each in declared}
        self.context = context or Context()
        self.log: list[Call] = []
        self.clauses: list[str] = []
        self.witness: Witness | None = None
        self._wrapped: dict[str, Completing] = {}
        self._parameters: dict[str, tuple[str, ...]] = {}

    def with_tools(self, *tools: Tool | Callable[..., Any]) -> ToolRegistry:
        """A registry for the same case with these tools added, each in place of any of the same name."""
        return ToolRegistry([*self.tools.values(), *tools], self.context)

    @property
    def specs(self) -> list[ToolSpec]:
        return [each.spec for each in self.tools.values()]

    @property
    def anthropic_specs(self) -> list[Any]:
        return [adapters.anthropic_spec(spec) for spec in self.specs]

    @property
    def openai_specs(self) -> list[Any]:
        return [adapters.openai_spec(spec) for spec in self.specs]

    @property
    def bedrock_specs(self) -> list[Any]:
        return [adapters.bedrock_spec(spec) for spec in self.specs]

    @property
    def functions(self) -> list[Callable[..., Any]]:
        """The tools as plain typed functions, for frameworks that read signatures."""
        return [adapters.typed_function(each, self.call) for each in self.tools.values()]

    def wrap(self, function: Function, name: str | None = None) -> Function:
        """One of the agent's own tools, unchanged except that its calls are logged."""
        name, parameters = name or function.__name__, inspect.signature(function).parameters.values()
        self._wrapped[name] = lambda arguments: {**arguments, **defaults_of(parameters, arguments)}
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters):
            self._parameters[name] = tuple(parameter.name for parameter in parameters)
        return adapters.logged(function, name, self._log_own)

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> Any:
        """Run a tool and return its result as JSON values. Any fault comes back as ``{"error": ...}``."""
        return self.run(name, arguments).result

    def run(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> Call:
        """As ``call``, but return the logged ``Call``, which has the result as ``text``."""
        if self.witness:
            self.witness.before_tool(name)
        given = _as_object(arguments)
        logged = plain(given or {})
        known = self.tools.get(name)
        before = copy.deepcopy(self.context.state) if known and known.keeps_state else None
        try:
            call = self._returned(name, logged, self._invoke(name, given))
        except (Finished, SuiteError) as error:
            self._end(name, logged, error if isinstance(error, Finished) else Outage(str(error)))
        except (Exception, SystemExit) as error:
            if ending := interruption(error):
                self._end(name, logged, ending)
            call = self._failed(name, logged, error)
            if known and known.function and not _is_meant(error):
                call = replace(call, crash=type(error).__name__ + raised_at(error))
        if self.witness and known and known.volatile:
            call = self.witness.after_volatile_tool(call)
        if known and known.keeps_state:
            call = replace(call, state_before=before)
        self.log.append(call)
        return call

    def _end(self, name: str, arguments: Mapping[str, Any], ending: CaseEnded) -> NoReturn:
        self.log.append(Call(name, arguments, ""))
        if self.witness:
            self.witness.end(ending)
        raise ending from None

    def _invoke(self, name: str, arguments: Mapping[str, Any] | None) -> Any:
        if name not in self.tools:
            raise ToolError(f"There is no tool named {name}. The tools are: {', '.join(self.tools)}")
        if arguments is None:
            raise ToolError("Invalid arguments: they must be one JSON object")
        token = unrecorded.set(True)
        try:
            # A copy, since a tool that changes its arguments would change the model's own message.
            return resolved(self.tools[name].run(self.context, plain(arguments)))
        finally:
            unrecorded.reset(token)

    def _returned(self, name: str, arguments: Mapping[str, Any], value: Any) -> Call:
        is_json = not isinstance(value, str)
        text = readable_json(plain(value)) if is_json else value
        call = Call(name, arguments, text, is_json, clause=self._clause(), completing=self._completing(name))
        test = self.tools[name].succeeded if name in self.tools else None
        return call if test is None or _holds(test, value, name) else replace(call, succeeded=False)

    def _failed(self, name: str, arguments: Mapping[str, Any], error: BaseException) -> Call:
        message = str(error) if isinstance(error, ToolError) else error_text(error)
        text = readable_json({"error": message})
        failed = Call(name, arguments, text, is_json=True, error=True, succeeded=False)
        return replace(failed, clause=self._clause(), completing=self._completing(name))

    def _log_own(self, name: str, arguments: Mapping[str, Any], value: Any, error: Exception | None) -> None:
        arguments = plain(arguments)
        call = self._failed(name, arguments, error) if error else self._returned(name, arguments, value)
        self.log.append(replace(call, parameters=self._parameters.get(name)))

    def _completing(self, name: str) -> Completing:
        return self.tools[name].as_run if name in self.tools else self._wrapped.get(name, dict)

    def _clause(self) -> str | None:
        return self.clauses[-1] if self.clauses else None


def _as_object(arguments: Mapping[str, Any] | str | None) -> Mapping[str, Any] | None:
    if type(arguments) is dict:
        return arguments
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments or "{}")
        except (ValueError, RecursionError):
            return None
    if arguments is None:
        return {}
    return arguments if isinstance(arguments, Mapping) else None


def _is_meant(error: BaseException) -> bool:
    """A ``ToolError``, or a ``ValueError`` from a ``raise`` of the tool's own, unlike that of ``int("")``."""
    if not isinstance(error, ValueError):
        return isinstance(error, ToolError)
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or not is_users_module(last.tb_frame.f_globals.get("__name__")):
        return False
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def _holds(test: Callable[[Any], object], value: Any, name: str) -> bool:
    try:
        return truth(test(value), "it")
    except Exception as error:
        raise SuiteError(
            f"the success test of the tool {name} raised {error_text(error)}. "
            "Make it accept every result that the tool returns."
        ) from None
