"""Digests of what a suite measures, by which ``merge`` knows that shards ran the same one."""

import inspect
from pathlib import Path

from pytest_sopbench.checks.evaluate import label_digest
from pytest_sopbench.core.json_data import canonical_json, digest, plain
from pytest_sopbench.core.suite import Suite


def suite_digests(suite: Suite) -> dict[str, str]:
    """A digest for each part of the suite, under the name that a message gives it."""
    cases = sorted(suite.cases, key=lambda case: case.id)
    parts = {
        "procedures": [suite.sop, suite.procedures, [case.sop for case in cases]],
        "cases": [(case.id, case.inputs, case.data, case.message) for case in cases],
        "labels": [label_digest(case) for case in cases],
        "checks, tools or settings": [suite.scoring, len(suite.checks), _file_digests(suite)],
    }
    return {name: digest(canonical_json(plain(part))) for name, part in parts.items()}


def _file_digests(suite: Suite) -> list[str]:
    """Of the suite's own file, the files beside it that it names or that hold code, and its checks' files."""
    if not suite.path.is_file():
        return []
    settings = suite.path.read_text(encoding="utf-8", errors="replace")
    files = {suite.path}
    for path in suite.path.parent.iterdir():
        if path.suffix == ".py" or path.name == "state.json" or path.name in settings:
            files.add(path)
    for check in suite.checks:
        if inspect.isfunction(check):
            # A suite's own check is a function that ours encloses.
            for function in (check, *inspect.getclosurevars(check).nonlocals.values()):
                if inspect.isfunction(function):
                    files.add(Path(function.__code__.co_filename))
    # git may check a file out with either line ending.
    return sorted({digest(path.read_bytes().replace(b"\r\n", b"\n")) for path in files if path.is_file()})
