"""Runs one trial: plays its case, recorded or live, and has the episode evaluated."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, cast

from pytest_sopbench.checks.evaluate import RunFacts, checks_beyond_the_answer, evaluate, fails_without_judge
from pytest_sopbench.core.episode import NO_JUDGE, Episode
from pytest_sopbench.core.errors import (
    CaseEnded,
    Incomplete,
    InfrastructureError,
    RunStopped,
    Stale,
    own_code,
)
from pytest_sopbench.core.json_data import digest
from pytest_sopbench.core.messages import Model
from pytest_sopbench.core.prompt import opening
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.task import Agent
from pytest_sopbench.core.time_limit import TimeLimit
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.llm.cassettes.cassette import Cassette, find_cassette
from pytest_sopbench.llm.cassettes.changes import Origins
from pytest_sopbench.llm.cassettes.context import ReplayContext
from pytest_sopbench.llm.cassettes.journal import Journal
from pytest_sopbench.llm.cassettes.player import Player
from pytest_sopbench.llm.cassettes.volatile import data_digest, with_values
from pytest_sopbench.llm.current_case import CurrentCase
from pytest_sopbench.llm.gateway import Gateway, RunLimits
from pytest_sopbench.llm.interception.check_guard import CheckGuard
from pytest_sopbench.llm.models import CaseModel, NoModel, SelectedModel
from pytest_sopbench.llm.transcripts import replies_digest, steps_of
from pytest_sopbench.runner.database import Database
from pytest_sopbench.runner.other_process import OtherProcess, with_unseen_tools
from pytest_sopbench.runner.own_agent import observed
from pytest_sopbench.runner.play import ModelAccess, Played, play, reference_episode
from pytest_sopbench.runner.remarks import detail_of_miss, warnings_on
from pytest_sopbench.runner.trial import Recording, Trial

if TYPE_CHECKING:
    from pytest_sopbench.runner.judge import Judge

_HOLD_USERS_TEXT = (
    "reason",
    "detail",
    "calls",
    "reference_calls",
    "transcript",
    "warnings",
    "tags",
    "failed_checks",
)


class Parts(NamedTuple):
    """What the fixtures gave for one trial."""

    suite: Suite
    case: Case
    tools: ToolRegistry
    model: Model | None
    agent: Agent
    is_users_agent: bool
    database: Database | None = None
    process: OtherProcess | None = None

    @property
    def may_have_a_client(self) -> bool:
        """Whether code of the user's runs that could reach a model by itself."""
        if self.process is not None and self.agent is cast(object, self.process):
            return False
        return self.is_users_agent or not isinstance(self.model, (SelectedModel, type(None)))


@dataclass(frozen=True)
class Runner:
    """Holds what all trials of a run share."""

    limits: RunLimits
    cases: CurrentCase[Gateway]
    intercepting: Callable[[], AbstractContextManager[None]]
    user_model: Model | None = None
    timeout: float | None = None
    settings: str = ""
    """The model's settings as text, for the input digest of recordings."""
    transcripts: bool = False
    judge_model: SelectedModel | None = None
    check_guard: CheckGuard | None = None

    def run(self, trial: Trial, parts: Parts, recording: Recording) -> tuple[Episode | None, CaseResult]:
        """Return the episode and its result. There is no episode for a case that could not be judged."""
        if self.judge_model is None:
            return self._run(trial, parts, recording, None)
        from pytest_sopbench.runner.judge import Judge

        judge = Judge(self.judge_model, self.limits, trial, parts.case, recording)
        episode, result = self._run(trial, parts, recording, judge)
        return episode, judge.counted_in(result)

    def _run(
        self, trial: Trial, parts: Parts, recording: Recording, judge: Judge | None
    ) -> tuple[Episode | None, CaseResult]:
        gateway = None
        try:
            with own_code():
                if parts.suite.judged_rules and judge is None:
                    raise InfrastructureError(NO_JUDGE)
                gateway = self._open_gateway(trial, parts, recording)
                if parts.database:
                    parts = parts._replace(case=parts.database.start(parts.case, parts.tools))
                episode, facts = self._play(trial, parts, recording, gateway)
                if judge:
                    episode = replace(episode, judged_by=judge)
                with self._guarding_checks(parts.suite):
                    result = _evaluate(trial, parts, episode, judge, facts)
                if result.status != "passed":
                    result = replace(result, detail=detail_of_miss(episode, gateway))
                return episode, self._redacted(result, quoted=(episode.outputs, parts.case.expected))
        except CaseEnded as ending:
            return None, self.unjudged(trial, ending, gateway)

    def unjudged(self, trial: Trial, cause: BaseException, gateway: Gateway | None = None) -> CaseResult:
        """Return the result of a trial that is stale or met an error."""
        result = CaseResult(
            *trial.setup.row,
            trial.case.id,
            trial.number,
            status="stale" if isinstance(cause, Stale) else "error",
            reason=str(cause),
            detail=getattr(cause, "detail", ""),
        )
        if gateway is not None:
            if isinstance(cause, RunStopped):
                gateway.end(cause)
            result = replace(result, reason=str(cause), **_usage_facts(trial, gateway))
        return self._redacted(result)

    def input_digest(self, suite: Suite, case: Case) -> str:
        """Digest what is known of a case's requests before it runs."""
        sop = _digest_of_long_text(suite.sop_for(case))
        return digest(f"{sop}{self.settings}{opening(case.inputs, suite.instruction or '', case.message)}", 8)

    def _open_gateway(self, trial: Trial, parts: Parts, recording: Recording) -> Gateway:
        suite, case = parts.suite, parts.case
        recorded = find_cassette(recording.store, trial.case.id, trial.number) if recording.read else None
        texts = {suite.sop_name: suite.sop_for(case)}
        for name, text in suite.procedures.items():
            texts[f"{name}.md"] = text
        journal = None
        if recording.write:
            journal = Journal(
                recording.store.folder / next(recording.store.names(trial.case.id, trial.number))
            )
        context = ReplayContext(
            store=recording.store,
            redactor=self.limits.redactor,
            origins=Origins(texts, case.inputs, parts.tools.log),
            allow_live=self.limits.guard is not None,
            timeout=self.timeout,
            tools_version=suite.tools_version() if suite.tools_version else "",
            data_digest=lambda: data_digest(case.data, suite.tools(case).context.state),
            journal=journal,
        )

        def is_unforeseen() -> bool:
            return recorded is not None and recorded.input_digest == self.input_digest(suite, case)

        return Gateway(Player(recorded, context), self.limits, TimeLimit(self.timeout), is_unforeseen)

    def _play(
        self, trial: Trial, parts: Parts, recording: Recording, gateway: Gateway
    ) -> tuple[Episode, RunFacts]:
        """Play the case and write its recording. Raise if it ended in a way that cannot be judged."""
        reference = None
        # With a database the reference goes first, since its tools may read it.
        if parts.database and (reference := self._reference(parts)):
            parts.database.require_unchanged()
        # A reference agent is the user's code too, and may change what it sent before.
        with_keys = not parts.is_users_agent and trial.setup.agent != "reference"
        model = CaseModel(parts.model, gateway, "agent", parts.suite.is_over, with_keys)
        episode, ending = self._run_agent(parts, gateway, model)
        if ending is not None and not isinstance(ending, Incomplete):
            raise ending
        player = gateway.player
        played = "" if model.unrecorded_replies else player.known_replies_digest
        played = played or replies_digest(model.replies or gateway.recorded_replies("user"))
        try:
            if parts.database:
                parts.database.finish(parts.tools, gateway)
        finally:
            if recording.write:
                inputs = self.input_digest(parts.suite, parts.case)
                cassette = Cassette(trial.case.id, input_digest=inputs, replies_digest=played)
                cassette.database_changes = parts.database.changes if parts.database else None
                cassette.other_connections = gateway.other_connections
                name = next(recording.store.names(trial.case.id, trial.number))
                player.save(name, cassette, ending, len(parts.tools.log))

        if player.volatile.recorded_values:
            episode = replace(episode, state=with_values(episode.state, player.volatile.recorded_values))
        if parts.is_users_agent:
            episode = observed(episode, gateway, parts.suite, parts.case, parts.tools, parts.model)
        if parts.process:
            episode = with_unseen_tools(episode, gateway, parts.suite, parts.tools)
        if parts.suite.reference:
            episode = replace(episode, reference=reference or self._reference(parts) or episode)
        facts = _usage_facts(trial, gateway)
        facts["replies_digest"] = played
        facts["warnings"] = warnings_on(episode, gateway, played, parts.suite, parts.is_users_agent)
        if player.recorded and player.unplayed and not model.unrecorded_replies:
            facts["recording_digest"] = player.recorded.replies_digest
        if self.transcripts:
            facts["transcript"] = steps_of(episode.transcript)
        return episode, facts

    def _guarding_checks(self, suite: Suite) -> AbstractContextManager[None]:
        if self.check_guard and checks_beyond_the_answer(suite):
            return self.check_guard.active()
        return nullcontext()

    def _run_agent(self, parts: Parts, gateway: Gateway, model: CaseModel) -> Played:
        plays_users = self.user_model or parts.model
        user_model = CaseModel(plays_users, gateway, "user") if plays_users else NoModel()
        models = ModelAccess(model, user_model, gateway)

        def play_with(agent: Agent) -> Played:
            intercepting = self.intercepting() if parts.may_have_a_client else nullcontext()
            with self.cases.connected(gateway), intercepting:
                return play(parts.suite, parts.case, agent, parts.tools, models, gateway.time_limit)

        if parts.process:
            return parts.process.play(parts.agent, parts.tools, gateway, play_with)
        return play_with(parts.agent)

    def _reference(self, parts: Parts) -> Episode | None:
        """Play the reference agent, if the suite has one and it is not the agent under test."""
        if parts.suite.reference is None or parts.agent is parts.suite.reference():
            return None
        return reference_episode(parts.suite, parts.case, self.timeout)

    def _redacted(self, result: CaseResult, quoted: tuple[object, ...] = ()) -> CaseResult:
        if "..." in result.reason:
            # No pattern matches a secret that the reason cut in two, so look at what it quotes.
            sources = map(repr, (result.calls, result.reference_calls, *quoted))
            result = replace(result, reason=self.limits.redactor.scrub_quotes(result.reason, sources))
        texts = {name: getattr(result, name) for name in _HOLD_USERS_TEXT if getattr(result, name)}
        scrubbed = self.limits.redactor.scrub_data(texts)
        if result.constant and self.limits.redactor.scrub(result.constant) != result.constant:
            # Redacted, different answers would look like one constant that passes them all.
            result = replace(result, constant=None)
        return result if scrubbed is texts else replace(result, **scrubbed)


def _usage_facts(trial: Trial, gateway: Gateway) -> RunFacts:
    facts = RunFacts(
        usage=gateway.usage("agent"), user_usage=gateway.usage("user"), live_calls=gateway.player.live_calls
    )
    if not trial.setup.row.model:
        facts["called_models"] = tuple(
            sorted({call.model for call in gateway.calls_of("agent") if call.model})
        )
    return facts


def _evaluate(
    trial: Trial, parts: Parts, episode: Episode, judge: Judge | None, facts: RunFacts
) -> CaseResult:
    result = evaluate(parts.suite, parts.case, episode, trial.setup.row, trial.number, **facts)
    if result.case != trial.case.id:
        # The sop_case fixture gave a case with another id.
        result = replace(result, case=trial.case.id)
    if judge and judge.failure:
        raise judge.failure
    if judge is None or not judge.replies:
        return result
    if result.status != "passed" and fails_without_judge(parts.suite, parts.case, episode):
        return result
    return replace(result, judge_digest=replies_digest(judge.replies))


@lru_cache(maxsize=16)
def _digest_of_long_text(text: str) -> str:
    return digest(text)
