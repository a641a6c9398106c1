"""The parts of a report. A module here has ``ORDER: int`` and ``blocks(run) -> Iterable[Block]``.

It may have a ``TITLE``, which Markdown and the page put above it. With nothing to say, it yields nothing.
"""

import importlib
import pkgutil
from collections.abc import Collection
from typing import NamedTuple

from pytest_sopbench.reports.blocks import Block
from pytest_sopbench.results import Run


class Section(NamedTuple):
    """What one module had to say about a run."""

    name: str
    title: str
    blocks: list[Block]


def sections_of(run: Run, without: Collection[str] = ()) -> list[Section]:
    """The sections that have something to say, in order."""
    names = [found.name for found in pkgutil.iter_modules(__path__) if found.name not in without]
    modules = {name: importlib.import_module(f"{__name__}.{name}") for name in names}
    sections = [
        Section(name, getattr(module, "TITLE", name.replace("_", " ").capitalize()), list(module.blocks(run)))
        for name, module in sorted(modules.items(), key=lambda item: (item[1].ORDER, item[0]))
    ]
    return [section for section in sections if section.blocks]
