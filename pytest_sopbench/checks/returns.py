"""Tells a check that had nothing to report from one whose condition came out empty.

Both give ``None`` or ``[]``: a check that only asserts, and ``return re.search(...)`` with no match. So we
note the line at which the check returned, and read the ``return`` statement there.
"""

import ast
import inspect
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from pytest_sopbench.core.errors import is_users_module


class ReturnWatcher:
    """Watches the functions that are given a check's arguments: the check itself, and its decorators."""

    def __init__(self, *arguments: object) -> None:
        self._arguments = set(map(id, arguments))
        self._callees: dict[FrameType | None, list[FrameType]] = defaultdict(list)
        self._returns: dict[FrameType, tuple[int, object]] = {}
        self._outermost: FrameType | None = None
        self.lost_asserts = ""
        """The name of a function that ran without its ``assert`` statements, under ``python -O``."""

    @contextmanager
    def watching(self) -> Iterator[None]:
        previous: Any = sys.getprofile()
        sys.setprofile(self._note)
        try:
            yield
        finally:
            if hasattr(previous, "enable"):
                previous.enable()  # cProfile's object is not a function that can be set again.
            else:
                sys.setprofile(previous)

    def had_nothing_to_report(self, value: object) -> bool:
        """Whether this is an empty value that the check wrote out, or stands where verdicts would."""
        return _is_empty(value) and self._outermost is not None and self._left_quietly(self._outermost)

    def _note(self, frame: FrameType, event: str, value: object) -> None:
        if event == "call" and frame.f_globals is not globals():
            if sys.flags.optimize and _lost_its_asserts(frame):
                self.lost_asserts = frame.f_code.co_name
            names, varargs, _, values = inspect.getargvalues(frame)
            given = [*map(values.get, names), *(values.get(varargs or "") or ())]
            if self._arguments.issubset(map(id, given)):
                self._callees[frame.f_back].append(frame)
                self._returns[frame] = 0, False
        elif event == "return" and frame in self._returns:
            self._returns[frame] = frame.f_lineno, value
            self._outermost = frame

    def _left_quietly(self, frame: FrameType) -> bool:
        line, value = self._returns[frame]
        nodes = _nodes_of(frame.f_code)
        if not nodes or not _is_empty(value):
            return False
        if value is not None and "Verdict" in ast.unparse(getattr(nodes[0], "returns", None) or ast.Pass()):
            return True
        return all(self._is_quiet(frame, node) for node in _returned_at(line, nodes))

    def _is_quiet(self, frame: FrameType, node: ast.expr | None, names: tuple[str, ...] = ()) -> bool:
        """Whether an empty value from this expression means "nothing to report", and not "false"."""
        scope = {**frame.f_globals, **frame.f_locals}
        match node:
            case None | ast.Constant() | ast.List() | ast.Tuple():
                return True
            case ast.Await():
                return self._is_quiet(frame, node.value, names)
            case ast.IfExp():
                return self._is_quiet(frame, node.body, names) and self._is_quiet(frame, node.orelse, names)
            case ast.Name(id=name):
                nodes = _nodes_of(frame.f_code)
                values = [found.value for found in nodes if _assigns(found, name)]
                # ``found = []`` may go on to collect verdicts, or anything else.
                starts_empty = any(isinstance(value, ast.Constant | ast.List) for value in values)
                if not values or (starts_empty and not _names_verdict(nodes, scope)):
                    return False
                return name in names or all(self._is_quiet(frame, value, (*names, name)) for value in values)
            case ast.Call():
                arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
                given = map(scope.get, map(ast.unparse, arguments))
                if ast.Starred in map(type, node.args) or self._arguments.issubset(map(id, given)):
                    # It hands on the check's arguments, as a decorator does.
                    empty = [callee for callee in self._callees[frame] if _is_empty(self._returns[callee][1])]
                    return bool(empty) and all(map(self._left_quietly, empty))
                helper = _nodes_of(getattr(scope.get(ast.unparse(node.func)), "__code__", None))
                if helper and ast.Return not in map(type, helper):
                    return True
        return _names_verdict(list(ast.walk(node)), scope)


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, list | tuple) and not value)


@lru_cache(maxsize=1024)
def _nodes_of(code: CodeType | None) -> list[Any]:
    """Every node of a function's source, its definition first; none if it has no source file."""
    if code is None or not Path(code.co_filename).is_file():
        return []
    nodes: list[ast.AST] = []
    for node in ast.walk(ast.parse(Path(code.co_filename).read_bytes())):
        if isinstance(node, ast.Lambda) and (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno):
            nodes += ast.walk(ast.copy_location(ast.Return(node.body), node))
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first_line = min(part.lineno for part in (node, *node.decorator_list))
            if (code.co_name, code.co_firstlineno) == (node.name, first_line):
                nodes += ast.walk(node)
    return nodes


def _returned_at(line: int, nodes: list[Any]) -> Iterator[ast.expr | None]:
    """What a function may have returned at a line. A ``with`` or a ``finally`` hides which of its returns."""
    for node in nodes:
        may_return = isinstance(node, ast.Return | ast.With | ast.AsyncWith) or getattr(node, "finalbody", [])
        if may_return and node.lineno <= line <= node.end_lineno:
            yield from (inner.value for inner in ast.walk(node) if isinstance(inner, ast.Return))


def _assigns(node: ast.AST, name: str) -> bool:
    if isinstance(node, ast.AnnAssign | ast.AugAssign | ast.NamedExpr):
        return ast.unparse(node.target) == name
    return isinstance(node, ast.Assign) and name in map(ast.unparse, node.targets)


def _names_verdict(nodes: list[Any], scope: dict[str, object]) -> bool:
    """Whether the code names ``Verdict``, itself or in a function that it names."""
    for name in [node.id for node in nodes if isinstance(node, ast.Name)]:
        nodes = nodes + _nodes_of(getattr(scope.get(name), "__code__", None))
    return any(getattr(node, "id", getattr(node, "attr", "")) == "Verdict" for node in nodes)


def _lost_its_asserts(frame: FrameType) -> bool:
    module = frame.f_globals.get("__name__") or ""
    # We compile a suite's own files with their asserts, and pytest rewrites those of tests and plugins.
    is_kept = (module.startswith("sop_suite_") and module.count(".") == 1) or "@pytest_ar" in frame.f_globals
    return is_users_module(module) and not is_kept and ast.Assert in map(type, _nodes_of(frame.f_code))
