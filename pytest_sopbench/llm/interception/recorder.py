"""Replays or records the HTTP requests of an agent's own client, for the case that is running."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol
from weakref import WeakSet

from pytest_sopbench.core.errors import CaseEnded, InfrastructureError, Overflow, RunStopped, own_code
from pytest_sopbench.core.messages import Message
from pytest_sopbench.core.tools.registry import unrecorded
from pytest_sopbench.llm.cassettes.cassette import Interaction, damaged
from pytest_sopbench.llm.current_case import CurrentCase
from pytest_sopbench.llm.dialects.base import Tokens
from pytest_sopbench.llm.faults import error_message, refusal, unreachable
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.llm.http import from_http
from pytest_sopbench.llm.interception.hosts import UnrecordedHosts
from pytest_sopbench.llm.responses import Response, as_bytes, concealed, is_whole, read_response, revealed
from pytest_sopbench.llm.transcripts import reply_in

NEEDS_XDIST = (
    "the agent has an HTTP client of its own, and --sop-concurrency overlaps only calls through task.model. "
    "Drop it and use xdist: pytest -n N."
)
# Refusals by which another service answers the question, such as "no such order".
_ANSWERS = (404, 409, 410, 422)
_OF_THE_BYTES = ("content-encoding", "content-length", "transfer-encoding")


class HttpRequest(NamedTuple):
    method: str
    url: str
    headers: Mapping[str, Any]
    body: Any


class HttpResponse(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Exchange(Protocol):
    """One request on its way. If ``recorded`` is ``None``, send it and pass the response to ``finish``."""

    recorded: HttpResponse | None

    def finish(self, received: HttpResponse) -> HttpResponse | None:
        """Record the response. Return it as replay will give it, if that differs."""
        ...


class Recorder:
    """Hands each request to the case that made it."""

    def __init__(
        self, cases: CurrentCase[Gateway], unrecorded_hosts: Collection[str], overlapping: bool
    ) -> None:
        self._cases = cases
        self._overlapping = overlapping
        self.hosts = UnrecordedHosts(unrecorded_hosts)
        self.callers: WeakSet[threading.Thread] = WeakSet()
        self.left_out: ContextVar[bool] = ContextVar("left_out", default=False)
        """True during a request that is never recorded, although replay bars it."""

    @contextmanager
    def own_code(self) -> Iterator[None]:
        """End the running case with an error if the enclosed code raises."""
        with own_code(self._end_case):
            yield

    def _end_case(self, ending: CaseEnded) -> None:
        if link := self._cases.current():
            link.end(ending)

    def begin(self, request: HttpRequest) -> Exchange | None:
        """Look the request up in the recording. Return ``None`` if it is to be sent unrecorded."""
        if unrecorded.get() or self.left_out.get() or self.hosts.has_url(request.url):
            return None
        self.callers.add(threading.current_thread())
        link = self._cases.current()
        if link is None and self._overlapping:
            raise RunStopped(NEEDS_XDIST)
        if link is None:
            raise InfrastructureError("a request was made after its case ended")
        with link:
            if self._overlapping:
                raise RunStopped(NEEDS_XDIST)
            return _CaseExchange(link, request)


class _CaseExchange:
    def __init__(self, link: Gateway, http: HttpRequest) -> None:
        self._link = link
        self._privacy = link.terms.privacy
        self._request, credentials = from_http(*http)
        self._privacy.learn(credentials)
        self._masked = self._privacy.masked(self._request)
        digest = self._masked.digest
        is_retry = digest in link.unanswered
        if self._request.is_model_call and not is_retry:
            link.count_step("client")
        interaction = link.recorded(self._masked)
        self.recorded = None if interaction is None else self._replay(interaction)
        if interaction is None:
            if is_retry:
                link.faltering.add(digest)
            link.unanswered[digest] = unreachable("the connection failed")
        self._started = time.monotonic()

    def _replay(self, interaction: Interaction) -> HttpResponse:
        content = self._as_played(interaction)
        read = reply_in(content, interaction.content_type)
        if read is None and self._request.has_known_reply:
            recorded = self._link.tape.recorded
            raise damaged(recorded.path if recorded else None, "a response is not a model's reply")
        self._note(interaction, read)
        return HttpResponse(interaction.status, {"content-type": interaction.content_type}, as_bytes(content))

    def finish(self, received: HttpResponse) -> HttpResponse | None:
        link, masked = self._link, self._masked
        seconds = round(time.monotonic() - self._started, 3)
        with link:
            response = read_response(*received)
            read = reply_in(response.content, response.content_type)
            fault = self._fault(response, readable=read is not None)
            if fault and not isinstance(fault, (RunStopped, Overflow)):
                # The client may try again; if it never gets an answer, the case is an error.
                link.unanswered[masked.digest] = fault
                link.faltering.add(masked.digest)
                return None
            link.unanswered.pop(masked.digest, None)
            if fault:
                raise fault
            content = concealed(response, self._request, self._privacy)
            interaction = Interaction(
                masked.method, masked.uri, "", content, response.content_type, response.status, seconds
            )
            link.paid_for(masked, interaction, read[1] if read else Tokens())
            # Other services may hand out a token, which the live run needs.
            if content == response.content or not masked.is_model_call:
                self._note(interaction, read)
                return _with_body(received, as_bytes(response.content))
            return _with_body(received, self._replay(interaction).body)

    def _as_played(self, interaction: Interaction) -> str | bytes:
        return revealed(interaction.content, interaction.content_type, self._request, self._privacy)

    def _note(self, interaction: Interaction, read: tuple[Message, Tokens] | None) -> None:
        if not self._request.is_model_call:
            return
        if read is None:
            self._link.note_unreadable(self._masked, interaction)
        else:
            self._link.note(self._masked, interaction, *read)

    def _fault(self, response: Response, readable: bool) -> CaseEnded | None:
        request = self._request
        if not request.is_model_call:
            if response.status < 300 or response.status in _ANSWERS:
                return None
            return InfrastructureError(
                f"{request.path.partition('?')[0]} answered {response.status}, which is never recorded. "
                "If that host is no model's, leave it out with --sop-unrecorded-host=HOST."
            )
        if response.status < 300:
            arrived = readable or (not request.has_known_reply and is_whole(response))
            return None if arrived else unreachable("its reply broke off or was not a model's")
        try:
            message = error_message(json.loads(response.content))
        except ValueError:
            message = str(response.content)
        return refusal(response.status, self._privacy.scrub(message), request.model, request.api or "")


def _with_body(received: HttpResponse, body: bytes) -> HttpResponse | None:
    if body == received.body:
        return None
    headers = {name: value for name, value in received.headers.items() if name.lower() not in _OF_THE_BYTES}
    return HttpResponse(received.status, headers, body)
