"""The table of rates, one for each set-up."""

from collections.abc import Iterator, Sequence

from pytest_sopbench.core.formatting import DASH, interval, listed, percent, setup_name, threshold
from pytest_sopbench.core.results import CaseResult, Row, RowPlan, row_order
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.stats.summary import Summary, summarize
from pytest_sopbench.gates.thresholds import GateVerdict
from pytest_sopbench.reports.blocks import Block, Cell, Line, Table, Tone, first_few

ORDER = 100


def blocks(run: JudgedRun) -> Iterator[Block]:
    setups: dict[Row, list[Row]] = {}
    for row in run.by_row:
        setups.setdefault(row._replace(suite=""), []).append(row)
    # A run that stopped at once, as for want of a key, would bury its one message under rows of dashes.
    only_errors = len(run.by_row) > 1 and {result.status for result in run.results} == {"error"}
    for setup in [] if only_errors else sorted(setups, key=row_order):
        yield _table(run, setups[setup])
    notes: dict[str, list[str]] = {}
    for suite, text in sorted(run.suites.items()):
        for note in text.notes:
            notes.setdefault(note, []).append(suite)
    yield from first_few(list(notes), 10, lambda note: [Line(f"{listed(notes[note], 3)}: {note}")], "notes")


def _table(run: JudgedRun, rows: Sequence[Row]) -> Table:
    results = [result for row in rows for result in run.by_row[row]]
    summaries = [summarize(run.by_row[row]) for row in rows]
    lines = []
    for row, summary in zip(rows, summaries, strict=True):
        gates = [gate for gate in run.gates if gate.row == row]
        remark = _remark(run, row, gates)
        lines.append({"suite": Cell(row.suite), **_figures(summary, gates), "gate": remark})
    if len(rows) > 1:
        total = _figures(summarize(results), ())
        lines.append({"suite": Cell("all"), **total, "floor": Cell(""), "gate": Cell("")})
    wanted = {
        "trials": any(each.trials > 1 for each in summaries),
        "score": any(percent(each.score) != percent(each.tsr) for each in summaries),
        "stale": any(each.stale for each in summaries),
        "error": any(each.error for each in summaries),
        "gate": any(line["gate"].text for line in lines),
    }
    header = [name for name in lines[0] if wanted.get(name, True)]
    shard = f"shard {run.shard[0]}/{run.shard[1]}" if run.shard else ""
    return Table(
        ["" if name == "gate" and not run.gates else name for name in header],
        [[line[name] for name in header] for line in lines],
        title=setup_name(rows[0]),
        aside=", ".join(filter(None, (shard, _replayed(results) if _is_fresh(run, results) else ""))),
        left=[index for index, name in enumerate(header) if name in ("suite", "gate")],
    )


def _figures(summary: Summary, gates: Sequence[GateVerdict]) -> dict[str, Cell]:
    needed = {gate.metric: gate.needed for gate in gates}
    return {
        "cases": Cell(str(summary.cases)),
        "trials": Cell(str(summary.judged + summary.stale + summary.error)),
        "ECR": Cell(percent(summary.ecr, needed.get("ecr"))),
        "C-TSR": Cell(percent(summary.ctsr)),
        "TSR": Cell(percent(summary.tsr, needed.get("tsr"))),
        "95% interval": Cell(interval(summary.tsr_interval)),
        "floor": Cell(percent(summary.floor) if summary.judged else DASH),
        "score": Cell(percent(summary.score)),
        "stale": Cell(str(summary.stale), "bad" if summary.stale else None),
        "error": Cell(str(summary.error), "bad" if summary.error else None),
    }


def _remark(run: JudgedRun, row: Row, gates: Sequence[GateVerdict]) -> Cell:
    plan, ran = run.rows.get(row, RowPlan()), len(run.by_row[row])
    words = [_gate(gate, run) for gate in gates] + ["partial"] * plan.partial
    if ran < plan.planned:
        words.append(f"{ran} of {plan.planned} ran")
    verdicts = [gate.holds for gate in gates if gate.applied]
    tone: Tone = None if not verdicts else "good" if all(verdicts) else "bad"
    return Cell("; ".join(words), "warn" if ran < plan.planned and tone != "bad" else tone)


def _gate(gate: GateVerdict, run: JudgedRun) -> str:
    needed = ("ECR " if gate.metric == "ecr" else "") + threshold(gate.needed)
    if not gate.applied:
        return f"{needed} left to merge" if run.shard else f"{needed} not applied"
    return f"{'ok' if gate.holds else 'MISSED'}, needs {needed}"


def _is_fresh(run: JudgedRun, results: Sequence[CaseResult]) -> bool:
    """A stored report has no commands to run again, and does not say which calls were live."""
    has_commands = any(plan.rerecord for plan in run.rows.values())
    return has_commands or any(result.rerun or result.live_calls for result in results)


def _replayed(results: Sequence[CaseResult]) -> str:
    called = [each for each in results if each.usage.calls or each.user_usage.calls or each.live_calls]
    replayed = sum(not each.live_calls and each.status not in ("stale", "error") for each in called)
    return f"replayed {replayed} of {len(results)}" if called else ""
