"""All that we use of vcrpy: its patches of HTTP libraries, around a cassette that hands requests to us."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import AbstractContextManager
from contextvars import ContextVar
from http.client import responses
from typing import Any

from vcr.cassette import Cassette

from pytest_sopbench.llm.interception.recorder import HttpRequest, HttpResponse, PendingRequest, Recorder

Rewritten = ContextVar[HttpResponse | None]


def patched(
    recorder: Recorder, skipped: Collection[str], rewritten: Rewritten
) -> AbstractContextManager[Any]:
    """Send the requests of every HTTP library that vcrpy knows, apart from the skipped, to the recorder.

    ``rewritten`` is set to a live response that the agent must get in another form than it arrived in.
    """
    context: AbstractContextManager[Any] = _Cassette.use(
        path="", recorder=recorder, rewritten=rewritten, skip_patchers=skipped
    )
    return context


class _Cassette(Cassette):  # type: ignore[misc]
    """Holds no interactions. A request's exchange is kept on vcrpy's request object."""

    write_protected = False

    def __init__(self, recorder: Recorder, rewritten: Rewritten, **options: Any) -> None:
        super().__init__(**options)
        self.recorder = recorder
        self.rewritten = rewritten

    @classmethod
    def load(cls, **options: Any) -> _Cassette:
        return cls(**options)

    def filter_request(self, request: Any) -> Any:
        with self.recorder.own_code():
            return request if self.can_play_response_for(request) or request.exchange else None

    def can_play_response_for(self, request: Any) -> bool:
        # vcrpy may ask about one request several times.
        if not hasattr(request, "exchange"):
            with self.recorder.own_code():
                sent = HttpRequest(request.method, request.uri, request.headers, request.body)
                request.exchange = self.recorder.begin(sent)
        return request.exchange is not None and request.exchange.recorded is not None

    def play_response(self, request: Any) -> dict[str, Any]:
        with self.recorder.own_code():
            return _for_vcrpy(request.exchange.recorded)

    def append(self, request: Any, response: dict[str, Any]) -> None:
        with self.recorder.own_code():
            # aiohttp follows redirects by itself, and vcrpy reports each hop only afterwards.
            self.can_play_response_for(request)
            exchange: PendingRequest | None = request.exchange
            if exchange is None or exchange.recorded is not None:
                return
            headers = {name: values[0] for name, values in response["headers"].items()}
            body = response["body"].get("string", b"")
            rewritten = exchange.finish(HttpResponse(response["status"]["code"], headers, body))
            if rewritten is not None:
                # The stubs for http.client answer from this dict. Those for httpx need the variable.
                response.update(_for_vcrpy(rewritten))
                self.rewritten.set(rewritten)

    def find_requests_with_most_matches(self, request: Any) -> list[tuple[Any]]:
        """Asked for where aiohttp follows a recorded redirect."""
        return [(request,)]

    # The one private name: the stubs for http.client call it in place of append.
    _append_filtered_request = append


def _for_vcrpy(response: HttpResponse) -> dict[str, Any]:
    return {
        "status": {"code": response.status, "message": responses.get(response.status, "")},
        "headers": {name: [value] for name, value in response.headers.items()},
        "body": {"string": response.body},
    }
