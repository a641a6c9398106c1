"""Runs an agent on a case: the one place where exceptions become endings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pytest_sopbench.checks.evaluate import evaluate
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
from pytest_sopbench.core.json_data import compact_json, plain, shorten
from pytest_sopbench.core.messages import Message, Model, why_broken
from pytest_sopbench.core.prompt import opening
from pytest_sopbench.core.results import CaseResult, Row
from pytest_sopbench.core.suite import Case, Suite, User, own_copy
from pytest_sopbench.core.task import Agent, Answer, Task
from pytest_sopbench.core.time_limit import TimeLimit
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.core.transcript import Transcript
from pytest_sopbench.llm.dialects import missing_credentials
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.llm.models import CaseModel, NoModel
from pytest_sopbench.runner.users import result_reminder


class ModelAccess(NamedTuple):
    """A case's models, and the gateway that they go through. By default there is none."""

    model: Model = NoModel()
    user_model: Model = NoModel()
    gateway: Gateway | None = None


class Played(NamedTuple):
    """An episode, and what ended it if the agent did not. Only ``Incomplete`` leaves it fit to judge."""

    episode: Episode
    ending: CaseEnded | None


class AgentCrash(Incomplete):
    """The agent's own code raised."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(f"the agent raised {shorten(error_text(error), 420)}{raised_at(error)}")
        self.error = error


def play(
    suite: Suite,
    case: Case,
    agent: Agent,
    tools: ToolRegistry,
    models: ModelAccess | None = None,
    limit: TimeLimit | None = None,
) -> Played:
    models = models or ModelAccess()
    gateway = models.gateway
    transcript = tools.transcript = gateway.transcript if gateway else Transcript()
    transcript.opening = lambda: opening(case.inputs, "", case.message)
    transcript.user_said = case.message or ""
    user = suite.user(case, models.user_model) if suite.user else None
    dialogue = _Dialogue(user, case, transcript, result_reminder(suite))
    task = Task(
        sop=suite.sop_for(case),
        inputs=own_copy(case.inputs),
        outputs=suite.outputs,
        tools=tools,
        model=models.model,
        prompt=opening(case.inputs, suite.answer_request, case.message),
        message=case.message,
        examples=suite.examples,
        reply=dialogue.reply,
    )

    answer: Answer = ""
    ending: CaseEnded | None = None
    tools.observer = gateway
    try:
        with own_code():
            returned, error = (limit or TimeLimit(None)).run(lambda: attempt(partial(agent, task)))
            if error is not None:
                raise _ending(error)
            answer = _as_answer(returned)
            if _says_something(answer):
                transcript.add_agents_words(answer if isinstance(answer, str) else compact_json(answer))
            elif suite.answer_required:
                raise Incomplete("empty reply")
    except CaseEnded as ended:
        ending = ended
    finally:
        tools.observer = None
    if gateway:
        ending = gateway.settle(ending)
    if isinstance(ending, Finished):
        ending = None
    ending = dialogue.failure or ending

    model = models.model if isinstance(models.model, CaseModel) else None
    episode = Episode(
        answer=answer,
        log=tuple(tools.log),
        state=tools.context.state,
        unfinished=None if ending is None else str(ending),
        output_names=suite.outputs,
        messages=model.messages if model else (),
        dialogue=tuple(dialogue.turns),
        clauses=tuple(tools.clauses),
        model_calls=len(model.replies) if model else 0,
        tool_names=tuple(tools.tools),
        transcript=tuple(transcript.messages),
        known_tools=frozenset((*tools.tools, *tools.wrapped, *suite.agent_tools)),
        exception=ending.error if isinstance(ending, AgentCrash) else None,
        monologue=tuple(dialogue.monologue),
    )
    return Played(episode, ending)


def reference_episode(suite: Suite, case: Case, timeout: float | None = None) -> Episode | None:
    """Play the reference agent on fresh tools. Return ``None`` if the suite has none."""
    if suite.reference is None:
        return None
    episode, ending = play(suite, case, suite.reference(), suite.tools(case), limit=TimeLimit(timeout))
    if isinstance(ending, InternalError):
        raise ending
    return episode


def run_offline(
    suite: Suite, case: Case, agent: Agent, name: str = "reference"
) -> tuple[Episode, CaseResult]:
    """Play and evaluate a case with an agent that needs no model. Raise where a run would report an error."""
    episode, ending = play(suite, case, agent, suite.tools(case))
    if ending is not None and not isinstance(ending, Incomplete):
        raise ending
    episode = replace(episode, reference=reference_episode(suite, case))
    return episode, evaluate(suite, case, episode, Row(suite.name, None, name, suite.variant))


class _Dialogue:
    """What the agent and the suite's user, if it has one, say to each other."""

    def __init__(self, user: User | None, case: Case, transcript: Transcript, reminder: str) -> None:
        self.turns = [] if case.message is None else [Message("user", case.message)]
        self.monologue: list[str] = []
        self.failure: CaseEnded | None = None
        self._user = user
        self._transcript = transcript
        self._reminder = reminder

    def reply(self, text: str) -> str | None:
        self._transcript.add_agents_words(str(text))
        if self._user is None:
            self.monologue.append(str(text))
            return None
        try:
            self.turns.append(Message("assistant", text))
            answer = self._user(tuple(self.turns))
            if answer is not None:
                self.turns.append(Message("user", answer))
                self._transcript.add_users_words(answer)
                # Our own request for the result is no word of the user's.
                self._transcript.user_said = answer.removesuffix(self._reminder)
        except RunStopped:
            raise
        except (Exception, InfrastructureError, Overflow) as error:
            self.failure = InfrastructureError(f"the simulated user failed: {error}")
            raise self.failure from None
        return answer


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
    return AgentCrash(error)
