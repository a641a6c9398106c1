"""The object that vcrpy's patches take for a cassette. It hands each request to the running case."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Collection
from contextvars import ContextVar
from dataclasses import dataclass
from http.client import responses
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakSet

from pytest_sopbench.clients.hosts import UnrecordedHosts
from pytest_sopbench.clients.responses import Response, as_bytes, concealed, is_whole, read_response, revealed
from pytest_sopbench.errors import CaseEnded, Outage, Overflow, RunStopped
from pytest_sopbench.messages import Message
from pytest_sopbench.models.faults import error_message, refusal, unreachable
from pytest_sopbench.models.replies import Tokens
from pytest_sopbench.recording.cassette import Interaction, damaged
from pytest_sopbench.recording.request import Request
from pytest_sopbench.recording.switchboard import Switchboard
from pytest_sopbench.recording.transcripts import reply_in
from pytest_sopbench.recording.wire import endpoint, from_http
from pytest_sopbench.running.link import Link
from pytest_sopbench.tools.registry import unrecorded

NEEDS_XDIST = (
    "the agent has an HTTP client of its own, and --sop-concurrency overlaps only calls through task.model. "
    "Drop it and use xdist: pytest -n N."
)
# Refusals by which another service answers the question, such as "no such order".
_ANSWERS = (404, 409, 410, 422)


@dataclass
class _Passage:
    """One request on its way, kept on vcrpy's request object between its calls to us."""

    link: Link
    request: Request
    masked: Request
    recorded: Interaction | None
    started: float


class ClientCassette:
    write_protected = False
    custom_patches = ()
    skip_patchers: tuple[str, ...] = ()

    def __init__(
        self, cases: Switchboard[Link], unrecorded_hosts: Collection[str], overlapping: bool
    ) -> None:
        self._cases, self._overlapping = cases, overlapping
        self.hosts = UnrecordedHosts(unrecorded_hosts)
        self.callers: WeakSet[threading.Thread] = WeakSet()
        self._rewritten: ContextVar[bytes | None] = ContextVar("rewritten", default=None)

    def lets_through(self, uri: str) -> bool:
        return unrecorded.get() or self.hosts.has_url(uri)

    def take_rewritten(self) -> bytes | None:
        """The reply just appended as replay will give it, if redaction changed it. Live must get the same."""
        body = self._rewritten.get()
        if body is not None:
            self._rewritten.set(None)
        return body

    def is_for_a_model(self, uri: str) -> bool:
        url = urlsplit(uri)
        return endpoint(url.path)[1] is not None or any(
            name in url.netloc for name in ("bedrock", "sagemaker")
        )

    def filter_request(self, http: Any) -> Any:
        return http

    def can_play_response_for(self, http: Any) -> bool:
        if self.lets_through(http.uri):
            return False
        self.callers.add(threading.current_thread())
        link = self._cases.current()
        if link is None:
            raise (
                RunStopped(NEEDS_XDIST)
                if self._overlapping
                else Outage("a request was made after its case ended")
            )
        with link:
            if self._overlapping:
                raise RunStopped(NEEDS_XDIST)
            request, credentials = from_http(http.method, http.uri, http.headers, http.body)
            link.terms.privacy.learn(credentials)
            masked = link.terms.privacy.masked(request)
            if request.is_model_call and masked.digest not in link.unanswered:
                link.count_step("client")
            recorded = link.recorded(masked)
        if recorded is None:
            if masked.digest in link.unanswered:
                link.faltering.add(masked.digest)
            link.unanswered[masked.digest] = unreachable("the connection failed")
        http.passage = _Passage(link, request, masked, recorded, time.monotonic())
        return recorded is not None

    def play_response(self, http: Any) -> dict[str, Any]:
        passage: _Passage = http.passage
        interaction = passage.recorded
        assert interaction is not None
        content = _as_played(passage, interaction)
        read = reply_in(content, interaction.content_type)
        with passage.link:
            if read is None and passage.request.has_known_reply:
                recorded = passage.link.tape.recorded
                raise damaged(recorded.path if recorded else None, "a response is not a model's reply")
        _note(passage, interaction, read)
        return {
            "status": {"code": interaction.status, "message": responses.get(interaction.status, "")},
            "headers": {"content-type": [interaction.content_type]},
            "body": {"string": as_bytes(content)},
        }

    def append(self, http: Any, vcr_response: dict[str, Any]) -> None:
        passage: _Passage | None = getattr(http, "passage", None)
        if passage is None:
            return
        link, masked, response = passage.link, passage.masked, read_response(vcr_response)
        seconds = round(time.monotonic() - passage.started, 3)
        with link:
            read = reply_in(response.content, response.content_type)
            fault = _fault(passage, response, read is not None)
            if fault and not isinstance(fault, (RunStopped, Overflow)):
                # The client may try again; if it never gets an answer, the case is an error.
                link.unanswered[masked.digest] = fault
                link.faltering.add(masked.digest)
                return
            link.unanswered.pop(masked.digest, None)
            if fault:
                raise fault
            content = concealed(response, passage.request, link.terms.privacy)
            interaction = Interaction(
                masked.method, masked.uri, "", content, response.content_type, response.status, seconds
            )
            link.paid_for(masked, interaction, read[1] if read else Tokens())
        # Other services may hand out a token, which the live run needs.
        if content != response.content and masked.is_model_call:
            content = _as_played(passage, interaction)
            read = reply_in(content, response.content_type)
            self._rewritten.set(as_bytes(content))
        _note(passage, interaction, read)


def _as_played(passage: _Passage, interaction: Interaction) -> str | bytes:
    privacy = passage.link.terms.privacy
    return revealed(interaction.content, interaction.content_type, passage.request, privacy)


def _note(passage: _Passage, interaction: Interaction, read: tuple[Message, Tokens] | None) -> None:
    if passage.request.is_model_call:
        # A reply in a format that we cannot read still tells one recording from another.
        reply, tokens = read or (Message("assistant", str(interaction.content)), Tokens())
        passage.link.note(passage.masked, interaction, reply, tokens)


def _fault(passage: _Passage, response: Response, readable: bool) -> CaseEnded | None:
    request = passage.request
    if not request.is_model_call:
        if response.status < 300 or response.status in _ANSWERS:
            return None
        return Outage(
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
    message = passage.link.terms.privacy.scrub(message)
    return refusal(response.status, message, request.model, request.api or "")
