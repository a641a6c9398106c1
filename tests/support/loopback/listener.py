"""A small threaded HTTP/1.1 server on 127.0.0.1 that stops at once."""

import contextlib
import selectors
import socket
import threading
from http import HTTPStatus
from http.client import parse_headers

BACKLOG = 1024


class Listener:
    """Serves ``handle(path, headers, body)``, which returns a ``Response``, or None to hang up."""

    def __init__(self, handle):
        self._handle = handle
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=BACKLOG)
        self.port = self._socket.getsockname()[1]
        self._woken, self._waker = socket.socketpair()
        self._connections = set()
        self._thread = threading.Thread(target=self._accept, name="loopback", daemon=True)
        self._thread.start()

    def close(self):
        """Stop listening and cut the open connections, without waiting for a script that is running."""
        # A byte rather than a close, which a forked child's copy of the socket would hide.
        self._waker.send(b"!")
        self._thread.join()
        for connection in self._connections.copy():
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        for own in (self._socket, self._woken, self._waker):
            own.close()

    def _accept(self):
        with selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            selector.register(self._woken, selectors.EVENT_READ)
            while all(key.fileobj is self._socket for key, _ in selector.select()):
                with contextlib.suppress(ConnectionError):
                    connection, _ = self._socket.accept()
                    self._connections.add(connection)
                    threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection):
        with contextlib.suppress(OSError), connection, connection.makefile("rb") as incoming:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self._exchange(incoming, connection):
                pass
        self._connections.discard(connection)

    def _exchange(self, incoming, connection):
        words = incoming.readline().decode("latin-1").split()
        if len(words) != 3:
            return False
        headers = {name.lower(): value for name, value in parse_headers(incoming).items()}
        body = _read_body(incoming, headers)
        response = None if body is None else self._handle(words[1], headers, body)
        if response is None:
            return False
        connection.sendall(_head(response) + response.body)
        return headers.get("connection", "").lower() != "close"


def _read_body(incoming, headers):
    """The body, or None if the client went away before it was complete."""
    if headers.get("transfer-encoding") != "chunked":
        length = int(headers.get("content-length", 0))
        body = incoming.read(length)
        return body if len(body) == length else None
    body = b""
    while line := incoming.readline():
        size = int(line.partition(b";")[0], 16)
        body += incoming.read(size)
        incoming.readline()
        if not size:
            return body
    return None


def _head(response):
    try:
        phrase = HTTPStatus(response.status).phrase
    except ValueError:
        phrase = "Error"
    headers = {
        "content-type": response.content_type,
        "content-length": len(response.body),
        **response.headers,
    }
    lines = [f"HTTP/1.1 {response.status} {phrase}", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode()
