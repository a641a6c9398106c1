"""JSON schemas from annotations.

These go into recorded requests. pydantic's own schemas change between its releases, which would make
every recording stale, so they are derived here, and their form must not change.
"""

import collections.abc
import dataclasses
import enum
import inspect
import re
import types
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.json_data import plain

Schema = dict[str, Any]

_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_FORMATS = {"date": "date", "datetime": "date-time", "time": "time", "UUID": "uuid"}
_LIMITS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_ARGUMENTS = re.compile(r"^(?:Args|Arguments|Parameters):\n((?:[ \t]+.*\n?|\n)+)", re.MULTILINE)
_ARGUMENT = re.compile(r"^(\w+)(?: \(.*?\))?: *(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


def split_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """The description, and what an ``Args:`` section says of each parameter."""
    section = _ARGUMENTS.search(docstring)
    if section is None:
        return docstring.strip(), {}
    entries = _ARGUMENT.findall(inspect.cleandoc("\n" + section[1]))
    rest = docstring[: section.start()] + docstring[section.end() :]
    return rest.strip(), {name: " ".join(text.split()) for name, text in entries}


def object_schema(tool: str, parameters: Sequence[inspect.Parameter], notes: Mapping[str, str]) -> Schema:
    properties, required = {}, []
    for parameter in parameters:
        try:
            schema = schema_of(parameter.annotation)
        except TypeError as error:
            raise SuiteError(
                f"the tool {tool} cannot describe its parameter {parameter.name}: {error}. Use str, int, "
                "float, bool, a date, Literal, Enum, list, dict, a dataclass, TypedDict or pydantic model."
            ) from None
        if parameter.name in notes:
            schema["description"] = notes[parameter.name]
        if not _add_default(schema, parameter.default):
            required.append(parameter.name)
        properties[parameter.name] = schema
    return {"type": "object", "properties": properties, "required": required}


def _add_default(schema: Schema, default: Any) -> bool:
    if hasattr(default, "is_required"):
        _annotate(schema, [default])
        return not default.is_required()
    if default is not inspect.Parameter.empty and default is not None:
        schema["default"] = plain(default)
    return default is not inspect.Parameter.empty


def schema_of(annotation: Any, inside: tuple[Any, ...] = ()) -> Schema:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation in (Any, object):
        return {}
    if origin is typing.Annotated:
        return _annotate(schema_of(parts[0], inside), parts[1:])
    if origin is typing.Literal:
        return _choices(parts)
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [schema_of(part, inside) for part in parts]}
    if origin in (typing.Required, typing.NotRequired):
        return schema_of(parts[0], inside)
    for alias in ("__supertype__", "__value__"):
        if hasattr(annotation, alias):
            return (
                {} if annotation in inside else schema_of(getattr(annotation, alias), (*inside, annotation))
            )
    if not isinstance(origin or annotation, type):
        raise TypeError(f"{annotation!r} is not a type")
    return _class_schema(origin or annotation, parts, inside)


def _class_schema(kind: type, parts: tuple[Any, ...], inside: tuple[Any, ...]) -> Schema:
    if issubclass(kind, enum.Enum):
        return _choices([member.value for member in kind])
    base = scalar_base(kind) or kind
    if base in _TYPES:
        return {"type": _TYPES[base]}
    if base.__name__ in _FORMATS:
        return {"type": "string", "format": _FORMATS[base.__name__]}
    if kind.__name__ == "Decimal":
        return {"type": "number"}
    if (fields := fields_of(kind)) is not None:
        return {"type": "object"} if kind in inside else _record(fields, (*inside, kind))
    if issubclass(kind, collections.abc.Mapping):
        values = schema_of(parts[1], inside) if len(parts) == 2 else {}
        return {"type": "object", **({"additionalProperties": values} if values else {})}
    if issubclass(kind, collections.abc.Iterable) and kind is not bytes:
        items = [schema_of(part, inside) for part in dict.fromkeys(parts) if part is not ...] or [{}]
        return {"type": "array", "items": items[0] if len(items) == 1 else {"anyOf": items}}
    raise TypeError(f"{kind.__name__} has no JSON form")


def scalar_base(kind: type) -> type | None:
    """The built-in scalar that a class is or derives from, as freezegun's ``FakeDate`` does from ``date``."""
    for base in kind.__mro__:
        if base in _TYPES or (base.__module__ == "datetime" and base.__name__ in _FORMATS):
            return base
    return None


def fields_of(kind: Any) -> list[tuple[str, Any, bool]] | None:
    """The name, annotation and need of each field, if this is a kind of record."""
    if hasattr(kind, "model_fields"):
        return [
            (field.alias or name, typing.Annotated[field.annotation, field], field.is_required())
            for name, field in kind.model_fields.items()
        ]
    if hasattr(kind, "__required_keys__"):
        hints = typing.get_type_hints(kind, include_extras=True)
        return [(name, hint, name in kind.__required_keys__) for name, hint in hints.items()]
    if dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind, include_extras=True)
        return [
            (field.name, hints[field.name], field.default is field.default_factory is dataclasses.MISSING)
            for field in dataclasses.fields(kind)
        ]
    return None


def _record(fields: list[tuple[str, Any, bool]], inside: tuple[Any, ...]) -> Schema:
    return {
        "type": "object",
        "properties": {name: schema_of(annotation, inside) for name, annotation, _ in fields},
        "required": [name for name, _, needed in fields if needed],
    }


def _choices(values: Iterable[Any]) -> Schema:
    choices = plain(list(values))
    kinds = {_TYPES.get(type(choice)) for choice in choices}
    return {**({"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}), "enum": choices}


def _annotate(schema: Schema, notes: Iterable[Any]) -> Schema:
    """Add a description given as text, and the limits of ``pydantic.Field`` or annotated-types."""
    size = "Items" if schema.get("type") == "array" else "Length"
    keywords = {**_LIMITS, "min_length": f"min{size}", "max_length": f"max{size}"}
    keywords |= {"pattern": "pattern", "description": "description"}
    for note in notes:
        if isinstance(note, str):
            schema["description"] = note
            continue
        _annotate(schema, getattr(note, "metadata", ()))
        for attribute, keyword in keywords.items():
            if getattr(note, attribute, None) is not None:
                schema[keyword] = plain(getattr(note, attribute))
    return schema
