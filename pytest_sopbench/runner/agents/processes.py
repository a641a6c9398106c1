"""Starts an agent's processes, keeps their standard error, and sees to it that none outlives the run."""

from __future__ import annotations

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from pytest_sopbench.runner.agents.orphans import MARK, adopt_orphans, kill_all, marked

_HAS_GROUPS = hasattr(os, "killpg")
_SECONDS_TO_EXIT = 2
_MOST_BYTES_READ = 20_000


class Process:
    """A process in a group of its own. Unless it ``talks``, it has no input, and its output is a log too."""

    def __init__(self, words: Sequence[str], folder: Path, variables: Mapping[str, str], talks: bool) -> None:
        # Windows finds npx.cmd and its like only by their full names.
        program = words[0] if os.path.dirname(words[0]) else shutil.which(words[0]) or words[0]
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._read_to = 0
        self._mark = variables[MARK]
        try:
            self.popen = subprocess.Popen(
                [program, *words[1:]],
                cwd=folder,
                env=variables,
                stdin=subprocess.PIPE if talks else subprocess.DEVNULL,
                stdout=subprocess.PIPE if talks else self._log,
                stderr=self._log,
                start_new_session=True,
            )
        except OSError:
            self._log.close()
            raise
        self._is_stopped = False
        self._last_words = ""
        self._lock = threading.RLock()

    def new_log(self) -> str:
        """Return the end of what it has logged since the last call."""
        with self._lock:
            if self._log.closed:
                text, self._last_words = self._last_words, ""
                return text
            size = os.fstat(self._log.fileno()).st_size
            self._log.seek(max(self._read_to, size - _MOST_BYTES_READ))
            content = self._log.read()
            self._read_to = size
            return content.decode(errors="replace")

    def stop(self) -> None:
        """Ask it and its descendants to exit, then kill what is left."""
        with self._lock:
            if self._is_stopped:
                return
            descendants = self._descendants()
            try:
                self._signal_group(kill=False)
                with suppress(subprocess.TimeoutExpired):
                    self.popen.wait(_SECONDS_TO_EXIT)
            finally:
                self._signal_group(kill=True)
                self.popen.wait()
                kill_all(descendants)
                self._wait_for_group()
                self._is_stopped = True
                self._last_words = self.new_log()
                self._log.close()

    def family(self) -> set[psutil.Process]:
        """Return it and its descendants, on Linux also those whose parent has exited."""
        members = {*self._descendants(), *marked(self._mark)}
        with suppress(psutil.Error):
            members.add(psutil.Process(self.popen.pid))
        return members

    def _descendants(self) -> list[psutil.Process]:
        """Some may have left the group."""
        if self.popen.poll() is None:
            with suppress(psutil.Error):
                return psutil.Process(self.popen.pid).children(recursive=True)
        return []

    def _signal_group(self, kill: bool) -> None:
        if not _HAS_GROUPS:
            self.popen.kill()
            return
        with suppress(OSError):
            os.killpg(self.popen.pid, signal.SIGKILL if kill else signal.SIGTERM)

    def _wait_for_group(self) -> None:
        """Its members have been adopted, and would otherwise stay as zombies."""
        with suppress(ChildProcessError):
            while _HAS_GROUPS:
                os.waitpid(-self.popen.pid, 0)


class Processes:
    """The processes that one pytest process has started in ``folder``."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._running: set[Process] = set()
        self._reaper: subprocess.Popen[bytes] | None = None
        self._is_closed = False
        self._mark = secrets.token_hex(8)
        self._lock = threading.Lock()
        adopt_orphans(True)

    def start(self, words: Sequence[str], variables: Mapping[str, str], talks: bool) -> Process:
        with self._lock:
            if self._is_closed:
                raise OSError("the run is over")
            if self._reaper is None and _HAS_GROUPS:
                script = [sys.executable, "-I", "-S", str(Path(__file__).with_name("reaper.py"))]
                self._reaper = subprocess.Popen(
                    script, bufsize=0, stdin=subprocess.PIPE, start_new_session=True
                )
            own_mark = self._mark + secrets.token_hex(4)
            process = Process(words, self.folder, {**variables, MARK: own_mark}, talks)
            self._running.add(process)
            self._tell_reaper(f"+{process.popen.pid}")
            return process

    def stop(self, process: Process) -> None:
        process.stop()
        with self._lock:
            if process in self._running:
                self._running.remove(process)
                self._tell_reaper(f"-{process.popen.pid}")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            running = list(self._running)
        for process in running:
            self.stop(process)
        kill_all(marked(self._mark))
        adopt_orphans(False)
        if self._reaper is not None:
            self._reaper.communicate()

    def _tell_reaper(self, line: str) -> None:
        if self._reaper is not None and self._reaper.stdin is not None:
            with suppress(OSError):
                self._reaper.stdin.write(f"{line}\n".encode())
