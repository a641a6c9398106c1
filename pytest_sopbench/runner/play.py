"""Runs an agent on a case: the one place where exceptions become endings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from pytest_sopbench.core.awaiting import attempt
from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.errors import (
    CaseEnded,
    Finished,
    Incomplete,
    InfrastructureError,
    InternalError,
    Overflow,
    RunStopped,
    SopError,
    error_text,
    interruption,
    is_a_skip,
    own_code,
    raised_at,
)
from pytest_sopbench.core.json_data import plain, shorten
from pytest_sopbench.core.messages import Message, Model, ToolSpec, why_broken
from pytest_sopbench.core.prompt import opening
from pytest_sopbench.core.suite import Case, Suite, own_copy
from pytest_sopbench.core.task import Agent, Answer, Task
from pytest_sopbench.core.time_limit import TimeLimit
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.llm.faults import missing_credentials


class ModelAccess(Protocol):
    """A case's link to models, live or recorded."""

    model: Model
    user_model: Model

    def settle(self, ending: CaseEnded | None) -> CaseEnded | None:
        """Close the link. Returns how the case really ended, whatever the agent swallowed."""
        ...


class NoModel:
    """The outside of an agent that must manage without a model."""

    def __init__(self) -> None:
        self.model: Model = self
        self.user_model: Model = self

    def complete(self, messages: object, tools: Sequence[ToolSpec] = ()) -> Message:
        raise InfrastructureError("this case needs a model, and none is selected. Add --sop-model=NAME.")

    def settle(self, ending: CaseEnded | None) -> CaseEnded | None:
        return ending


@dataclass
class Played:
    """What an attempt left behind, before it is made an episode."""

    answer: Answer = ""
    ending: CaseEnded | None = None
    dialogue: list[Message] = field(default_factory=list)
    user_failure: CaseEnded | None = None

    def episode(self, suite: Suite, tools: ToolRegistry, **observed: Any) -> Episode:
        return Episode(
            answer=self.answer,
            log=tuple(tools.log),
            state=tools.context.state,
            unfinished=None if self.ending is None else str(self.ending),
            output_names=suite.outputs,
            dialogue=tuple(self.dialogue),
            clauses=tuple(tools.clauses),
            tool_names=tuple(tools.tools),
            known_tools=frozenset((*tools.tools, *tools.wrapped, *suite.agent_tools)),
            **observed,
        )


def play(
    suite: Suite,
    case: Case,
    agent: Agent,
    tools: ToolRegistry,
    outside: ModelAccess,
    limit: TimeLimit | None = None,
) -> Played:
    played = Played()
    task = _task(suite, case, tools, outside, played)
    ending: CaseEnded | None = None
    try:
        with own_code():
            returned, error = (limit or TimeLimit(None)).run(lambda: attempt(partial(agent, task)))
            if error is not None:
                raise _ending(error)
            played.answer = _as_answer(returned)
            if suite.answer_required and not _says_something(played.answer):
                raise Incomplete("empty reply")
    except CaseEnded as ended:
        ending = ended
    ending = outside.settle(ending)
    played.ending = played.user_failure or (None if isinstance(ending, Finished) else ending)
    return played


def reference_episode(suite: Suite, case: Case, timeout: float | None = None) -> Episode | None:
    """The reference agent's own run of the case, on fresh tools; ``None`` if the suite has none."""
    if suite.reference is None:
        return None
    tools = suite.tools(case)
    played = play(suite, case, suite.reference(), tools, NoModel(), TimeLimit(timeout))
    if isinstance(played.ending, InternalError):
        raise played.ending
    return played.episode(suite, tools)


def _task(suite: Suite, case: Case, tools: ToolRegistry, outside: ModelAccess, played: Played) -> Task:
    instruction = suite.answer_request
    user = suite.user(case, outside.user_model) if suite.user else None
    if case.message is not None:
        played.dialogue.append(Message("user", case.message))

    def reply(text: str) -> str | None:
        if user is None:
            return None
        try:
            played.dialogue.append(Message("assistant", text))
            answer = user(tuple(played.dialogue))
        except RunStopped:
            raise
        except (Exception, InfrastructureError, Overflow) as error:
            played.user_failure = InfrastructureError(f"the simulated user failed: {error}")
            raise played.user_failure from None
        if answer is not None:
            played.dialogue.append(Message("user", answer))
        return answer

    return Task(
        sop=suite.sop_for(case),
        inputs=own_copy(case.inputs),
        outputs=suite.outputs,
        tools=tools,
        model=outside.model,
        prompt=opening(case.inputs, instruction, case.message),
        message=case.message,
        examples=suite.examples,
        reply=reply,
    )


def _as_answer(returned: object) -> Answer:
    if isinstance(returned, Message):
        if fault := why_broken(returned):
            raise Incomplete(fault)
        return returned.text
    answer = plain(returned)
    if answer is None:
        return ""
    return answer if isinstance(answer, (str, Mapping)) else str(answer)


def _says_something(answer: Answer) -> bool:
    return bool(answer.strip() if isinstance(answer, str) else answer)


def _ending(error: BaseException) -> CaseEnded:
    if isinstance(error, BaseExceptionGroup):
        if error.subgroup(KeyboardInterrupt):
            raise KeyboardInterrupt from None
        return _ending((error.subgroup(CaseEnded) or error).exceptions[0])
    if isinstance(error, CaseEnded):
        return error
    if isinstance(error, SopError):
        return InfrastructureError(str(error))
    if is_a_skip(error):
        return InfrastructureError(
            f"the agent or a tool skipped the test ({error}). Skip in a fixture instead."
        )
    if not_its_doing := interruption(error) or missing_credentials(error):
        return not_its_doing
    return Incomplete(f"the agent raised {shorten(error_text(error), 420)}{raised_at(error)}")
