"""Where recordings lie, under names that every file system keeps apart."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from pytest_sopbench.core.json_data import digest
from pytest_sopbench.core.results import Row
from pytest_sopbench.llm.model_names import usual_name
from pytest_sopbench.llm.request import without_account

SHARED = "shared"

_SAFE = re.compile(r"[A-Za-z0-9_]([A-Za-z0-9_.+=-]{0,78}[A-Za-z0-9_+=-])?")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.I)


def file_name(text: str) -> str:
    return text if _SAFE.fullmatch(text) and not _DEVICE.fullmatch(text) else marked_name(text)


def marked_name(text: str) -> str:
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', text).strip('_-')[:48] or 'case'}~{digest(text, 8)}"


def row_folder(suite_folder: Path, row: Row) -> Path:
    """``MODEL/AGENT``, with any variant after the agent's name."""
    model = without_account(usual_name(row.model or "no-model"))
    setup = row.agent if row.variant is None else f"{row.agent}+{row.variant}"
    # Colons, as in openai:ID and module:callable, are the one unsafe character that such names have.
    return suite_folder / file_name(model.replace(":", "=")) / file_name(setup.replace(":", "="))


class CassetteStore:
    """The recordings of one row."""

    def __init__(self, folder: Path, case_ids: Iterable[str] = ()) -> None:
        self.folder = folder
        self.shared = folder.parent.parent / SHARED
        self._case_ids = case_ids

    def moved_to(self, folder: Path) -> CassetteStore:
        """Another folder for the same cases."""
        return CassetteStore(folder, self._case_ids)

    @cached_property
    def _spellings(self) -> Counter[str]:
        return Counter(case_id.lower() for case_id in self._case_ids)

    def names(self, case_id: str, trial: int) -> Iterator[str]:
        """The name to write, then the name that the file has if a case of the same letters came or went."""
        has_a_twin = self._spellings[case_id.lower()] > 1
        for stem in (marked_name, file_name) if has_a_twin else (file_name, marked_name):
            yield f"{stem(case_id)}@{trial}.json" if trial else f"{stem(case_id)}.json"
