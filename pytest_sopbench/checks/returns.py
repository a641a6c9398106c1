"""Tells a check that had nothing to report from one whose condition came out empty.

Both give ``None`` or ``[]``: a check that only asserts, and ``return re.search(...)`` with no match. The
value cannot tell them apart, so we watch by which ``return`` the check leaves.
"""

from __future__ import annotations

import ast
import dis
import inspect
import sys
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType, FrameType, ModuleType
from typing import Any, NamedTuple

from pytest_sopbench.core.awaiting import resolved
from pytest_sopbench.core.episode import Verdict
from pytest_sopbench.core.errors import is_users_module
from pytest_sopbench.files.modules import definition_of


class _Return(NamedTuple):
    """A call that gave an empty value. ``frame`` is ``None`` for a method written in C."""

    frame: FrameType | None
    value: object
    called_at: int
    left_at: int


class WatchedCall:
    """One call of a check, with the empty values that were returned during it."""

    def __init__(self, *arguments: object) -> None:
        self._arguments = arguments
        self._returns: dict[FrameType | None, list[_Return]] = defaultdict(list)
        self._last: _Return | None = None
        self._optimized: set[CodeType] = set()

    def run(self, check: Callable[..., Any]) -> Any:
        """What the check returns, awaited if need be."""
        with self.watching():
            value = check(*self._arguments)
        while inspect.isawaitable(value):
            value = resolved(self._awaited(value))
        return value

    def had_nothing_to_report(self, value: object) -> bool:
        """Whether the check wrote this empty value itself, or deals in verdicts and made none."""
        if self._last is None or not is_empty(value):
            return False
        return self._reports_nothing(self._last)

    def dropped_asserts(self) -> str | None:
        """The name of a function that ran without its ``assert`` statements, under ``python -O``."""
        for code in self._optimized:
            if _lost_its_asserts(code):
                return code.co_name
        return None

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

    async def _awaited(self, value: Awaitable[Any]) -> Any:
        with self.watching():
            return await value

    def _note(self, frame: FrameType, event: str, value: Any) -> None:
        if event == "c_return" and not isinstance(value.__self__, ModuleType):
            self._returns[frame].append(_Return(None, None, frame.f_lasti, 0))
        if event != "return" or frame.f_back is None:
            return
        if sys.flags.optimize and is_users_module(frame.f_globals.get("__name__")):
            self._optimized.add(frame.f_code)
        if is_empty(value) and frame.f_code.co_name not in ("<listcomp>", "<genexpr>"):
            returned = _Return(frame, value, frame.f_back.f_lasti, frame.f_lasti)
            self._returns[frame.f_back].append(returned)
            if frame.f_back.f_globals is globals() and frame.f_globals is not globals():
                self._last = returned

    def _reports_nothing(self, returned: _Return) -> bool:
        frame = returned.frame
        if frame is None:
            return False
        sources = _sources(frame.f_code, returned.left_at)
        inner_returns = self._returns[frame]
        if inner_returns:
            last = inner_returns[-1]
            is_handed_on = last.frame is None or last.value is returned.value
            if is_handed_on and _instruction_at(frame.f_code, last.called_at) in sources:
                return self._hands_on_nothing(frame, last)
        if any(map(_is_an_empty_literal, sources)):
            return True
        # A decorator keeps the result of the check that it wraps, and returns it later.
        kept = []
        for inner in inner_returns:
            is_kept = _instruction_at(frame.f_code, inner.called_at, 1).opname != "POP_TOP"
            if is_kept and self._is_a_check(inner.frame):
                kept.append(inner)
        if kept:
            return all(map(self._reports_nothing, kept))
        return _deals_in_verdicts(frame)

    def _hands_on_nothing(self, frame: FrameType, inner: _Return) -> bool:
        """For ``return helper(...)``. A helper that looks something up also ends with ``None``."""
        helper = inner.frame
        if helper is None or not is_users_module(helper.f_globals.get("__name__")):
            return False
        if self._is_a_check(helper):
            return self._reports_nothing(inner)
        return _deals_in_verdicts(frame) or _deals_in_verdicts(helper) or _returns_no_value(helper.f_code)

    def _is_a_check(self, frame: FrameType | None) -> bool:
        """Whether the function was given the case and the episode."""
        if frame is None:
            return False
        given = set()
        for value in frame.f_locals.values():
            given.add(id(value))
            if type(value) is tuple:
                given.update(map(id, value))
        return given.issuperset(map(id, self._arguments))


def is_empty(value: object) -> bool:
    return value is None or (isinstance(value, list | tuple) and not value)


@lru_cache(maxsize=256)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return list(dis.get_instructions(code))


def _instruction_at(code: CodeType, offset: int, later: int = 0) -> dis.Instruction:
    instructions = _instructions(code)
    index = sum(instruction.offset <= offset for instruction in instructions) - 1
    return instructions[min(index + later, len(instructions) - 1)]


def _sources(code: CodeType, offset: int) -> list[dis.Instruction]:
    """The instructions that can have made the value of a ``return``: one, or each side of an ``if else``."""
    leaving = _instruction_at(code, offset)
    if leaving.opname == "RETURN_CONST":
        return [leaving]
    sources = [_instruction_at(code, offset, -1)]
    for instruction in _instructions(code):
        if instruction.opname == "JUMP_FORWARD" and instruction.argval == leaving.offset:
            sources.append(_instruction_at(code, instruction.offset, -1))
    return sources


def _is_an_empty_literal(instruction: dis.Instruction) -> bool:
    if instruction.opname == "BUILD_LIST":
        return instruction.arg == 0
    return instruction.opname in ("LOAD_CONST", "RETURN_CONST") and is_empty(instruction.argval)


def _returns_no_value(code: CodeType) -> bool:
    for instruction in _instructions(code):
        is_a_return = instruction.opname in ("RETURN_VALUE", "RETURN_CONST")
        if is_a_return and not all(map(_is_an_empty_literal, _sources(code, instruction.offset))):
            return False
    return True


def _deals_in_verdicts(frame: FrameType) -> bool:
    """Whether the function names ``Verdict``, in its code, its annotation or a helper that it names."""
    pending = [(frame.f_code, {**frame.f_globals, **frame.f_locals})]
    seen = set()
    while pending:
        code, namespace = pending.pop()
        if code in seen:
            continue
        seen.add(code)
        for name in (*code.co_names, *code.co_freevars):
            value = namespace.get(name)
            if name == "Verdict" or value is Verdict:
                return True
            if inspect.isfunction(value) and is_users_module(value.__module__):
                pending.append((value.__code__, value.__globals__))
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                pending.append((constant, namespace))
    return _is_annotated_with_verdicts(frame.f_code)


@lru_cache(maxsize=256)
def _is_annotated_with_verdicts(code: CodeType) -> bool:
    definition = definition_of(code)
    if definition is None or definition.returns is None:
        return False
    return "Verdict" in ast.unparse(definition.returns)


@lru_cache(maxsize=256)
def _lost_its_asserts(code: CodeType) -> bool:
    definition = definition_of(code)
    if definition is None or not any(isinstance(node, ast.Assert) for node in ast.walk(definition)):
        return False
    # An assert that was kept, by us or by pytest's rewriting, can raise.
    return not _can_raise(code)


def _can_raise(code: CodeType) -> bool:
    for instruction in _instructions(code):
        if instruction.opname == "LOAD_ASSERTION_ERROR" or "AssertionError" in instruction.argrepr:
            return True
    return any(_can_raise(constant) for constant in code.co_consts if isinstance(constant, CodeType))
