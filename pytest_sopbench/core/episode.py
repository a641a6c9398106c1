"""What happened in one case, with no judgement, and what a check says of it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field
from functools import cached_property
from typing import Any

from pytest_sopbench.answers import read_answer
from pytest_sopbench.core.errors import InfrastructureError, SopError
from pytest_sopbench.core.frozen import frozen
from pytest_sopbench.core.messages import Message

NEVER_ANSWERED = "(never answered)"
NO_JUDGE = "the suite asks a judge, and none is named. Add --sop-judge-model=NAME."


@frozen
class Call:
    """One run of a tool."""

    tool: str
    arguments: Mapping[str, Any]
    text: str
    """The result as a model reads it."""
    is_json: bool = False
    error: bool = False
    """The tool raised, its arguments were refused, or there is no such tool."""
    succeeded: bool = True
    """No error, and the tool's own success test holds if it declares one."""
    clause: str | None = None
    """The clause that the agent had last marked."""
    state_before: Any = field(default=None, repr=False, compare=False)
    """``ctx.state`` just before the call; kept only for tools that a Python constraint governs."""
    crash: str = field(default="", repr=False, compare=False)
    """The kind and the place of an exception that the tool is unlikely to have raised on purpose."""
    completing: Callable[[Mapping[str, Any]], Mapping[str, Any]] = field(
        default=dict, repr=False, compare=False
    )
    """Fills in the tool's defaults and converts to its types."""
    reply: int | None = field(default=None, compare=False)
    """The number of the model's reply that asked for the call; ``None`` if no model asked for it."""
    parameters: tuple[str, ...] | None = field(default=None, repr=False, compare=False)
    """The arguments that a wrapped tool takes; ``None`` for any other tool, or if it takes any."""
    exception: Any = field(default=None, repr=False, compare=False)
    """What the tool raised, if it is unlikely to have been on purpose; for debugging."""
    user_said: str | None = field(default=None, repr=False, compare=False)
    """The user's last turn before the call: empty if there was none, ``None`` if that is not known."""
    unknown_in: frozenset[int] = field(default=frozenset(), repr=False, compare=False)
    """The later replies that came before its result, as those of a sub-agent can."""

    @property
    def as_run(self) -> Mapping[str, Any]:
        """The arguments as the tool got them, which is what rules judge."""
        return self.completing(self.arguments)

    @property
    def result(self) -> Any:
        """A fresh copy of the result, as plain JSON values."""
        return json.loads(self.text) if self.is_json else self.text


def was_known_in(reply: int | None, call: Call) -> bool:
    """Whether a model can have seen an earlier call's result when it wrote this reply."""
    return reply is None or (call.reply != reply and reply not in call.unknown_in)


@frozen
class Episode:
    """One attempt at one case; the value of the ``sop_run`` fixture."""

    answer: str | Mapping[str, Any] = ""
    """The final text or dict, as the agent returned it."""
    log: tuple[Call, ...] = ()
    state: Any = None
    """``ctx.state`` as the case left it."""
    unfinished: str | None = None
    """Why the agent did not finish, if it did not."""
    output_names: tuple[str, ...] = ()
    messages: tuple[Message, ...] = ()
    """The last conversation held through ``task.model``."""
    dialogue: tuple[Message, ...] = ()
    """What the user and the agent said to each other, in a suite that has a user."""
    clauses: tuple[str, ...] = ()
    """The clauses that the agent marked with ``task.clause``, in order."""
    unseen: tuple[str, ...] = ()
    """The names of calls that may have run without being logged."""
    model_calls: int = 0
    tool_names: tuple[str, ...] = ()
    """The tools that the agent was offered, in order."""
    reference: Episode | None = field(default=None, repr=False)
    """The reference agent's episode for the same case, if the suite has one."""
    transcript: tuple[Message, ...] = ()
    """Every turn, call and result in order, those of sub-agents too."""
    out_of_sight: str = ""
    """Why the model's traffic does not show which calls it asked for, if it does not."""
    known_tools: frozenset[str] | None = field(default=None, repr=False, compare=False)
    """Every tool of the suite or the agent; ``None`` if they are not known."""
    exception: Any = field(default=None, repr=False, compare=False)
    """What the agent raised, if it did; for debugging."""
    monologue: tuple[str, ...] = field(default=(), repr=False)
    """What the agent passed to ``task.reply``, in a suite that has no user."""
    advice_on_unseen: str = field(default="", repr=False, compare=False)
    """How to make the ``unseen`` calls seen, if not by wrapping them."""
    judged_by: Callable[[Episode, str], Verdict] | None = field(default=None, repr=False, compare=False)
    """What answers ``judge``."""

    @property
    def finished(self) -> bool:
        return self.unfinished is None

    @property
    def replies(self) -> list[str]:
        """What the agent said to the user, in order. An answer that is a dict says nothing."""
        replies = [str(turn.text) for turn in self.dialogue if turn.role == "assistant"]
        replies += self.monologue
        if isinstance(self.answer, str) and self.answer.strip() and [self.answer] != replies[-1:]:
            replies.append(self.answer)
        return replies

    @cached_property
    def outputs(self) -> dict[str, Any]:
        """The value read from the answer for each output that it gives."""
        return read_answer(self.answer, self.output_names)

    def calls(self, tool: str | None = None) -> list[Call]:
        """The tool calls in order: all of them, or those of one tool."""
        known = self.known_tools
        if tool is None:
            self.require_seen(known or (), "the calls cannot be listed")
            return list(self.log)
        self.require_seen([tool], f"the calls of {tool} cannot be listed")
        if known is not None and tool not in known and all(call.tool != tool for call in self.log):
            raise SopError(
                f"there is no tool {tool!r}; the tools are: {', '.join(sorted(known)) or 'none'}. "
                "Correct the name or, if the agent brings the tool, list it in agent_tools."
            )
        return [call for call in self.log if call.tool == tool]

    def judge(self, criterion: str) -> Verdict:
        """Ask the recorded judge whether the agent met a criterion. The verdict is false if it did not."""
        if self.judged_by is None:
            raise InfrastructureError(NO_JUDGE)
        if not isinstance(criterion, str) or not criterion.strip():
            raise SopError(f"episode.judge was given {criterion!r}. Give it a criterion, as text.")
        self.require_seen(self.known_tools or (), "the judge cannot be shown every call")
        return self.judged_by(self, criterion.strip())

    def require_seen(self, tools: Iterable[str], consequence: str) -> None:
        """Raise ``SopError`` if one of these tools may have run without being logged."""
        hidden = ", ".join(sorted(set(self.unseen).intersection(tools)))
        if not hidden:
            return
        if self.out_of_sight:
            cause = f"{self.out_of_sight}, so {hidden} may have run unseen"
        else:
            cause = f"the model asked for {hidden}, and no such call was seen to run"
        advice = self.advice_on_unseen or (
            "Run the suite's tools with task.tools.call(name, arguments), "
            "and wrap the agent's own with task.tools.wrap(function)."
        )
        raise SopError(f"{consequence}: {cause}. {advice}")


@frozen
class Verdict:
    """One check's finding on one episode."""

    check: str
    passed: bool
    reason: str = ""
    score: float | None = None
    """Partial credit, 0 to 1. A case's score is the lowest of its verdicts'."""
    critical: bool = False
    """If it does not hold, the run fails whatever the gates say. Counts on unfinished cases too."""
    measures: Mapping[str, float] = field(default_factory=dict)
    """Figures to keep on the case's result, for tables."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """Labels to keep on the case's result, beside the case's own tags."""

    @property
    def credit(self) -> float:
        return float(self.passed if self.score is None else self.score)


class Judgement(Verdict):
    """A judge's verdict. It is false if it fails, so that ``assert episode.judge(...)`` can fail."""

    def __bool__(self) -> bool:
        return self.passed
