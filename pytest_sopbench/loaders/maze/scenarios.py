"""What is said of a scenario: its name, whether its procedure is wide or deep, and notes on it."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_sopbench.checks.output_schema import OutputSchema
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.json_data import digest
from pytest_sopbench.core.suite import Case

SHAPE_TAG = "inferred_shape"
WIDE, DEEP = "wide (LRS)", "deep (HRS)"
_UPSTREAM = "Scored with upstream scoring: replies are repaired and compared as SOP-Maze's authors do."
_CORRECTED = "Scored with corrected SOP-Maze rules. For the published ones, select upstream scoring."


def suite_name(path: Path) -> str:
    """The title in the file's name. Of files with one title, only that of ``raw_data`` goes unmarked."""
    folder, title = path.absolute().parent, _title(path)

    def namesakes(where: Path) -> set[str]:
        return {file.name for file in where.glob("*.json") if _title(file) == title}

    owners = namesakes(folder.parent / "raw_data") or namesakes(folder)
    return title if owners <= {path.name} else f"{title}~{digest(path.name, 6)}"


def _title(path: Path) -> str:
    """What follows the last pictograph: those, and what precedes them, mark a file's editorial state."""
    stem = unicodedata.normalize("NFC", path.stem).replace("\ufe0f", "")
    marked = "".join("\0" if unicodedata.category(letter) == "So" else letter for letter in stem)
    parts = ["-".join(part.split()) for part in marked.split("\0")]
    return next(filter(None, reversed(parts)), stem)


def inferred_shape(path: Path, schema: Mapping[str, Any]) -> str:
    """``BFS`` or ``DFS`` in the file's name decides. Otherwise, a flow that answers with a step is deep."""
    if order := re.search(r"(?<![A-Za-z])[BD]FS(?![A-Z])", path.stem):
        return WIDE if order[0] == "BFS" else DEEP
    properties = schema.get("properties")
    return DEEP if isinstance(properties, dict) and "step" in properties else WIDE


class Notes(Sequence[str]):
    """Worked out when first read. pytest loads every file of a folder to run one, and validating is slow."""

    def __init__(self, upstream: bool, keys: Sequence[tuple[Case, OutputSchema | None]]) -> None:
        self._upstream, self._keys = upstream, keys

    def __getitem__(self, index: Any) -> Any:
        return self._lines[index]

    def __len__(self) -> int:
        return len(self._lines)

    @cached_property
    def _lines(self) -> tuple[str, ...]:
        scoring = _UPSTREAM if self._upstream else _CORRECTED
        faults = []
        for case, schema in self._keys:
            try:
                fault = schema.fault(case.expected) if schema else None
            except SuiteError as error:
                return scoring, str(error)
            if fault:
                faults.append(f"{case.id} at {fault.partition(': ')[0]}")
        broken = f"Answer keys that break their own schema: {', '.join(faults)}."
        return (scoring, broken) if faults else (scoring,)
