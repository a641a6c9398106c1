"""The shards of a run, put together again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pytest_sopbench.core.errors import ReportError
from pytest_sopbench.core.results import Row, RowPlan, SuiteText, result_order
from pytest_sopbench.gates.judged import JudgedRun

_SAME_COMMAND = "Run every shard on the same commit and with the same options, apart from --sop-shard."


def merge(runs: Sequence[JudgedRun]) -> JudgedRun:
    """The whole run, not yet judged. Anything but each of its shards once raises ``ReportError``."""
    _check_shards(runs)
    _check_suites(runs)
    _check_alike(runs)
    rows: dict[Row, RowPlan] = {}
    suites: dict[str, SuiteText] = {}
    for run in runs:
        for row, plan in run.rows.items():
            rows[row] = _joined(rows.get(row, RowPlan()), plan)
        for name, text in run.suites.items():
            # A shard whose results have no clauses stores no procedure.
            if name not in suites or text.sop or text.procedures:
                suites[name] = replace(text, digests={})
    results = sorted((result for run in runs for result in run.results), key=result_order)
    uncollected = tuple(sorted({name for run in runs for name in run.uncollected}))
    return JudgedRun(
        tuple(results),
        rows,
        suites,
        selection=runs[0].selection,
        uncollected=uncollected,
        deferred=runs[0].deferred,
        whole_project=all(run.whole_project for run in runs),
    )


def _joined(one: RowPlan, other: RowPlan) -> RowPlan:
    skipped = tuple(sorted((*one.skipped, *other.skipped)))
    return replace(
        other,
        planned=one.planned + other.planned,
        partial=one.partial or other.partial,
        skipped=skipped,
        only_skips=bool(skipped) and not (one.deselected or other.deselected),
    )


def _check_shards(runs: Sequence[JudgedRun]) -> None:
    shards = [run.shard for run in runs if run.shard is not None]
    if not runs or len(shards) < len(runs):
        raise ReportError("Only shards can be merged. Name reports that were written with --sop-shard=I/N.")
    totals = sorted({total for _, total in shards})
    if len(totals) > 1:
        raise ReportError(
            f"The shards are of different runs, split {totals[0]} and {totals[1]} ways. {_SAME_COMMAND}"
        )
    seen, total = Counter(number for number, _ in shards), totals[0]
    if repeated := [number for number, count in seen.items() if count > 1]:
        raise ReportError(f"Shard {repeated[0]}/{total} is repeated. Name each shard's report once.")
    if len(seen) < total:
        first = next(number for number in range(1, total + 1) if number not in seen)
        raise ReportError(
            f"Shard {first}/{total} is missing: there are {len(seen)} reports of {total}. "
            "Name them all, and run again any shard that wrote none."
        )


def _check_suites(runs: Sequence[JudgedRun]) -> None:
    seen: dict[tuple[str, str], str] = {}
    for run in runs:
        for name, text in run.suites.items():
            # Shards of 0.1.0 have no digests, but may hold the procedure itself.
            parts = dict(text.digests)
            parts["texts of the procedure"] = text.sop
            parts["scorings"] = text.scoring or "corrected"
            for part, value in parts.items():
                if value and seen.setdefault((name, part), value) != value:
                    raise ReportError(
                        f"The shards are of different runs: {name} has different {part}. {_SAME_COMMAND}"
                    )


def _check_alike(runs: Sequence[JudgedRun]) -> None:
    if len({run.selection for run in runs}) > 1:
        raise ReportError(f"The shards are of different runs: they selected different cases. {_SAME_COMMAND}")
    if len({run.deferred and replace(run.deferred, baseline_name="") for run in runs}) > 1:
        raise ReportError(f"The shards were given different gates or baselines. {_SAME_COMMAND}")
    trials = Counter((result.row, result.case, result.trial) for run in runs for result in run.results)
    for (row, case, _), count in trials.items():
        if count > 1:
            raise ReportError(f"Case {case} of {row.suite} is repeated in two shards. {_SAME_COMMAND}")
