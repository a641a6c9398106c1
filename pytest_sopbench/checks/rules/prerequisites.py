"""The calls that must come before another, as an and/or graph."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_sopbench.answers import matches
from pytest_sopbench.checks.rules.conditions import CallPattern, Conditions, result_fits
from pytest_sopbench.core.episode import Call
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.suite import Case


@dataclass(frozen=True)
class Prerequisite:
    """One successful call."""

    pattern: CallPattern
    same: Mapping[str, str] | None = None
    """Its arguments, each with the later call's that it must equal. ``None`` pairs those of one name."""
    result: Conditions = ()

    @property
    def leaves(self) -> tuple["Prerequisite", ...]:
        return (self,)

    def lack(
        self, case: Case, arguments: Mapping[str, Any], before: Sequence[Call], reply: int | None
    ) -> str | None:
        """What is missing before a call with these arguments, in words; ``None`` if nothing is.

        ``reply`` is the model reply that asked for that call. Its other calls do not count.
        """
        faults = []
        for call in before:
            if call.tool == self.pattern.tool:
                faults.append(self._fault(case, arguments, call) or _unseen(call, reply))
        if None in faults:
            return None
        return self.pattern.text(case) + (f" ({faults[-1]})" if faults else "")

    def _fault(self, case: Case, arguments: Mapping[str, Any], call: Call) -> str | None:
        given = call.as_run
        shared = {name: name for name in given if name in arguments}
        for own, other in (shared if self.same is None else self.same).items():
            if not _identical(given.get(own), arguments.get(other)):
                return f"it was called with {own}={shorten(repr(given.get(own)), 60)}"
        if not self.pattern.is_met_by(case, call):
            return "it was called with other arguments"
        if not call.succeeded:
            return f"it failed: {shorten(call.text, 80)}"
        if self.result and not result_fits(self.result, case, call.result):
            return f"it returned {shorten(call.text, 80)}"
        return None


@dataclass(frozen=True)
class Prerequisites:
    """Every one of its parts, or any one."""

    parts: tuple["Prerequisite | Prerequisites", ...] = ()
    any_one: bool = False

    @property
    def leaves(self) -> tuple[Prerequisite, ...]:
        return tuple(leaf for part in self.parts for leaf in part.leaves)

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(leaf.pattern.tool for leaf in self.leaves)

    def named_arguments(self, later: str) -> Iterator[tuple[str, str]]:
        """Each tool with an argument that a part names. ``later`` is the tool that needs the parts."""
        for leaf in self.leaves:
            yield from leaf.pattern.named_arguments()
            for own, other in (leaf.same or {}).items():
                yield leaf.pattern.tool, own
                yield later, other

    def lack(
        self, case: Case, arguments: Mapping[str, Any], before: Sequence[Call], reply: int | None
    ) -> str | None:
        lacks = [lack for part in self.parts if (lack := part.lack(case, arguments, before, reply))]
        if not lacks or (self.any_one and len(lacks) < len(self.parts)):
            return None
        return f"either {' or '.join(lacks)}" if self.any_one and len(lacks) > 1 else " and ".join(lacks)


def _unseen(call: Call, reply: int | None) -> str | None:
    if reply is None or call.reply != reply:
        return None
    return "it was asked for in the same reply, so its result had not been seen"


def _identical(one: Any, other: Any) -> bool:
    """Two texts must be equal to the letter, since "a-1" and "A-1" may be two orders. "5" is still 5."""
    if isinstance(one, str) == isinstance(other, str) or None in (one, other):
        return bool(one == other)
    return matches(one, other)
