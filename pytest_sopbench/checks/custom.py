"""A user's own Python functions and constraints, as checks."""

import functools
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from pytest_sopbench.checks.answer import AnswerCheck
from pytest_sopbench.checks.constraints import Constraint
from pytest_sopbench.checks.returns import ReturnWatcher
from pytest_sopbench.core.awaiting import resolved
from pytest_sopbench.core.episode import Call, Episode, Judgement, Verdict
from pytest_sopbench.core.errors import SuiteError, interruption
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.suite import Case, Check


def custom_check(name: str, function: Callable[..., Any], *, forgiving: bool = True) -> Check:
    """``function(case, episode)`` may assert, or return a condition or verdicts. A constraint sees the end.

    If ``forgiving``, an exception on an unfinished case leaves that case incomplete, and no error.
    """

    def check(case: Case, episode: Episode) -> list[Verdict]:
        verdicts = []
        try:
            for verdict in _verdicts(name, function, case, episode):
                verdicts.append(verdict)
        except BaseException as error:
            if _is_a_failed_assertion(error):
                reason = f"check {name}: {error}" if str(error) else f"check {name} failed"
                verdicts.append(Verdict(name, False, reason))
            elif episode.finished or not forgiving or not isinstance(error, Exception):
                raise
        return verdicts

    check.__name__ = name
    return check


def hook_check(check: Callable[..., Any]) -> Check:
    """A check from a hook, read by the same rule as those that ``suite.toml`` names."""
    module = getattr(check, "__module__", None) or ""
    is_ours = module.startswith("pytest_sopbench.") and not isinstance(check, Constraint)
    if is_ours or isinstance(check, AnswerCheck):
        return check
    named = check.func if isinstance(check, functools.partial) else check
    return custom_check(getattr(named, "__name__", type(named).__name__), check, forgiving=False)


def _is_a_failed_assertion(error: BaseException) -> bool:
    """``pytest.fail``, and a ``pytest.raises`` that is not met, count as one."""
    if type(error).__name__ == "Failed":
        return interruption(error) is None
    return isinstance(error, AssertionError)


def _verdicts(name: str, function: Callable[..., Any], case: Case, episode: Episode) -> Iterator[Verdict]:
    if isinstance(function, Constraint):
        yield _verdict_on_the_end(name, function, case, episode)
        return
    watcher = ReturnWatcher(case, episode)
    with watcher.watching():
        returned = function(case, episode)
    while isinstance(returned, Awaitable | AsyncIterator):
        returned = resolved(_awaited(returned, watcher))
    if isinstance(returned, Iterator):
        yield from _yielded(returned, watcher)
    elif isinstance(returned, Judgement) or not watcher.had_nothing_to_report(returned):
        yield from _returned(name, returned)
    if watcher.lost_asserts:
        raise SuiteError(
            f"the check {name} cannot be trusted: python -O removed the asserts of {watcher.lost_asserts}. "
            "Run without -O and PYTHONOPTIMIZE."
        )


def _verdict_on_the_end(name: str, constraint: Constraint, case: Case, episode: Episode) -> Verdict:
    from pytest_sopbench.checks.rules.rule import RuleInfo, Situation
    from pytest_sopbench.checks.rules.unseen_calls import guarded

    end = Situation(case.inputs, case.data, episode.state, {}, episode.log)
    outcome = guarded(constraint, episode).evaluate(end)
    faults = [] if outcome else [f"the case must end with {', '.join(outcome.failed)}"]
    return RuleInfo(name, name).verdict("check", faults, outcome.clauses)


async def _awaited(pending: Awaitable[object] | AsyncIterator[object], watcher: ReturnWatcher) -> object:
    with watcher.watching():
        if isinstance(pending, AsyncIterator):
            return iter([item async for item in pending])
        return await pending


def _yielded(items: Iterator[object], watcher: ReturnWatcher) -> Iterator[Verdict]:
    while True:
        try:
            with watcher.watching():
                item = next(items)
        except StopIteration as stop:
            if stop.value is not None:
                raise TypeError(f"it must yield its verdicts, and not also return {stop.value!r}") from None
            return
        if not isinstance(item, Verdict):
            raise TypeError(f"it must yield verdicts, not {shorten(repr(item))}")
        yield item


def _returned(name: str, value: object) -> list[Verdict]:
    """Text and numbers are refused, since they may be a complaint or a score and not a condition."""
    if isinstance(value, Judgement):
        return [replace(value, check=name, reason=f"check {name}: {value.reason}")]
    if value is False:
        return [Verdict(name, False, f"check {name} failed")]
    if not value and value != "":
        hint = "" if isinstance(value, int | float) else ' (with nothing to report, write "return None")'
        return [Verdict(name, False, f"check {name} failed: it returned {value!r}{hint}")]
    items = [value]
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        items = list(value)
    verdicts = [item for item in items if isinstance(item, Verdict)]
    if len(verdicts) == len(items):
        return verdicts
    if value is True or all(isinstance(item, re.Match | Call) for item in items):
        return [Verdict(name, True)]
    raise TypeError(f"it must return a boolean, a match, calls or verdicts, not {shorten(repr(value))}")
