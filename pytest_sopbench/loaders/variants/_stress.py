"""What the variants share: chance, arguments, and keeping their own traces from checks and the reference."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from pytest_sopbench.checks.answer import AnswerCheck
from pytest_sopbench.checks.evaluate import verdicts_on
from pytest_sopbench.core.episode import Call, Episode, Verdict
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.json_data import canonical_json, digest
from pytest_sopbench.core.rates import parse_rate
from pytest_sopbench.core.suite import Case, Check, Suite
from pytest_sopbench.core.task import Agent, Task
from pytest_sopbench.core.tools.declare import Tool
from pytest_sopbench.core.tools.registry import ToolRegistry

RunTool = Callable[[ToolRegistry, str, Any], Call]


def chance(*seed: object) -> float:
    """A number from 0 to below 1 that depends on nothing but the seed. It is part of the recording format."""
    return int(digest(canonical_json(seed), 12), 16) / 16**12


def whole_number(
    variant: str, argument: str | None, meaning: str, default: int, most: int, least: int = 1
) -> int:
    if argument is None:
        return default
    if not re.fullmatch(r"[0-9]{1,9}", argument.strip()) or not least <= int(argument) <= most:
        fix = f"give {meaning}, from {least} to {most}, such as {variant}={default}."
        raise SopError(f"--sop-variant={variant}={argument}: {fix}")
    return int(argument)


def share(variant: str, argument: str | None, things: str, default: float) -> float:
    with suppress(ValueError):
        if rate := default if argument is None else parse_rate(argument):
            return rate
    fix = f"give the share of {things}, above 0 and up to 1, such as {variant}=0.2 or {variant}=20%."
    raise SopError(f"--sop-variant={variant}={argument}: {fix}")


def measured(check: str, episode: Episode, fault: str = "", **measures: float) -> Verdict:
    """A verdict with figures for the report, which holds unless there is a fault."""
    return Verdict(check, not fault, fault, measures={"tools_offered": len(episode.tool_names), **measures})


def seeing(cleaned: Callable[[Case, Episode], Episode], check: Check) -> Check:
    """The check, given episodes without the variant's traces."""

    def on_cleaned(case: Case, episode: Episode) -> list[Verdict]:
        reference = episode.reference and cleaned(case, episode.reference)
        return verdicts_on(case, replace(cleaned(case, episode), reference=reference), [check])

    # It reads no calls, and the floor knows it by its type.
    return check if isinstance(check, AnswerCheck) else on_cleaned


def without_calls_to(names: Iterable[str], episode: Episode) -> Episode:
    added = set(names)
    return replace(
        episode,
        log=tuple(call for call in episode.log if call.tool not in added),
        unseen=tuple(name for name in episode.unseen if name not in added),
        tool_names=tuple(name for name in episode.tool_names if name not in added),
    )


class Stressed(ToolRegistry):
    """Other tools for the same case. It remembers which ones the suite declared, and in what order."""

    def __init__(self, tools: Iterable[Tool], declared: ToolRegistry) -> None:
        super().__init__(tools, declared.context)
        self.declared = tuple(declared.tools)


class _Sheltered(ToolRegistry):
    """The declared tools alone, on the log and the state of the registry behind it."""

    def __init__(self, behind: ToolRegistry, run: RunTool) -> None:
        names = behind.declared if isinstance(behind, Stressed) else behind.tools
        super().__init__([behind.tools[name] for name in names], behind.context)
        self.log, self.clauses = behind.log, behind.clauses
        self._behind, self._run = behind, run

    def run(self, name: str, arguments: Any = None) -> Call:
        return self._run(self._behind, name, arguments)


def _run_once(tools: ToolRegistry, name: str, arguments: Any) -> Call:
    return tools.run(name, arguments)


def sheltered_reference(suite: Suite, run: RunTool = _run_once) -> Callable[[], Agent] | None:
    """The reference with the tools that it was written for; ``run`` stands between it and the stress."""
    return reference_given(suite, lambda task: replace(task, tools=_Sheltered(task.tools, run)))


def reference_given(suite: Suite, calmed: Callable[[Task], Task]) -> Callable[[], Agent] | None:
    """The reference defines the right outcome, so it need not have been written to withstand a variant."""
    load = suite.reference
    if load is None:
        return None

    @cache
    def reference() -> Agent:
        agent = load()
        return lambda task: agent(calmed(task))

    return reference
