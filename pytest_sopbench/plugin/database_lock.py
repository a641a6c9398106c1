"""Keeps xdist's workers from running cases on one database at the same time."""

from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_sopbench.plugin.plan import JOB


class DatabaseLock:
    """A worker's plugin. Without it, a case could pass on a change that another case made."""

    def __init__(self, scratch: Path) -> None:
        self._path = scratch / "database.lock"

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        job = item.stash.get(JOB, None)
        if job is None or not job.overrides.may_share_a_database:
            return (yield)
        from filelock import FileLock

        # Set-up and teardown are inside the lock, since they reset the database.
        with FileLock(self._path):
            return (yield)
