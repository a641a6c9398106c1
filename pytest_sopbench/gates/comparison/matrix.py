"""The set-ups of one run against each other."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from pytest_sopbench.core.results import CaseResult, Run
from pytest_sopbench.gates.comparison.pairs import p_better, p_of, pair_up


class SetUp(NamedTuple):
    """One column of the matrix."""

    model: str | None
    agent: str


@dataclass(frozen=True)
class HeadToHead:
    """In how many shared cases ``first`` did better than ``second``, worse, or the same."""

    first: SetUp
    second: SetUp
    wins: int
    losses: int
    ties: int
    p_value: float
    """Two-sided, before any correction."""


def head_to_head(run: Run) -> tuple[HeadToHead, ...]:
    """Every two set-ups that share a case, over all plain suites, the one with more wins first."""
    columns: dict[SetUp, list[CaseResult]] = {}
    for row, results in run.by_row.items():
        if row.variant is None:
            columns.setdefault(SetUp(row.model, row.agent), []).extend(results)
    matches = []
    for first, second in combinations(columns, 2):
        if pairs := pair_up(columns[second], columns[first]):
            wins, losses = sum(pair.change > 0 for pair in pairs), sum(pair.change < 0 for pair in pairs)
            p_value = min(2 * min(p_better(pairs), p_of(pairs)), 1.0)
            sides = (first, second, wins, losses) if wins >= losses else (second, first, losses, wins)
            matches.append(HeadToHead(*sides, len(pairs) - wins - losses, p_value))
    return tuple(matches)
