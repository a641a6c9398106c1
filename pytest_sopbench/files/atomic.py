"""Writes that leave either the old file or the new one, whole."""

import os
from pathlib import Path

from pytest_sopbench.core.errors import ReportError

TEMPORARY_SUFFIX = ".sopbench-tmp"


def write_atomically(path: Path, content: str | bytes) -> None:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if path.exists() and not path.is_file():
        # A device or a pipe, such as /dev/stdout, must be written to and not replaced.
        path.write_bytes(data)
        return
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.urandom(8).hex()}{TEMPORARY_SUFFIX}")
    try:
        temporary.write_bytes(data)
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def rewrite(path: Path, content: bytes) -> None:
    """Write a user's own file, which keeps its permissions."""
    mode = path.stat().st_mode if path.exists() else None
    write_atomically(path, content)
    if mode is not None:
        path.chmod(mode)


def save_report(path: Path, text: str) -> None:
    try:
        write_atomically(path, text)
    except OSError as error:
        raise ReportError(f"{path} cannot be written: {error.strerror}. Name another file.") from None
