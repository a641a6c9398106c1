"""Tries every place that a live run will write to, before it pays for anything."""

import tempfile
from pathlib import Path

from pytest_sopbench.core.errors import RunStopped
from pytest_sopbench.plugin.plan import Plan
from pytest_sopbench.plugin.settings import Settings


def check_outputs(settings: Settings, plan: Plan) -> None:
    """Raise ``RunStopped`` if recordings or a report could not be written."""
    if settings.record != "off":
        for store in {job.trial.setup.store for job in plan.jobs}:
            for folder in (store.folder, store.shared):
                if fault := _why_not_writable(folder):
                    raise RunStopped(
                        f"cannot write recordings in {folder} ({fault}). "
                        "Choose another folder with --sop-cassettes=DIR."
                    )
    for name in ("json", "markdown", "html"):
        path = settings.path(name)
        # A device, such as /dev/stdout, is written to as it is.
        if path is None or (path.exists() and not path.is_file()):
            continue
        if fault := _why_not_writable(path.resolve().parent):
            raise RunStopped(f"--sop-{name}: {path} cannot be written ({fault}). Name another file.")


def _why_not_writable(folder: Path) -> str | None:
    """The nearest folder that exists is tried, so that no empty one is left behind."""
    try:
        existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        with tempfile.TemporaryFile(dir=existing):
            return None
    except OSError as error:
        return error.strerror
