"""Where an API is served, and the variable by which its SDKs are sent elsewhere."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

_LOCATION = re.compile(r"/locations/([a-z0-9-]+)/")


@dataclass(frozen=True)
class Endpoint:
    """One base-URL variable. With no ``default``, it is of use only where the user has set it."""

    variable: str
    default: str = ""
    fallbacks: tuple[str, ...] = ()
    """Other variables that say where the API is, if ``variable`` is not set."""
    keys: tuple[str, ...] = ()
    """The variables that hold a key for this API and for nothing else."""

    @property
    def route(self) -> str:
        """Its part of the proxy's URL."""
        return self.variable.lower()

    @property
    def prefix(self) -> str:
        """The path of the provider's own base URL."""
        return urlsplit(self.default).path

    def configured(self) -> str | None:
        """Return the base URL that the environment names, if it names one."""
        for name in (self.variable, *self.fallbacks):
            if url := os.environ.get(name, "").strip():
                return url.rstrip("/")
        return None

    def default_for(self, path: str, headers: Mapping[str, str]) -> str:
        """Return the provider's own base URL for a request."""
        return self.default

    def signed(self, method: str, url: str, headers: dict[str, str], body: bytes) -> dict[str, str]:
        """Return a request's headers as they must be for its new URL."""
        return headers


class VertexEndpoint(Endpoint):
    """Vertex has a host for each location, which a request's path names."""

    def default_for(self, path: str, headers: Mapping[str, str]) -> str:
        found = _LOCATION.search(path)
        if found is None or found[1] == "global":
            return self.default
        if found[1] in ("us", "eu"):
            return f"https://aiplatform.{found[1]}.rep.googleapis.com{self.prefix}"
        return f"https://{found[1]}-aiplatform.googleapis.com{self.prefix}"
