"""Writes a rendered report."""

from pathlib import Path

from pytest_sopbench.errors import ReportError
from pytest_sopbench.files.atomic import write_atomically


def save(path: Path, text: str) -> None:
    try:
        write_atomically(path, text)
    except OSError as error:
        raise ReportError(f"{path} cannot be written: {error.strerror}. Name another file.") from None
