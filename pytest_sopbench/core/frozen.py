"""Frozen dataclasses for the objects of which a replay makes many."""

from dataclasses import MISSING, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


class _NotGiven:
    """The default of an argument whose field has a ``default_factory``."""

    def __repr__(self) -> str:
        return "<factory>"


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Class) -> Class:
    """As ``@dataclass(frozen=True)``, for plain fields, with an ``__init__`` that is three times as quick.

    The usual one gets round the ban on assignment with a call for each field. This one fills ``__dict__``.
    """
    dataclass(frozen=True, init=False)(cls)
    scope: dict[str, Any] = {"not_given": _NotGiven()}
    parameters, lines = ["self"], ["_values = self.__dict__"]
    for each in fields(cls):
        name = parameter = value = each.name
        if each.default is not MISSING:
            scope[f"usual_{name}"] = each.default
            parameter += f"=usual_{name}"
        elif each.default_factory is not MISSING:
            scope[f"new_{name}"] = each.default_factory
            parameter += "=not_given"
            value = f"new_{name}() if {name} is not_given else {name}"
        parameters.append(parameter)
        lines.append(f"_values[{name!r}] = {value}")
    exec(f"def __init__({', '.join(parameters)}): {'; '.join(lines)}", scope)
    init = scope["__init__"]
    init.__qualname__, init.__module__ = f"{cls.__qualname__}.__init__", cls.__module__
    init.__annotations__ = {each.name: each.type for each in fields(cls)} | {"return": None}
    cls.__init__ = init  # type: ignore[misc]
    return cls
