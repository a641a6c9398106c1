"""Tools in the shapes that SDKs and agent frameworks take."""

import functools
import inspect
import keyword
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Annotated, Any, Literal, TypeVar, cast

from pytest_sopbench.core.json_data import plain
from pytest_sopbench.core.messages import ToolSpec
from pytest_sopbench.core.tools.declare import Tool, documented

Function = TypeVar("Function", bound=Callable[..., Any])
Log = Callable[[Mapping[str, Any], Any, Exception | None], Any]

_PYTHON_TYPES = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": bool,
    "array": list,
    "object": dict,
}


def anthropic_spec(spec: ToolSpec) -> dict[str, Any]:
    return {"name": spec.name, "description": spec.description, "input_schema": plain(spec.schema)}


def openai_spec(spec: ToolSpec) -> dict[str, Any]:
    function = {"name": spec.name, "description": spec.description, "parameters": plain(spec.schema)}
    return {"type": "function", "function": function}


def bedrock_spec(spec: ToolSpec) -> dict[str, Any]:
    described = {"name": spec.name, "description": spec.description or spec.name}
    return {"toolSpec": {**described, "inputSchema": {"json": plain(spec.schema)}}}


def typed_function(tool: Tool, call: Callable[[str, Mapping[str, Any]], Any]) -> Callable[..., Any]:
    parameters = list(tool.parameters.declared) if tool.parameters else _parameters_of(tool.spec)
    signature = inspect.Signature(parameters)

    def function(*args: Any, **kwargs: Any) -> Any:
        arguments = {**dict(zip(signature.parameters, args, strict=False)), **kwargs}
        if not tool.parameters:
            # Frameworks pass the None that stands in for an optional argument's default.
            arguments = {name: value for name, value in arguments.items() if value is not None}
        return call(tool.spec.name, arguments)

    function.__name__ = function.__qualname__ = tool.spec.name
    function.__doc__ = (tool.function and documented(tool.function).__doc__) or tool.spec.description
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


def _parameters_of(spec: ToolSpec) -> list[inspect.Parameter]:
    required = spec.schema.get("required", ())
    return [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if name in required else None,
            annotation=_annotation(schema, name in required),
        )
        for name, schema in spec.schema.get("properties", {}).items()
        if name.isidentifier() and not keyword.iskeyword(name)
    ]


def _annotation(schema: Any, is_required: bool) -> Any:
    """Frameworks derive schemas through pydantic, which is told the tool's own, with its descriptions."""
    from pydantic import WithJsonSchema

    if not isinstance(schema, Mapping):
        return Any
    kind = _python_type(schema) if is_required else _python_type(schema) | None
    return kind if "$ref" in str(schema) else Annotated[kind, WithJsonSchema(plain(schema))]


def _python_type(schema: Mapping[str, Any]) -> Any:
    if schema.get("enum") and all(isinstance(choice, str) for choice in schema["enum"]):
        return Literal[tuple(schema["enum"])]
    return _PYTHON_TYPES.get(str(schema.get("type")), Any)


def logged(function: Function, log: Log, own_code: Callable[[], AbstractContextManager[None]]) -> Function:
    """The function, with each call passed to ``log``, whose answer is returned in place of the result."""
    signature = inspect.signature(function)

    def named(args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """Taken before the call, since the tool may change its arguments."""
        given = {**dict(zip(signature.parameters, args, strict=False)), **kwargs}
        return {key: _copy(value) for key, value in given.items() if not _is_framework_context(key, value)}

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with own_code():
            arguments = named(args, kwargs)
        try:
            value = function(*args, **kwargs)
        except Exception as error:
            with own_code():
                log(arguments, None, error)
            raise
        with own_code():
            return log(arguments, value, None)

    @functools.wraps(function)
    async def call_async(*args: Any, **kwargs: Any) -> Any:
        with own_code():
            arguments = named(args, kwargs)
        try:
            value = await function(*args, **kwargs)
        except Exception as error:
            with own_code():
                log(arguments, None, error)
            raise
        with own_code():
            return log(arguments, value, None)

    return cast(Function, call_async if inspect.iscoroutinefunction(function) else call)


def _copy(value: Any) -> Any:
    """Reading an iterator for the log would leave the tool an empty one."""
    return "(an iterator)" if isinstance(value, Iterator) else plain(value)


def _is_framework_context(name: str, value: Any) -> bool:
    return name in ("self", "ctx") or type(value).__name__.endswith(("Context", "ContextWrapper", "Runtime"))
