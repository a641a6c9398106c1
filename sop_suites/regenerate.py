"""Writes the bundled case files again from their seeds: ``python -m sop_suites.regenerate [NAME...]``.

Each suite's ``make_cases.py`` has ``rows(rng)``, which yields cases without their outputs, and may have
``files(rng)``, which returns other generated files by path. Labels come from running ``reference.py``.
"""

import csv
import io
import json
import random
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.modules import FolderModules
from pytest_sopbench.loaders.native import load_native
from pytest_sopbench.runner.play import reference_episode

Rows = list[dict[str, Any]]


def generated_files(folder: Path) -> dict[str, bytes]:
    """The content that each generated file of the suite should have."""
    maker = FolderModules(folder).load("make_cases")
    settings = tomllib.loads((folder / "suite.toml").read_text(encoding="utf-8"))
    name = settings.get("cases", "cases.csv")
    files = maker.files(random.Random(folder.name)) if hasattr(maker, "files") else {}
    blanks = dict.fromkeys(settings.get("outputs", ()), "")
    rows = [{**row, **blanks} for row in maker.rows(random.Random(folder.name))]
    if blanks:
        rows = _labelled(folder, {**files, name: _encoded(name, rows)}, rows)
    return {**files, name: _encoded(name, rows)}


def _labelled(folder: Path, files: dict[str, bytes], rows: Rows) -> Rows:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch, folder.name), ignore=shutil.ignore_patterns("cassettes"))
        _write(copy, files)
        suite = load_native(copy / "suite.toml")
        labelled = []
        for row, case in zip(rows, suite.cases, strict=True):
            episode = reference_episode(suite, case)
            if episode is None or not episode.finished:
                raise SuiteError(f"{folder}: case {case.id} has no label: {episode and episode.unfinished}")
            labelled.append({**row, **{name: episode.outputs[name] for name in suite.outputs}})
        return labelled


def _encoded(name: str, rows: Rows) -> bytes:
    if name.endswith(".jsonl"):
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def _write(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


if __name__ == "__main__":
    home = Path(__file__).parent
    for each in sys.argv[1:] or sorted(path.parent.name for path in home.glob("*/make_cases.py")):
        _write(home / each, generated_files(home / each))
