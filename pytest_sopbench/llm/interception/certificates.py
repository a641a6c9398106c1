"""In replay, lets clients share their trusted certificates: loading them takes longer than a case does."""

import os
import sys
from collections.abc import Callable, Iterator
from typing import Any


def certificate_patches() -> Iterator[tuple[Any, str, Any]]:
    for library in ("httpx", "httpx2"):
        module = sys.modules.get(f"{library}._transports.default")
        if real := getattr(module, "create_ssl_context", None):
            yield module, "create_ssl_context", _sharing(real)


def _sharing(real: Callable[..., Any]) -> Callable[..., Any]:
    made: dict[tuple[Any, ...], Any] = {}

    def create_ssl_context(*args: Any, **options: Any) -> Any:
        if args or options.get("verify") is not True or options.get("cert"):
            return real(*args, **options)
        key = (repr(options), os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
        if key not in made:
            made[key] = real(**options)
        return made[key]

    return create_ssl_context
