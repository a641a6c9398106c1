"""What a scenario is called, and whether its procedure is wide or deep."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_sopbench.core.json_data import digest

SHAPE_TAG = "inferred_shape"
WIDE, DEEP = "wide (LRS)", "deep (HRS)"


def suite_name(path: Path) -> str:
    """The title in the file's name. Of files with one title, only that of ``raw_data`` goes unmarked."""
    folder, title = path.absolute().parent, _title(path)

    def namesakes(where: Path) -> set[str]:
        return {each.name for each in where.glob("*.json") if _title(each) == title}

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
