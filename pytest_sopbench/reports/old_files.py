"""Removes the report files of an earlier run, which would pass for those of a run that writes none."""

from collections.abc import Iterable
from pathlib import Path

from pytest_sopbench.core.errors import ReportError


def remove_old_reports(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Remove each output that is not also an input, such as a baseline."""
    kept = {path.resolve() for path in inputs if path}
    for path in outputs:
        # /dev/stdout may lead to the file that holds a job's log.
        if path is None or path.is_relative_to("/dev") or not path.is_file() or path.resolve() in kept:
            continue
        try:
            path.resolve().unlink(missing_ok=True)
        except OSError as error:
            raise ReportError(f"{path} cannot be replaced: {error.strerror}. Name another file.") from None
