"""Writes that leave either the old file or the new one, whole."""

import os
import time
from pathlib import Path

from pytest_sopbench.core.errors import ReportError

TEMPORARY_SUFFIX = ".sopbench-tmp"
# Windows' codes for "access is denied" and "the file is in use".
_IN_USE = (5, 32)
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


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
        _replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def _replace(temporary: Path, path: Path) -> None:
    """Windows refuses while another thread or process reads the file, or replaces it too."""
    for pause in _PAUSES:
        try:
            os.replace(temporary, path)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
        time.sleep(pause)
    os.replace(temporary, path)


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
