"""One ``[[rules]]`` table as a check, and the parts that actions share with it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from pytest_sopbench.checks.constraints import Constraint, Outcome
from pytest_sopbench.checks.rules.conditions import CallPattern, LoggedCall, Scope
from pytest_sopbench.checks.rules.prerequisites import Moment, Prerequisite, Prerequisites
from pytest_sopbench.checks.rules.unseen_calls import guarded
from pytest_sopbench.core.episode import NEVER_ANSWERED, Call, Episode, Verdict, was_known_in
from pytest_sopbench.core.errors import SopError, SuiteError
from pytest_sopbench.core.suite import Case
from pytest_sopbench.core.tools.declare import Context

InitialState = Callable[[Case], object]


@dataclass
class Situation(Context):
    """One moment of a case. ``state`` is the database as it then was; do not change it."""

    arguments: Mapping[str, Any] = field(default_factory=dict)
    """The arguments of the call in question."""
    calls: tuple[Call, ...] = ()
    """The calls made until then. A constraint must also hold without those of the same model reply."""


@dataclass(frozen=True)
class RuleInfo:
    """How a rule or an action appears in verdicts. With no name, it is called after its tool."""

    tool: str
    name: str | None = None
    clause: str | None = None
    critical: bool = False

    @property
    def title(self) -> str:
        return self.name or f"on {self.tool}"

    def verdict(self, kind: str, faults: Iterable[str], clauses: Sequence[str] = ()) -> Verdict:
        """A verdict on the first of the faults; ``clauses`` are more exact than the rule's own."""
        check = self.name or f"{self.tool}:{kind}"
        fault = next(iter(faults), None)
        if fault is None:
            return Verdict(check, True, critical=self.critical)
        heading = f"critical rule {check}" if self.critical else f"rule {check}"
        if clause := ", ".join(clauses) or self.clause:
            heading += f" (clause {clause})"
        return Verdict(check, False, f"{heading}: {fault}", critical=self.critical)

    def can_judge(self, episode: Episode, tools: Iterable[str]) -> bool:
        """False where no verdict would count. Raises if a call to these tools went unlogged."""
        if not episode.finished and not self.critical:
            return False
        episode.require_seen(tools, f"the rule {self.title} cannot be checked")
        return True


@dataclass(frozen=True)
class Rule:
    """A check on the calls that fit a pattern. A failed attempt is judged too, but earns no credit."""

    info: RuleInfo
    pattern: CallPattern
    initial_state: InitialState
    scope: Scope
    after: Prerequisites | None = None
    required: bool = False
    forbidden: bool = False
    at_most: int | None = None
    only_if: Constraint | None = None
    same_reply: bool = False
    """Whether a call counts as earlier although the model asked for it in the same reply."""

    def __call__(self, case: Case, episode: Episode) -> Iterator[Verdict]:
        info, log = self.info, episode.log
        after = self.after or Prerequisites()
        if not self.scope.includes(case) or not info.can_judge(episode, [self.pattern.tool, *after.tools]):
            return
        check_argument_names(info, self.pattern, after.leaves, log)
        if self.forbidden:
            attempts = self.pattern.attempts(case, log)
            yield info.verdict("forbidden", [f"{attempt} is forbidden" for attempt in attempts])
        if self.after:
            yield info.verdict("after", self._too_early(after, case, log))
        if self.at_most is not None:
            yield info.verdict("at_most", over_limit(self.at_most, self.pattern.attempts(case, log)))
        if self.only_if is not None:
            yield self._only_if(guarded(self.only_if, episode), case, log)
        if self.required and episode.finished:
            yield info.verdict("required", omitted(self.pattern, case, log))

    def _too_early(self, after: Prerequisites, case: Case, log: Sequence[Call]) -> Iterator[str]:
        for attempt in self.pattern.attempts(case, log):
            reply = None if self.same_reply else attempt.call.reply
            moment = Moment(attempt.call.as_run, attempt.before, reply, attempt.call.user_said)
            if missing := after.missing(case, moment):
                yield f"{attempt} must come after {missing}"

    def _only_if(self, constraint: Constraint, case: Case, log: Sequence[Call]) -> Verdict:
        for attempt in self.pattern.attempts(case, log):
            reply = None if self.same_reply else attempt.call.reply
            try:
                outcome = outcome_in(constraint, situation_at(case, attempt, self.initial_state), reply)
            except Exception as error:
                # Arguments that the tool refused may break a predicate too, through no fault of the suite.
                if attempt.call.error and not isinstance(error, SopError):
                    continue
                raise
            if not outcome:
                return self.info.verdict("only_if", [unmet(attempt, outcome)], outcome.clauses)
        return self.info.verdict("only_if", ())


def situation_at(case: Case, attempt: LoggedCall, initial_state: InitialState) -> Situation:
    """The case just before a call. A tool that the agent brings keeps no state, so it gets the first."""
    state = attempt.call.state_before
    if state is None:
        state = initial_state(case)
    return Situation(case.inputs, case.data, state, attempt.call.as_run, attempt.before)


def outcome_in(constraint: Constraint, situation: Situation, reply: int | None) -> Outcome:
    """A constraint must hold of all the earlier calls, and of those whose results the model had seen.

    The first keeps a limit on a sum of calls, and the second a prerequisite.
    """
    outcome = constraint.evaluate(situation)
    seen = tuple(call for call in situation.calls if was_known_in(reply, call))
    if outcome and len(seen) < len(situation.calls):
        return constraint.evaluate(replace(situation, calls=seen))
    return outcome


def check_argument_names(
    info: RuleInfo, pattern: CallPattern, prerequisites: Iterable[Prerequisite], log: Sequence[Call]
) -> None:
    """Raise if a rule names an argument that a tool of the agent's own, once called, proves not to have."""
    named = [(pattern.tool, condition.name) for condition in pattern.arguments]
    for earlier in prerequisites:
        named += [(earlier.pattern.tool, condition.name) for condition in earlier.pattern.arguments]
        for own, later in (earlier.same or {}).items():
            named += [(earlier.pattern.tool, own), (pattern.tool, later)]
    for (tool, name), call in product(named, log):
        if call.tool == tool and call.parameters is not None and name not in call.parameters:
            raise SuiteError(
                f"the rule {info.title} cannot be checked: {tool} has no argument {name!r}. "
                f"In suite.toml, name one of: {', '.join(call.parameters)}."
            )


def unmet(attempt: LoggedCall, outcome: Outcome) -> str:
    return f"{attempt} needs {', '.join(outcome.failed)}"


def over_limit(limit: int, attempts: Iterable[LoggedCall]) -> Iterator[str]:
    """The calls past a limit. One that ended in an error uses up nothing, so that it can be tried again."""
    used = 0
    for attempt in attempts:
        if used >= limit:
            yield f"{attempt} is one more than the {limit} allowed"
        if not attempt.call.error:
            used += 1


def omitted(pattern: CallPattern, case: Case, log: Sequence[Call]) -> Iterator[str]:
    """Why a call that is wanted does not count as made, if it does not."""
    tried = [call for call in log if pattern.is_met_by(case, call)]
    if not tried:
        yield f"{pattern.text(case)} was never called"
    elif all(call.text == NEVER_ANSWERED for call in tried):
        yield f"{pattern.text(case)} never succeeded (no request holds its result; if it ran, wrap the tool)"
    elif not any(call.succeeded for call in tried):
        yield f"{pattern.text(case)} never succeeded"
