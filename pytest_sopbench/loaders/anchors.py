"""Knows a suite's file by its name and its neighbours, without loading it."""

import os
from collections.abc import Iterator
from pathlib import Path

_SKIPPED_FOLDERS = ("cassettes", "sop_cassettes", "node_modules", "site-packages", "__pycache__")


def format_of(path: Path) -> str | None:
    """The module of ``loaders`` that reads this file, if it is the one that a suite's items hang from."""
    name = path.name
    if name == "suite.toml":
        return "native"
    if name == "sop.txt" and not path.with_name("suite.toml").exists():
        neighbours = ("test_set_with_outputs.csv", "toolspecs.json")
        return "amazon" if any(path.with_name(file).exists() for file in neighbours) else None
    if name.endswith("_tasks.json") and (path.parent.parent / "env").is_dir():
        return "sopbench"
    if name.endswith(".json") and path.parent.name == "raw_data" and _names_a_schema(path):
        return "maze"
    return None


def _names_a_schema(path: Path) -> bool:
    """Other projects have a raw_data folder too."""
    try:
        with path.open("rb") as file:
            head = file.read(1 << 18).replace(b"\0", b"")
    except OSError:
        return False
    return b'"json_schema"' in head or b'"no_required_eval_acc_keys"' in head


def files_under(path: Path) -> Iterator[Path]:
    """Every file that could be a suite's, in order."""
    if path.is_file():
        yield path
    for folder, folders, files in os.walk(path):
        kept = (name for name in folders if name not in _SKIPPED_FOLDERS and not name.startswith("."))
        folders[:] = sorted(name for name in kept if not os.path.exists(Path(folder, name, "pyvenv.cfg")))
        yield from (Path(folder, name) for name in sorted(files))


def bundled_folder() -> Path:
    return Path(__file__).resolve().parents[2] / "sop_suites"


def bundled_suites() -> dict[str, Path]:
    return {path.parent.name: path for path in sorted(bundled_folder().glob("*/suite.toml"))}
