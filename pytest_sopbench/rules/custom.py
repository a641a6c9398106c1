"""A suite's own Python functions and constraints, as checks."""

import ast
import inspect
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from pytest_sopbench.awaiting import resolved
from pytest_sopbench.constraints import Constraint
from pytest_sopbench.episode import Episode, Verdict
from pytest_sopbench.files.modules import definition_of
from pytest_sopbench.rules.label import Label
from pytest_sopbench.rules.situation import Situation
from pytest_sopbench.suite import Case, Check

_TESTS = ("all", "any", "bool", "isinstance", "startswith", "endswith", "matches")


def custom_check(name: str, function: Callable[..., Any]) -> Check:
    """``function(case, episode)`` may assert, or return a boolean or verdicts. A constraint sees the end."""

    def check(case: Case, episode: Episode) -> Any:
        try:
            return _findings(name, function, case, episode)
        except AssertionError as error:
            return Verdict(name, False, f"check {name}: {error}" if str(error) else f"check {name} failed")
        except Exception:
            # A check that reads the answer breaks on a case that has none, which is the agent's doing.
            if episode.finished:
                raise
            return None

    check.__name__ = name
    return check


def _asserting(function: Callable[..., Any], case: Case, episode: Episode) -> Any:
    """``pytest.fail``, and a ``pytest.raises`` that is not met, count as a failed assertion."""
    try:
        return function(case, episode)
    except BaseException as error:
        if type(error).__name__ == "Failed":
            raise AssertionError(str(error)) from None
        raise


def _findings(name: str, function: Callable[..., Any], case: Case, episode: Episode) -> Any:
    if isinstance(function, Constraint):
        outcome = function.evaluate(Situation(case.inputs, case.data, episode.state, {}, episode.log))
        faults = [] if outcome else [f"the case must end with {', '.join(outcome.failed)}"]
        return Label(name, name).verdict("check", faults, outcome.clauses)
    found = resolved(_asserting(function, case, episode))
    if not found and inspect.isfunction(function) and _returns_only_conditions(function):
        found = False
    if found is None or isinstance(found, bool):
        return Verdict(name, found is not False, f"check {name} failed" if found is False else "")
    # A generator runs here, so that its assertions are caught.
    found = list(found) if isinstance(found, Iterator) else found
    if isinstance(found, str):
        raise TypeError(f"it must return a boolean, verdicts or None, not {found!r}")
    return found


@cache
def _returns_only_conditions(function: Callable[..., Any]) -> bool:
    """``return calls and ...`` gives an empty list or ``None`` for false, which else mean "no finding"."""
    definition = definition_of(function)
    if definition is None:
        return False
    values = [node.value for node in ast.walk(definition) if isinstance(node, ast.Return)]
    return isinstance(definition.body[-1], ast.Return) and all(map(_is_a_condition, values))


def _is_a_condition(value: ast.expr | None) -> bool:
    if isinstance(value, ast.BoolOp):
        return isinstance(value.op, ast.And) or all(map(_is_a_condition, value.values))
    if isinstance(value, ast.Call):
        return ast.unparse(value.func).rpartition(".")[2] in _TESTS
    is_a_boolean = isinstance(value, ast.Constant) and isinstance(value.value, bool)
    return is_a_boolean or isinstance(value, ast.Compare | ast.UnaryOp)
