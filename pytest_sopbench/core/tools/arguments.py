"""Checks a model's arguments against a function's signature.

What this says of bad arguments goes into recorded requests, so the wording is ours and must not change.
"""

import datetime
import inspect
import typing
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

from pytest_sopbench.core.errors import SuiteError, ToolError
from pytest_sopbench.core.json_data import canonical_json, plain
from pytest_sopbench.core.tools.schema import schema_of


def hints_of(function: Callable[..., Any]) -> dict[str, Any]:
    try:
        return typing.get_type_hints(function, include_extras=True)
    except NameError as error:
        raise SuiteError(
            f"cannot read the annotations of {function.__name__}: {error}. "
            "Import or define that type at the top of the file."
        ) from None


class Parameters:
    """The parameters of one tool that a model fills in."""

    def __init__(self, declared: Sequence[inspect.Parameter]) -> None:
        self.declared = declared
        self._types = {parameter.name: parameter.annotation for parameter in declared}
        self._required = [parameter.name for parameter in declared if _is_required(parameter)]
        self._field_defaults = {p.name: p.default for p in declared if hasattr(p.default, "is_required")}
        self._converters: dict[tuple[str, type], Any] = {}

    def check(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments in the types that the function declares, or a ``ToolError``."""
        if not self._field_defaults and self._are_of_the_very_types(arguments):
            return dict(arguments)
        faults = [f"missing argument {name}" for name in self._required if name not in arguments]
        checked = {
            name: field.get_default(call_default_factory=True) for name, field in self._field_defaults.items()
        }
        for name, value in arguments.items():
            if name not in self._types:
                faults.append(f"unknown argument {name}")
                continue
            try:
                checked[name] = self._convert(name, value)
            except ValueError:
                faults.append(f"{name} must match {canonical_json(schema_of(self._annotation(name)))}")
        if faults:
            raise ToolError(f"Invalid arguments: {'; '.join(faults)}")
        return checked

    def _are_of_the_very_types(self, arguments: Mapping[str, Any]) -> bool:
        for name, value in arguments.items():
            if type(value) is not self._types.get(name):
                return False
        return len(arguments) == len(self._types)

    def as_run(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """As plain values. Those of a refused call stay as they were sent."""
        try:
            converted = plain(self.check(arguments))
        except ToolError:
            converted = {}
        changed = {name: value for name, value in converted.items() if _differ(value, arguments.get(name))}
        return {**arguments, **defaults_of(self.declared, arguments), **changed}

    def _annotation(self, name: str) -> Any:
        if name in self._field_defaults:
            return typing.Annotated[self._types[name], self._field_defaults[name]]
        return self._types[name]

    def _convert(self, name: str, value: Any) -> Any:
        annotation = self._annotation(name)
        if _plainly_fits(annotation, value):
            return value
        if annotation in (int, float) and type(value) is bool:
            raise ValueError(name)
        if annotation is float and type(value) is int:
            return float(value)
        # freezegun replaces the class of dates, and a converter holds for one of the two.
        key = name, datetime.date
        if key not in self._converters:
            from pytest_sopbench.core.tools.conversion import Converter

            self._converters[key] = Converter(annotation)
        return self._converters[key].convert(value)


def defaults_of(parameters: Iterable[inspect.Parameter], given: Container[str]) -> dict[str, Any]:
    """For the arguments that were left out. A default of ``None`` says no more than leaving it out."""
    defaults = {}
    for parameter in parameters:
        default = parameter.default
        is_a_value = not (default is None or default is parameter.empty or hasattr(default, "is_required"))
        if is_a_value and parameter.name not in given:
            defaults[parameter.name] = plain(default)
    return defaults


def _differ(one: object, other: object) -> bool:
    return one != other or isinstance(one, bool) != isinstance(other, bool)


def _is_required(parameter: inspect.Parameter) -> bool:
    is_required = getattr(parameter.default, "is_required", None)
    return bool(is_required()) if is_required else parameter.default is parameter.empty


def _plainly_fits(annotation: Any, value: Any) -> bool:
    """Settles nearly every argument without importing pydantic."""
    if annotation is Any or annotation is type(value):
        return True
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Literal:
        return type(value) is str and value in parts
    if origin is list and parts:
        return type(value) is list and all(_plainly_fits(parts[0], item) for item in value)
    if origin is typing.Annotated:
        return all(type(note) is str for note in parts[1:]) and _plainly_fits(parts[0], value)
    return origin in (typing.Union, type(int | None)) and any(_plainly_fits(part, value) for part in parts)
