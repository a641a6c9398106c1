"""One case's tools, and the log of their calls."""

from __future__ import annotations

import copy
import dis
import inspect
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar, cast

from pytest_sopbench.core.episode import Call
from pytest_sopbench.core.errors import (
    CaseEnded,
    Finished,
    SuiteError,
    ToolCrash,
    ToolError,
    error_text,
    is_users_module,
    own_code,
    raised_at,
)
from pytest_sopbench.core.json_data import NoDataError, plain, readable_json
from pytest_sopbench.core.messages import ToolSpec
from pytest_sopbench.core.tools import adapters, frameworks
from pytest_sopbench.core.tools.arguments import defaults_of
from pytest_sopbench.core.tools.declare import Context, Tool, name_of, tool, with_defaults
from pytest_sopbench.core.tools.outcomes import reports_an_error
from pytest_sopbench.core.transcript import AskedCall, Transcript
from pytest_sopbench.core.truth import truth

OwnTool = TypeVar("OwnTool")
Completing = Callable[[Mapping[str, Any]], Mapping[str, Any]]

unrecorded: ContextVar[bool] = ContextVar("unrecorded", default=False)
"""True in code whose network traffic is not the agent's own: a suite's tools, and our SDK calls."""


class ToolObserver(Protocol):
    """Sees each call of a case, so that it can be recorded or replayed."""

    def before_tool(self, name: str) -> None: ...

    def after_volatile_tool(self, call: Call) -> Call: ...

    def end(self, ending: CaseEnded) -> None: ...


class WrappedTool(NamedTuple):
    """What is known of a tool that the agent brings."""

    as_run: Completing
    succeeded: Callable[[Any], object] | None
    volatile: bool
    parameters: tuple[str, ...] | None
    """The names of its arguments; ``None`` if it takes any."""


@dataclass(slots=True)
class _Started:
    """What is known of a call before its tool returns."""

    tool: str
    arguments: Mapping[str, Any]
    clause: str | None
    completing: Completing
    asked: AskedCall | None
    user_said: str
    state_before: Any = None
    parameters: tuple[str, ...] | None = None

    def ended(self, text: str, is_json: bool = False, succeeded: bool = True) -> Call:
        return Call(
            self.tool,
            self.arguments,
            text,
            is_json,
            succeeded=succeeded,
            clause=self.clause,
            state_before=self.state_before,
            completing=self.completing,
            reply=self.asked.reply if self.asked else None,
            parameters=self.parameters,
            user_said=self.user_said,
        )

    def failed(self, error: ToolError) -> Call:
        call = self.ended(readable_json({"error": str(error)}), is_json=True, succeeded=False)
        return replace(call, error=True)


class ToolRegistry:
    """The tools of one case. Every call is logged, whichever agent makes it."""

    def __init__(
        self, tools: Iterable[Tool | Callable[..., Any]] = (), context: Context | None = None
    ) -> None:
        self.tools: dict[str, Tool] = {}
        for given in tools:
            declared = given if isinstance(given, Tool) else tool(given)
            self.tools[declared.spec.name] = declared
        self.context = context or Context()
        self.log: list[Call] = []
        self.clauses: list[str] = []
        self.observer: ToolObserver | None = None
        self.transcript = Transcript()
        self.wrapped: dict[str, WrappedTool] = {}

    def with_tools(self, *tools: Tool | Callable[..., Any]) -> ToolRegistry:
        """A registry for the same case with these tools added, each in place of any of the same name."""
        return ToolRegistry([*self.tools.values(), *tools], self.context)

    @property
    def specs(self) -> list[ToolSpec]:
        return [known.spec for known in self.tools.values()]

    @property
    def anthropic_specs(self) -> list[Any]:
        with self._own_code():
            return [adapters.anthropic_spec(spec) for spec in self.specs]

    @property
    def openai_specs(self) -> list[Any]:
        with self._own_code():
            return [adapters.openai_spec(spec) for spec in self.specs]

    @property
    def bedrock_specs(self) -> list[Any]:
        with self._own_code():
            return [adapters.bedrock_spec(spec) for spec in self.specs]

    @property
    def functions(self) -> list[Callable[..., Any]]:
        """The tools as plain typed functions, for frameworks that read signatures."""
        with self._own_code():
            return [adapters.typed_function(known, self.call) for known in self.tools.values()]

    def wrap(
        self,
        function: OwnTool,
        name: str | None = None,
        *,
        succeeded: Callable[[Any], object] | None = None,
        volatile: bool = False,
    ) -> OwnTool:
        """Return one of the agent's own tools, unchanged except that its calls are logged.

        It is a function, or a framework's tool object, of which a copy is returned. ``succeeded`` and
        ``volatile`` are as in ``@tool``. A volatile tool returns JSON values.
        """
        with self._own_code():
            given: Any = function
            if not frameworks.is_tool_object(given):
                return cast(OwnTool, self._wrap_function(name or name_of(given), succeeded, volatile, given))
            name = name or frameworks.name_of(given)
            if (schema := frameworks.invoked_schema(given)) is not None:
                names = tuple(schema.get("properties", ()))
                self.wrapped[name] = WrappedTool(partial(with_defaults, schema), succeeded, volatile, names)
                return cast(OwnTool, frameworks.with_wrapped_invoker(given, partial(self._logged, name)))
            wrap = partial(self._wrap_function, name, succeeded, volatile)
            return cast(OwnTool, frameworks.with_wrapped_function(given, wrap))

    def _wrap_function(
        self,
        name: str,
        succeeded: Callable[[Any], object] | None,
        volatile: bool,
        function: Callable[..., Any],
    ) -> Callable[..., Any]:
        parameters = inspect.signature(function).parameters.values()

        def as_run(arguments: Mapping[str, Any]) -> Mapping[str, Any]:
            return {**arguments, **defaults_of(parameters, arguments)}

        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        names = None if takes_any else tuple(parameter.name for parameter in parameters)
        self.wrapped[name] = WrappedTool(as_run, succeeded, volatile, names)
        return self._logged(name, function)

    def _logged(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        return adapters.logged(function, partial(self._log_wrapped, name), self._own_code)

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> Any:
        """Run a tool and return its result as JSON values. Any fault comes back as ``{"error": ...}``."""
        with self._own_code():
            return self.run(name, arguments).result

    def run(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> Call:
        """As ``call``, but return the logged ``Call``, which has the result as ``text``."""
        with self._own_code():
            if self.observer:
                self.observer.before_tool(name)
            given = _as_object(arguments)
            started = self._start(name, plain(given or {}))
            declared = self.tools.get(name)
            if declared and declared.keeps_state:
                started.state_before = copy.deepcopy(self.context.state)
            try:
                call = self._returned(started, self._invoke(name, given), strict=True)
            except ToolError as error:
                call = started.failed(error)
                if isinstance(error, ToolCrash) and self.tools[name].function and not _is_meant(error.error):
                    crash = type(error.error).__name__ + raised_at(error.error)
                    call = replace(call, crash=crash, exception=error.error)
            except Finished:
                self._add(started.ended(""), started)
                raise
            if declared and declared.volatile:
                call = self._as_recorded(call)
            self._add(call, started)
            return call

    def _add(self, call: Call, started: _Started) -> None:
        self.log.append(call)
        self.transcript.finish_call(call, started.asked)

    def _own_code(self) -> AbstractContextManager[None]:
        return own_code(self.observer.end if self.observer else None)

    def _start(self, name: str, arguments: Mapping[str, Any]) -> _Started:
        known = self.tools.get(name) or self.wrapped.get(name)
        clause = self.clauses[-1] if self.clauses else None
        asked = self.transcript.start_call(name, arguments)
        return _Started(
            name, arguments, clause, known.as_run if known else dict, asked, self.transcript.user_said
        )

    def _invoke(self, name: str, arguments: Mapping[str, Any] | None) -> Any:
        if name not in self.tools:
            raise ToolError(f"There is no tool named {name}. The tools are: {', '.join(self.tools)}")
        if arguments is None:
            raise ToolError("Invalid arguments: they must be one JSON object")
        token = unrecorded.set(True)
        try:
            # A copy, since a tool that changes its arguments would change the model's own message.
            return self.tools[name].run(self.context, plain(arguments))
        finally:
            unrecorded.reset(token)

    def _log_wrapped(
        self, name: str, arguments: Mapping[str, Any], value: Any, error: Exception | None
    ) -> Any:
        """Log a call of a wrapped tool, and return what the agent is to get."""
        wrapped = self.wrapped[name]
        started = self._start(name, arguments)
        started.parameters = wrapped.parameters
        if error is not None:
            message = error if isinstance(error, ToolError) else ToolError(error_text(error))
            self._add(
                replace(started.failed(message), exception=None if _is_meant(error) else error), started
            )
            return None
        if isinstance(value, Iterator) and not wrapped.volatile:
            # Reading it for the log would leave the agent an empty one.
            self._add(started.ended("(an iterator)"), started)
            return value
        call = self._returned(started, value)
        if wrapped.volatile:
            call = self._as_recorded(call)
        self._add(call, started)
        return call.result if wrapped.volatile else value

    def _returned(self, started: _Started, value: Any, strict: bool = False) -> Call:
        name = started.tool
        is_json = not isinstance(value, str)
        try:
            text = readable_json(plain(value, strict)) if is_json else value
        except NoDataError as error:
            raise SuiteError(
                f"the tool {name} returned an object of the type {error}, of which a model would see "
                "only the address. Return its data: a dict, a list, a dataclass or a pydantic model."
            ) from None
        test = self._success_test(name)
        succeeded = passes_test(test, value, name) if test else not reports_an_error(text)
        return started.ended(text, is_json, succeeded)

    def _success_test(self, name: str) -> Callable[[Any], object] | None:
        wrapped, declared = self.wrapped.get(name), self.tools.get(name)
        if wrapped and wrapped.succeeded:
            return wrapped.succeeded
        return declared.succeeded if declared else None

    def _as_recorded(self, call: Call) -> Call:
        if self.observer is None:
            return call
        recorded = self.observer.after_volatile_tool(call)
        if self._success_test(call.tool) is None and reports_an_error(recorded.text):
            return replace(recorded, succeeded=False)
        return recorded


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


def passes_test(test: Callable[[Any], object], value: Any, name: str) -> bool:
    try:
        return truth(test(value), "it")
    except Exception as error:
        raise SuiteError(
            f"the success test of the tool {name} raised {error_text(error)}. "
            "Make it accept every result that the tool returns."
        ) from None
