"""Tells which of a process's connections may have led to a model without passing the proxy."""

from __future__ import annotations

import ipaddress
import math
import socket
import time
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from pytest_sopbench.core.tools.registry import unrecorded
from pytest_sopbench.llm.endpoint import Endpoint
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.llm.interception.hosts import Place, place_of, place_of_url

# A host's addresses change during a long run.
_SECONDS_KEPT = 30
_THIS_MACHINE = frozenset({"127.0.0.1", "::1", "0.0.0.0", "::"})


class Address(NamedTuple):
    """One end of a connection."""

    ip: str
    port: int

    @classmethod
    def of(cls, ip: str, port: int) -> Address:
        """A socket that speaks both IP versions gives an IPv4 address in the form of IPv6."""
        return cls(str(getattr(ipaddress.ip_address(ip), "ipv4_mapped", None) or ip), port)

    @classmethod
    def parse(cls, text: str) -> Address | None:
        """Return ``None`` for what is no address, such as one that was redacted."""
        ip, _, port = text.rpartition(":")
        try:
            return cls.of(ip.strip("[]"), int(port))
        except ValueError:
            return None

    def __str__(self) -> str:
        return f"[{self.ip}]:{self.port}" if ":" in self.ip else f"{self.ip}:{self.port}"


class Sightings(NamedTuple):
    """Where a process was connected to. A ``lasting`` connection was there at two looks in a row."""

    seen: set[Address]
    lasting: set[Address]


class Destinations:
    """The places that are known to be a provider's, and those that are known to hold no model."""

    def __init__(self, endpoints: Iterable[Endpoint], harmless: Iterable[str]) -> None:
        self._harmless = [place_of(name) for name in harmless]
        # A name meant for a database, such as localhost, must not cover a provider beside it.
        self._exactly_harmless = [(host, port) for host, port in self._harmless if port and "*" not in host]
        self._providers: set[Place] = set()
        for endpoint in endpoints:
            for url in (endpoint.configured(), endpoint.default):
                # Bedrock's default is a template, with a host for each region.
                if url and "{" not in url and (place := place_of_url(url)):
                    self._providers.add(place)
        self._ips: dict[str, tuple[set[str], float]] = {}

    def note(self, sightings: Sightings, gateway: Gateway) -> None:
        """Give a case the connections by which it may have gone round the proxy."""
        found = {}
        recorded = gateway.player.recorded
        # With no key or no network, such a connection may fail in replay too soon to be seen.
        if recorded and not gateway.player.live_calls:
            found.update(recorded.other_connections)
        for address in sightings.seen:
            is_a_providers = self._is_among(self._providers, address)
            # A quick call to a backend is seen only by chance, which would make the verdict flaky.
            if is_a_providers or address in sightings.lasting:
                found[str(address)] = is_a_providers or found.get(str(address), False)
        for name, is_a_providers in sorted(found.items()):
            harmless = self._exactly_harmless if is_a_providers else self._harmless
            named = Address.parse(name)
            if named is None or not self._is_among(harmless, named):
                gateway.other_connections[name] = is_a_providers

    def _is_among(self, places: Iterable[Place], address: Address) -> bool:
        for host, port in places:
            if port not in (None, address.port):
                continue
            if fnmatchcase(address.ip, host) or self._resolves_to(host, address.ip):
                return True
        return False

    def _resolves_to(self, host: str, ip: str) -> bool:
        ips, looked_up_at = self._ips.get(host, (set(), -math.inf))
        if ip not in ips and "*" not in host and time.monotonic() - looked_up_at > _SECONDS_KEPT:
            ips = ips.union(_look_up(host))
            if ips & _THIS_MACHINE:
                ips |= _THIS_MACHINE
            self._ips[host] = ips, time.monotonic()
        return ip in ips


def _look_up(host: str) -> list[str]:
    not_the_agents = unrecorded.set(True)
    try:
        return [str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        return []
    finally:
        unrecorded.reset(not_the_agents)
