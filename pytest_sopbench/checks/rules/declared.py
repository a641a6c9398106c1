"""One ``[[rules]]`` table, as a check."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from pytest_sopbench.checks.constraints import Constraint, Outcome
from pytest_sopbench.checks.rules.conditions import Pattern, Scope, numbered_call
from pytest_sopbench.checks.rules.label import Label
from pytest_sopbench.checks.rules.prerequisites import Group
from pytest_sopbench.checks.rules.situation import Situation
from pytest_sopbench.core.episode import Call, Episode, Verdict
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.suite import Case

Attempts = Sequence[tuple[int, Call]]
InitialState = Callable[[Case], object]


@dataclass(frozen=True)
class Rule:
    """An attempt is judged even if it failed; only a call that succeeded earns credit."""

    label: Label
    pattern: Pattern
    initial_state: InitialState
    scope: Scope
    after: Group | None = None
    required: bool = False
    forbidden: bool = False
    at_most: int | None = None
    only_if: Constraint | None = None
    same_reply: bool = False
    """Whether a call counts as earlier although the model asked for it in the same reply."""

    def __call__(self, case: Case, episode: Episode) -> Iterator[Verdict]:
        tools = (self.pattern.tool, *(self.after.tools if self.after else ()))
        if not self.scope.includes(case) or not self.label.can_judge(episode, tools):
            return
        check_argument_names(self.label, self.pattern, [self.after] if self.after else [], episode.log)
        attempts = []
        if self.forbidden or self.after or self.at_most is not None or self.only_if is not None:
            attempts = [(at, call) for at, call in enumerate(episode.log) if self.pattern.fits(case, call)]
        if self.forbidden:
            yield self.label.verdict(
                "forbidden", (f"{numbered_call(*each)} is forbidden" for each in attempts)
            )
        if self.after:
            yield self.label.verdict("after", self._premature(self.after, case, attempts, episode.log))
        if self.at_most is not None:
            yield self.label.verdict("at_most", over_limit(self.at_most, attempts))
        if self.only_if is not None:
            yield self._condition(self.only_if, case, attempts, episode.log)
        if self.required and episode.finished:
            yield self.label.verdict("required", omitted(self.pattern, case, episode.log))

    def _premature(self, after: Group, case: Case, attempts: Attempts, log: Sequence[Call]) -> Iterator[str]:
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
                return self.label.verdict("only_if", [unmet(at, call, outcome)], outcome.clauses)
        return self.label.verdict("only_if", ())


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
    label: Label, pattern: Pattern, groups: Iterable[Group], log: Sequence[Call]
) -> None:
    """The arguments of a tool that the agent brings are not known until it is called."""
    named = pattern.named_arguments()
    for group in groups:
        named += group.named_arguments(pattern.tool)
    for tool, name in named:
        for call in log:
            if call.tool == tool and call.parameters is not None and name not in call.parameters:
                raise SuiteError(
                    f"the rule {label.title} cannot be checked: {tool} has no argument {name!r}. "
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


def omitted(pattern: Pattern, case: Case, log: Sequence[Call]) -> Iterator[str]:
    if not any(call.succeeded and pattern.is_met_by(case, call) for call in log):
        tried = any(pattern.is_met_by(case, call) for call in log)
        yield f"{pattern.text(case)} {'never succeeded' if tried else 'was never called'}"
