"""The files among a suite's recordings that no case uses."""

import time
from collections.abc import Collection
from pathlib import Path

from pytest_sopbench.core.errors import InfrastructureError
from pytest_sopbench.files.atomic import TEMPORARY_SUFFIX
from pytest_sopbench.llm.cassettes.cassette import read_cassette
from pytest_sopbench.llm.cassettes.compact import shared_names
from pytest_sopbench.llm.cassettes.store import SHARED

_SURELY_ABANDONED_AFTER = 3600


def unused_files(folder: Path, case_ids: Collection[str]) -> list[Path]:
    """Recordings of cases that are gone, texts that no recording needs, and what a killed run left."""
    cassettes = sorted(folder.glob("*/*/*.json"))
    gone = {path: None for path in cassettes if _is_of_no_case(path, case_ids)}
    texts = {path.stem: path for path in sorted((folder / SHARED).glob("[0-9a-f]" * 12 + ".txt"))}
    needing = [path for path in cassettes if path not in gone]
    for path in needing:
        needing += [
            texts.pop(name) for name in shared_names(path.read_text("utf-8", "replace")) if name in texts
        ]
    left = folder.rglob(f".*{TEMPORARY_SUFFIX}")
    return [
        *gone,
        *texts.values(),
        *(path for path in left if time.time() - path.stat().st_mtime > _SURELY_ABANDONED_AFTER),
    ]


def _is_of_no_case(path: Path, case_ids: Collection[str]) -> bool:
    try:
        cassette = read_cassette(path)
    except InfrastructureError:
        # Damaged, newer or not ours: not for us to remove.
        return False
    return cassette is not None and cassette.case not in case_ids
