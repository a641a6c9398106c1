"""A case's link to models: every call is counted, replayed or paid for here."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from pytest_sopbench.core.episode import Call
from pytest_sopbench.core.errors import (
    CaseEnded,
    Finished,
    Incomplete,
    InfrastructureError,
    RunStopped,
    Stale,
    TimedOut,
    as_ending,
)
from pytest_sopbench.core.json_data import compact_json, shorten
from pytest_sopbench.core.messages import NO_USAGE, Message, Usage
from pytest_sopbench.core.time_limit import TimeLimit
from pytest_sopbench.core.tools.registry import unrecorded
from pytest_sopbench.llm.budget import Guard
from pytest_sopbench.llm.cassettes.cassette import JSON, Interaction, damaged
from pytest_sopbench.llm.cassettes.player import Player
from pytest_sopbench.llm.dialects.base import Tokens
from pytest_sopbench.llm.dialects.streams import events_of
from pytest_sopbench.llm.faults import on_passing_fault
from pytest_sopbench.llm.prices import Prices
from pytest_sopbench.llm.provider import Provider
from pytest_sopbench.llm.redactor import Redactor
from pytest_sopbench.llm.request import Request, without_account
from pytest_sopbench.llm.transcripts import reply_in


class RunLimits(NamedTuple):
    """What holds for every case of a run. With no guard, nothing may call out."""

    guard: Guard | None
    privacy: Redactor
    prices: Prices
    max_steps: int


class Gateway:
    def __init__(
        self, tape: Player, terms: RunLimits, limit: TimeLimit, is_unforeseen: Callable[[], bool]
    ) -> None:
        self.tape, self.terms, self.limit = tape, terms, limit
        self.exchanges: list[tuple[Any, Message]] = []
        self.unreadable: list[str] = []
        """The agent's model replies that are in no format that we know."""
        self._asked: list[list[str]] = []
        self.user_replies: list[Message] = []
        self._used: dict[str, list[tuple[Tokens, float | None, float]]] = {"agent": [], "user": []}
        self.models_called: set[str] = set()
        self.unanswered: dict[str, CaseEnded] = {}
        self.faltering: set[str] = set()
        """The requests that have met a fault and are being tried again."""
        self._is_unforeseen = is_unforeseen
        self._admitted = False
        self._steps: dict[str, int] = {}
        self._ended: CaseEnded | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        """Around each call: refuses it once the case has ended."""
        if self._ended is not None:
            raise self._ended

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Remembers the first ending, since an agent may swallow it. Any other exception is our fault."""
        if isinstance(error, Exception):
            ending = as_ending(error)
            self.end(ending)
            raise ending from None
        if isinstance(error, CaseEnded):
            self.end(error)

    def end(self, ending: CaseEnded) -> None:
        if isinstance(ending, RunStopped):
            ending.args = (self.terms.privacy.scrub(str(ending)),)
            if self.terms.guard:
                self.terms.guard.stop(ending)
        with self._lock:
            self._ended = self._ended or ending

    def settle(self, ending: CaseEnded | None) -> CaseEnded | None:
        if isinstance(ending, RunStopped):
            self.end(ending)
        first, self._ended = self._ended, self._ended or Finished("the case is over")
        ending = first or ending
        if isinstance(ending, TimedOut) and self.faltering:
            return InfrastructureError(
                "the time limit ran out while the provider was failing. Run again later."
            )
        if isinstance(ending, (Stale, InfrastructureError, TimedOut)):
            return ending
        failed = next(iter(self.unanswered.values()), None)
        return failed or self.tape.recorded_timeout() or ending

    def before_tool(self, name: str) -> None:
        with self:
            self.tape.before_tool()

    def note_calls(self, reply: Message) -> None:
        """Remember which calls a reply asks for, until each has run."""
        with self._lock:
            self._asked.append([call.name for call in reply.calls])

    def reply_that_asked_for(self, name: str) -> int | None:
        with self._lock:
            for number in reversed(range(len(self._asked))):
                if name in self._asked[number]:
                    self._asked[number].remove(name)
                    return number
        return None

    def after_volatile_tool(self, call: Call) -> Call:
        return self.tape.after_volatile_tool(call)

    def count_step(self, way: str) -> None:
        """Each way to a model counts for itself, since one may lead through another."""
        with self._lock:
            steps = self._steps[way] = self._steps.get(way, 0) + 1
        if steps > self.terms.max_steps:
            raise Incomplete(f"limit of {self.terms.max_steps} model calls reached")

    def recorded(self, masked: Request) -> Interaction | None:
        """The recorded answer, or ``None`` if the request may be sent."""
        interaction = self.tape.replay(masked)
        if interaction is None:
            self._admit(masked)
        return interaction

    def _admit(self, request: Request) -> None:
        guard = self.terms.guard
        if guard is None:
            raise self.tape.why_stale(request)
        if self._admitted:
            guard.check_not_stopped()
        else:
            with self.limit.paused():
                guard.admit(self._is_unforeseen())
            self._admitted = True

    def paid_for(self, masked: Request, interaction: Interaction, tokens: Tokens) -> None:
        if masked.is_model_call:
            with self.limit.paused():
                interaction.cost = self.terms.prices.cost(masked.model, tokens)
            if self.terms.guard:
                self.terms.guard.charge(masked.model, interaction.cost)
        self.faltering.discard(masked.digest)
        self.tape.add(masked, interaction)

    def note(self, masked: Request, interaction: Interaction, reply: Message, tokens: Tokens) -> None:
        model = masked.model
        own_cost = self.terms.prices.own_cost(model, tokens)
        cost = interaction.cost if own_cost is None else own_cost
        self._used[interaction.party].append((tokens, cost, interaction.seconds))
        if interaction.party == "agent":
            self.exchanges.append((masked.body, reply))
            self.models_called.add(model)
            self.note_calls(reply)
        else:
            self.user_replies.append(reply)

    def note_unreadable(self, masked: Request, interaction: Interaction) -> None:
        content = interaction.content
        if isinstance(content, bytes) and "eventstream" in interaction.content_type:
            content = compact_json(events_of(content))
        self.unreadable.append(str(content))
        # A reply in a format that we cannot read still tells one recording from another.
        self.note(masked, interaction, Message("assistant", str(interaction.content)), Tokens())

    def usage(self, party: str) -> Usage:
        if not self._used[party]:
            return NO_USAGE
        tokens, costs, seconds = zip(*self._used[party], strict=True)
        sent, cached, _, received = map(sum, zip(*tokens, strict=True))
        return Usage(
            len(tokens),
            sent,
            cached,
            received,
            None if None in costs else math.fsum(costs),
            math.fsum(seconds),
        )

    def complete(self, provider: Provider, body: dict[str, Any], party: str) -> Message:
        """The fast path: no patching and, in replay, no SDK."""
        request = Request.of("POST", without_account(provider.path), body, provider.api)
        masked = self.terms.privacy.masked(request)
        interaction = self.recorded(masked) or self._send(provider, request, masked, party)
        read = reply_in(self.terms.privacy.reveal(str(interaction.content), request), JSON)
        if read is None:
            raise damaged(
                self.tape.recorded.path if self.tape.recorded else None, "a response is not a model's reply"
            )
        self.note(masked, interaction, *read)
        return read[0]

    def _send(self, provider: Provider, request: Request, masked: Request, party: str) -> Interaction:
        token = unrecorded.set(True)
        listening = on_passing_fault.set(lambda: self.faltering.add(masked.digest))
        try:
            with self.limit.paused():
                provider.prepare()
            started = time.monotonic()
            response = provider.send(request.body)
        finally:
            on_passing_fault.reset(listening)
            unrecorded.reset(token)
        seconds = round(time.monotonic() - started, 3)
        content = compact_json(self.terms.privacy.conceal(response, request))
        read = reply_in(content, JSON)
        if read is None:
            raise InfrastructureError(
                f"the provider's answer is not a model's reply: {shorten(content)}. Check the base URL."
            )
        interaction = Interaction("POST", masked.uri, "", content, seconds=seconds, party=party)
        self.paid_for(masked, interaction, read[1])
        return interaction
