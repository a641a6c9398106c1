"""Inputs that name a file: ``images`` reach the model as pictures, ``tables`` as rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.messages import Image
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.files.table import read_table
from pytest_sopbench.loaders.native.cases import case_file
from pytest_sopbench.loaders.native.source import Source

_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}


def extend(suite: Suite, source: Source) -> Suite:
    readers: dict[str, Callable[[Path], Any]] = {}
    for key, reader in (("images", cache(_image)), ("tables", cache(_rows))):
        for column in source.settings.texts(key):
            if column not in source.settings.texts("inputs"):
                raise source.settings.error(key, f"{column!r} is not an input", "Add it to inputs.")
            readers[column] = reader

    def attach(case: Case) -> Case:
        named = [column for column in readers if case.inputs[column]]
        files = {column: readers[column](_file(source, case, column)) for column in named}
        return replace(case, inputs={**case.inputs, **files})

    return replace(suite, cases=tuple(map(attach, suite.cases)))


def _file(source: Source, case: Case, column: str) -> Path:
    path = source.folder / str(case.inputs[column]).strip().replace("\\", "/")
    if not path.is_file():
        raise SuiteError(
            f"{case_file(source)}, {case.place}: {column} names {path}, which does not exist. "
            "Give a path from the suite's folder."
        )
    return path


def _image(path: Path) -> Image:
    with path.open("rb") as file:
        start = file.read(4)
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return Image(path, f"image/{kind}")
    raise SuiteError(f"{path} is not an image that providers take. Save it as PNG, JPEG, GIF or WebP.")


def _rows(path: Path) -> list[dict[str, object]]:
    return [row.cells for row in read_table(path).rows]
