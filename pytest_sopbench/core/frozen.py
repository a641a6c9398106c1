"""Frozen dataclasses for the objects of which a replay makes many."""

import sys
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)

# A subclass may have slots, which hide what is in __dict__.
_SOURCE = """
def make({names}):
    def __init__(self, {parameters}):
        _values = self.__dict__
        {assignments}
        if self.__class__ is not own_class:
            for _name, _value in _values.copy().items():
                object.__setattr__(self, _name, _value)
    return __init__
"""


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
    known: dict[str, Any] = {"own_class": cls, "not_given": _NotGiven()}
    parameters, assignments = [], []
    for each in fields(cls):
        name = parameter = value = each.name
        if each.default is not MISSING:
            known[f"usual_{name}"] = each.default
            parameter += f"=usual_{name}"
        elif each.default_factory is not MISSING:
            known[f"new_{name}"] = each.default_factory
            parameter += "=not_given"
            value = f"new_{name}() if {name} is not_given else {name}"
        parameters.append(parameter)
        assignments.append(f"_values[{name!r}] = {value}")
    source = _SOURCE.format(
        names=", ".join(known), parameters=", ".join(parameters), assignments="; ".join(assignments)
    )
    defined: dict[str, Any] = {}
    # In the class's own module, where its annotations can be resolved.
    exec(source, vars(sys.modules[cls.__module__]), defined)
    init = defined["make"](**known)
    init.__qualname__ = f"{cls.__qualname__}.__init__"
    init.__annotations__ = {each.name: each.type for each in fields(cls)} | {"return": None}
    cls.__init__ = init  # type: ignore[misc]
    return cls
