"""The object that vcrpy's patches take for a cassette. It hands each request to the running case."""

from __future__ import annotations

import json
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from pytest_sopbench.clients.responses import Response, concealed, read_response
from pytest_sopbench.errors import CaseEnded, Outage, Overflow, RunStopped
from pytest_sopbench.messages import Message
from pytest_sopbench.models.faults import error_message, refusal, unreachable
from pytest_sopbench.models.replies import Tokens
from pytest_sopbench.recording.cassette import Interaction, damaged
from pytest_sopbench.recording.request import Request, credentials_in, endpoint, from_http
from pytest_sopbench.recording.switchboard import Switchboard
from pytest_sopbench.recording.transcripts import reply_in
from pytest_sopbench.running.link import Link
from pytest_sopbench.tools.registry import unrecorded

NEEDS_XDIST = (
    "the agent has an HTTP client of its own, and --sop-concurrency overlaps only calls through task.model. "
    "Drop it and use xdist: pytest -n N."
)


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
        self.unrecorded_hosts = set(unrecorded_hosts)

    def lets_through(self, uri: str) -> bool:
        return unrecorded.get() or (
            bool(self.unrecorded_hosts) and urlsplit(uri).hostname in self.unrecorded_hosts
        )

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
        link = self._cases.current()
        if link is None:
            raise (
                RunStopped(NEEDS_XDIST)
                if self._overlapping
                else Outage("a request was made after its case ended")
            )
        with link.noting_the_end():
            if self._overlapping:
                raise RunStopped(NEEDS_XDIST)
            link.terms.privacy.learn(credentials_in(http.uri, http.headers))
            request = from_http(http.method, http.uri, http.headers, http.body)
            masked = link.terms.privacy.masked(request)
            if request.is_model_call and masked.digest not in link.unanswered:
                link.count_step("client")
            recorded = link.recorded(masked)
        if recorded is None:
            link.unanswered[masked.digest] = unreachable("the connection failed")
        http.passage = _Passage(link, request, masked, recorded, time.monotonic())
        return recorded is not None

    def play_response(self, http: Any) -> dict[str, Any]:
        passage: _Passage = http.passage
        interaction = passage.recorded
        assert interaction is not None
        content = interaction.content
        if isinstance(content, str):
            content = passage.link.terms.privacy.reveal(content, passage.request)
        read = reply_in(content, interaction.content_type)
        with passage.link.noting_the_end():
            if read is None and passage.request.api:
                recorded = passage.link.tape.recorded
                raise damaged(recorded and recorded.path, "a response is not a model's reply")
        _note(passage, interaction, read)
        return {
            "status": {"code": interaction.status, "message": "OK"},
            "headers": {"content-type": [interaction.content_type]},
            "body": {"string": content.encode() if isinstance(content, str) else content},
        }

    def append(self, http: Any, vcr_response: dict[str, Any]) -> None:
        passage: _Passage | None = getattr(http, "passage", None)
        if passage is None:
            return
        link, response = passage.link, read_response(vcr_response)
        with link.noting_the_end():
            read = reply_in(response.content, response.content_type)
            fault = _fault(passage.request, response, read is not None)
            if isinstance(fault, (RunStopped, Overflow)):
                link.unanswered.pop(passage.masked.digest, None)
                raise fault
            if fault:
                # The client may try again; if it never gets an answer, the case is an error.
                link.unanswered[passage.masked.digest] = fault
                return
            content = concealed(response, passage.request, link.terms.privacy)
        seconds = round(time.monotonic() - passage.started, 3)
        masked = passage.masked
        interaction = Interaction(
            masked.method, masked.uri, "", content, response.content_type, response.status, seconds
        )
        link.unanswered.pop(masked.digest, None)
        link.paid_for(masked, interaction, read[1] if read else Tokens())
        _note(passage, interaction, read)


def _note(passage: _Passage, interaction: Interaction, read: tuple[Message, Tokens] | None) -> None:
    if passage.request.is_model_call:
        # A reply in a format that we cannot read still tells one recording from another.
        reply, tokens = read or (Message("assistant", str(interaction.content)), Tokens())
        passage.link.note(passage.masked, interaction, reply, tokens)


def _fault(request: Request, response: Response, readable: bool) -> CaseEnded | None:
    if response.status < 300:
        return (
            None if readable or not request.api else unreachable("its reply broke off or was not a model's")
        )
    if not request.is_model_call:
        return Outage(
            f"{request.path.partition('?')[0]} answered {response.status}, and only successes are recorded. "
            "If that host is no model's, leave it out with --sop-unrecorded-host=HOST."
        )
    try:
        message = error_message(json.loads(response.content))
    except ValueError:
        message = str(response.content)
    return refusal(response.status, message, request.model, request.api or "")
