"""Imports SOPBench's code from the user's checkout, and leaves the process and the checkout as they were."""

import ast
import random
import threading
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from pytest_sopbench.core.errors import SuiteError, error_text
from pytest_sopbench.core.json_data import digest
from pytest_sopbench.files.modules import run_module, where

_PACKAGE = "env"
_LANDMARK = Path(_PACKAGE, "variables.py")


def is_checkout(folder: Path) -> bool:
    return (folder / _LANDMARK).is_file()


def checkout_above(path: Path) -> Path | None:
    """The checkout in which a file lies."""
    return next(filter(is_checkout, [*path.absolute().parents, *path.resolve().parents]), None)


class SeededRandom(threading.local):
    """Stands in for ``random`` and ``hash``, so that tools give the same results in every process."""

    def __init__(self) -> None:
        self._generator = random.Random(0)
        self.hashes = 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._generator, name)

    def hash(self, value: object) -> int:
        if not isinstance(value, str):
            return hash(value)
        self.hashes += 1
        return int(digest(value, 15), 16)


class Checkout:
    """The package ``env`` of one checkout. It never enters ``sys.modules``, and no bytecode is written."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.chance = SeededRandom()
        self._modules: dict[str, ModuleType] = {}
        self._lock = threading.RLock()

    def module(self, name: str) -> ModuleType:
        with self._lock:
            return self._modules.get(name) or self._execute(name)

    def _execute(self, name: str) -> ModuleType:
        folder = self.root.joinpath(*name.split("."))
        path = folder / "__init__.py" if folder.is_dir() else folder.with_suffix(".py")
        module = self._modules[name] = ModuleType(f"sopbench_checkout.{name}")
        try:
            if path.exists() or not folder.is_dir():
                # A rule's literals go through eval there, and a trajectory file brings its own rules.
                run_module(module, path, self._find, eval=ast.literal_eval, hash=self.chance.hash)
        except BaseException as error:
            del self._modules[name]
            if isinstance(error, SuiteError) or not isinstance(error, Exception):
                raise
            fix = "Restore the SOPBench checkout."
            raise SuiteError(f"{where(error, path)} cannot be imported: {error_text(error)}. {fix}") from None
        parent, _, last = name.rpartition(".")
        if parent:
            setattr(self.module(parent), last, module)
        return module

    def _find(self, name: str, fromlist: Sequence[str], level: int) -> object:
        if name == "random":
            return self.chance
        if name.partition(".")[0] != _PACKAGE:
            return None
        module = self.module(name)
        for part in fromlist:
            if part != "*" and not hasattr(module, part):
                self.module(f"{name}.{part}")
        return module if fromlist else self.module(_PACKAGE)
