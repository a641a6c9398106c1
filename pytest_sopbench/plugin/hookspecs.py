"""The hooks through which formats, models, checks and reporters register. The built-in ones use them too."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path
    from typing import Any

    from pytest_sopbench.core.messages import Model
    from pytest_sopbench.core.suite import Check, Suite
    from pytest_sopbench.gates.judged import JudgedRun
    from pytest_sopbench.loaders.logs.entry import LogEntry


@pytest.hookspec(firstresult=True)
def pytest_sop_load_suite(path: Path, config: pytest.Config) -> Suite | None:
    """Return the suite that this file stands for, or ``None``. Raise ``SuiteError`` if it is broken."""


@pytest.hookspec(firstresult=True)
def pytest_sop_model(name: str, config: pytest.Config) -> Model | None:
    """Return the model for ``--sop-model=NAME``, or ``None``. Its calls are recorded and replayed."""


@pytest.hookspec(firstresult=True)
def pytest_sop_read_log(record: Any, config: pytest.Config) -> Iterable[LogEntry] | None:
    """Return the entries in one JSON value of a production log, or ``None`` if it is in another format."""


@pytest.hookspec
def pytest_sop_checks(suite: Suite, config: pytest.Config) -> Iterable[Check] | None:
    """Return checks for every case of the suite: functions of a case and an episode."""


@pytest.hookspec
def pytest_sop_report(run: JudgedRun, config: pytest.Config) -> None:
    """Receive the finished and gated run, once, also under xdist."""
