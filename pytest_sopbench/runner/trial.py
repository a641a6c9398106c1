"""What is to be run."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pytest_sopbench.core.results import Row
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.llm.cassettes.store import CassetteStore, row_folder


class Recording(NamedTuple):
    """Where one trial's recording lies, and whether it is read and written."""

    store: CassetteStore
    read: bool
    write: bool


@dataclass(frozen=True, eq=False)
class Setup:
    """A suite under one model and one agent. ``recordings`` is the suite's own folder of them."""

    suite: Suite
    model: str | None
    agent: str
    recordings: Path
    label: str = ""
    """Leads its items' ids, where a run has several set-ups."""

    @cached_property
    def row(self) -> Row:
        return Row(self.suite.name, self.model, self.agent, self.suite.variant)

    @cached_property
    def cases(self) -> dict[str, Case]:
        return {case.id: case for case in self.suite.cases}

    @cached_property
    def store(self) -> CassetteStore:
        return CassetteStore(row_folder(self.recordings, self.row), self.cases)


@dataclass(frozen=True, eq=False, slots=True)
class Trial:
    """One attempt at one case."""

    setup: Setup
    case: Case
    number: int = 0

    @property
    def key(self) -> tuple[Row, str, int]:
        return self.setup.row, self.case.id, self.number
