"""A case's one way to models: every call is counted here, and replayed or paid for."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pytest_sopbench.core.episode import Call
from pytest_sopbench.core.errors import (
    CaseEnded,
    Finished,
    Incomplete,
    InfrastructureError,
    Refused,
    RunStopped,
    Stale,
    Throttled,
    TimedOut,
    as_ending,
)
from pytest_sopbench.core.messages import NO_USAGE, Message, ToolSpec, Usage
from pytest_sopbench.core.time_limit import TimeLimit
from pytest_sopbench.core.transcript import Transcript
from pytest_sopbench.llm.budget import Guard
from pytest_sopbench.llm.cassettes.player import Player
from pytest_sopbench.llm.dialect import Tokens
from pytest_sopbench.llm.prices import Prices
from pytest_sopbench.llm.redactor import Redactor
from pytest_sopbench.llm.request import Request
from pytest_sopbench.llm.signed import SignedTexts


class RunLimits(NamedTuple):
    """What holds for every case of a run. With no guard, nothing may call out."""

    guard: Guard | None
    redactor: Redactor
    prices: Prices
    max_steps: int


@dataclass(slots=True)
class ModelCall:
    """One answered call to a model, live or replayed."""

    role: str
    model: str
    recorded_reply: Message
    """The reply as it counts in the digest by which two runs are known to have had the same replies."""
    tokens: Tokens
    cost: float | None
    seconds: float


class Gateway:
    """The state that a case's exchanges share.

    Use it as a context manager around each call. That refuses the call once the case has ended, and
    remembers an ending in case the agent swallows it.
    """

    def __init__(
        self,
        player: Player,
        limits: RunLimits,
        time_limit: TimeLimit | None = None,
        is_unforeseen: Callable[[], bool] = bool,
    ) -> None:
        self.player = player
        self.limits = limits
        self.time_limit = time_limit or TimeLimit(None)
        self.transcript = Transcript()
        self.calls: list[ModelCall] = []
        self.offered_tools: dict[str, ToolSpec] = {}
        """The tools that the agent's requests told a model of."""
        self.unreadable: list[str] = []
        """The agent's model replies that are in no format that we know."""
        self.toolless_replies: list[str] = []
        """The texts of models that were offered no tools, and other services' answers that name a model."""
        self.hosted_calls: list[str] = []
        """The tools that a provider called for the agent's model."""
        self.other_connections: dict[str, bool] = {}
        """Where else than to the proxy the agent's process connected, and whether a provider is there."""
        self.unanswered: dict[str, CaseEnded] = {}
        """For each request that was sent and has no good answer yet, how the case ends if none comes."""
        self.retrying: set[str] = set()
        self.signed_texts = SignedTexts()
        self._is_unforeseen = is_unforeseen
        self._admitted = False
        self._steps: dict[str, int] = {}
        self._ending: CaseEnded | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        if self._ending is not None:
            raise self._ending

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, CaseEnded):
            self.end(error)
        elif isinstance(error, Exception):
            ending = as_ending(error)
            self.end(ending)
            raise ending from None

    def end(self, ending: CaseEnded) -> None:
        """End the case, unless it has ended already. ``RunStopped`` stops the other cases too."""
        if isinstance(ending, Refused) and self._ending is None:
            ending = self._counted(ending)
        if isinstance(ending, RunStopped):
            ending.args = (self.limits.redactor.scrub(str(ending)),)
            if self.limits.guard:
                self.limits.guard.stop(ending)
        with self._lock:
            self._ending = self._ending or ending

    @property
    def has_ended(self) -> bool:
        return self._ending is not None

    def settle(self, agents_ending: CaseEnded | None) -> CaseEnded | None:
        """Close the gateway. Return how the case really ended, whatever the agent swallowed."""
        if isinstance(agents_ending, RunStopped):
            self.end(agents_ending)
        ending = self._ending or agents_ending
        self._ending = self._ending or Finished("the case is over")
        if isinstance(ending, TimedOut) and self.retrying:
            cause = "the time limit ran out while the provider was failing. Run again later."
            return InfrastructureError(cause)
        if isinstance(ending, (Stale, InfrastructureError, TimedOut)):
            return ending
        failure = next(iter(self.unanswered.values()), None)
        if isinstance(failure, Refused):
            return self._counted(failure)
        return failure or self.player.recorded_timeout() or ending

    def _counted(self, refusal: Refused) -> InfrastructureError:
        refusal.args = (self.limits.redactor.scrub(str(refusal)),)
        return self.limits.guard.note_refusal(refusal) if self.limits.guard else refusal

    def before_tool(self, name: str) -> None:
        with self:
            self.player.before_tool()

    def after_volatile_tool(self, call: Call) -> Call:
        return self.player.after_volatile_tool(call)

    def count_step(self, route: str) -> None:
        """Count a model call, and raise ``Incomplete`` past ``--sop-max-steps``.

        Routes are counted apart because ``task.model`` may call an HTTP client.
        """
        with self._lock:
            steps = self._steps[route] = self._steps.get(route, 0) + 1
        if steps > self.limits.max_steps:
            raise Incomplete(f"limit of {self.limits.max_steps} model calls reached")

    def admit(self, request: Request) -> None:
        """Raise unless this request, which the recording does not hold, may be sent."""
        guard = self.limits.guard
        if guard is None:
            raise self.player.why_stale(request)
        if self._admitted:
            guard.check_not_stopped()
            return
        with self.time_limit.paused():
            guard.admit(self._is_unforeseen())
        self._admitted = True

    def wait_for_turn(self, model: str) -> None:
        """Wait while the run is throttled. That time is not the agent's."""
        guard = self.limits.guard
        if guard is None or not guard.limiter.is_pacing(model):
            return

        def check() -> None:
            with self:
                guard.check_not_stopped()

        with self.time_limit.paused():
            guard.limiter.wait_for_turn(model, check)

    def note_throttling(self, model: str, refusal: Throttled, sent_at: float) -> None:
        if self.limits.guard:
            self.limits.guard.limiter.note_refusal(model, refusal, sent_at)

    def charge(self, model: str, tokens: Tokens) -> float | None:
        """Add a live call to what the run has spent, and return its cost."""
        with self.time_limit.paused():
            cost = self.limits.prices.cost(model, tokens)
        if self.limits.guard:
            self.limits.guard.charge(model, cost)
            self.limits.guard.limiter.note_success(model)
        return cost

    def note_offer(self, tools: Sequence[ToolSpec], reply: Message | None) -> None:
        """Note the tools that a request of the agent's offered or, if it offered none, the reply's text."""
        for spec in tools:
            self.offered_tools[spec.name] = spec
        if reply and not tools:
            self.toolless_replies.append(reply.text)

    def calls_of(self, role: str) -> list[ModelCall]:
        return [call for call in self.calls if call.role == role]

    def recorded_replies(self, role: str) -> list[Message]:
        return [call.recorded_reply for call in self.calls if call.role == role]

    def usage(self, role: str) -> Usage:
        calls = self.calls_of(role)
        if not calls:
            return NO_USAGE
        sent = cached = received = 0
        costs, seconds = [], []
        for call in calls:
            sent += call.tokens.input
            cached += call.tokens.cache_read
            received += call.tokens.output
            seconds.append(call.seconds)
            if call.cost is not None:
                costs.append(call.cost)
        cost = math.fsum(costs) if len(costs) == len(calls) else None
        return Usage(len(calls), sent, cached, received, cost, math.fsum(seconds))
