"""The patches for agents with clients of their own, made when the first such agent runs."""

from __future__ import annotations

import threading
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from pytest_sopbench.plugin import options
from pytest_sopbench.plugin.cast import Cast
from pytest_sopbench.plugin.settings import Settings

if TYPE_CHECKING:
    from pytest_sopbench.clients.interception import Interception


class Patching:
    def __init__(self, settings: Settings, cast: Cast) -> None:
        self._settings, self._cases = settings, cast.cases
        self._interception: Interception | None = None
        self._making = threading.Lock()

    def active(self) -> AbstractContextManager[None]:
        # Two sets of patches, made by cases that overlap, would each put the other's back.
        with self._making:
            self._interception = self._interception or self._make()
        return self._interception.active()

    def _make(self) -> Interception:
        from pytest_sopbench.clients.cassette import ClientCassette
        from pytest_sopbench.clients.interception import Interception

        settings = self._settings
        overlapping = settings.concurrency > 1 and settings.is_live
        cassette = ClientCassette(
            self._cases, options.values(settings.config, "unrecorded_host"), overlapping
        )
        skipped = options.values(settings.config, "skip_patcher")
        return Interception(self._cases, cassette, skipped, offline=not settings.is_live)
