"""The rules by which a row has regressed.

No further miss can undo any of them, since each level depends only on how many rows are compared.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pytest_sopbench.core.results import Row
from pytest_sopbench.gates.comparison.pairs import Pair, lost_cases, p_of
from pytest_sopbench.gates.stats.significance import ALPHA, holm, least_p

Rule = Literal["same_replies", "row_test", "pooled_test", "no_gain", "too_small", "max_lost"]
Match = tuple[Row, Row]
"""A row, and the baseline's row that it is compared with."""

# Several rows share the 5% between the pooled test and their own.
POOLED_LEVEL = 0.04
ROW_LEVEL = 0.01
NO_GAIN_LEVEL = 1 / 16
"""Four cases lost and none gained. So few flips leave most of an exact test's 5% unused."""

RULE_TEXTS: Mapping[Rule, str] = {
    "same_replies": "a case misses with the very replies that passed",
    "row_test": "the row's drop is significant",
    "pooled_test": "the drop is significant over all rows together",
    "no_gain": "too many cases were lost with none gained",
    "too_small": "the row is too small for the test ever to fail, so it forgives no lost case",
    "max_lost": "the run lost more cases than --sop-max-lost allows",
}


@dataclass(frozen=True)
class Finding:
    """The first rule by which a row regressed, if any, and the figures that the rules read."""

    rule: Rule | None = None
    adjusted_p: float = 1.0
    pooled_p: float | None = None


def row_level(rows: int) -> float:
    """The level at which each of this many rows is tested, after Holm's correction."""
    return ALPHA if rows == 1 else ROW_LEVEL


def find_regressions(paired: Mapping[Match, Sequence[Pair]], max_lost: int | None) -> dict[Match, Finding]:
    """A finding for each match that has a pair."""
    tested = {match: pairs for match, pairs in paired.items() if pairs}
    adjusted = holm([p_of(pairs) for pairs in tested.values()])

    pool = _independent(list(tested)) if len(tested) > 1 else []
    pooled_pairs = [pair for match in pool for pair in tested[match]]
    pooled_p = p_of(pooled_pairs)
    pooled_rule: Rule | None = None
    if pooled_p <= POOLED_LEVEL:
        pooled_rule = "pooled_test"
    elif _lost_with_no_gain(pooled_pairs, pooled_p):
        pooled_rule = "no_gain"

    lost = {(row, case) for (row, _), pairs in tested.items() for case in lost_cases(pairs)}
    too_many = max_lost is not None and len(lost) > max_lost

    findings = {}
    for (match, pairs), adjusted_p in zip(tested.items(), adjusted, strict=True):
        rule: Rule | None = None
        if any(pair.certain for pair in pairs):
            rule = "same_replies"
        elif adjusted_p <= row_level(len(tested)):
            rule = "row_test"
        elif pooled_rule and match in pool and sum(pair.change for pair in pairs) < 0:
            rule = pooled_rule
        elif _lost_with_no_gain(pairs, adjusted_p):
            rule = "no_gain"
        elif lost_cases(pairs) and _is_too_small(pairs, len(tested)):
            rule = "too_small"
        elif lost_cases(pairs) and too_many:
            rule = "max_lost"
        findings[match] = Finding(rule, adjusted_p, pooled_p if match in pool else None)
    return findings


def _independent(matches: Sequence[Match]) -> list[Match]:
    """The matches to pool. No row is in two, or its luck would count twice."""
    chosen: dict[Row, Row] = {}
    for row, before in sorted(matches, key=lambda match: match[0] != match[1]):
        if row not in chosen and before not in chosen.values():
            chosen[row] = before
    return list(chosen.items())


def _lost_with_no_gain(pairs: Sequence[Pair], p_value: float) -> bool:
    return p_value <= NO_GAIN_LEVEL and all(pair.change <= 0 for pair in pairs)


def _is_too_small(pairs: Sequence[Pair], rows: int) -> bool:
    return least_p([pair.tallies for pair in pairs]) * rows > ALPHA
