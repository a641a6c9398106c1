"""Keeps hold of daemons: processes that have left their group, and whose parent has exited."""

import ctypes
import sys
from collections.abc import Iterable
from contextlib import suppress

import psutil

MARK = "SOP_RUN_ID"
"""The variable by which an agent's processes are told from the other children of pytest."""
_PR_SET_CHILD_SUBREAPER = 36
_SECONDS_TO_DIE = 1


def adopt_orphans(adopt: bool) -> None:
    """Have Linux make orphaned descendants children of this process, and not of init."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(adopt))


def marked(mark: str) -> list[psutil.Process]:
    """Return the children of this process whose mark starts with this one, each before its descendants."""
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.environ().get(MARK, "").startswith(mark):
                found += [child, *child.children(recursive=True)]
    return found


def kill_all(processes: Iterable[psutil.Process]) -> None:
    """Parents must come before their children, which can be waited for only once they are adopted."""
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
            if sys.platform == "linux":
                process.wait(_SECONDS_TO_DIE)
