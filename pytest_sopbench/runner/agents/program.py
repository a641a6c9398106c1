"""``--sop-command``: an agent that is a program, started for each case."""

from __future__ import annotations

import json
import queue
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from typing import IO

from pytest_sopbench.core.errors import Incomplete, RunStopped, own_code
from pytest_sopbench.core.json_data import plain
from pytest_sopbench.core.task import Agent, Task
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.llm.proxy.channel import ServedCase
from pytest_sopbench.llm.proxy.proxy import Proxy
from pytest_sopbench.runner.agents.command_line import CommandLine
from pytest_sopbench.runner.agents.connections import watching
from pytest_sopbench.runner.agents.processes import Process, Processes
from pytest_sopbench.runner.other_process import end_of, with_log
from pytest_sopbench.runner.play import Played

_LOOK_EVERY = 0.05
_SECONDS_FOR_LAST_OUTPUT = 1.0
# As shells and env report a program that is missing or not executable.
_NOT_STARTED = (126, 127)


class Program:
    """An agent that can be called only inside its own ``play``."""

    def __init__(self, command: CommandLine, proxy: Proxy, processes: Processes) -> None:
        self._command = command
        self._proxy = proxy
        self._processes = processes
        self._started: ContextVar[tuple[Process, ServedCase]] = ContextVar("started")
        self.fault: RunStopped | None = None
        """Why the program cannot start, if it was found not to."""

    def play(
        self, agent: Agent, tools: ToolRegistry, gateway: Gateway, play: Callable[[Agent], Played]
    ) -> Played:
        with ExitStack() as stack:
            channel = stack.enter_context(self._proxy.channel(tools))
            case = stack.enter_context(channel.serving(gateway, tools))
            try:
                process = self._processes.start(
                    self._command.words, self._proxy.environment(channel), talks=True
                )
            except OSError as error:
                raise self._cannot_start(error.strerror or str(error)) from None
            stack.callback(self._processes.stop, process)
            stack.callback(self._started.reset, self._started.set((process, case)))
            with watching(process) as sightings:
                played = play(agent)
        self._proxy.destinations.note(sightings, gateway)
        log = process.new_log()
        status = process.popen.returncode
        is_missing = status in _NOT_STARTED or self._command.lacks_its_script(self._processes.folder)
        if status > 0 and is_missing and not gateway.calls and not tools.log:
            raise self._cannot_start(_exit_text(status) + end_of(gateway.limits.redactor.scrub(log)))
        return with_log(played, log, gateway)

    def __call__(self, task: Task) -> str:
        with own_code():
            process, case = self._started.get()
            answer = _converse(task, _Pipes(process, case))
            case.wait_until_quiet(0)
            if status := process.popen.returncode:
                raise Incomplete(_exit_text(status))
            return answer

    def _cannot_start(self, cause: str) -> RunStopped:
        self.fault = RunStopped(self._command.cannot_start(self._processes.folder, cause))
        return self.fault


def _converse(task: Task, pipes: _Pipes) -> str:
    """Return the answer: what the program printed after its last reply, or else that reply."""
    pipes.send(
        {
            "sop": task.sop,
            "inputs": plain(task.inputs),
            "outputs": task.outputs,
            "prompt": task.prompt,
            "message": task.message,
        }
    )
    if task.message is None:
        pipes.close_input()
    last_reply = ""
    printed: list[str] = []
    for line in pipes.lines():
        reply = _reply_in(line, task.outputs)
        if reply is None:
            printed.append(line)
            continue
        last_reply = reply
        printed.clear()
        message = task.reply(reply)
        if message is None:
            pipes.close_input()
        else:
            pipes.send({"message": message})
    return "\n".join(printed).strip() or last_reply


def _reply_in(line: str, outputs: Collection[str]) -> str | None:
    """Return the text of a line ``{"text": ...}``. An object that gives an output is an answer."""
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(value, dict) or value.keys() & outputs:
        return None
    text = value.get("text")
    return text if isinstance(text, str) else None


def _exit_text(status: int) -> str:
    if status < 0:
        return f"the program was ended by signal {-status}"
    return f"the program exited with status {status}"


class _Pipes:
    """A program's input and output. Each has a thread, so that a full pipe never blocks the case."""

    def __init__(self, process: Process, case: ServedCase) -> None:
        self._process = process
        self._case = case
        self._input: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._output: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._write, args=(process.popen.stdin,), daemon=True).start()
        threading.Thread(target=self._read, args=(process.popen.stdout,), daemon=True).start()

    def send(self, value: object) -> None:
        self._input.put(json.dumps(value).encode() + b"\n")

    def close_input(self) -> None:
        self._input.put(None)

    def lines(self) -> Iterator[str]:
        """Yield each line until the program has exited. Raise as soon as the case has ended."""
        deadline = None
        while deadline is None or time.monotonic() < deadline or not self._output.empty():
            self._case.raise_if_ended()
            try:
                line = self._output.get(timeout=_LOOK_EVERY)
            except queue.Empty:
                if deadline is None and self._process.popen.poll() is not None:
                    # A child that it left behind holds the pipe open.
                    self._process.stop()
                    deadline = time.monotonic() + _SECONDS_FOR_LAST_OUTPUT
                continue
            if line is None:
                break
            yield line.decode("utf-8-sig", errors="replace").rstrip("\r\n")

    def _write(self, pipe: IO[bytes]) -> None:
        # A program need not read its input.
        with suppress(OSError), pipe:
            while line := self._input.get():
                pipe.write(line)
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                self._output.put(line)
        self._process.popen.wait()
        self.close_input()
        self._output.put(None)
