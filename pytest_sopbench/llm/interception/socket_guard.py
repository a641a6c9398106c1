"""In replay, bars every way out that is not recorded."""

import socket
from typing import Any, NoReturn

from pytest_sopbench.core.errors import Stale
from pytest_sopbench.core.tools.registry import unrecorded
from pytest_sopbench.llm.current_case import CurrentCase
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.llm.interception.hosts import UnrecordedHosts


class SocketGuard:
    """Makes a case stale when its agent opens a connection."""

    def __init__(self, cases: CurrentCase[Gateway], hosts: UnrecordedHosts) -> None:
        self._cases, self._hosts = cases, hosts

    def patches(self) -> list[tuple[Any, str, Any]]:
        return [self._connect("connect"), self._connect("connect_ex"), self._lookup(), _socketpair()]

    def _connect(self, method: str) -> tuple[Any, str, Any]:
        real = getattr(socket.socket, method)

        def connect(sock: socket.socket, address: Any) -> Any:
            is_internet = sock.family in (socket.AF_INET, socket.AF_INET6)
            if is_internet and not unrecorded.get() and not self._hosts.has_address(*address[:2]):
                sock.close()
                self._refuse(f"{address[0]}, port {address[1]}")
            return real(sock, address)

        return socket.socket, method, connect

    def _lookup(self) -> tuple[Any, str, Any]:
        real = socket.getaddrinfo

        def getaddrinfo(host: Any, *args: Any, **kwargs: Any) -> Any:
            name = host.decode() if isinstance(host, bytes) else str(host)
            try:
                found = real(host, *args, **kwargs)
            except socket.gaierror:
                # On a machine with no network the attempt ends here, and would count against the agent.
                if unrecorded.get() or self._hosts.has_name(name):
                    raise
                self._refuse(name)
            self._hosts.resolved(name, [str(entry[4][0]) for entry in found])
            return found

        return socket, "getaddrinfo", getaddrinfo

    def _refuse(self, place: str) -> NoReturn:
        stale = Stale(
            "the agent opened a connection that cannot be recorded",
            f"It went to {place}. If no model is there, allow it with --sop-unrecorded-host=HOST[:PORT].",
        )
        if gateway := self._cases.current():
            gateway.end(stale)
        raise stale from None


def _socketpair() -> tuple[Any, str, Any]:
    """Every event loop makes a pair, and on Windows that connects to itself over TCP."""
    real = socket.socketpair

    def socketpair(*args: Any, **kwargs: Any) -> Any:
        token = unrecorded.set(True)
        try:
            return real(*args, **kwargs)
        finally:
            unrecorded.reset(token)

    return socket, "socketpair", socketpair
