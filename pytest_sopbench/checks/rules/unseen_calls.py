"""Keeps a predicate from passing on a list of calls that lacks some."""

from dataclasses import dataclass, replace
from typing import Any

from pytest_sopbench.checks.constraints import Constraint, Junction, Not, Predicate
from pytest_sopbench.core.episode import Episode


@dataclass(frozen=True)
class _PartlySeen:
    """A situation that refuses its ``calls`` if a known tool may have run unseen."""

    _situation: object
    _episode: Episode

    def __getattr__(self, name: str) -> Any:
        if name == "calls":
            self._episode.require_seen(self._episode.known_tools or (), "a predicate cannot read the calls")
        return getattr(self._situation, name)


def guarded(constraint: Constraint, episode: Episode) -> Constraint:
    """The same tree, in which only the predicates that read ``calls`` need every call to be seen."""
    if not episode.unseen:
        return constraint
    if isinstance(constraint, Predicate):
        test = constraint.test
        return replace(constraint, test=lambda situation: test(_PartlySeen(situation, episode)))
    assert isinstance(constraint, Junction | Not)
    children: Any = tuple(guarded(child, episode) for child in constraint.children)
    return replace(constraint, children=children)
