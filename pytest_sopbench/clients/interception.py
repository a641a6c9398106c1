"""Puts the patches on while an agent of the user's runs."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from pytest_sopbench.clients.barrier import Barrier
from pytest_sopbench.clients.blocking import Patch, blocking_patches
from pytest_sopbench.clients.cassette import ClientCassette
from pytest_sopbench.clients.certificates import certificate_patches
from pytest_sopbench.clients.stragglers import waiting_for_threads
from pytest_sopbench.errors import SopError
from pytest_sopbench.recording.switchboard import Switchboard
from pytest_sopbench.running.link import Link

_REPLACED_BY_OURS = ("httplib", "requests", "boto3", "urllib3", "httplib2")
# These never reach a network: they are the user's own test doubles and applications.
_IN_PROCESS = ("MockTransport", "WSGITransport", "ASGITransport")
_INHERITED = object()


class Interception:
    """The patches are built once and only switched on and off, which costs next to nothing a case."""

    def __init__(
        self, cases: Switchboard[Link], cassette: ClientCassette, skipped: Collection[str], offline: bool
    ) -> None:
        self._patches = [*_vcr_patches(cassette, skipped), *blocking_patches(cassette, skipped)]
        if offline:
            self._patches += [*Barrier(cases, cassette.hosts).patches(), *certificate_patches()]
        self._cassette, self._offline = cassette, offline
        self._users = 0
        self._originals: list[Patch] = []
        self._lock = threading.Lock()

    @contextmanager
    def active(self) -> Iterator[None]:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._originals = [
                    (owner, name, vars(owner).get(name, _INHERITED)) for owner, name, _ in self._patches
                ]
                _apply(self._patches)
        try:
            with waiting_for_threads(self._cassette.callers) if self._offline else nullcontext():
                yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    _apply(self._originals)


def _vcr_patches(cassette: ClientCassette, skipped: Collection[str]) -> Iterator[Patch]:
    from vcr.patch import CassettePatcherBuilder, validate_skip_patchers

    try:
        cassette.skip_patchers = validate_skip_patchers({*_REPLACED_BY_OURS, *skipped})
    except ValueError as error:
        raise SopError(f"--sop-skip-patcher: {error}.") from None
    wrappers = {"handle_request": _as_recorded, "handle_async_request": _as_recorded_async}
    for patcher in CassettePatcherBuilder(cassette).build():
        target, wrap = patcher.getter(), wrappers.get(patcher.attribute)
        if getattr(target, "__name__", "") not in _IN_PROCESS:
            yield target, patcher.attribute, wrap(patcher.new, cassette) if wrap else patcher.new


def _as_recorded(handle: Callable[..., Any], cassette: ClientCassette) -> Callable[..., Any]:
    def handle_request(transport: Any, request: Any) -> Any:
        return _with_body(handle(transport, request), cassette.take_rewritten())

    return handle_request


def _as_recorded_async(handle: Callable[..., Any], cassette: ClientCassette) -> Callable[..., Any]:
    async def handle_async_request(transport: Any, request: Any) -> Any:
        return _with_body(await handle(transport, request), cassette.take_rewritten())

    return handle_async_request


def _with_body(response: Any, body: bytes | None) -> Any:
    if body is not None:
        response.stream = type(response.stream)(body)
        for name in ("content-encoding", "content-length"):
            response.headers.pop(name, None)
    return response


def _apply(patches: list[Patch]) -> None:
    for owner, name, value in patches:
        if value is _INHERITED:
            delattr(owner, name)
        else:
            setattr(owner, name, value)
