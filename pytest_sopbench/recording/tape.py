"""One case's recording while the case runs: what it replays, what it adds, and whether it is kept."""

from __future__ import annotations

import threading
from collections import defaultdict, deque
from dataclasses import replace
from typing import Any, NamedTuple

from pytest_sopbench.episode import Call
from pytest_sopbench.errors import CaseEnded, Overflow, RunStopped, Stale, TimedOut
from pytest_sopbench.plain import canonical_json, digest
from pytest_sopbench.recording.cassette import Cassette, Interaction, write_cassette
from pytest_sopbench.recording.changes import Origins, what_changed
from pytest_sopbench.recording.compact import Compactor, expand, history_key
from pytest_sopbench.recording.privacy import Privacy
from pytest_sopbench.recording.request import Request
from pytest_sopbench.recording.shelf import Shelf


class Deck(NamedTuple):
    """What a tape needs to know of its case."""

    shelf: Shelf
    privacy: Privacy
    origins: Origins
    tools_version: str
    timeout: float | None
    may_call_out: bool


class Tape:
    """Thread-safe. ``recorded`` is what the file held, if there was one to use."""

    def __init__(self, recorded: Cassette | None, deck: Deck) -> None:
        self.recorded, self._deck = recorded, deck
        self.used: list[tuple[Request, Interaction]] = []
        self.live_calls = 0
        self.warnings: list[str] = []
        self._lock = threading.RLock()
        self._unplayed: dict[str, deque[Interaction]] = defaultdict(deque)
        self._old_results: dict[str, deque[dict[str, Any]]] = defaultdict(deque)
        self._results: list[dict[str, Any]] = []
        self._tool_calls = 0
        self._diverged = False
        self._last_missed: str | None = None
        for interaction in recorded.interactions if recorded else ():
            self._unplayed[interaction.digest].append(interaction)
        for result in (
            recorded.tool_results if recorded and recorded.tools_version == deck.tools_version else ()
        ):
            self._old_results[result["call"]].append(result)

    @property
    def unplayed(self) -> int:
        return 0 if self._diverged else sum(map(len, self._unplayed.values()))

    def replay(self, request: Request) -> Interaction | None:
        """The next recorded answer to this request. Raises the ending that was recorded at this point."""
        with self._lock:
            if waiting := self._unplayed.get(request.digest):
                self.used.append((request, waiting[0]))
                return waiting.popleft()
            ending = self._recorded_ending()
            if ending and ending["request"] == request.digest:
                raise Overflow() if ending["timeout"] is None else TimedOut(ending["timeout"])
            self._stop_where_time_ran_out()
            self._diverged, self._last_missed = True, request.digest
            return None

    def add(self, request: Request, interaction: Interaction) -> None:
        with self._lock:
            self.used.append((request, interaction))
            self.live_calls += 1
            if self._last_missed == request.digest:
                self._last_missed = None

    def before_tool(self) -> None:
        with self._lock:
            if self.recorded and self.recorded.ending:
                self._stop_where_time_ran_out()
            self._tool_calls += 1

    def _stop_where_time_ran_out(self) -> None:
        """The tool that was under way at the time limit would hang again."""
        ending = self._recorded_ending()
        if (
            ending
            and ending["request"] is None
            and not self.unplayed
            and self._tool_calls >= ending["tool_calls"]
        ):
            raise TimedOut(ending["timeout"])

    def after_volatile_tool(self, call: Call) -> Call:
        name = f"{call.tool} {digest(canonical_json(call.arguments), 8)}"
        with self._lock:
            if not self._diverged and self._old_results.get(name):
                result = self._old_results[name].popleft()
                if call.error and not result["error"]:
                    self.warnings.append(
                        f"the volatile tool {call.tool} now fails; its recorded result was used"
                    )
            else:
                text = self._deck.privacy.conceal_result(call.text)
                result = {
                    "call": name,
                    "text": text,
                    "is_json": call.is_json,
                    "error": call.error,
                    "succeeded": call.succeeded,
                }
            self._results.append(result)
        given: dict[str, Any] = result | {"text": self._deck.privacy.reveal_result(result["text"], call.text)}
        return replace(call, **{key: value for key, value in given.items() if key != "call"})

    def recorded_timeout(self) -> TimedOut | None:
        """A case that ran out of time after its last model call must not pass in a faster replay."""
        ending = self._recorded_ending()
        return (
            TimedOut(ending["timeout"])
            if ending and ending["timeout"] is not None and not self.unplayed
            else None
        )

    def _recorded_ending(self) -> dict[str, Any] | None:
        ending = self.recorded.ending if self.recorded and not self._diverged else None
        limit = self._deck.timeout
        if (
            ending
            and ending["timeout"] is not None
            and self._deck.may_call_out
            and limit
            and limit > ending["timeout"]
        ):
            return None
        return ending

    def why_stale(self, request: Request) -> Stale:
        if self.recorded is None:
            return Stale("no recording for this model and agent")
        stale = self._difference(self.recorded, request)
        return Stale(self._deck.privacy.scrub(str(stale)), self._deck.privacy.scrub(stale.detail))

    def _difference(self, recorded: Cassette, request: Request) -> Stale:
        left = {id(each) for waiting in self._unplayed.values() for each in waiting}
        indexes = [index for index, each in enumerate(recorded.interactions) if id(each) in left]
        if not indexes:
            return Stale("the agent made more calls than were recorded")
        indexes = [index for index in indexes if recorded.interactions[index].path == request.path]
        if not indexes:
            return Stale(f"the agent now calls {request.path}")
        try:
            bodies = expand(recorded.interactions[: indexes[-1] + 1], self._deck.shelf.shared)
        except (OSError, ValueError, LookupError, TypeError):
            return Stale(
                f"the request changed, and {self._deck.shelf.shared} lacks the text that would show how"
            )
        alike = [bodies[index] for index in indexes if _length(bodies[index]) == _length(request.body)]
        body = self._deck.privacy.scrub_data(request.body)
        return what_changed(alike[0] if alike else bodies[indexes[0]], body, self._deck.origins)

    def save(self, name: str, cassette: Cassette, ending: CaseEnded | None, tool_calls: int) -> None:
        """Write the file if the case has anything new. Only a judged case gets here."""
        ended = self._ending_to_store(ending, tool_calls)
        if not self.live_calls and not (ended and self._last_missed) and not self._timed_out_before(ended):
            return
        scrub = self._deck.privacy.scrub
        compactor = Compactor(self._deck.shelf.shared, map(scrub, self._deck.origins.texts.values()))
        try:
            interactions = [
                replace(
                    each,
                    uri=replace(request, path=scrub(request.path)).uri,
                    body=compactor.shorten(self._deck.privacy.scrub_data(request.body), each.content),
                )
                for request, each in self.used
            ]
            whole = replace(
                cassette,
                interactions=interactions,
                ending=ended,
                tool_results=self._results,
                tools_version=self._deck.tools_version,
            )
            write_cassette(self._deck.shelf.folder / name, whole)
        except OSError as error:
            raise RunStopped(
                f"cannot write recordings in {self._deck.shelf.folder} ({error.strerror}). "
                "Choose another folder with --sop-cassettes=DIR."
            ) from None

    def _timed_out_before(self, ended: dict[str, Any] | None) -> bool:
        """Whether a longer limit has now outlived the recorded time-out."""
        old = self.recorded.ending if self.recorded else None
        return bool(old and old != ended and not self._diverged and self._recorded_ending() is None)

    def _ending_to_store(self, ending: CaseEnded | None, tool_calls: int) -> dict[str, Any] | None:
        if not isinstance(ending, (TimedOut, Overflow)):
            return None
        timeout = ending.seconds if isinstance(ending, TimedOut) else None
        return {"request": self._last_missed, "tool_calls": tool_calls, "timeout": timeout}


def _length(body: Any) -> int:
    return len(body[key]) if (key := history_key(body)) else 0
