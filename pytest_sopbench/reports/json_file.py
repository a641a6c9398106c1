"""The JSON report: a run's results, which is all that a baseline or a merge needs."""

import json
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from pytest_sopbench.core.errors import ReportError, SuiteError
from pytest_sopbench.core.json_data import plain
from pytest_sopbench.core.messages import NO_USAGE, Usage
from pytest_sopbench.core.results import (
    MISSES,
    UNJUDGED,
    UNSTORED,
    CaseResult,
    Row,
    called_models,
    result_order,
)
from pytest_sopbench.files.atomic import save_report
from pytest_sopbench.files.conflicts import is_conflicted
from pytest_sopbench.files.structured import read_json
from pytest_sopbench.files.text import read_bytes
from pytest_sopbench.gates.comparison import Comparison
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.summary import summarize

FORMAT = 1

_ALWAYS_WRITTEN = (*Row._fields, "case", "trial", "status", "score", "reason", "calls", "replies_digest")
_STORED = [field for field in fields(CaseResult) if field.name not in UNSTORED]
_FIGURES = ("passed", *MISSES, *UNJUDGED, "ecr", "ctsr", "tsr", "tsr_interval", "floor", "score", "cases")
_WRITE_AGAIN = "Write it again with --sop-json."


def write_report(run: JudgedRun, path: Path) -> None:
    """Write the run with one result to a line, so that a committed baseline diffs well."""
    encode = json.JSONEncoder(ensure_ascii=False, default=plain).encode
    parts = []
    for key, value in _document(run).items():
        if isinstance(value, list) and value:
            parts.append(f'  "{key}": [\n    ' + ",\n    ".join(map(encode, value)) + "\n  ]")
        else:
            parts.append(f'  "{key}": {encode(value)}')
    save_report(path, "{\n" + ",\n".join(parts) + "\n}\n")


def read_report(path: Path) -> JudgedRun:
    """Return the run that a report holds. A damaged or newer one raises ``ReportError``."""
    document = _read_json(path)
    version = document.get("format") if isinstance(document, dict) else None
    if not isinstance(document, dict) or type(version) is not int or version < 1:
        raise ReportError(f'{path} is not a sopbench report: it has no "format" number. {_WRITE_AGAIN}')
    if version > FORMAT:
        raise ReportError(
            f"{path} has the newer format {version}, and this version reads format {FORMAT}. "
            "Upgrade pytest-sopbench."
        )
    # Imported late, so that a run with no baseline does without pydantic.
    from pytest_sopbench.reports.json_schema import run_from

    try:
        return run_from(document)
    except ValueError as error:
        raise ReportError(f"{path} is damaged: {error}. {_WRITE_AGAIN}") from None


def _read_json(path: Path) -> object:
    try:
        data = read_bytes(path)
        try:
            # Not read_text, which composes accents: ids and arguments must come back as they were written.
            return json.loads(data)
        except (ValueError, RecursionError):
            if is_conflicted(data):
                raise ReportError(
                    f"{path} has a merge conflict. Take one side with git checkout --ours, "
                    "then run with --sop-accept to write it anew."
                ) from None
            return read_json(path)
    except SuiteError as error:
        raise ReportError(f"The report {error}") from None


def _document(run: JudgedRun) -> dict[str, Any]:
    document: dict[str, Any] = {"format": FORMAT}
    if run.shard is not None:
        document["shard"] = run.shard
        document["selection"] = run.selection
        document["whole_project"] = run.whole_project
        document["deferred"] = run.deferred and asdict(run.deferred)
    if run.stopped_early:
        document["stopped_early"] = run.stopped_early
    if run.uncollected:
        document["uncollected"] = list(run.uncollected)
    document["summary"] = [_summary(run, row, results) for row, results in run.by_row.items()]
    document["gates"] = [_flat(asdict(gate)) for gate in run.gates]
    document["comparison"] = list(map(_comparison, run.comparisons))
    if run.baseline is not None:
        old_suites = {result.suite for result in run.baseline.results}
        document["suites_not_run"] = tuple(sorted(old_suites - {result.suite for result in run.results}))
        document["rows_not_run"] = [row._asdict() for row in run.rows_not_run]
    if run.accepted:
        document["accepted"] = list(run.accepted)
    document["failures"] = list(run.failures)
    document["suites"] = _suites(run)
    document["results"] = list(map(_result, sorted(run.results, key=result_order)))
    return document


def _summary(run: JudgedRun, row: Row, results: Sequence[CaseResult]) -> dict[str, Any]:
    summary = summarize(results)
    entry = row._asdict()
    for name in _FIGURES:
        entry[name] = getattr(summary, name)
    entry |= _rounded(summary.usage)
    if models := called_models(results):
        entry["called_models"] = models
    if summary.user_usage != NO_USAGE:
        entry["user_usage"] = _rounded(summary.user_usage)
    if summary.judge_usage != NO_USAGE:
        entry["judge_usage"] = _rounded(summary.judge_usage)
    if summary.trials > 1:
        entry |= {"trials": summary.trials, "pass_k": summary.pass_k, "flaky": summary.flaky}
    if row in run.rows:
        plan = asdict(run.rows[row])
        del plan["rerecord"], plan["cassettes"]
        if not plan["skipped"]:
            del plan["skipped"], plan["only_skips"]
        entry["plan"] = {name: value for name, value in plan.items() if value not in (None, {})}
    return entry


def _rounded(usage: Usage) -> dict[str, Any]:
    entry = {field.name: getattr(usage, field.name) for field in fields(usage)}
    return entry | {"cost": usage.cost and round(usage.cost, 10), "seconds": round(usage.seconds, 3)}


def _result(result: CaseResult) -> dict[str, Any]:
    """The stored fields, less those that are empty by default and empty here."""
    entry = {}
    for field in _STORED:
        value = getattr(result, field.name)
        if isinstance(value, Usage):
            # Seconds differ from run to run, so only the summary holds them.
            value = {name: used for name, used in _rounded(value).items() if used != 0 and name != "seconds"}
        if value or field.name in _ALWAYS_WRITTEN or (field.default is None and value is not None):
            entry[field.name] = value
    return entry


def _comparison(comparison: Comparison) -> dict[str, Any]:
    entry = _flat(asdict(comparison))
    if comparison.samples is None:
        del entry["samples"]
    entry["baseline"] = {"model": comparison.baseline.model, "agent": comparison.baseline.agent}
    return entry


def _flat(entry: dict[str, Any]) -> dict[str, Any]:
    """The entry with its row spelled out at the start."""
    row: Row = entry.pop("row")
    return row._asdict() | entry


def _suites(run: JudgedRun) -> list[dict[str, Any]]:
    # Only the view of clauses needs a procedure's text, which is most of a small report's size.
    with_clauses = {result.suite for result in run.results if result.clauses}
    entries = []
    for name, text in sorted(run.suites.items()):
        kept = ["notes", "tags", "scoring", "digests"]
        if name in with_clauses:
            kept += ["sop", "procedures"]
        entries.append({"suite": name, **{key: value for key in kept if (value := getattr(text, key))}})
    return entries
