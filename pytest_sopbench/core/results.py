"""Judged cases, and the run that every gate and report reads."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pytest_sopbench.core.messages import NO_USAGE, Usage

Status = Literal["passed", "wrong", "incomplete", "stale", "error"]
MISSES = ("wrong", "incomplete")
UNJUDGED = ("stale", "error")
UNSTORED = ("detail", "live_calls", "rerun", "transcript")
"""The fields of a result that describe one execution, and stay out of stored reports."""
CRITICAL_RULE = "the critical rule"
"""How the name of one starts among a result's ``unchecked``."""
LOGS = "audited logs"
"""The agent of a row whose results are logged conversations."""


class Row(NamedTuple):
    """One line of the table: a suite under one set-up."""

    suite: str
    model: str | None
    agent: str
    variant: str | None = None


@dataclass(frozen=True, slots=True)
class CaseResult:
    """One trial of one case. Plain data apart from the usages; reports store its fields in this order."""

    suite: str
    model: str | None
    agent: str
    variant: str | None
    case: str
    trial: int
    status: Status
    score: float = 0.0
    reason: str = ""
    """For a stale or errored case, the cause alone, so that equal causes can be counted."""
    calls: Sequence[Mapping[str, Any]] = ()
    """Each has ``tool`` and ``arguments``."""
    replies_digest: str = ""
    """Of what the model said, less ids and timings. Empty if no model was called."""
    recording_digest: str = ""
    """If a replay ended before its recording did, the ``replies_digest`` of the whole recording."""
    constant: str | None = None
    """Names the constant answer that passes this case with no work, if any; gives the floor."""
    failed_checks: Sequence[str] = ()
    critical: bool = False
    tags: Mapping[str, str] = field(default_factory=dict)
    measures: Mapping[str, float] = field(default_factory=dict)
    clauses: Sequence[str] = ()
    """The clauses on the right path through this case."""
    left_at: str | None = None
    """For a miss, the clause where the agent left the reference's path."""
    reference_calls: Sequence[Mapping[str, Any]] | None = None
    """For a miss, what the reference agent called."""
    usage: Usage = NO_USAGE
    user_usage: Usage = NO_USAGE
    """Of the model that played the user."""

    detail: str = ""
    """More on the reason, such as the changed lines of a stale request."""
    warnings: Sequence[str] = ()
    live_calls: int = 0
    rerun: str = ""
    """The command that runs this case again."""
    transcript: Sequence[Mapping[str, Any]] = ()
    """Steps with ``role`` and ``text``, and ``calls`` or ``error``; filled when a page is asked for."""
    label_digest: str = ""
    """Of what the case expects. Empty if the case was not judged."""
    unchecked: Mapping[str, str] = field(default_factory=dict)
    """For a logged conversation, each check that needs what the log lacks, and why."""
    called_models: Sequence[str] = ()
    """In a row that names no model, those that the agent's own client called."""
    judge_usage: Usage = NO_USAGE
    judge_digest: str = ""
    """Of what the judge said. Empty if the status does not rest on a judge."""

    @property
    def row(self) -> Row:
        return Row(self.suite, self.model, self.agent, self.variant)

    @property
    def critical_unchecked(self) -> list[str]:
        return [name for name in self.unchecked if name.startswith(CRITICAL_RULE)]


@dataclass(frozen=True)
class RowPlan:
    """What was selected for a row, before anything ran."""

    planned: int = 0
    """Trials selected. Fewer results than this means that the run was cut short."""
    partial: bool = False
    """Part of the suite was deselected or skipped; sharding alone does not make it so."""
    min_tsr: float | None = None
    """The suite's own gate, which counts as configuration."""
    min_ecr: float | None = None
    recordings: str | None = None
    """The row's folder of recordings, from the root directory."""
    rerecord: str = ""
    """The command that records the row again. Stays out of stored reports."""
    cassettes: str = ""
    """``--sop-cassettes`` as it was typed. Stays out of stored reports."""
    skipped: Sequence[str] = ()
    """The case of each trial that was selected and then skipped. ``planned`` does not count them."""
    only_skips: bool = False
    """The whole suite was selected, so that only skips make the row partial."""
    known_failures: Mapping[str, str] = field(default_factory=dict)
    """The suite's own list: the reason by case id."""
    flaky: Mapping[str, str] = field(default_factory=dict)

    def lists(self, case: str) -> bool:
        """Whether the suite expects this case to miss, always or at times."""
        return case in self.known_failures or case in self.flaky

    def why_listed(self, case: str) -> str:
        if case in self.known_failures:
            return f"known failure: {self.known_failures[case]}"
        return f"flaky: {self.flaky[case]}"

    @property
    def deselected(self) -> bool:
        """Whether a person left part of the suite out."""
        return self.partial and not self.only_skips


@dataclass(frozen=True)
class SuiteText:
    """What reports show of a suite itself."""

    sop: str = ""
    procedures: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    tags: Sequence[str] = ()
    """The names of the cases' own tags, by which tables break down."""
    scoring: str = ""
    digests: Mapping[str, str] = field(default_factory=dict)
    """In a shard, a digest of each part of the suite."""


@dataclass(frozen=True)
class Run:
    """The results of a run in a stable order, and what was selected. The gates make a ``JudgedRun`` of it."""

    results: tuple[CaseResult, ...]
    rows: Mapping[Row, RowPlan] = field(default_factory=dict)
    suites: Mapping[str, SuiteText] = field(default_factory=dict)
    shard: tuple[int, int] | None = None
    selection: str = ""
    """A digest of all the trials selected before sharding, equal for the shards of one run."""
    uncollected: tuple[str, ...] = ()
    """The files that pytest could not collect, whose cases are in no row."""
    whole_project: bool = field(default=False, kw_only=True)
    """No path, name or expression narrowed what pytest collects."""
    stopped_early: str = field(default="", kw_only=True)
    """Why ``--sop-stop-early`` ended the run, and what that saved."""

    @cached_property
    def by_row(self) -> dict[Row, list[CaseResult]]:
        """The results of every row, also of one that was planned and has none."""
        grouped: dict[Row, list[CaseResult]] = {row: [] for row in self.rows}
        for result in self.results:
            grouped.setdefault(result.row, []).append(result)
        return {row: grouped[row] for row in sorted(grouped, key=row_order)}

    def plan_of(self, row: Row) -> RowPlan:
        """What was selected for a row; an empty plan if that is not known."""
        return self.rows.get(row) or RowPlan()


def called_models(results: Iterable[CaseResult]) -> list[str]:
    return sorted({model for result in results for model in result.called_models})


def row_order(row: Row) -> tuple[str, ...]:
    return (row.suite, row.model or "", row.agent, row.variant or "")


def result_order(result: CaseResult) -> tuple[tuple[str, ...], str, int]:
    return (row_order(result.row), result.case, result.trial)
