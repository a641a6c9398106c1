"""Serves an ASGI application on loopback, from a thread of its own."""

import asyncio
import socket
import threading
from collections.abc import Awaitable, Callable

import uvicorn
from starlette.types import ASGIApp

from pytest_sopbench.core.tools.registry import unrecorded

HOST = "127.0.0.1"
# A client may send on an idle connection just as the server closes it, so the client is left to close it.
_KEEP_ALIVE_SECONDS = 3600
_SECONDS_TO_STOP = 2


class Server:
    """Listens from the moment it is made."""

    def __init__(self, app: ASGIApp, on_close: Callable[[], Awaitable[None]]) -> None:
        self._on_close = on_close
        # asyncio turns Nagle's delay off only for a socket that names its protocol.
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        self._socket.bind((HOST, 0))
        self._socket.listen(socket.SOMAXCONN)
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}"
        config = uvicorn.Config(
            app,
            interface="asgi3",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._run, name="sopbench-proxy", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        # What is forwarded from here must not be recorded again, as the call of a client in this process.
        unrecorded.set(True)
        asyncio.run(self._serve())

    async def _serve(self) -> None:
        await self._server.serve([self._socket])
        await self._on_close()

    def close(self) -> None:
        self._server.should_exit = self._server.force_exit = True
        self._thread.join(_SECONDS_TO_STOP)
        self._socket.close()
