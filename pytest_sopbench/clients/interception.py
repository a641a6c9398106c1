"""Puts the patches on while an agent of the user's runs, and in replay bars every other way out."""

from __future__ import annotations

import socket
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from pytest_sopbench.clients.blocking import Patch, blocking_patches
from pytest_sopbench.clients.cassette import ClientCassette
from pytest_sopbench.errors import SopError, Stale
from pytest_sopbench.recording.switchboard import Switchboard
from pytest_sopbench.running.link import Link

_REPLACED_BY_OURS = ("httplib", "requests", "boto3", "urllib3", "httplib2")


class Interception:
    """The patches are built once and only switched on and off, which costs next to nothing a case."""

    def __init__(
        self, cases: Switchboard[Link], cassette: ClientCassette, skipped: Collection[str], offline: bool
    ) -> None:
        self._cases, self._cassette = cases, cassette
        self._patches = [*_vcr_patches(cassette, skipped), *blocking_patches(cassette, skipped)]
        if offline:
            self._patches += [self._barred("connect"), self._barred("connect_ex"), self._barred_lookup()]
        self._users = 0
        self._originals: list[Patch] = []
        self._lock = threading.Lock()

    @contextmanager
    def active(self) -> Iterator[None]:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._originals = [(owner, name, getattr(owner, name)) for owner, name, _ in self._patches]
                _apply(self._patches)
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    _apply(self._originals)

    def _barred(self, method: str) -> Patch:
        real = getattr(socket.socket, method)

        def connect(sock: socket.socket, address: Any) -> Any:
            if sock.family in (socket.AF_INET, socket.AF_INET6):
                self._refuse_unless_let_through(address[0])
            return real(sock, address)

        return socket.socket, method, connect

    def _barred_lookup(self) -> Patch:
        real = socket.getaddrinfo

        def getaddrinfo(host: Any, *args: Any, **kwargs: Any) -> Any:
            found = real(host, *args, **kwargs)
            if host in self._cassette.unrecorded_hosts:
                self._cassette.unrecorded_hosts.update(str(each[4][0]) for each in found)
            return found

        return socket, "getaddrinfo", getaddrinfo

    def _refuse_unless_let_through(self, host: str) -> None:
        link = self._cases.current()
        if link is None or self._cassette.lets_through(f"//[{host}]" if ":" in host else f"//{host}"):
            return
        stale = Stale(
            "the agent opened a connection that cannot be recorded",
            f"It went to {host}. If no model is there, allow it with --sop-unrecorded-host=HOST.",
        )
        link.end(stale)
        raise stale


def _vcr_patches(cassette: ClientCassette, skipped: Collection[str]) -> Iterator[Patch]:
    from vcr.patch import CassettePatcherBuilder, validate_skip_patchers

    try:
        cassette.skip_patchers = validate_skip_patchers({*_REPLACED_BY_OURS, *skipped})
    except ValueError as error:
        raise SopError(f"--sop-skip-patcher: {error}.") from None
    for patcher in CassettePatcherBuilder(cassette).build():
        target = patcher.getter()
        # These never reach a network: they are the user's own test doubles and applications.
        if getattr(target, "__name__", "") not in ("MockTransport", "WSGITransport", "ASGITransport"):
            yield target, patcher.attribute, patcher.new


def _apply(patches: list[Patch]) -> None:
    for owner, name, value in patches:
        setattr(owner, name, value)
