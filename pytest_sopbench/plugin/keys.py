"""What the plugin keeps on pytest's config and items."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_sopbench.llm.credentials import StandInCredentials
    from pytest_sopbench.plugin.execution import Execution
    from pytest_sopbench.plugin.plan import Job

TERMINAL: pytest.StashKey[str] = pytest.StashKey()
CREDENTIALS: pytest.StashKey[StandInCredentials] = pytest.StashKey()
EXECUTION: pytest.StashKey[Execution] = pytest.StashKey()
JOB: pytest.StashKey[Job] = pytest.StashKey()
