"""``--sop-service``: a server that is started once, and that the user's own agent talks to."""

from __future__ import annotations

import socket
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pytest_sopbench.core.awaiting import resolved
from pytest_sopbench.core.errors import RunStopped, TimedOut
from pytest_sopbench.core.task import Agent, Answer, Task
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.core.transcript import Transcript
from pytest_sopbench.llm.dialects import missing_credentials, read_request
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.llm.http import from_http
from pytest_sopbench.llm.interception.recorder import HttpRequest
from pytest_sopbench.llm.proxy.channel import Channel, ServedCase
from pytest_sopbench.llm.proxy.proxy import Proxy
from pytest_sopbench.llm.proxy.server import HOST
from pytest_sopbench.runner.agents.command_line import CommandLine
from pytest_sopbench.runner.agents.connections import watching
from pytest_sopbench.runner.agents.processes import Process, Processes
from pytest_sopbench.runner.other_process import end_of, with_log
from pytest_sopbench.runner.play import Played

SECONDS_TO_START = 60.0

_LOOK_EVERY = 0.02
# How long a case stays open for work that the service does after it has answered.
_QUIET_WHEN_LIVE = 0.25
_QUIET_WHILE_UNPLAYED = 1.0
# A shorter message, such as a greeting, may well turn up in another case's request.
_SHORTEST_OPENING = 20


class _Started(NamedTuple):
    process: Process
    channel: Channel
    url: str


class Service:
    """Serves one case at a time, since a model call does not say which case it is for."""

    def __init__(
        self,
        command: CommandLine,
        proxy: Proxy,
        processes: Processes,
        leave_unrecorded: Callable[[str], None],
    ) -> None:
        self._command = command
        self._proxy = proxy
        self._processes = processes
        self._leave_unrecorded = leave_unrecorded
        self._started: _Started | None = None
        self._stack = ExitStack()
        self._openings: set[str] = set()
        """How the cases began that the running process has served."""
        self._may_be_working = False
        self.fault: RunStopped | None = None
        """Why the service cannot start, if it was found not to."""

    def play(
        self, agent: Agent, tools: ToolRegistry, gateway: Gateway, play: Callable[[Agent], Played]
    ) -> Played:
        if self._may_be_working or (self._started and self._started.process.popen.poll() is not None):
            self._stop()
        started = self._started = self._started or self._start(tools, gateway)
        self._may_be_working = True
        with (
            started.channel.serving(gateway, tools) as case,
            watching(started.process) as sightings,
        ):
            played = play(partial(self._run, agent, case, started.url))
        self._proxy.destinations.note(sightings, gateway)
        if self._may_be_working or isinstance(played.ending, TimedOut):
            # Whatever it still does for this case would be taken for the next one's.
            self._stop()
        return with_log(played, started.process.new_log(), gateway)

    def _run(self, agent: Agent, case: ServedCase, url: str, task: Task) -> Answer:
        opening = task.message or task.prompt
        case.is_anothers = partial(
            _quotes_only_others, opening, case.gateway.transcript, tuple(self._openings)
        )
        if len(opening) >= _SHORTEST_OPENING:
            self._openings.add(opening)
        try:
            answer: Answer = resolved(agent(replace(task, service=url)))
        except Exception as error:
            # An error that holds the service's response shows that the service is done.
            has_answered = any(getattr(error, name, None) is not None for name in ("response", "status"))
            self._may_be_working = not has_answered and not case.gateway.has_ended
            raise
        self._may_be_working = False
        _wait_for_late_calls(case)
        return answer

    def _start(self, tools: ToolRegistry, gateway: Gateway) -> _Started:
        if self.fault:
            raise self.fault
        port = _free_port()
        channel = self._stack.enter_context(self._proxy.channel(tools))
        words = [word.replace("{port}", str(port)) for word in self._command.words]
        variables = self._proxy.environment(channel) | {"PORT": str(port)}
        try:
            process = self._processes.start(words, variables, talks=False)
        except OSError as error:
            raise self._cannot_start(error.strerror or str(error)) from None
        self._stack.callback(self._processes.stop, process)
        if cause := _why_not_listening(process, port):
            log = gateway.limits.redactor.scrub(process.new_log())
            self.fault = missing_credentials(Exception(log)) if gateway.limits.guard else None
            raise self._cannot_start(cause + end_of(log))
        self._leave_unrecorded(f"{HOST}:{port}")
        return _Started(process, channel, f"http://{HOST}:{port}")

    def _stop(self) -> None:
        self._stack.close()
        self._started = None
        self._may_be_working = False
        self._openings.clear()

    def _cannot_start(self, cause: str) -> RunStopped:
        self._stop()
        self.fault = self.fault or RunStopped(self._command.cannot_start(self._processes.folder, cause))
        return self.fault


def _wait_for_late_calls(case: ServedCase) -> None:
    deadline = time.monotonic() + _QUIET_WHILE_UNPLAYED
    while case.gateway.player.unplayed and time.monotonic() < deadline:
        case.raise_if_ended()
        time.sleep(_LOOK_EVERY)
    case.wait_until_quiet(_QUIET_WHEN_LIVE if case.gateway.player.live_calls else 0)


def _quotes_only_others(opening: str, own: Transcript, others: Iterable[str], sent: HttpRequest) -> bool:
    """Whether a request holds an ended case's first message, which the running case's user did not say."""
    request, _ = from_http(*sent)
    conversation = read_request(request.path, request.body)
    if conversation is None:
        return False
    text = "\n".join(message.text for message in conversation.messages if message.role == "user")
    said = "\n".join(message.text for message in own.messages[:] if message.role == "user")
    return opening not in text and any(other in text and other not in said for other in others)


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def _why_not_listening(process: Process, port: int) -> str | None:
    """Wait until the service accepts a connection. Return the cause if it never does."""
    deadline = time.monotonic() + SECONDS_TO_START
    while time.monotonic() < deadline:
        status = process.popen.poll()
        if status is not None:
            return f"it exited with status {status} before it listened"
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                return None
        time.sleep(_LOOK_EVERY)
    return f"after {SECONDS_TO_START:g} s it does not listen on {HOST} at the port given as {{port}} and PORT"
