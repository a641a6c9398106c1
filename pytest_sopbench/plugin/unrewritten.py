"""Keeps pytest's rewriting of asserts away from this package.

pytest rewrites every module of a plugin's distribution and ignores the bytecode that pip compiled. In a fresh
environment, as in each CI job, that takes about as long as the rest of the start.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

import pytest


class _PlainFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path, target) if name.startswith("pytest_sopbench.") else None


def import_plainly(config: pytest.Config) -> None:
    finder, finders = _PlainFinder(), sys.meta_path
    finders.insert(0, finder)
    config.add_cleanup(lambda: finders.remove(finder) if finder in finders else None)
