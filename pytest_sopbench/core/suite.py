"""A suite and its cases: where every format ends and every run begins."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pytest_sopbench.core.episode import Episode, Verdict
from pytest_sopbench.core.json_data import plain
from pytest_sopbench.core.messages import Message, Model
from pytest_sopbench.core.prompt import answer_request
from pytest_sopbench.core.results import SuiteText
from pytest_sopbench.core.task import Agent
from pytest_sopbench.core.tools.declare import Context
from pytest_sopbench.core.tools.registry import ToolRegistry


@dataclass(frozen=True)
class Case:
    """One situation and its right outcome."""

    id: str
    inputs: Mapping[str, Any]
    """All that the agent is told."""
    expected: Mapping[str, Any] = field(default_factory=dict)
    data: Mapping[str, Any] = field(default_factory=dict)
    """Every column but the outputs; what tools read as ``ctx.data``."""
    tags: Mapping[str, str] = field(default_factory=dict)
    clauses: tuple[str, ...] = ()
    """The clauses that the case says it reaches. If empty, the reference agent's marks serve."""
    message: str | None = None
    """The user's opening message."""
    sop: str | None = None
    """The procedure, where it is not the suite's."""
    private: Mapping[str, Any] = field(default_factory=dict)
    """What only checks and the simulated user may read."""
    place: str = ""
    """Where the case stands in its file, for messages."""
    state: Mapping[str, Any] | None = None
    """The first state of a trial, if ``sop_state`` read it. It replaces the suite's."""


Check = Callable[[Case, Episode], Verdict | Iterable[Verdict] | None]
"""Runs on unfinished episodes too. It raises ``InfrastructureError`` for a case that it cannot judge."""

User = Callable[[Sequence[Message]], str | None]
"""Given the dialogue so far, returns the user's next words, or ``None`` to leave."""


class JudgedRule(NamedTuple):
    """What is known of a ``judge`` rule before a case runs."""

    name: str
    criterion: str
    applies: Callable[[Case], bool]


def own_copy(cells: Mapping[str, Any]) -> dict[str, Any]:
    """What an agent or a tool changes must reach no other trial, nor the reference's run."""
    copied = type(cells)(cells) if isinstance(cells, dict) else dict(cells)
    for name, value in cells.items():
        if isinstance(value, (list, dict)):
            copied[name] = plain(value)
    return copied


def context_of(case: Case) -> Context:
    return Context(own_copy(case.inputs), own_copy(case.data), plain(case.state) if case.state else {})


def _no_tools(case: Case) -> ToolRegistry:
    return ToolRegistry((), context_of(case))


@dataclass(frozen=True)
class Suite:
    """A procedure, its cases and the way to judge them. Only the first four fields are required.

    A loader says what is special about its format through these fields, so that nothing later names one.
    """

    name: str
    path: Path
    """The file that pytest collects. Recordings live beside it, in ``cassettes/``."""
    sop: str
    cases: tuple[Case, ...]
    outputs: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    tools: Callable[[Case], ToolRegistry] = _no_tools
    """Makes one case's tools, with fresh state."""
    reference: Callable[[], Agent] | None = None
    """Loads the procedure as code."""
    user: Callable[[Case, Model], User] | None = None
    """Makes the other party of one case's conversation; the model is the one that plays users."""
    scripted_turns: Callable[[Case], int | None] | None = None
    """How many turns, the opening included, the agent must hear; ``None`` where a model plays the user."""
    examples: tuple[Message, ...] = ()
    procedures: Mapping[str, str] = field(default_factory=dict)
    """Nested procedures by name, which the agent opens through a tool."""
    instruction: str | None = None
    """How to answer, in place of the usual request for a tag per output. May be empty."""
    answer_required: bool = True
    """Whether an empty final reply leaves a case incomplete."""
    is_over: Callable[[Sequence[Message]], bool] | None = None
    """Asked before each call to ``task.model``; true ends the episode as finished."""
    constant: Callable[[Case], str | None] | None = None
    """Names the constant answer that passes a case with no work, if any; replaces the usual floor."""
    tools_version: Callable[[], str] | None = None
    """Volatile tools' recorded results serve only while this text stays the same."""
    sop_name: str = "the procedure"
    """What messages call the procedure's file."""
    shares_folder: bool = False
    """Whether other suites lie in the same folder, so that its recordings need a folder of its name."""
    min_tsr: float | None = None
    min_ecr: float | None = None
    variant: str | None = None
    scoring: str = ""
    """``upstream`` if it is scored as its authors do. Results of different scorings are not compared."""
    notes: Sequence[str] = ()
    """What a reader of the results should know, such as which scoring was used."""
    agent_tools: tuple[str, ...] = ()
    """The tools that the agent brings."""
    known_failures: Mapping[str, str] = field(default_factory=dict)
    """The reason by case id. A miss of such a case, or of a flaky one, does not fail by itself."""
    flaky: Mapping[str, str] = field(default_factory=dict)
    judged_rules: tuple[JudgedRule, ...] = ()
    """Those of ``checks`` that always need a judge."""

    @cached_property
    def answer_request(self) -> str:
        return answer_request(self.outputs) if self.instruction is None else self.instruction

    def sop_for(self, case: Case) -> str:
        return self.sop if case.sop is None else case.sop

    def for_reports(self) -> SuiteText:
        tags = list(dict.fromkeys(tag for case in self.cases for tag in case.tags))
        return SuiteText(self.sop, self.procedures, tuple(self.notes), tags, self.scoring)
