"""Converts an argument to the type that a tool declares.

pydantic does the work. The schema that a model reads is ours, and never changes, so an argument is first put
into the shape that pydantic expects wherever the two differ.
"""

import datetime
import enum
import re
import sys
import typing
from collections.abc import Mapping
from types import UnionType
from typing import Annotated, Any, cast

import typing_extensions
from jsonschema import Draft202012Validator
from pydantic import BaseModel, ConfigDict, RootModel, TypeAdapter

from pytest_sopbench.core.json_data import plain
from pytest_sopbench.core.tools.schema import fields_of, scalar_base, schema_of


class Converter:
    """Converts JSON values to one annotation. A value that it refuses raises ``ValueError``."""

    def __init__(self, annotation: Any) -> None:
        self._annotation = annotation
        _support_typed_dicts(annotation, {})
        # In a list, because pydantic takes no configuration for a model or a dataclass itself.
        self._adapter = TypeAdapter(list[annotation], config=ConfigDict(arbitrary_types_allowed=True))

    def convert(self, value: Any) -> Any:
        reshaped = [_reshaped(self._annotation, value, in_model=False)]
        if _fits(self._annotation, value):
            # The schema knows no validation aliases, and JSON cannot hold the date that a strict type wants.
            return self._adapter.validate_python(reshaped, by_name=True, strict=False)[0]
        return self._adapter.validate_python(reshaped)[0]


def _fits(annotation: Any, value: Any) -> bool:
    try:
        return Draft202012Validator(schema_of(annotation)).is_valid(value)
    except re.error:  # pydantic's patterns are Rust's
        return False


def _reshaped(annotation: Any, value: Any, in_model: bool) -> Any:
    """The value as pydantic expects it. What does not have the schema's shape is left as it is."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (Annotated, typing.Required, typing.NotRequired):
        return _reshaped(parts[0], value, in_model)
    if origin is typing.Literal:
        members = [part for part in parts if isinstance(part, enum.Enum) and plain(part) == value]
        return members[0] if members else value
    if origin in (typing.Union, UnionType):
        return _reshaped_for_one_of(parts, value, in_model)
    for alias in ("__supertype__", "__value__"):
        if hasattr(annotation, alias):
            return _reshaped(getattr(annotation, alias), value, in_model)
    kind = origin or annotation
    if not isinstance(kind, type):
        return value
    if isinstance(value, dict) and fields_of(kind) is not None:
        return _reshaped_record(kind, value, in_model or issubclass(kind, BaseModel))
    if isinstance(value, dict) and issubclass(kind, Mapping) and len(parts) == 2:
        return {key: _reshaped(parts[1], item, in_model) for key, item in value.items()}
    if isinstance(value, list) and parts:
        item_types = tuple(part for part in parts if part is not ...)
        return [_reshaped_for_one_of(item_types, item, in_model) for item in value]
    return _reshaped_scalar(kind, value, in_model)


def _reshaped_for_one_of(annotations: tuple[Any, ...], value: Any, in_model: bool) -> Any:
    if len(annotations) == 1:
        return _reshaped(annotations[0], value, in_model)
    for annotation in annotations:
        try:
            reshaped = _reshaped(annotation, value, in_model)
        except ValueError:
            continue
        if repr(reshaped) != repr(value) and _fits(annotation, value):
            return reshaped
    return value


def _reshaped_record(kind: Any, value: dict[str, Any], in_model: bool) -> Any:
    reshaped = dict(value)
    for name, annotation, _ in fields_of(kind) or ():
        if name in value:
            reshaped[name] = _reshaped(annotation, value[name], in_model)
    if issubclass(kind, RootModel) and "root" in value:
        return reshaped["root"]
    for name, field in getattr(kind, "model_fields", {}).items():
        if field.alias in value and field.alias != field.validation_alias:
            reshaped[name] = reshaped.pop(field.alias)
    return reshaped


def _reshaped_scalar(kind: Any, value: Any, in_model: bool) -> Any:
    """Builds the types that pydantic does not know. A model has its own means to, or could not be defined."""
    if issubclass(kind, enum.Enum):
        members = [member for member in kind if plain(member) == value != member.value]
        return members[0] if members else value
    if in_model or hasattr(kind, "__get_pydantic_core_schema__"):
        return value
    base = scalar_base(kind)
    # pydantic may know neither class of date while freezegun has put its own in the datetime module.
    if base is None or (kind is base and getattr(datetime, base.__name__, base) is base):
        return value
    if hasattr(kind, "fromisoformat"):
        return kind.fromisoformat(str(value))
    return kind(TypeAdapter(base).validate_python(value))


def _support_typed_dicts(annotation: Any, seen: dict[int, Any]) -> None:
    """Before Python 3.12 pydantic refuses ``typing.TypedDict``, so each is told to stand for a copy."""
    if id(annotation) in seen:
        return
    seen[id(annotation)] = annotation
    for part in (*typing.get_args(annotation), getattr(annotation, "__value__", None)):
        _support_typed_dicts(part, seen)
    if not isinstance(annotation, type) or issubclass(annotation, BaseModel):
        return
    hints = {}
    for name, hint, is_required in fields_of(annotation) or ():
        _support_typed_dicts(hint, seen)
        hints[name] = typing.Required[hint] if is_required else typing.NotRequired[hint]
    if typing.is_typeddict(annotation) and sys.version_info < (3, 12):
        copy = cast(Any, typing_extensions.TypedDict)(annotation.__name__, hints)
        cast(Any, annotation).__get_pydantic_core_schema__ = lambda _, handler: handler.generate_schema(copy)
