"""Runs one trial, recorded or live, and judges it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from pytest_sopbench.episode import Episode
from pytest_sopbench.errors import CaseEnded, Incomplete, RunStopped, SopError, Stale
from pytest_sopbench.messages import Message, Model, why_broken
from pytest_sopbench.opening import opening
from pytest_sopbench.plain import digest, shorten
from pytest_sopbench.recording.cassette import Cassette, find_cassette
from pytest_sopbench.recording.changes import Origins
from pytest_sopbench.recording.shelf import Shelf
from pytest_sopbench.recording.switchboard import Switchboard
from pytest_sopbench.recording.tape import Deck, Tape
from pytest_sopbench.recording.transcripts import conversation, replies_digest, without_a_model
from pytest_sopbench.results import CaseResult
from pytest_sopbench.running.case_model import CaseModel, CaseOutside, SelectedModel
from pytest_sopbench.running.doubts import doubts_about_agent, doubts_about_replay, doubts_about_suite
from pytest_sopbench.running.judge import described, judgement
from pytest_sopbench.running.link import Link, Terms
from pytest_sopbench.running.play import NoModel, Played, play, reference_episode
from pytest_sopbench.running.time_limit import TimeLimit
from pytest_sopbench.running.trial import Trial
from pytest_sopbench.suite import Case, Suite
from pytest_sopbench.task import Agent
from pytest_sopbench.tools.registry import ToolRegistry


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

    shelf: Shelf
    read: bool
    write: bool


@dataclass(frozen=True)
class Runner:
    terms: Terms
    cases: Switchboard[Link]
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
            link = self._link(trial, parts, store)
            episode, fields = self._judged(trial, parts, store, link)
        except (CaseEnded, SopError) as fault:
            if isinstance(fault, RunStopped) and link:
                link.end(fault)
            status = "stale" if isinstance(fault, Stale) else "error"
            detail = fault.detail if isinstance(fault, CaseEnded) else ""
            episode, fields = None, {"status": status, "reason": str(fault), "detail": detail}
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

    def _link(self, trial: Trial, parts: Parts, store: Store) -> Link:
        suite, case = parts.suite, parts.case
        recorded = find_cassette(store.shelf, trial.case.id, trial.number) if store.read else None
        texts = {
            suite.sop_name: suite.sop_for(case),
            **{f"{name}.md": text for name, text in suite.procedures.items()},
        }
        version = suite.tools_version() if suite.tools_version else ""
        origins = Origins(texts, case.inputs, parts.tools.log)
        deck = Deck(
            store.shelf, self.terms.privacy, origins, version, self.timeout, self.terms.guard is not None
        )
        return Link(
            Tape(recorded, deck),
            self.terms,
            TimeLimit(self.timeout),
            lambda: recorded is not None and recorded.basis == self.basis(suite, case),
        )

    def _judged(self, trial: Trial, parts: Parts, store: Store, link: Link) -> tuple[Episode, dict[str, Any]]:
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
        played.ending = played.ending or _passed_on_a_broken_reply(played, replies)
        episode = self._episode(parts, played, link, messages=model.messages, model_calls=len(replies))
        fields = judgement(parts.suite, parts.case, episode)
        fields |= {"calls": described(episode.log), "replies_digest": said}
        if link.tape.recorded and link.tape.unplayed and not model.unrecorded_replies:
            fields["recording_digest"] = link.tape.recorded.replies_digest
        return episode, fields | self._remarks(parts, episode, link, missed=fields["status"] != "passed")

    def _episode(self, parts: Parts, played: Played, link: Link, **observed: Any) -> Episode:
        suite = parts.suite
        if parts.is_users_agent:
            observed["unseen"] = link.unseen_calls([call.tool for call in parts.tools.log], not played.ending)
        episode = played.episode(suite, parts.tools, **observed)
        if suite.reference is None:
            return episode
        if parts.agent is suite.reference():
            return replace(episode, reference=episode)
        return replace(episode, reference=reference_episode(suite, parts.case, self.timeout))

    def _remarks(self, parts: Parts, episode: Episode, link: Link, missed: bool) -> dict[str, Any]:
        """The fields of a result that help a reader and decide nothing."""
        remarks: dict[str, Any] = {
            "warnings": [*doubts_about_replay(episode, link), *doubts_about_suite(episode)]
        }
        if parts.is_users_agent and episode.finished:
            remarks["warnings"] += doubts_about_agent(parts.suite, parts.case, parts.model, episode, link)
        if missed:
            calls = enumerate(episode.log, 1)
            failed = [f"call {number} failed: {shorten(call.text)}" for number, call in calls if call.error]
            remarks["detail"] = "\n".join(failed[:3])
        if self.transcripts:
            prompt = opening(parts.case.inputs, "", parts.case.message)
            remarks["transcript"] = conversation(link.exchanges) or without_a_model(prompt, episode)
        return remarks

    def _play(self, parts: Parts, link: Link, model: CaseModel) -> Played:
        plays_users = self.user_model or parts.model
        outside = CaseOutside(link, model, CaseModel(plays_users, link, "user") if plays_users else NoModel())
        parts.tools.witness = link
        try:
            with (
                self.cases.connected(link),
                self.intercepting() if parts.may_have_a_client else nullcontext(),
            ):
                return play(parts.suite, parts.case, parts.agent, parts.tools, outside, link.limit)
        finally:
            parts.tools.witness = None


def _passed_on_a_broken_reply(played: Played, replies: Sequence[Message]) -> Incomplete | None:
    """A user's agent may return a cut-off or refused reply as if it were an answer."""
    if replies and (fault := why_broken(replies[-1])) and played.answer == replies[-1].text:
        return Incomplete(fault)
    return None


@lru_cache(maxsize=16)
def _digest_of_long_text(text: str) -> str:
    return digest(text)
