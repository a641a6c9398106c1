"""Conditions on a case's columns, a call's arguments or a result's fields."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pytest_sopbench.answers import matches
from pytest_sopbench.answers.values import quantity, units_agree
from pytest_sopbench.checks.reference import refusal_of
from pytest_sopbench.core.episode import Call
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.suite import Case

BOUNDS = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "at_most": operator.le}


class IncomparableError(SuiteError):
    """A value cannot be set against a bound, so that it is neither inside it nor outside."""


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
    """A test of a named value against any of ``values``. ``relation`` is "is", "not" or in ``BOUNDS``."""

    name: str
    relation: str
    values: tuple[Any, ...]

    def wanted(self, case: Case) -> list[Any]:
        return [value.of(case) if isinstance(value, Column) else value for value in self.values]

    def holds(self, case: Case, actual: Any) -> bool:
        wanted = self.wanted(case)
        if self.relation not in BOUNDS:
            return any(_equals(value, actual) for value in wanted) == (self.relation == "is")
        if matches("", actual) or matches("", wanted[0]):
            return False
        number, bound = quantity(actual), quantity(wanted[0])
        if number is None or bound is None or not units_agree(number[1], bound[1]):
            shown = shorten(repr(actual), 60)
            raise IncomparableError(
                f"the condition {self.text(case)} cannot be judged: {self.name} is {shown}. "
                "Write the bound in the unit of the value, or use a Python predicate."
            )
        return bool(BOUNDS[self.relation](number[0], bound[0]))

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
        cells = {condition.name: Column(condition.name).of(case) for condition in (*self.when, *self.unless)}
        if not _all_hold(self.when, case, cells):
            return False
        return not (self.unless and _all_hold(self.unless, case, cells))

    def reaches(self, cases: Sequence[Case]) -> bool:
        """Whether any of the cases is judged. One that cannot be compared is, and becomes an error."""
        try:
            return any(map(self.includes, cases))
        except IncomparableError:
            return True


@dataclass(frozen=True)
class LoggedCall:
    """A call, with the calls that came before it. Its text is how violations name it."""

    call: Call
    before: tuple[Call, ...]

    def __str__(self) -> str:
        arguments = [f"{name}={shorten(repr(value), 60)}" for name, value in self.call.arguments.items()]
        return f"call {len(self.before) + 1}, {self.call.tool}({shorten(', '.join(arguments))}),"


def calls_to(tool: str, log: Sequence[Call]) -> list[LoggedCall]:
    return [LoggedCall(call, tuple(log[:index])) for index, call in enumerate(log) if call.tool == tool]


@dataclass(frozen=True)
class CallPattern:
    """The calls that a rule is about."""

    tool: str
    arguments: Conditions = ()

    def fits(self, case: Case, call: Call) -> bool:
        """Raises ``IncomparableError`` where it cannot be told, so that no call escapes a rule."""
        if call.tool != self.tool:
            return False
        arguments = call.as_run if self.arguments else {}
        try:
            return _all_hold(self.arguments, case, arguments)
        except IncomparableError:
            if refusal_of(call):
                return False
            raise

    def is_met_by(self, case: Case, call: Call) -> bool:
        """As ``fits``, for a call that is wanted: one that cannot be compared earns no credit."""
        try:
            return self.fits(case, call)
        except IncomparableError:
            return False

    def attempts(self, case: Case, log: Sequence[Call]) -> list[LoggedCall]:
        """The calls that fit, whether or not they succeeded."""
        return [attempt for attempt in calls_to(self.tool, log) if self.fits(case, attempt.call)]

    def first_in(self, case: Case, log: Sequence[Call]) -> LoggedCall | None:
        for attempt in calls_to(self.tool, log):
            if self.fits(case, attempt.call):
                return attempt
        return None

    def text(self, case: Case) -> str:
        arguments = ", ".join(condition.text(case) for condition in self.arguments)
        return f"{self.tool}({arguments})" if arguments else self.tool


def _equals(wanted: Any, actual: Any) -> bool:
    """A spreadsheet often has 1 and 0 where a tool has a boolean."""
    return matches(wanted, actual) or (isinstance(actual, bool) and matches(wanted, int(actual)))


def _all_hold(conditions: Conditions, case: Case, values: Mapping[str, Any]) -> bool:
    """One condition that is false settles it, even if another cannot be judged."""
    incomparable = None
    for condition in conditions:
        try:
            if not condition.holds(case, values.get(condition.name)):
                return False
        except IncomparableError as error:
            incomparable = error
    if incomparable:
        raise incomparable
    return True


def result_fits(conditions: Conditions, case: Case, result: Any) -> bool:
    """Whether a result shows what is asked. A field that it lacks shows nothing, except that it is blank."""
    fields = result if isinstance(result, Mapping) else {}
    for condition in conditions:
        if condition.name not in fields and condition.relation != "is":
            return False
    try:
        return _all_hold(conditions, case, fields)
    except IncomparableError:
        return False


def as_number(value: Any) -> Decimal | None:
    """The number without its unit."""
    found = quantity(value)
    return None if found is None else found[0]
