"""The least rates that a row must reach."""

from dataclasses import dataclass
from typing import Literal

from pytest_sopbench.core.rates import parse_rate
from pytest_sopbench.core.results import Row

Metric = Literal["tsr", "ecr"]
METRICS: tuple[Metric, ...] = ("tsr", "ecr")


@dataclass(frozen=True)
class Threshold:
    """The least rate for one suite or for all. ``configured`` means not from the command line."""

    rate: float
    suite: str | None = None
    configured: bool = False


@dataclass(frozen=True)
class GateVerdict:
    """One threshold on one row. It fails the run if it is ``applied`` and does not hold."""

    row: Row
    metric: Metric
    needed: float
    actual: float | None
    holds: bool
    applied: bool = True
    """False in a shard, and for a configured threshold on a partial row."""
    partial: bool = False


def parse_threshold(text: str, configured: bool = False) -> Threshold:
    """Read ``0.8``, ``80%`` or ``SUITE=80%``. Anything else raises ``ValueError`` with the fix."""
    suite, equals, rate = text.rpartition("=")
    if equals and not suite.strip():
        raise ValueError(f"{text!r} names no suite. Write SUITE={rate}, or the rate alone for every suite.")
    return Threshold(parse_rate(rate), suite.strip() or None, configured)
