"""Threads that are still at work when their case ends, such as a shared pool's after a miss."""

import sys
import threading
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager
from types import FrameType

_LONGEST_WAIT = 2.0
_LOOK_EVERY = 0.002
# Where the standard library's threads sit while they have nothing to do.
_IDLE = {("concurrent.futures.thread", "_worker"), ("threading", "wait"), ("selectors", "select")}


@contextmanager
def waiting_for_threads(callers: Container[threading.Thread]) -> Iterator[None]:
    """For new threads and known callers. Their calls would else go out unpatched, or into the next case."""
    before = set(threading.enumerate())
    yield
    watched = [thread for thread in threading.enumerate() if thread in callers or thread not in before]
    deadline, quiet_looks = time.monotonic() + _LONGEST_WAIT, 0
    # A pool's thread also looks idle for a moment between two jobs.
    while quiet_looks < 2 and time.monotonic() < deadline:
        others = [
            thread for thread in watched if thread.is_alive() and thread is not threading.current_thread()
        ]
        if not others:
            return
        frames = sys._current_frames()
        is_quiet = all(_is_idle(frames.get(thread.ident or 0)) for thread in others)
        quiet_looks = quiet_looks + 1 if is_quiet else 0
        time.sleep(_LOOK_EVERY)


def _is_idle(frame: FrameType | None) -> bool:
    return frame is None or (frame.f_globals.get("__name__"), frame.f_code.co_name) in _IDLE
