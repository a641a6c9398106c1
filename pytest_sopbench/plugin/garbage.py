"""Keeps Python's garbage collector from walking the modules and the items again and again."""

import gc

import pytest

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_WORTH_FREEZING = 100


class GarbageCollection:
    """The plugin that collects less often until the items are made, which live as long as the run.

    Cases run under the usual thresholds, since only the collector closes a connection that a tool drops.
    """

    def __init__(self, config: pytest.Config) -> None:
        self._usual = gc.get_threshold()
        young, *older = self._usual
        if 0 < young < _OBJECTS_BETWEEN_COLLECTIONS:
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, *older)
        # Registered early, so that they run after pytest's closing collections.
        config.add_cleanup(gc.unfreeze)
        config.add_cleanup(self._restore)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if len(session.items) >= _WORTH_FREEZING:
            gc.freeze()
        self._restore()

    def _restore(self) -> None:
        # A conftest.py may have set its own meanwhile.
        if gc.get_threshold()[0] == _OBJECTS_BETWEEN_COLLECTIONS:
            gc.set_threshold(*self._usual)
