"""The parts of a report. A module here has ``ORDER: int`` and ``blocks(run) -> Iterable[Block]``.

It may have a ``TITLE``, which Markdown and the page put above it. With nothing to say, it yields nothing.
"""

import importlib
import pkgutil
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from pytest_sopbench.core.results import result_order
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block


class Section(NamedTuple):
    """What one module had to say about a run."""

    name: str
    title: str
    blocks: list[Block]


def sections_of(run: JudgedRun, without: Collection[str] = ()) -> list[Section]:
    """The sections that have something to say, in order."""
    run = in_order(run)
    names = [found.name for found in pkgutil.iter_modules(__path__) if found.name not in without]
    modules = {name: importlib.import_module(f"{__name__}.{name}") for name in names}
    sections = [
        Section(name, getattr(module, "TITLE", name.replace("_", " ").capitalize()), list(module.blocks(run)))
        for name, module in sorted(modules.items(), key=lambda item: (item[1].ORDER, item[0]))
    ]
    return [section for section in sections if section.blocks]


def in_order(run: JudgedRun) -> JudgedRun:
    """The run with its results sorted, so that no report depends on which case finished first."""
    results = tuple(sorted(run.results, key=result_order))
    return run if results == run.results else replace(run, results=results)
