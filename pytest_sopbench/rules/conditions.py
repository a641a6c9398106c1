"""Conditions on a case's columns, a call's arguments or a result's fields."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

from pytest_sopbench.answers import canonical, matches
from pytest_sopbench.episode import Call
from pytest_sopbench.plain import shorten
from pytest_sopbench.suite import Case

BOUNDS = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "at_most": operator.le}


@dataclass(frozen=True)
class Column:
    """Stands for each case's own value in a column."""

    name: str

    def of(self, case: Case) -> Any:
        for cells in (case.data, case.expected, case.private):
            if self.name in cells:
                return cells[self.name]
        raise KeyError(self.name)


@dataclass(frozen=True)
class Condition:
    """``relation`` is "is", "not" or one of ``BOUNDS``. A tuple of values means any of them."""

    name: str
    relation: str
    values: tuple[Any, ...]

    def wanted(self, case: Case) -> list[Any]:
        return [value.of(case) if isinstance(value, Column) else value for value in self.values]

    def holds(self, case: Case, actual: Any) -> bool:
        wanted = self.wanted(case)
        if self.relation not in BOUNDS:
            return any(_equals(value, actual) for value in wanted) == (self.relation == "is")
        number, bound = as_number(actual), as_number(wanted[0])
        return number is not None and bound is not None and bool(BOUNDS[self.relation](number, bound))

    def text(self, case: Case) -> str:
        relation = "=" if self.relation == "is" else f" {self.relation.replace('_', ' ')} "
        return self.name + relation + " or ".join(shorten(repr(value), 60) for value in self.wanted(case))


Conditions = tuple[Condition, ...]


@dataclass(frozen=True)
class Scope:
    """The cases that a rule is about."""

    when: Conditions = ()
    unless: Conditions = ()

    def includes(self, case: Case) -> bool:
        def all_hold(conditions: Conditions) -> bool:
            return all(each.holds(case, Column(each.name).of(case)) for each in conditions)

        return all_hold(self.when) and not (self.unless and all_hold(self.unless))


@dataclass(frozen=True)
class Pattern:
    """The calls that a rule is about."""

    tool: str
    arguments: Conditions = ()

    def fits(self, case: Case, call: Call) -> bool:
        return call.tool == self.tool and (
            not self.arguments or fields_fit(self.arguments, case, call.as_run)
        )

    def first_in(self, case: Case, log: Sequence[Call]) -> int | None:
        return next((at for at, call in enumerate(log) if self.fits(case, call)), None)

    def text(self, case: Case) -> str:
        arguments = ", ".join(each.text(case) for each in self.arguments)
        return f"{self.tool}({arguments})" if arguments else self.tool


def _equals(wanted: Any, actual: Any) -> bool:
    """A spreadsheet often has 1 and 0 where a tool has a boolean."""
    return matches(wanted, actual) or (isinstance(actual, bool) and matches(wanted, int(actual)))


def fields_fit(conditions: Conditions, case: Case, fields: Any) -> bool:
    """Whether every condition holds of the field that it names. A missing field is null."""
    named = fields if isinstance(fields, Mapping) else {}
    return all(each.holds(case, named.get(each.name)) for each in conditions)


def as_number(value: Any) -> Decimal | None:
    try:
        number = Decimal(canonical(value).removesuffix("%"))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def numbered_call(position: int, call: Call) -> str:
    """A call as violations name it; ``position`` counts from 0."""
    arguments = ", ".join(f"{name}={shorten(repr(value), 60)}" for name, value in call.arguments.items())
    return f"call {position + 1}, {call.tool}({shorten(arguments)}),"
