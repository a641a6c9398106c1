"""What the replay of a recording needs to know of its case."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from pytest_sopbench.llm.cassettes.changes import Origins
from pytest_sopbench.llm.cassettes.journal import Journal
from pytest_sopbench.llm.cassettes.store import CassetteStore
from pytest_sopbench.llm.redactor import Redactor


class ReplayContext(NamedTuple):
    """The same for the whole of one trial."""

    store: CassetteStore
    redactor: Redactor
    origins: Origins
    allow_live: bool
    timeout: float | None = None
    tools_version: str = ""
    data_digest: Callable[[], str] = str
    """Of the data that the case's tools read."""
    journal: Journal | None = None
