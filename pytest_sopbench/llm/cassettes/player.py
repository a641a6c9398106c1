"""One case's recording while the case runs: what it replays, what it adds, and whether it is kept."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from pytest_sopbench.core.episode import Call
from pytest_sopbench.core.errors import CaseEnded, Overflow, RunStopped, Stale, TimedOut
from pytest_sopbench.llm.cassettes.cassette import Cassette, Interaction, write_cassette
from pytest_sopbench.llm.cassettes.changes import what_changed
from pytest_sopbench.llm.cassettes.compact import Compactor, expand, history_key
from pytest_sopbench.llm.cassettes.context import ReplayContext
from pytest_sopbench.llm.cassettes.matching import loose_digest
from pytest_sopbench.llm.cassettes.volatile_results import VolatileResults
from pytest_sopbench.llm.digest import request_digest
from pytest_sopbench.llm.request import Request, recorded_uri


class Player:
    """Replays one recording and collects the next. Thread-safe. ``recorded`` is what the file held."""

    def __init__(self, recorded: Cassette | None, context: ReplayContext) -> None:
        self.recorded = recorded
        self.used: list[tuple[Request, Interaction]] = []
        self.live_calls = 0
        self.has_replayed_a_service = False
        self.volatile = VolatileResults(recorded, context)
        self.digests: dict[str, str] = {}
        """Those of the recorded requests that have keys, by their keys."""
        self._context = context
        self._lock = threading.RLock()
        self._unplayed: dict[str, list[Interaction]] = defaultdict(list)
        self._tool_calls = 0
        self._diverged = False
        self._is_resumed = False
        self._last_missed: str | None = None
        self._is_intact = recorded is not None and recorded.checksum == recorded.content_checksum()
        if recorded is None:
            return
        for place, interaction in enumerate(recorded.interactions):
            interaction.place = place
            digest = interaction.digest
            self._unplayed[digest].append(interaction)
            if interaction.key and self._is_intact:
                self.digests[interaction.key] = digest

    @property
    def unplayed(self) -> int:
        return 0 if self._diverged else sum(map(len, self._unplayed.values()))

    def replay(self, request: Request) -> Interaction | None:
        """The next recorded answer to this request. Raises the ending that was recorded at this point."""
        with self._lock:
            if waiting := self._unplayed.get(request.digest):
                return self._take(request, waiting)
            digests: list[str] = []
            for form in request.forms():
                digests += [form.digest, form.former_digest]
                exact = self._unplayed.get(form.digest) or self._unplayed.get(form.former_digest)
                if waiting := exact or self._loosely_equal(form):
                    return self._take(form, waiting)
            journal = self._context.journal
            if journal and (paid := journal.take_interaction(request.digest)):
                self.used.append((request, paid))
                self._diverged = self._is_resumed = True
                return paid
            ending = self._recorded_ending()
            if ending and ending["request"] in digests:
                raise Overflow() if ending["timeout"] is None else TimedOut(ending["timeout"])
            self._stop_where_time_ran_out()
            self._diverged, self._last_missed = True, request.digest
            return None

    def _take(self, request: Request, waiting: list[Interaction]) -> Interaction:
        interaction = waiting.pop(0)
        if not request.is_model_call:
            self.has_replayed_a_service = True
        self.used.append((request, interaction))
        return interaction

    def _loosely_equal(self, request: Request) -> list[Interaction] | None:
        if not request.is_model_call or not any(self._unplayed.values()):
            return None
        wanted = loose_digest(request.method, request.path, request.body)
        for exact in self._by_loose_digest.get(wanted, ()) if wanted else ():
            if waiting := self._unplayed[exact]:
                return waiting
        return None

    @cached_property
    def _by_loose_digest(self) -> dict[str | None, list[str]]:
        interactions = self.recorded.interactions if self.recorded else []
        found: dict[str | None, list[str]] = defaultdict(list)
        with suppress(OSError, ValueError, LookupError, TypeError):
            for recorded, body in zip(
                interactions, expand(interactions, self._context.store.shared), strict=True
            ):
                # A search and replace over the repository can have changed the stored text.
                if request_digest(recorded.method, recorded.path, body) == recorded.digest:
                    found[loose_digest(recorded.method, recorded.path, body)].append(recorded.digest)
        return found

    def add(self, request: Request, interaction: Interaction) -> None:
        with self._lock:
            self.used.append((request, interaction))
            self.live_calls += 1
            if self._last_missed == request.digest:
                self._last_missed = None
            # Another service is asked again: its reply is stored without its tokens, and its effect may
            # have been undone since.
            if self._context.journal and request.is_model_call:
                with self._writing():
                    self._context.journal.add_interaction(self._as_stored(request, interaction, body=""))

    def before_tool(self) -> None:
        with self._lock:
            if self.recorded and self.recorded.ending:
                self._stop_where_time_ran_out()
            self._tool_calls += 1

    def _stop_where_time_ran_out(self) -> None:
        """The tool that was under way at the time limit would hang again."""
        ending = self._recorded_ending()
        if not ending or ending["request"] is not None or self.unplayed:
            return
        if self._tool_calls >= ending["tool_calls"]:
            raise TimedOut(ending["timeout"])

    def after_volatile_tool(self, call: Call) -> Call:
        """The call with its recorded result, or as it will be recorded."""
        with self._lock:
            return self.volatile.played(call, is_replaying=not self._diverged)

    @property
    def known_replies_digest(self) -> str:
        """The digest that the recording holds, if the case got just the replies that it was made from."""
        if self.recorded and self._is_intact and not self._diverged and not self.unplayed:
            return self.recorded.replies_digest
        return ""

    def was_edited(self, replies_digest: str) -> bool:
        """Whether the file no longer holds what was recorded. ``replies_digest`` is this run's."""
        if self.recorded is None:
            return False
        if self.recorded.checksum:
            return not self._is_intact
        played_whole = not self._diverged and not self.unplayed
        return played_whole and self.recorded.replies_digest not in ("", replies_digest)

    def is_of_first_release(self, interaction: Interaction) -> bool:
        """Whether release 0.1.0 recorded this interaction."""
        recorded = self.recorded
        return recorded is not None and recorded.is_of_first_release and interaction in recorded.interactions

    def recorded_timeout(self) -> TimedOut | None:
        """A case that ran out of time after its last model call must not pass in a faster replay."""
        ending = self._recorded_ending()
        if not ending or ending["timeout"] is None or self.unplayed:
            return None
        return TimedOut(ending["timeout"])

    def _recorded_ending(self) -> dict[str, Any] | None:
        """The ending that still stands. A live run with a longer time limit tries the case again."""
        if self.recorded is None or self.recorded.ending is None or self._diverged:
            return None
        old_limit, limit = self.recorded.ending["timeout"], self._context.timeout
        if self._context.allow_live and old_limit is not None and limit and limit > old_limit:
            return None
        return self.recorded.ending

    def why_stale(self, request: Request) -> Stale:
        if self.recorded is None:
            return Stale("no recording for this model and agent")
        if self.recorded.is_of_first_release:
            *_, request = request.forms()
        stale = self._difference(self.recorded, request)
        return Stale(self._context.redactor.scrub(str(stale)), self._context.redactor.scrub(stale.detail))

    def _unplayed_indexes(self, recorded: Cassette) -> list[int]:
        unplayed = {id(interaction) for waiting in self._unplayed.values() for interaction in waiting}
        return [
            index for index, interaction in enumerate(recorded.interactions) if id(interaction) in unplayed
        ]

    def _difference(self, recorded: Cassette, request: Request) -> Stale:
        indexes = self._unplayed_indexes(recorded)
        if not indexes:
            return Stale("the agent made more calls than were recorded")
        indexes = [index for index in indexes if recorded.interactions[index].path == request.path]
        if not indexes:
            return Stale(f"the agent now calls {request.path}")
        try:
            bodies = expand(recorded.interactions[: indexes[-1] + 1], self._context.store.shared)
        except (OSError, ValueError, LookupError, TypeError):
            return Stale(
                f"the request changed, and {self._context.store.shared} lacks the text that would show how"
            )
        alike = [bodies[index] for index in indexes if _length(bodies[index]) == _length(request.body)]
        body = self._context.redactor.scrub_data(request.body)
        return what_changed(
            request.path, alike[0] if alike else bodies[indexes[0]], body, self._context.origins
        )

    def save(
        self, name: str, cassette: Cassette, ending: CaseEnded | None = None, tool_calls: int = 0
    ) -> None:
        """Write the file if the case has anything new. Only a judged case gets here."""
        ended = self._ending_to_store(ending, tool_calls)
        has_news = self.live_calls or self._is_resumed or self.volatile.were_renewed
        is_new = has_news or (ended and self._last_missed)
        if not is_new and not self._timed_out_before(ended):
            return
        context = self._context
        compactor = Compactor(
            context.store.shared, map(context.redactor.scrub, context.origins.texts.values())
        )
        with self._writing():
            interactions = []
            for request, interaction in self.used:
                scrubbed = context.redactor.scrub_data(request.body)
                body = compactor.shorten(scrubbed, interaction.response)
                # A key covers so little that a secret in it could be guessed.
                key = request.key if scrubbed is request.body else ""
                interactions.append(self._as_stored(request, interaction, body, key))
            connections: dict[str, bool] = defaultdict(bool)
            for address, is_a_providers in cassette.other_connections.items():
                connections[context.redactor.scrub(address)] |= is_a_providers
            whole = replace(
                cassette,
                other_connections=connections,
                interactions=interactions,
                ending=ended,
                tool_results=self.volatile.results,
                tools_version=context.tools_version,
                data_digest=self.volatile.data_digest if self.volatile.results else "",
            )
            write_cassette(context.store.folder / name, whole)
            if context.journal:
                context.journal.remove()

    def _as_stored(self, request: Request, interaction: Interaction, body: str, key: str = "") -> Interaction:
        scrub = self._context.redactor.scrub
        links = tuple((name, scrub(value)) for name, value in interaction.response.links)
        uri = recorded_uri(scrub(request.path), request.digest)
        response = interaction.response._replace(links=links)
        return replace(interaction, uri=uri, body=body, response=response, key=key)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunStopped(
                f"cannot write recordings in {self._context.store.folder} ({error.strerror}). "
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
