"""The programs and the service of a run, and the proxy that they share. Each is made when first needed."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.plugin import options
from pytest_sopbench.plugin.plan import Job
from pytest_sopbench.plugin.settings import Settings
from pytest_sopbench.runner.other_process import OtherProcess

if TYPE_CHECKING:
    from pytest_sopbench.llm.proxy.proxy import Proxy
    from pytest_sopbench.runner.agents.processes import Processes
    from pytest_sopbench.runner.agents.program import Program
    from pytest_sopbench.runner.agents.service import Service


class OtherProcesses:
    """Everything that it starts ends when pytest's configuration is cleaned up, also after Ctrl-C."""

    def __init__(self, settings: Settings, leave_unrecorded: Callable[[str], None]) -> None:
        self._settings = settings
        self._leave_unrecorded = leave_unrecorded
        self._shared: tuple[Proxy, Processes] | None = None
        self._programs: dict[str, Program] = {}
        self._service: Service | None = None
        self._lock = threading.Lock()

    def program(self, name: str) -> Program | None:
        """Return the program that has this name as an agent, if one has."""
        command = self._settings.commands.get(name)
        if command is None:
            return None
        from pytest_sopbench.runner.agents.program import Program

        with self._lock:
            if name not in self._programs:
                self._programs[name] = Program(command, *self._proxy_and_processes())
            return self._programs[name]

    def behind(self, job: Job, is_built_in: bool) -> OtherProcess | None:
        """Return the process in which a job's agent does its work, if there is one."""
        if program := self.program(job.agent):
            return program
        if not is_built_in:
            return self._the_service()
        settings = self._settings
        if settings.service and (options.typed(settings.config, "service") or not settings.named_agents):
            raise SopError(
                "--sop-service needs an agent that talks to task.service, and a built-in one does not. "
                "Name yours with --sop-agent=module:callable."
            )
        return None

    def _the_service(self) -> Service | None:
        if self._service is None and self._settings.service is not None:
            from pytest_sopbench.runner.agents.service import Service

            proxy, processes = self._proxy_and_processes()
            self._service = Service(self._settings.service, proxy, processes, self._leave_unrecorded)
        return self._service

    @property
    def fault(self) -> str | None:
        """Why one of them cannot start, if that was found."""
        for process in (*self._programs.values(), self._service):
            if process is not None and process.fault is not None:
                return str(process.fault)
        return None

    def _proxy_and_processes(self) -> tuple[Proxy, Processes]:
        from pytest_sopbench.llm.proxy.proxy import Proxy
        from pytest_sopbench.runner.agents.processes import Processes

        if self._shared is None:
            config = self._settings.config
            proxy = Proxy(self._settings.is_live, options.values(config, "unrecorded_host"))
            processes = Processes(config.rootpath)
            self._shared = proxy, processes
            config.add_cleanup(proxy.close)
            config.add_cleanup(processes.close)
        return self._shared
