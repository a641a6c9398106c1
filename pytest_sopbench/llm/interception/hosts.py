"""The hosts named with ``--sop-unrecorded-host``."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from pytest_sopbench.core.errors import SopError

Place = tuple[str, int | None]


class UnrecordedHosts:
    """Each is ``HOST`` or ``HOST:PORT``; the port tells a local database from a local model."""

    def __init__(self, names: Iterable[str]) -> None:
        self._named = set(map(place_of, names))
        self._addresses: set[Place] = set()

    def add(self, name: str) -> None:
        self._named.add(place_of(name))

    def has_url(self, url: str) -> bool:
        place = place_of_url(url) if self._named else None
        return place is not None and _among(self._named, *place)

    def has_name(self, host: str) -> bool:
        return any(name == host.lower() for name, _ in self._named)

    def has_address(self, host: str, port: int) -> bool:
        return _among(self._named | self._addresses, host.lower(), port)

    def resolved(self, host: str, addresses: Iterable[str]) -> None:
        """Sockets connect to addresses. A URL with one of them is still recorded: it may be a model's."""
        ports = [port for name, port in self._named if name == host.lower()]
        self._addresses |= {(address, port) for address in addresses for port in ports}


def _among(places: set[Place], host: str, port: int) -> bool:
    return (host, None) in places or (host, port) in places


def place_of_url(url: str) -> tuple[str, int] | None:
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return None
    return (parts.hostname, port) if parts.hostname else None


def place_of(name: str) -> Place:
    try:
        parts = urlsplit(name if "//" in name else f"//{name}")
        if parts.hostname:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise SopError(f"--sop-unrecorded-host={name} is not a host. Give HOST, HOST:PORT or [IPV6]:PORT.")
