"""Watches where an agent's process connects to, since nothing can keep it from going round the proxy."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import psutil

from pytest_sopbench.llm.proxy.destinations import Address, Sightings
from pytest_sopbench.runner.agents.processes import Process

# A model takes several times as long to answer, and one look can cost the kernel 15 ms.
_LOOK_EVERY = 0.1


@contextmanager
def watching(process: Process) -> Iterator[Sightings]:
    """Yield what is complete after the block: where the process and its descendants were connected to."""
    sightings = Sightings(set(), set())
    is_over = threading.Event()

    def watch() -> None:
        before: set[tuple[Address, Address]] = set()
        while not is_over.wait(_LOOK_EVERY):
            now = outgoing(process.family())
            sightings.seen.update(far for _, far in now)
            sightings.lasting.update(far for _, far in now & before)
            before = now

    thread = threading.Thread(target=watch, name="sopbench-connections", daemon=True)
    thread.start()
    try:
        yield sightings
    finally:
        is_over.set()
        thread.join()


def outgoing(processes: Iterable[psutil.Process]) -> set[tuple[Address, Address]]:
    """Return the near and the far end of each TCP connection that these processes have opened to others."""
    sockets = []
    for process in processes:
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
            found.add((near, far))
    return found
