"""The calls and the user's words that must come before a call, as an and/or graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pytest_sopbench.answers import matches
from pytest_sopbench.checks.rules.conditions import CallPattern, Conditions, result_fits
from pytest_sopbench.checks.rules.phrases import Phrases, excerpt
from pytest_sopbench.core.episode import NEVER_ANSWERED, Call, was_known_in
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.suite import Case


class Moment(NamedTuple):
    """A call that is about to be made, and what came before it."""

    arguments: Mapping[str, Any]
    before: Sequence[Call]
    reply: int | None = None
    """The model reply that asked for the call. Its other calls do not count."""
    user_said: str | None = None


@dataclass(frozen=True)
class Prerequisite:
    """A call that must have succeeded before another."""

    pattern: CallPattern
    same: Mapping[str, str] | None = None
    """Its arguments, each with the later call's that it must equal. ``None`` pairs those of one name."""
    result: Conditions = ()

    @property
    def leaves(self) -> tuple["Prerequisite", ...]:
        return (self,)

    def missing(self, case: Case, moment: Moment) -> str | None:
        """What is missing at this moment, in words; ``None`` if nothing is."""
        text = self.pattern.text(case)
        for call in moment.before:
            if call.tool == self.pattern.tool:
                fault = self._fault(case, moment.arguments, call, moment.reply)
                if fault is None:
                    return None
                text = f"{self.pattern.text(case)} ({fault})"
        return text

    def _fault(self, case: Case, arguments: Mapping[str, Any], call: Call, reply: int | None) -> str | None:
        """Why an earlier call of the right tool does not count."""
        given = call.as_run
        same = self.same
        if same is None:
            same = {name: name for name in given if name in arguments}
        for own, other in same.items():
            if not _identical(given.get(own), arguments.get(other)):
                return f"it was called with {own}={shorten(repr(given.get(own)), 60)}"
        if not self.pattern.is_met_by(case, call):
            return "it was called with other arguments"
        if call.text == NEVER_ANSWERED:
            return "no request holds its result; if it ran, wrap the tool"
        if not call.succeeded:
            return f"it failed: {shorten(call.text, 80)}"
        if self.result and not result_fits(self.result, case, call.result):
            return f"it returned {shorten(call.text, 80)}"
        if was_known_in(reply, call):
            return None
        if call.reply == reply:
            return "it was asked for in the same reply, so its result had not been seen"
        return "its result came only afterwards"


@dataclass(frozen=True)
class UserSays:
    """Phrases that the user's last turn before a call must hold."""

    phrases: Phrases

    @property
    def leaves(self) -> tuple[Prerequisite, ...]:
        return ()

    def missing(self, case: Case, moment: Moment) -> str | None:
        said = moment.user_said
        if said is None:
            raise SopError("user_says cannot be checked: it is not known what the user said before the call.")
        unsaid = self.phrases.missing(case, [said] if said else [])
        if unsaid is None:
            return None
        instead = f"the user's last turn was {excerpt(said)}" if said else "no user had spoken"
        return f"the user says {unsaid} ({instead})"


@dataclass(frozen=True)
class Prerequisites:
    """Prerequisites of which all must be met, or any one."""

    parts: tuple["Prerequisite | UserSays | Prerequisites", ...] = ()
    any_one: bool = False

    @property
    def leaves(self) -> tuple[Prerequisite, ...]:
        return tuple(leaf for part in self.parts for leaf in part.leaves)

    @property
    def users_words(self) -> tuple[UserSays, ...]:
        found: list[UserSays] = []
        for part in self.parts:
            if isinstance(part, UserSays):
                found.append(part)
            elif isinstance(part, Prerequisites):
                found += part.users_words
        return tuple(found)

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(leaf.pattern.tool for leaf in self.leaves)

    def missing(self, case: Case, moment: Moment) -> str | None:
        unmet = []
        for part in self.parts:
            if text := part.missing(case, moment):
                unmet.append(text)
            elif self.any_one:
                return None
        if self.any_one and len(unmet) > 1:
            return "either " + " or ".join(unmet)
        return " and ".join(unmet) or None


def _identical(one: Any, other: Any) -> bool:
    """Two texts must be equal to the letter, since "a-1" and "A-1" may be two orders. "5" is still 5."""
    if isinstance(one, str) == isinstance(other, str) or None in (one, other):
        return bool(one == other)
    return matches(one, other)
