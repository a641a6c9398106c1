"""The interception for agents with clients of their own, made and tried when the first such agent runs."""

from __future__ import annotations

from contextlib import AbstractContextManager
from importlib.metadata import version
from typing import TYPE_CHECKING

from pytest_sopbench.core.errors import RunStopped, SopError, error_text
from pytest_sopbench.plugin import options
from pytest_sopbench.plugin.factory import Factory
from pytest_sopbench.plugin.settings import Settings

if TYPE_CHECKING:
    from pytest_sopbench.llm.interception.interception import Interception
    from pytest_sopbench.llm.interception.recorder import Recorder


class Patching:
    """Patches the HTTP libraries while a case runs, after a probe has shown that the patches work."""

    def __init__(self, settings: Settings, factory: Factory) -> None:
        self._settings, self._cases = settings, factory.cases
        self._interception: Interception | None = None
        self._recorder: Recorder | None = None
        self._unrecorded_hosts = options.values(settings.config, "unrecorded_host")
        self.fault: str | None = None
        """Why the interception does not work with the installed packages, if it was found not to."""

    def active(self) -> AbstractContextManager[None]:
        if self._interception is None and self.fault is None:
            self._make()
        if self._interception is None:
            raise RunStopped(self.fault)
        return self._interception.active()

    def leave_unrecorded(self, host: str) -> None:
        """Treat a host as if ``--sop-unrecorded-host`` had named it."""
        self._unrecorded_hosts.append(host)
        if self._recorder is not None:
            self._recorder.hosts.add(host)

    def _make(self) -> None:
        settings = self._settings
        skipped = options.values(settings.config, "skip_patcher")
        try:
            from pytest_sopbench.llm.interception.interception import Interception
            from pytest_sopbench.llm.interception.probe import fault_in_interception
            from pytest_sopbench.llm.interception.recorder import Recorder

            library = fault_in_interception(skipped, offline=not settings.is_live)
        except SopError:
            raise
        except Exception as error:
            library = f"any HTTP library ({error_text(error)})"
        if library is not None:
            self.fault = (
                f"vcrpy {version('vcrpy')} cannot intercept {library}, so no agent with a client of its own "
                "can be recorded or replayed. Upgrade pytest-sopbench, or install an earlier release of "
                "those packages."
            )
            return
        overlapping = settings.concurrency > 1 and settings.is_live
        recorder = Recorder(self._cases, self._unrecorded_hosts, overlapping, offline=not settings.is_live)
        self._recorder = recorder
        self._interception = Interception(self._cases, recorder, skipped, offline=not settings.is_live)
