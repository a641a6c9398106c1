"""The model that judges one trial. Each criterion has a recording of its own."""

from __future__ import annotations

import threading
from dataclasses import replace

from pytest_sopbench.checks.judge_prompt import (
    Finding,
    VoidReplyError,
    question,
    read_finding,
    second_question,
    transcript_text,
)
from pytest_sopbench.checks.rules.phrases import excerpt
from pytest_sopbench.core.episode import Episode, Judgement, Verdict
from pytest_sopbench.core.errors import CaseEnded, InfrastructureError, RunStopped, Stale
from pytest_sopbench.core.messages import NO_USAGE, Message
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.core.suite import Case
from pytest_sopbench.llm.cassettes.cassette import Cassette, find_cassette
from pytest_sopbench.llm.cassettes.changes import Origins
from pytest_sopbench.llm.cassettes.context import ReplayContext
from pytest_sopbench.llm.cassettes.judges import judge_name, judges_store
from pytest_sopbench.llm.cassettes.player import Player
from pytest_sopbench.llm.cassettes.store import CassetteStore
from pytest_sopbench.llm.gateway import Gateway, RunLimits
from pytest_sopbench.llm.models import RecordedModel, SelectedModel
from pytest_sopbench.llm.transcripts import replies_digest
from pytest_sopbench.runner.trial import Recording, Trial


class Judge:
    """Answers ``episode.judge``, and counts what that took."""

    def __init__(
        self, model: SelectedModel, limits: RunLimits, trial: Trial, case: Case, recording: Recording
    ) -> None:
        self.usage = NO_USAGE
        self.live_calls = 0
        self.replies: list[Message] = []
        self.failure: CaseEnded | None = None
        """The first reason why there was no verdict, in case a check swallows it."""
        self._model = model
        self._limits = limits
        self._trial = trial
        self._case = case
        self._recording = recording
        self._criteria = {rule.criterion for rule in trial.setup.suite.judged_rules}
        self._verdicts: dict[str, Verdict] = {}
        self._lock = threading.Lock()

    def __call__(self, episode: Episode, criterion: str) -> Verdict:
        with self._lock:
            if criterion not in self._verdicts:
                try:
                    finding = self._recorded_finding(criterion, transcript_text(self._case, episode))
                except CaseEnded as ending:
                    self.failure = self.failure or _as_the_judges(ending)
                    raise self.failure from None
                self._verdicts[criterion] = _verdict(finding)
            return self._verdicts[criterion]

    def counted_in(self, result: CaseResult) -> CaseResult:
        return replace(result, judge_usage=self.usage, live_calls=result.live_calls + self.live_calls)

    def _recorded_finding(self, criterion: str, transcript: str) -> Finding:
        case_id, number = self._trial.case.id, self._trial.number
        name = judge_name(self._model.name)
        store = judges_store(self._recording.store, name, criterion, criterion in self._criteria)
        context = ReplayContext(store, self._limits.redactor, Origins({}), self._limits.guard is not None)
        player = Player(self._find_cassette(store), context)
        gateway = Gateway(player, self._limits)
        # Only a recording that ends in a verdict has a digest.
        cassette = Cassette(case_id)
        try:
            finding = _ask(RecordedModel(self._model.provider, gateway, "judge"), criterion, transcript)
            cassette.replies_digest = replies_digest(gateway.recorded_replies("judge"))
            return finding
        finally:
            self.usage += gateway.usage("judge")
            self.live_calls += player.live_calls
            self.replies += gateway.recorded_replies("judge")
            if self._recording.write:
                player.save(next(store.names(case_id, number)), cassette)

    def _find_cassette(self, store: CassetteStore) -> Cassette | None:
        # A transcript that is recorded anew, and has not changed, keeps its verdict.
        if not (self._recording.read or self._recording.write):
            return None
        cassette = find_cassette(store, self._trial.case.id, self._trial.number)
        if cassette and not cassette.replies_digest and self._limits.guard:
            return None
        return cassette


def _ask(model: RecordedModel, criterion: str, transcript: str) -> Finding:
    messages = question(criterion, transcript)
    reply = model.complete(messages)
    try:
        return read_finding(reply, transcript)
    except VoidReplyError as fault:
        reply = model.complete(second_question(messages, reply, fault))
    try:
        return read_finding(reply, transcript)
    except VoidReplyError as fault:
        raise InfrastructureError(
            f"asked twice, it gave no reply that can be used ({fault}). Run live again, or use another model."
        ) from None


def _verdict(finding: Finding) -> Verdict:
    reason = f"the judge says: {finding.reason or ('pass' if finding.passed else 'fail')}"
    if finding.quote:
        reason += f" ({excerpt(finding.quote)})"
    return Judgement("judge", finding.passed, reason)


def _as_the_judges(ending: CaseEnded) -> CaseEnded:
    """Whatever befalls the judge, such as a transcript that is too long for it, is not the agent's miss."""
    if isinstance(ending, Stale):
        return Stale("the judge has no recording for this criterion and transcript", ending.detail)
    if isinstance(ending, RunStopped):
        return ending
    return InfrastructureError(f"the judge gave no verdict: {ending}")
