"""One ``[[rules]]`` table, as a check."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_sopbench.checks.constraints import Constraint, Outcome
from pytest_sopbench.checks.rules.conditions import CallPattern, Scope, numbered_call
from pytest_sopbench.checks.rules.prerequisites import Prerequisites
from pytest_sopbench.core.episode import Call, Episode, Verdict
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.suite import Case
from pytest_sopbench.core.tools.declare import Context

Attempts = Sequence[tuple[int, Call]]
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
    """A rule without a name of its own is called after its tool and the kind of violation."""

    tool: str
    name: str | None = None
    clause: str | None = None
    critical: bool = False

    @property
    def title(self) -> str:
        return self.name or f"on {self.tool}"

    def verdict(self, kind: str, faults: Iterable[str], clauses: Sequence[str] = ()) -> Verdict:
        """A verdict on the first of the faults; ``clauses`` are more exact than the rule's own."""
        check, fault = self.name or f"{self.tool}:{kind}", next(iter(faults), None)
        if fault is None:
            return Verdict(check, True, critical=self.critical)
        clause = ", ".join(clauses) or self.clause
        heading = ("critical rule " if self.critical else "rule ") + check
        reason = f"{heading} (clause {clause}): {fault}" if clause else f"{heading}: {fault}"
        return Verdict(check, False, reason, critical=self.critical)

    def can_judge(self, episode: Episode, tools: Iterable[str]) -> bool:
        """False where no verdict would count. Raises if a call to these tools went unlogged."""
        if not episode.finished and not self.critical:
            return False
        episode.require_seen(tools, f"the rule {self.title} cannot be checked")
        return True


@dataclass(frozen=True)
class Rule:
    """An attempt is judged even if it failed; only a call that succeeded earns credit."""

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
        tools = (self.pattern.tool, *(self.after.tools if self.after else ()))
        if not self.scope.includes(case) or not self.info.can_judge(episode, tools):
            return
        check_argument_names(self.info, self.pattern, [self.after] if self.after else [], episode.log)
        attempts = []
        if self.forbidden or self.after or self.at_most is not None or self.only_if is not None:
            attempts = [(at, call) for at, call in enumerate(episode.log) if self.pattern.fits(case, call)]
        if self.forbidden:
            yield self.info.verdict(
                "forbidden", (f"{numbered_call(*each)} is forbidden" for each in attempts)
            )
        if self.after:
            yield self.info.verdict("after", self._premature(self.after, case, attempts, episode.log))
        if self.at_most is not None:
            yield self.info.verdict("at_most", over_limit(self.at_most, attempts))
        if self.only_if is not None:
            yield self._condition(self.only_if, case, attempts, episode.log)
        if self.required and episode.finished:
            yield self.info.verdict("required", omitted(self.pattern, case, episode.log))

    def _premature(
        self, after: Prerequisites, case: Case, attempts: Attempts, log: Sequence[Call]
    ) -> Iterator[str]:
        for at, call in attempts:
            reply = None if self.same_reply else call.reply
            if lack := after.lack(case, call.as_run, log[:at], reply):
                yield f"{numbered_call(at, call)} must come after {lack}"

    def _condition(self, tree: Constraint, case: Case, attempts: Attempts, log: Sequence[Call]) -> Verdict:
        for at, call in attempts:
            try:
                moment = moment_of(case, log, at, self.initial_state)
                outcome = outcome_at(tree, moment, None if self.same_reply else call.reply)
            except Exception:
                # Arguments that the tool refused may break a predicate too, through no fault of the suite.
                if not call.error:
                    raise
                continue
            if not outcome:
                return self.info.verdict("only_if", [unmet(at, call, outcome)], outcome.clauses)
        return self.info.verdict("only_if", ())


def moment_of(case: Case, log: Sequence[Call], at: int, initial_state: InitialState) -> Situation:
    """The case just before one call. A tool that the agent brings keeps no state, so it gets the first."""
    call = log[at]
    state = initial_state(case) if call.state_before is None else call.state_before
    return Situation(case.inputs, case.data, state, call.as_run, tuple(log[:at]))


def outcome_at(tree: Constraint, moment: Situation, reply: int | None) -> Outcome:
    """A constraint must hold of all the earlier calls, and of those whose results the model had seen.

    The first keeps a limit on a sum of calls, and the second a prerequisite.
    """
    outcome = tree.evaluate(moment)
    seen = tuple(call for call in moment.calls if reply is None or call.reply != reply)
    if outcome and len(seen) < len(moment.calls):
        return tree.evaluate(replace(moment, calls=seen))
    return outcome


def check_argument_names(
    info: RuleInfo, pattern: CallPattern, groups: Iterable[Prerequisites], log: Sequence[Call]
) -> None:
    """The arguments of a tool that the agent brings are not known until it is called."""
    named = pattern.named_arguments()
    for group in groups:
        named += group.named_arguments(pattern.tool)
    for tool, name in named:
        for call in log:
            if call.tool == tool and call.parameters is not None and name not in call.parameters:
                raise SuiteError(
                    f"the rule {info.title} cannot be checked: {tool} has no argument {name!r}. "
                    f"In suite.toml, name one of: {', '.join(call.parameters)}."
                )


def unmet(at: int, call: Call, outcome: Outcome) -> str:
    return f"{numbered_call(at, call)} needs {', '.join(outcome.failed)}"


def over_limit(limit: int, attempts: Attempts) -> Iterator[str]:
    """A call that ended in an error uses up nothing, so that it can be tried again."""
    used = 0
    for at, call in attempts:
        if used >= limit:
            yield f"{numbered_call(at, call)} is one more than the {limit} allowed"
        used += not call.error


def omitted(pattern: CallPattern, case: Case, log: Sequence[Call]) -> Iterator[str]:
    if not any(call.succeeded and pattern.is_met_by(case, call) for call in log):
        tried = any(pattern.is_met_by(case, call) for call in log)
        yield f"{pattern.text(case)} {'never succeeded' if tried else 'was never called'}"
