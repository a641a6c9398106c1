"""Finds the checks of a file that ``checks`` names."""

import ast
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from pytest_sopbench.core.errors import is_users_module
from pytest_sopbench.files.modules import public_functions


def checks_in(module: ModuleType) -> dict[str, Callable[..., Any]]:
    """The file's public functions, and each other callable that is there for no use but to be a check."""
    own = public_functions(module)
    tree = ast.parse(Path(module.__file__ or "").read_bytes())
    used, named = _used_names(tree), _bound_names(tree)
    defined = {node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    checks = {}
    for name, value in vars(module).items():
        if name in own:
            checks[name] = value
        elif name.startswith("_") or not _could_be_a_check(value):
            continue
        elif name in defined:
            checks[name] = value
        elif name not in used and (name in named or "episode" in inspect.signature(value).parameters):
            # "import *" also brings helpers that the file never asked for.
            checks[name] = value
    return checks


def takes_case_and_episode(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind("case", "episode")
    except (TypeError, ValueError):
        return False
    return True


def _could_be_a_check(value: object) -> bool:
    if not callable(value) or inspect.isclass(value):
        return False
    origin = value.func if isinstance(value, functools.partial) else value
    return is_users_module(getattr(origin, "__module__", None)) and takes_case_and_episode(value)


def _used_names(tree: ast.Module) -> set[str]:
    """The names that the file calls, hands to a call or decorates with."""
    uses: list[ast.expr] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            uses += [node.func, *node.args, *(keyword.value for keyword in node.keywords)]
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            uses += node.decorator_list
    return {use.id for use in uses if isinstance(use, ast.Name)}


def _bound_names(tree: ast.Module) -> set[str]:
    """The names that the file imports one by one, or assigns to."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names
