"""Runs one trial, recorded or live, and judges it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

from pytest_sopbench.checks.evaluate import described, judgement
from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.errors import CaseEnded, Incomplete, RunStopped, Stale, own_code
from pytest_sopbench.core.json_data import digest, shorten
from pytest_sopbench.core.messages import Message, Model, why_broken
from pytest_sopbench.core.prompt import opening
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.task import Agent
from pytest_sopbench.core.time_limit import TimeLimit
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.llm.cassettes.cassette import Cassette, find_cassette
from pytest_sopbench.llm.cassettes.changes import Origins
from pytest_sopbench.llm.cassettes.player import Player, ReplayContext
from pytest_sopbench.llm.cassettes.store import CassetteStore
from pytest_sopbench.llm.cassettes.volatile import data_digest
from pytest_sopbench.llm.current_case import CurrentCase
from pytest_sopbench.llm.gateway import Gateway, RunLimits
from pytest_sopbench.llm.models import CaseModel, CaseModels, SelectedModel
from pytest_sopbench.llm.transcripts import conversation, replies_digest, without_a_model
from pytest_sopbench.runner.play import NoModel, Played, play, reference_episode
from pytest_sopbench.runner.trial import Trial
from pytest_sopbench.runner.visibility import check_model, left_conversation, with_unseen_calls
from pytest_sopbench.runner.warnings import warnings_on_agent, warnings_on_replay, warnings_on_suite


class Parts(NamedTuple):
    """What the fixtures gave for one trial."""

    suite: Suite
    case: Case
    tools: ToolRegistry
    model: Model | None
    agent: Agent
    is_users_agent: bool

    @property
    def may_have_a_client(self) -> bool:
        """Whether code of the user's runs that could reach a model by itself."""
        return self.is_users_agent or not isinstance(self.model, (SelectedModel, type(None)))


class Store(NamedTuple):
    """Whether and where one trial's recording is read and written."""

    shelf: CassetteStore
    read: bool
    write: bool


@dataclass(frozen=True)
class Runner:
    terms: RunLimits
    cases: CurrentCase[Gateway]
    intercepting: Callable[[], AbstractContextManager[None]]
    user_model: Model | None = None
    timeout: float | None = None
    settings: str = ""
    """The model's settings as text, for the basis of recordings."""
    transcripts: bool = False

    def run(self, trial: Trial, parts: Parts, store: Store) -> tuple[Episode | None, CaseResult]:
        """There is no episode for a case that could not be judged."""
        link = None
        try:
            with own_code():
                link = self._link(trial, parts, store)
                episode, fields = self._judged(trial, parts, store, link)
        except CaseEnded as fault:
            if isinstance(fault, RunStopped) and link:
                link.end(fault)
            status = "stale" if isinstance(fault, Stale) else "error"
            episode, fields = None, {"status": status, "reason": str(fault), "detail": fault.detail}
        if link:
            fields |= {
                "usage": link.usage("agent"),
                "user_usage": link.usage("user"),
                "live_calls": link.tape.live_calls,
            }
        return episode, self.result(trial, **fields)

    def result(self, trial: Trial, **fields: Any) -> CaseResult:
        for name in ("reason", "detail", "calls", "reference_calls", "transcript", "warnings"):
            if fields.get(name):
                fields[name] = self.terms.privacy.scrub_data(fields[name])
        return CaseResult(*trial.setup.row, trial.case.id, trial.number, **fields)

    def basis(self, suite: Suite, case: Case) -> str:
        sop = _digest_of_long_text(suite.sop_for(case))
        return digest(f"{sop}{self.settings}{opening(case.inputs, suite.instruction or '', case.message)}", 8)

    def _link(self, trial: Trial, parts: Parts, store: Store) -> Gateway:
        suite, case = parts.suite, parts.case
        recorded = find_cassette(store.shelf, trial.case.id, trial.number) if store.read else None
        texts = {
            suite.sop_name: suite.sop_for(case),
            **{f"{name}.md": text for name, text in suite.procedures.items()},
        }
        version = suite.tools_version() if suite.tools_version else ""
        origins = Origins(texts, case.inputs, parts.tools.log)
        deck = ReplayContext(
            shelf=store.shelf,
            privacy=self.terms.privacy,
            origins=origins,
            tools_version=version,
            timeout=self.timeout,
            may_call_out=self.terms.guard is not None,
            data_digest=cache(lambda: data_digest(case.data, suite.tools(case).context.state)),
        )
        return Gateway(
            Player(recorded, deck),
            self.terms,
            TimeLimit(self.timeout),
            lambda: recorded is not None and recorded.basis == self.basis(suite, case),
        )

    def _judged(
        self, trial: Trial, parts: Parts, store: Store, link: Gateway
    ) -> tuple[Episode, dict[str, Any]]:
        model = CaseModel(parts.model, link, "agent", parts.suite.is_over)
        played = self._play(parts, link, model)
        if played.ending is not None and not isinstance(played.ending, Incomplete):
            raise played.ending
        replies = [reply for _, reply in link.exchanges] or model.unrecorded_replies
        said = replies_digest(replies or link.user_replies)
        if store.write:
            name = next(store.shelf.names(trial.case.id, trial.number))
            cassette = Cassette(trial.case.id, basis=self.basis(parts.suite, parts.case), replies_digest=said)
            link.tape.save(name, cassette, played.ending, len(parts.tools.log))
        if parts.is_users_agent:
            _check_users_agent(parts, played, link, replies)
        episode = played.episode(parts.suite, parts.tools, messages=model.messages, model_calls=len(replies))
        if parts.is_users_agent:
            unwrapped = set(parts.suite.agent_tools) - parts.tools.wrapped.keys() - parts.tools.tools.keys()
            episode = with_unseen_calls(episode, replies, link.unreadable, unwrapped)
        episode = self._with_reference(parts, episode)
        fields = judgement(parts.suite, parts.case, episode)
        fields |= {"calls": described(episode.log), "replies_digest": said}
        if link.tape.recorded and link.tape.unplayed and not model.unrecorded_replies:
            fields["recording_digest"] = link.tape.recorded.replies_digest
        return episode, fields | self._remarks(
            parts, episode, link, said, missed=fields["status"] != "passed"
        )

    def _with_reference(self, parts: Parts, episode: Episode) -> Episode:
        suite = parts.suite
        if suite.reference is None:
            return episode
        if parts.agent is suite.reference():
            return replace(episode, reference=episode)
        return replace(episode, reference=reference_episode(suite, parts.case, self.timeout))

    def _remarks(
        self, parts: Parts, episode: Episode, link: Gateway, said: str, missed: bool
    ) -> dict[str, Any]:
        """The fields of a result that help a reader and decide nothing."""
        remarks: dict[str, Any] = {
            "warnings": [*warnings_on_replay(episode, link, said), *warnings_on_suite(episode)]
        }
        if parts.is_users_agent and episode.finished:
            remarks["warnings"] += warnings_on_agent(episode, parts.suite.user is not None)
        if missed:
            calls = enumerate(episode.log, 1)
            failed = [f"call {number} failed: {shorten(call.text)}" for number, call in calls if call.error]
            if link.tape.recorded_timeout():
                failed.insert(
                    0, "a recorded time-out was replayed; to try again, give a longer --sop-timeout"
                )
            remarks["detail"] = "\n".join(failed[:3])
        if self.transcripts:
            prompt = opening(parts.case.inputs, "", parts.case.message)
            remarks["transcript"] = conversation(link.exchanges) or without_a_model(prompt, episode)
        return remarks

    def _play(self, parts: Parts, link: Gateway, model: CaseModel) -> Played:
        plays_users = self.user_model or parts.model
        outside = CaseModels(link, model, CaseModel(plays_users, link, "user") if plays_users else NoModel())
        parts.tools.observer = link
        try:
            with (
                self.cases.connected(link),
                self.intercepting() if parts.may_have_a_client else nullcontext(),
            ):
                return play(parts.suite, parts.case, parts.agent, parts.tools, outside, link.limit)
        finally:
            parts.tools.observer = None


def _check_users_agent(parts: Parts, played: Played, link: Gateway, replies: Sequence[Message]) -> None:
    """Hold a user's agent to what the built-in ones do by themselves."""
    if isinstance(parts.model, SelectedModel):
        check_model(parts.model, link.models_called)
    # Whatever the agent made of a reply that was cut off or refused, the model never finished.
    if played.ending is None and replies and (fault := why_broken(replies[-1])):
        played.ending = Incomplete(fault)
    if played.ending is None and parts.suite.scripted_turns:
        played.ending = left_conversation(played.dialogue, parts.suite.scripted_turns(parts.case))


@lru_cache(maxsize=16)
def _digest_of_long_text(text: str) -> str:
    return digest(text)
