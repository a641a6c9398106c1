"""Checks a JSON report against the types of a run, and turns it back into one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, NonNegativeInt, TypeAdapter, ValidationError

from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.messages import NO_USAGE, Usage
from pytest_sopbench.core.results import UNSTORED, CaseResult, Row, RowPlan, Run, SuiteText, result_order
from pytest_sopbench.gates.comparison import Comparison
from pytest_sopbench.gates.judged import DeferredGates, JudgedRun
from pytest_sopbench.gates.thresholds import GateVerdict


def _row_of(entry: Any) -> Any:
    return {name: entry[name] for name in Row._fields if name in entry} if isinstance(entry, dict) else entry


def _nest(entry: Any) -> Any:
    """A report spells out a row and a usage in the entry itself; our types have each as one field."""
    if not isinstance(entry, dict):
        return entry
    nested = {**entry, "row": _row_of(entry), "usage": entry}
    if isinstance(baseline := entry.get("baseline"), dict):
        nested["baseline"] = _row_of(entry | baseline)
    return nested


def _stored_fields(entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    if "replies_digest" not in entry:
        raise ValueError("it has no replies_digest")
    stored = {name: value for name, value in entry.items() if name not in UNSTORED}
    return {"score": float(entry.get("status") == "passed"), **stored}


def _check_result(result: CaseResult) -> CaseResult:
    if result.trial < 0 or not math.isfinite(result.score):
        raise ValueError("its trial is negative, or its score is not a number")
    for call in (*result.calls, *(result.reference_calls or ())):
        if not isinstance(call.get("tool"), str) or "arguments" not in call:
            raise ValueError("a call has no tool or no arguments")
    _check_usage(result.usage)
    _check_usage(result.user_usage)
    _check_usage(result.judge_usage)
    return result


def _check_usage(usage: Usage) -> Usage:
    least = min(usage.calls, usage.input_tokens, usage.cached_tokens, usage.output_tokens)
    if least < 0 or not math.isfinite(usage.seconds + (usage.cost or 0)):
        raise ValueError("its usage is negative or not a number")
    return usage


@dataclass
class _Summary:
    """What is read back from a row's summary. Its rates are worked out anew."""

    row: Row
    usage: Annotated[Usage, AfterValidator(_check_usage)]
    user_usage: Annotated[Usage, AfterValidator(_check_usage)] = NO_USAGE
    judge_usage: Annotated[Usage, AfterValidator(_check_usage)] = NO_USAGE
    plan: RowPlan | None = None
    passed: NonNegativeInt = 0
    wrong: NonNegativeInt = 0
    incomplete: NonNegativeInt = 0
    stale: NonNegativeInt = 0
    error: NonNegativeInt = 0


@dataclass
class _Report:
    """The keys of a report. Any that a later release adds are ignored."""

    results: list[Annotated[CaseResult, BeforeValidator(_stored_fields), AfterValidator(_check_result)]]
    summary: tuple[Annotated[_Summary, BeforeValidator(_nest)], ...] = ()
    gates: tuple[Annotated[GateVerdict, BeforeValidator(_nest)], ...] = ()
    comparison: tuple[Annotated[Comparison, BeforeValidator(_nest)], ...] = ()
    suites: tuple[SuiteText, ...] = ()
    failures: tuple[str, ...] = ()
    rows_not_run: tuple[Annotated[Row, BeforeValidator(_row_of)], ...] = ()
    uncollected: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None
    selection: str = ""
    whole_project: bool = False
    stopped_early: str = ""
    deferred: DeferredGates | None = None
    accepted: tuple[str, ...] = ()


_REPORT = TypeAdapter(_Report)


def run_from(document: Mapping[str, Any]) -> JudgedRun:
    """The run in a report of our format. A damaged one raises ``ValueError``."""
    try:
        report = _REPORT.validate_python(document)
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])[1:]
        if fault["type"].startswith("missing"):
            raise ValueError(f"{place} is missing") from None
        raise ValueError(f"{place} is {shorten(repr(fault['input']), 60)} ({fault['msg']})") from None
    if report.shard is not None and not 1 <= report.shard[0] <= report.shard[1]:
        raise ValueError(f"there is no shard {report.shard[0]} of {report.shard[1]}")
    by_row, rows = dict(Run(tuple(report.results)).by_row), {}
    for summary in report.summary:
        found = by_row.get(summary.row, [])
        # Lines lost from a report would otherwise look like removed cases.
        count = summary.passed + summary.wrong + summary.incomplete + summary.stale + summary.error
        if count > len(found):
            suite = summary.row.suite
            raise ValueError(f"its summary counts {count} results for {suite}, and it holds {len(found)}")
        found = _share_out(found, "usage", summary.usage)
        found = _share_out(found, "judge_usage", summary.judge_usage)
        by_row[summary.row] = _share_out(found, "user_usage", summary.user_usage)
        rows[summary.row] = summary.plan or RowPlan(len(found))
    results = sorted((result for found in by_row.values() for result in found), key=result_order)
    for one, other in pairwise(results):
        if one.case == other.case and one.trial == other.trial and one.row == other.row:
            raise ValueError(f"it holds trial {one.trial} of case {one.case} in {one.suite} twice")
    suite_names = [str(entry.get("suite")) for entry in document.get("suites", ())]
    return JudgedRun(
        tuple(results),
        rows,
        suites=dict(zip(suite_names, report.suites, strict=True)),
        shard=report.shard,
        selection=report.selection,
        uncollected=report.uncollected,
        whole_project=report.whole_project,
        stopped_early=report.stopped_early,
        comparisons=report.comparison,
        gates=report.gates,
        failures=report.failures,
        deferred=report.deferred,
        rows_not_run=report.rows_not_run,
        accepted=report.accepted,
    )


def _share_out(results: list[CaseResult], name: str, total: Usage) -> list[CaseResult]:
    """Spread evenly over a row's results what only its summary holds: seconds, and at times the cost."""
    shares: dict[str, Any] = {}
    if results and total.seconds:
        shares["seconds"] = total.seconds / len(results)
    if results and total.cost != 0 and all(getattr(result, name) == NO_USAGE for result in results):
        shares["cost"] = total.cost and total.cost / len(results)
    if not shares:
        return results
    return [replace(result, **{name: replace(getattr(result, name), **shares)}) for result in results]
