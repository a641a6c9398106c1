"""Imports a suite's Python files, apart from every other suite's files of the same names."""

import ast
import builtins
import inspect
import sys
import textwrap
import threading
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from pytest_sopbench.core.errors import SuiteError, error_text
from pytest_sopbench.core.json_data import digest

FindModule = Callable[[str, Sequence[str], int], object]


class FolderModules:
    """The modules of one folder. In them, ``import helpers`` finds the ``helpers.py`` beside them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._package = f"sop_suite_{digest(str(folder), 8)}"
        self._loaded: dict[str, ModuleType | SuiteError] = {}
        self._lock = threading.RLock()

    def has(self, name: str) -> bool:
        return (self.folder / f"{name}.py").is_file()

    def load(self, name: str) -> ModuleType:
        with self._lock:
            if name not in self._loaded:
                self._execute(name)
            loaded = self._loaded[name]
        if isinstance(loaded, SuiteError):
            raise loaded.with_traceback(None)
        return loaded

    def _execute(self, name: str) -> None:
        path = self.folder / f"{name}.py"
        module = ModuleType(f"{self._package}.{name}")
        module.__package__ = self._package
        self._loaded[name] = sys.modules[module.__name__] = module
        package = sys.modules.setdefault(self._package, ModuleType(self._package))
        package.__path__ = [str(self.folder)]
        try:
            run_module(module, path, self._sibling)
        except (Exception, SystemExit) as error:
            self._loaded[name] = _import_failure(path, error)
        else:
            setattr(package, name, module)

    def _sibling(self, name: str, fromlist: Sequence[str], level: int) -> ModuleType | None:
        if level <= 1 and self.has(name):
            return self.load(name)
        if level == 1 and not name:
            for sibling in filter(self.has, fromlist):
                self.load(sibling)
        return None


def run_module(module: ModuleType, path: Path, find: FindModule, **own_builtins: object) -> None:
    """Run a file as the module's code. Its own imports ask ``find`` first, and then Python."""

    def own_import(name: str, scope: Any = None, _: Any = None, fromlist: Any = (), level: int = 0) -> object:
        return find(name, fromlist or (), level) or builtins.__import__(name, scope, None, fromlist, level)

    module.__file__ = str(path)
    module.__dict__["__builtins__"] = {**vars(builtins), "__import__": own_import, **own_builtins}
    # Compiled afresh: cached bytecode misses an edit made in the same second as the last run.
    # Never optimized: under python -O, a check's asserts would be dropped.
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True, optimize=0), module.__dict__)


def public_functions(module: ModuleType) -> dict[str, Callable[..., Any]]:
    """The functions that the module itself defines, less those whose names start with an underscore."""
    return {
        name: value
        for name, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__ and not name.startswith("_")
    }


def definition_of(function: Callable[..., Any] | CodeType) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    """``None`` for a lambda, or if there is no source to read."""
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError):
        return None
    return definition if isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef) else None


def _import_failure(path: Path, error: BaseException) -> SuiteError:
    if isinstance(error, SuiteError):
        return SuiteError(f"{where(error, path)}: {error}")
    if isinstance(error, SyntaxError):
        place = f"{error.filename or path}, line {error.lineno}"
        return SuiteError(f"{place}: {error.msg}. Correct the syntax there.")
    fix = "Correct that line, so that the file imports."
    if isinstance(error, ModuleNotFoundError):
        fix = "Install the package that provides it."
    return SuiteError(f"{where(error, path)}: {error_text(error)}. {fix}")


def where(error: BaseException, path: Path) -> str:
    """The file, with the last of its lines that the error passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    return f"{path}, line {lines[-1]}" if lines else str(path)
