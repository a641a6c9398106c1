"""What the gates make of a run."""

from dataclasses import dataclass, fields
from typing import Any, Self

from pytest_sopbench.core.results import Row, Run
from pytest_sopbench.gates.comparison import DEFAULT_MARGIN, Comparison
from pytest_sopbench.gates.thresholds import GateVerdict, Threshold


@dataclass(frozen=True)
class DeferredGates:
    """The gates that a shard was given, as its report hands them to ``sopbench merge``."""

    min_tsr: tuple[Threshold, ...] = ()
    min_ecr: tuple[Threshold, ...] = ()
    baseline_name: str = ""
    baseline_digest: str = ""
    """Empty if there is no baseline."""
    baseline_configured: bool = False
    margin: float = DEFAULT_MARGIN
    fail_inconclusive: bool = False
    max_lost: int | None = None


@dataclass(frozen=True)
class JudgedRun(Run):
    """A run with the gates' verdicts. Reports read it, and its public name is ``pytest_sopbench.Run``."""

    baseline: Run | None = None
    comparisons: tuple[Comparison, ...] = ()
    gates: tuple[GateVerdict, ...] = ()
    failures: tuple[str, ...] = ()
    """Why the run fails, a sentence each, apart from misses that no gate covers."""
    deferred: DeferredGates | None = None
    """For a shard, the gates that it was given and leaves to ``sopbench merge``."""
    rows_not_run: tuple[Row, ...] = ()
    """The baseline's rows that no row of this run stands for."""
    accepted: tuple[str, ...] = ()
    """If the run has become the baseline: a sentence that says so, then what was accepted in each row."""

    @classmethod
    def of(cls, run: Run, **verdicts: Any) -> Self:
        """The run with these verdicts, and none that it had before."""
        return cls(**{field.name: getattr(run, field.name) for field in fields(Run)}, **verdicts)
