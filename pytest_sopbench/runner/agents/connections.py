"""Watches where an agent's process connects to, since nothing can keep it from going round the proxy."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from pytest_sopbench.llm.proxy.destinations import Address

# A model takes longer than this to answer, and one look can cost the kernel 15 ms.
_LOOK_EVERY = 0.1


@contextmanager
def watching(pid: int) -> Iterator[set[Address]]:
    """Yield a set that, after the block, holds where the process and its descendants were connected to."""
    found: set[Address] = set()
    is_over = threading.Event()

    def watch() -> None:
        while not is_over.wait(_LOOK_EVERY):
            found.update(outgoing(pid))

    thread = threading.Thread(target=watch, name="sopbench-connections", daemon=True)
    thread.start()
    try:
        yield found
    finally:
        is_over.set()
        thread.join()


def outgoing(pid: int) -> set[Address]:
    """Return the far ends of the TCP connections that a process and its descendants have opened to others."""
    sockets = []
    for process in _with_descendants(pid):
        with suppress(psutil.Error):
            sockets += process.net_connections("tcp")
    own_ends = {Address.of(*socket.laddr) for socket in sockets if socket.laddr}
    served_ports = {socket.laddr[1] for socket in sockets if socket.laddr and not socket.raddr}
    found = set()
    for socket in sockets:
        if not socket.laddr or not socket.raddr:
            continue
        near, far = Address.of(*socket.laddr), Address.of(*socket.raddr)
        is_incoming = near.port in served_ports
        is_among_them = far in own_ends or (far.ip == near.ip and far.port in served_ports)
        if not is_incoming and not is_among_them:
            found.add(far)
    return found


def _with_descendants(pid: int) -> list[psutil.Process]:
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []
