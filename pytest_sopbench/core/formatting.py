"""Figures and names as every report and every reason to fail writes them."""

import shlex
from collections.abc import Iterable, Sequence

from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.results import LOGS, CaseResult, Row, Run, called_models

DASH = "-"


def percent(rate: float | None, unlike: float | None = None) -> str:
    """One decimal, and more where that would read as 0%, 100% or ``unlike`` without being so."""
    if rate is None:
        return DASH
    others = [other for other in (0.0, 1.0, unlike) if other is not None and other != rate]
    for digits in range(1, 15):
        shown = round(rate * 100, digits)
        if all((shown - round(other * 100, 13)) * (rate - other) > 0 for other in others):
            break
    return f"{shown:.{digits}f}%"


def threshold(rate: float) -> str:
    """A gate's rate as it was written."""
    return f"{rate * 100:.13f}".rstrip("0").rstrip(".") + "%"


def interval(bounds: Sequence[float] | None) -> str:
    return DASH if bounds is None else f"{bounds[0] * 100:.1f} - {bounds[1] * 100:.1f}"


def points(difference: float | None) -> str:
    """A difference of rates, in percentage points with a sign."""
    if difference is None:
        return DASH
    return f"{difference * 100:+.1f}" if difference else "0.0"


def points_interval(bounds: Sequence[float] | None) -> str:
    return DASH if bounds is None else f"{points(bounds[0])} to {points(bounds[1])}"


def p_text(p_value: float, equals: str = "") -> str:
    """Three decimals, and five where three would read as the 5% level itself."""
    if p_value < 0.001:
        return "< 0.001"
    return f"{equals}{p_value:.{5 if round(p_value, 3) == 0.05 else 3}f}"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s" if seconds else DASH
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], limit: int = 5) -> str:
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(shorten(name, 60) for name in names[:limit]) + rest


def setup_name(row: Row) -> str:
    return ", ".join(filter(None, (row.model, row.agent, row.variant)))


def setup_title(row: Row, results: Iterable[CaseResult]) -> str:
    """The set-up's name, with the models that its agent chose for itself."""
    models = called_models(results)
    return f"{setup_name(row)} (called {listed(models)})" if models else setup_name(row)


def row_name(row: Row, run: Run) -> str:
    """The suite, and as much of the set-up as tells this row from the run's others."""
    parts = []
    if row.model and any(other.model != row.model for other in run.by_row):
        parts.append(row.model)
    if row.agent and any(other.agent != row.agent for other in run.by_row):
        parts.append(row.agent)
    if row.variant:
        parts.append(row.variant)
    return f"{row.suite} ({', '.join(parts)})" if parts else row.suite


def case_name(result: CaseResult) -> str:
    return f"{result.case} (trial {result.trial})" if result.trial else result.case


def show_command(run: Run, row: Row, case: str) -> str:
    """The command that prints a case's transcript."""
    if row.agent == LOGS:
        return f"{shlex.join(['sopbench', 'audit', f'--show={case}', row.suite])} LOG"
    command = ["sopbench", "show"]
    if cassettes := run.plan_of(row).cassettes:
        command.append(f"--cassettes={cassettes}")
    if row.suite.startswith("-") or case.startswith("-"):
        command.append("--")
    return shlex.join([*command, row.suite, case])
