"""Named predicates, combined with ``&``, ``|``, ``~`` and ``chain`` into a tree that explains itself.

>>> adult = predicate(lambda person: person["age"] >= 18, name="adult")
>>> banned = predicate(lambda person: person["banned"], name="banned")
>>> (adult & ~banned).evaluate({"age": 30, "banned": True}).failed
('not banned',)
"""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, overload

from pytest_sopbench.core.truth import truth


@dataclass(frozen=True)
class Outcome:
    """What a constraint came to. True if it holds."""

    holds: bool
    decided_by: tuple[tuple[Predicate, bool], ...]
    """The leaves that settled it, each with its own value."""

    def __bool__(self) -> bool:
        return self.holds

    @property
    def failed(self) -> tuple[str, ...]:
        """What was needed and is not so, such as ``"adult"`` or ``"not banned"``. Empty if it holds."""
        needed = (f"not {leaf.name}" if value else leaf.name for leaf, value in self.decided_by)
        return () if self.holds else tuple(dict.fromkeys(needed))

    @property
    def clauses(self) -> tuple[str, ...]:
        """The clauses of the leaves that settled it."""
        return tuple(dict.fromkeys(leaf.clause for leaf, _ in self.decided_by if leaf.clause))


class Constraint(ABC):
    """A node of the tree: a ``Predicate``, or ``Not``, ``AllOf``, ``AnyOf`` or ``Chain`` of others."""

    children: tuple[Constraint, ...]

    def evaluate(self, subject: Any) -> Outcome:
        """Run the predicates on ``subject``."""
        return self._decide(lambda leaf: truth(leaf.test(subject), f"the predicate {leaf.name}"))

    def given(self, values: Mapping[str, bool]) -> Outcome:
        """The outcome if the predicates had these values, by name. None of them is run."""
        return self._decide(lambda leaf: values[leaf.name])

    @property
    def leaves(self) -> tuple[Predicate, ...]:
        """Each predicate once, from left to right."""
        return tuple(dict.fromkeys(leaf for child in self.children for leaf in child.leaves))

    @abstractmethod
    def _decide(self, value_of: Callable[[Predicate], bool]) -> Outcome: ...

    def __call__(self, subject: Any) -> bool:
        return self.evaluate(subject).holds

    def __and__(self, other: Constraint) -> Constraint:
        return all_of(self, other)

    def __or__(self, other: Constraint) -> Constraint:
        return any_of(self, other)

    def __invert__(self) -> Constraint:
        return Not((self,))

    def __bool__(self) -> bool:
        # Python's own words would silently keep one side and drop the other.
        raise TypeError("write &, | and ~ between constraints, in place of and, or and not")


@dataclass(frozen=True)
class Predicate(Constraint):
    """A leaf: one named test, and the clause of the procedure that it stands for."""

    name: str
    test: Callable[[Any], object]
    clause: str | None = None
    description: str = ""
    children: tuple[Constraint, ...] = ()

    @property
    def leaves(self) -> tuple[Predicate, ...]:
        return (self,)

    def _decide(self, value_of: Callable[[Predicate], bool]) -> Outcome:
        value = value_of(self)
        return Outcome(value, ((self, value),))

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Not(Constraint):
    """Holds if its one child does not."""

    children: tuple[Constraint]

    def _decide(self, value_of: Callable[[Predicate], bool]) -> Outcome:
        outcome = self.children[0]._decide(value_of)
        return Outcome(not outcome.holds, outcome.decided_by)

    def __str__(self) -> str:
        return f"not {_bracketed(self.children[0])}"


@dataclass(frozen=True)
class Junction(Constraint):
    """Several constraints, joined by one word."""

    children: tuple[Constraint, ...]
    word: ClassVar[str]

    def __str__(self) -> str:
        return f" {self.word} ".join(map(_bracketed, self.children))


class AllOf(Junction):
    """Holds if every child does. All are evaluated, so that every failure is named."""

    word = "and"

    def _decide(self, value_of: Callable[[Predicate], bool]) -> Outcome:
        outcomes = [child._decide(value_of) for child in self.children]
        failures = [outcome for outcome in outcomes if not outcome.holds]
        return _joined(not failures, failures or outcomes)


class AnyOf(Junction):
    """Holds if one child does. Evaluation stops there."""

    word = "or"

    def _decide(self, value_of: Callable[[Predicate], bool]) -> Outcome:
        return _until(True, self.children, value_of)


class Chain(Junction):
    """Holds if every child does, in order: a later child may assume that the earlier ones hold."""

    word = "then"

    def _decide(self, value_of: Callable[[Predicate], bool]) -> Outcome:
        return _until(False, self.children, value_of)


Test = Callable[[Any], object]


@overload
def predicate(test: Test, /, *, name: str | None = None, clause: str | int | None = None) -> Predicate: ...
@overload
def predicate(*, name: str | None = None, clause: str | int | None = None) -> Callable[[Test], Predicate]: ...
def predicate(
    test: Test | None = None, /, *, name: str | None = None, clause: str | int | None = None
) -> Predicate | Callable[[Test], Predicate]:
    """Make a function of one argument a leaf, under its own name unless another is given."""

    def declare(test: Test) -> Predicate:
        label = name or getattr(test, "__name__", type(test).__name__)
        return Predicate(label, test, None if clause is None else str(clause), inspect.getdoc(test) or "")

    return declare if test is None else declare(test)


def all_of(*parts: Constraint | Test) -> Constraint:
    """Every part must hold. The same as ``a & b``."""
    return AllOf(_children(AllOf, parts))


def any_of(*parts: Constraint | Test) -> Constraint:
    """One part must hold. The same as ``a | b``."""
    return AnyOf(_children(AnyOf, parts))


def chain(*parts: Constraint | Test) -> Constraint:
    """Every part must hold, and none is evaluated after one that does not."""
    return Chain(_children(Chain, parts))


def _children(kind: type[Constraint], parts: Iterable[Constraint | Test]) -> tuple[Constraint, ...]:
    children: list[Constraint] = []
    for part in parts:
        if not callable(part):
            raise TypeError(f"a constraint is made of predicates, and {part!r} is not one")
        child = part if isinstance(part, Constraint) else predicate(part)
        children += child.children if isinstance(child, kind) else [child]
    return tuple(children)


def _until(decisive: bool, children: Iterable[Constraint], value_of: Callable[[Predicate], bool]) -> Outcome:
    outcomes = []
    for child in children:
        outcome = child._decide(value_of)
        if outcome.holds is decisive:
            return outcome
        outcomes.append(outcome)
    return _joined(not decisive, outcomes)


def _joined(holds: bool, outcomes: Iterable[Outcome]) -> Outcome:
    return Outcome(holds, tuple(leaf for outcome in outcomes for leaf in outcome.decided_by))


def _bracketed(constraint: Constraint) -> str:
    return f"({constraint})" if len(constraint.children) > 1 else str(constraint)
