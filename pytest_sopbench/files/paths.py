"""Paths as they are shown and stored."""

import os
from pathlib import Path


def relative_path(path: Path, start: Path = Path()) -> Path:
    """Return the way from ``start`` to ``path``, or the whole path if it is on another drive of Windows."""
    try:
        return Path(os.path.relpath(path, start))
    except ValueError:
        return path
