"""Checks a JSON report and turns it back into a run. Imported late, for pydantic's sake."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any, NotRequired, TypeVar

from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.messages import NO_USAGE, Usage
from pytest_sopbench.core.results import CaseResult, Row, RowPlan, Status, SuiteText, result_order
from pytest_sopbench.gates.comparison import Comparison
from pytest_sopbench.gates.judged import DeferredGates, JudgedRun
from pytest_sopbench.gates.thresholds import GateVerdict

_T = TypeVar("_T")
_Count = Annotated[int, Field(ge=0)]
_Number = Annotated[float, Field(allow_inf_nan=False)]
_STATUSES = ("passed", "wrong", "incomplete", "stale", "error")


class _Row(TypedDict):
    suite: str
    model: str | None
    agent: str
    variant: str | None


class _Call(TypedDict):
    tool: str
    arguments: Any


class _Usage(TypedDict, total=False):
    calls: _Count
    input_tokens: _Count
    cached_tokens: _Count
    output_tokens: _Count
    cost: _Number | None
    seconds: _Number


class _Result(_Row):
    case: str
    trial: _Count
    status: Status
    score: NotRequired[_Number]
    reason: NotRequired[str]
    calls: NotRequired[list[_Call]]
    replies_digest: str
    recording_digest: NotRequired[str]
    label_digest: NotRequired[str]
    warnings: NotRequired[list[str]]
    constant: NotRequired[str | None]
    failed_checks: NotRequired[list[str]]
    critical: NotRequired[bool]
    tags: NotRequired[dict[str, str]]
    measures: NotRequired[dict[str, float]]
    clauses: NotRequired[list[str]]
    left_at: NotRequired[str | None]
    reference_calls: NotRequired[list[_Call] | None]
    usage: NotRequired[_Usage]
    user_usage: NotRequired[_Usage]


class _Summary(_Row, _Usage, total=False):
    passed: _Count
    wrong: _Count
    incomplete: _Count
    stale: _Count
    error: _Count
    user_usage: _Usage
    plan: RowPlan


class _Report(TypedDict, total=False):
    shard: tuple[_Count, _Count] | None
    selection: str
    whole_project: bool
    rows_not_run: list[_Row]
    uncollected: tuple[str, ...]
    deferred: DeferredGates | None
    summary: list[_Summary]
    gates: list[dict[str, Any]]
    comparison: list[dict[str, Any]]
    failures: tuple[str, ...]
    suites: list[dict[str, Any]]


def run_from(document: Mapping[str, Any]) -> JudgedRun:
    """The run in a report of our format, less any keys that were added later. Raises ``ValueError``."""
    report = _checked(_Report, document)
    if "results" not in document:
        raise ValueError('it has no "results"')
    entries = _checked(list[_Result], document["results"], "results")
    by_row: dict[Row, list[dict[str, Any]]] = {}
    for entry in entries:
        by_row.setdefault(_row(entry), []).append(dict(entry))
    rows = {}
    for summary in report.get("summary", ()):
        found = by_row.get(_row(summary), [])
        _check_counts(summary, found)
        _share_out(summary, found)
        rows[_row(summary)] = summary.get("plan") or RowPlan(len(found))
    results = sorted((_result(entry) for found in by_row.values() for entry in found), key=result_order)
    _check_distinct(results)
    shard = report.get("shard")
    if shard is not None and not 1 <= shard[0] <= shard[1]:
        raise ValueError(f"there is no shard {shard[0]} of {shard[1]}")
    return JudgedRun(
        tuple(results),
        rows,
        suites=_suites(report.get("suites", [])),
        shard=shard,
        selection=report.get("selection", ""),
        uncollected=report.get("uncollected", ()),
        comparisons=_checked(
            tuple[Comparison, ...], map(_nested, report.get("comparison", ())), "comparison"
        ),
        gates=_checked(tuple[GateVerdict, ...], map(_nested, report.get("gates", ())), "gates"),
        failures=report.get("failures", ()),
        deferred=report.get("deferred"),
        whole_project=report.get("whole_project", False),
        rows_not_run=tuple(map(_row, report.get("rows_not_run", ()))),
    )


def _checked(kind: type[_T], value: object, key: str = "") -> _T:
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        fault = error.errors()[0]
        place = key + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
        found = (
            "missing"
            if fault["type"] == "missing"
            else f"{shorten(repr(fault['input']), 60)} ({fault['msg']})"
        )
        raise ValueError(f"{place.lstrip('.')} is {found}") from None


def _row(entry: _Row) -> Row:
    return Row(entry["suite"], entry["model"], entry["agent"], entry["variant"])


def _nested(entry: Mapping[str, Any]) -> dict[str, Any]:
    """An entry whose row is spelled out in it, with the row as one field."""
    row = {name: entry[name] for name in Row._fields if name in entry}
    nested = {**entry, "row": row}
    if isinstance(baseline := entry.get("baseline"), dict):
        nested["baseline"] = row | {name: baseline[name] for name in Row._fields if name in baseline}
    return nested


def _suites(entries: Sequence[Mapping[str, Any]]) -> dict[str, SuiteText]:
    texts = _checked(list[SuiteText], entries, "suites")
    return {str(entry.get("suite")): text for entry, text in zip(entries, texts, strict=True)}


def _check_counts(summary: _Summary, entries: Sequence[Mapping[str, Any]]) -> None:
    """Lines lost from a report would otherwise look like removed cases."""
    stated = [summary.get(status) for status in _STATUSES]
    counts = [count for count in stated if isinstance(count, int)]
    if len(counts) == len(stated) and sum(counts) > len(entries):
        raise ValueError(
            f"its summary counts {sum(counts)} results for {summary['suite']}, and it holds {len(entries)}"
        )


def _share_out(summary: _Summary, entries: Sequence[dict[str, Any]]) -> None:
    """Spread evenly over a row's results what only its summary holds: seconds, and at times the cost."""
    for name, total in (("usage", summary), ("user_usage", summary.get("user_usage", _Usage()))):
        shares: dict[str, float | None] = {}
        if entries and (seconds := total.get("seconds")):
            shares["seconds"] = seconds / len(entries)
        cost = total.get("cost", 0.0)
        if entries and cost != 0 and not any(name in entry for entry in entries):
            shares["cost"] = cost and cost / len(entries)
        for entry in entries if shares else ():
            entry[name] = {**entry.get(name, {}), **shares}


def _result(entry: dict[str, Any]) -> CaseResult:
    for name in ("usage", "user_usage"):
        entry[name] = Usage(**entry[name]) if name in entry else NO_USAGE
    entry.setdefault("score", float(entry["status"] == "passed"))
    return CaseResult(**entry)


def _check_distinct(results: Sequence[CaseResult]) -> None:
    for one, other in pairwise(results):
        if one.case == other.case and one.trial == other.trial and one.row == other.row:
            raise ValueError(f"it holds trial {one.trial} of case {one.case} in {one.suite} twice")
