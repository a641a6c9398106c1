"""The tables of figures for each row: rates, set-ups side by side, cost and repeats."""

from collections.abc import Iterator, Sequence

from pytest_sopbench.core import formatting
from pytest_sopbench.core.formatting import DASH, dollars, duration, listed, percent, row_name
from pytest_sopbench.core.messages import NO_USAGE, Usage
from pytest_sopbench.core.results import UNJUDGED, CaseResult, Row, Run, row_order
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.pairs import SetUp, head_to_head
from pytest_sopbench.gates.summary import Summary, summarize, total_usage
from pytest_sopbench.gates.thresholds import GateVerdict
from pytest_sopbench.reports.blocks import Block, Cell, Line, Table, Tone, first_lines, short_table
from pytest_sopbench.reports.links import Link, listed_cases

_USAGES_SHOWN = 24
_TERMS = (
    "TSR is the share of judged cases that passed. ECR is the share that finished, and C-TSR the share of "
    "those that passed. The floor is what the best constant answer would score."
)


def rates(run: JudgedRun) -> Iterator[Block]:
    """A table of rates for each set-up, then the suites' notes."""
    setups: dict[Row, list[Row]] = {}
    for row in run.by_row:
        setups.setdefault(row._replace(suite=""), []).append(row)
    # A run that stopped at once, as for want of a key, would bury its one message under rows of dashes.
    if len(run.by_row) == 1 or {result.status for result in run.results} != {"error"}:
        for setup in sorted(setups, key=row_order):
            yield _table(run, setups[setup])
        if setups:
            yield Line(_TERMS, "quiet")
    notes: dict[str, list[str]] = {}
    for suite, text in sorted(run.suites.items()):
        for note in text.notes:
            notes.setdefault(note, []).append(suite)
    yield from first_lines([Line(f"{listed(notes[note], 3)}: {note}") for note in notes], 10, "notes")


def _table(run: JudgedRun, rows: Sequence[Row]) -> Table:
    results = [result for row in rows for result in run.by_row[row]]
    summaries = [summarize(run.by_row[row]) for row in rows]
    lines = []
    for row, summary in zip(rows, summaries, strict=True):
        gates = [gate for gate in run.gates if gate.row == row]
        remark = _remark(run, row, summary, gates)
        lines.append({"suite": Cell(row.suite), **_figures(summary, gates), "gate": remark})
    if len(rows) > 1:
        total = summarize(results)
        remark = Cell(total.caveat, "warn" if total.caveat else None)
        lines.append({"suite": Cell("all"), **_figures(total, ()), "floor": Cell(""), "gate": remark})
    wanted = {
        "trials": any(summary.trials > 1 for summary in summaries),
        "score": any(percent(summary.score) != percent(summary.tsr) for summary in summaries),
        "stale": any(summary.stale for summary in summaries),
        "error": any(summary.error for summary in summaries),
        "gate": any(line["gate"].text for line in lines),
    }
    header = [name for name in lines[0] if wanted.get(name, True)]
    shard = f"shard {run.shard[0]}/{run.shard[1]}" if run.shard else ""
    return Table(
        ["" if name == "gate" and not run.gates else name for name in header],
        [[line[name] for name in header] for line in lines],
        title=formatting.setup_title(rows[0], results),
        aside=", ".join(filter(None, (shard, _replayed(run, results)))),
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
        "95% interval": Cell(formatting.interval(summary.tsr_interval)),
        "floor": Cell(percent(summary.floor) if summary.judged else DASH),
        "score": Cell(percent(summary.score)),
        "stale": Cell(str(summary.stale), "bad" if summary.stale else None),
        "error": Cell(str(summary.error), "bad" if summary.error else None),
    }


def _remark(run: Run, row: Row, summary: Summary, gates: Sequence[GateVerdict]) -> Cell:
    words = []
    tone: Tone = None
    for gate in gates:
        needed = ("ECR " if gate.metric == "ecr" else "") + formatting.threshold(gate.needed)
        if not gate.applied:
            words.append(f"{needed} left to merge" if run.shard else f"{needed} not applied")
        elif gate.holds:
            words.append(f"ok, needs {needed}")
            tone = tone or "good"
        else:
            words.append(f"MISSED, needs {needed}")
            tone = "bad"
    plan, ran = run.plan_of(row), len(run.by_row[row])
    if plan.partial:
        words.append("partial")
    if ran < plan.planned:
        words.append(f"{ran} of {plan.planned} ran")
    if summary.caveat:
        words.append(summary.caveat)
    if ran < plan.planned or summary.caveat:
        tone = "bad" if tone == "bad" else "warn"
    return Cell("; ".join(words), tone)


def _replayed(run: Run, results: Sequence[CaseResult]) -> str:
    # A stored report has no commands to run again, and does not say which calls were live.
    has_commands = any(plan.rerecord for plan in run.rows.values())
    is_fresh = has_commands or any(result.rerun or result.live_calls for result in results)
    called = [
        trial for trial in results if trial.usage.calls or trial.user_usage.calls or trial.judge_usage.calls
    ]
    words = []
    if replayed := sum(not trial.live_calls and trial.status not in UNJUDGED for trial in called):
        words.append(f"replayed {replayed} of {len(results)}")
    if live := sum(trial.live_calls > 0 for trial in results):
        words.append(f"{live} live")
    return ", ".join(words) if is_fresh else ""


def matrix(run: Run) -> Iterator[Block]:
    """Several set-ups side by side, suites down and set-ups across; then every two head to head."""
    rows = [row for row in run.by_row if row.variant is None]
    setups = list({SetUp(row.model, row.agent) for row in rows})
    if len(setups) < 2:
        return
    setups.sort(key=lambda setup: (setup.model or "", setup.agent))
    names = {setup: _column_name(setup, setups) for setup in setups}
    lines = []
    for suite in dict.fromkeys(row.suite for row in rows):
        summaries = [summarize(run.by_row.get(Row(suite, *setup), ())) for setup in setups]
        best = max(summary.tsr or 0 for summary in summaries)
        lines.append([Cell(suite), *(_matrix_cell(summary, best) for summary in summaries)])
    header = ["suite", *names.values()]
    yield Table(header, lines, "TSR, model time and cost", left=range(len(header)), wraps=True)
    yield Line("* the highest TSR in its suite")
    matches = []
    for match in head_to_head(run):
        counts = map(str, (match.wins, match.losses, match.ties))
        matches.append([names[match.first], names[match.second], *counts, formatting.p_text(match.p_value)])
    header = ["set-up", "against", "wins", "losses", "ties", "p"]
    yield from short_table(Table(header, matches, "head to head, by case", left=(0, 1)), 15)


def _column_name(setup: SetUp, setups: Sequence[SetUp]) -> str:
    """The model or the agent alone, where that is all that differs."""
    if setup.model and len({other.agent for other in setups if other.model}) == 1:
        return setup.model
    if len({other.model for other in setups}) == 1:
        return setup.agent
    return ", ".join(filter(None, setup))


def _matrix_cell(summary: Summary, best: float) -> Cell:
    if summary.tsr is None:
        return Cell(DASH)
    text = percent(summary.tsr).rjust(6) + ("*" if summary.tsr == best else " ")
    if summary.usage.calls:
        text += f" {duration(summary.usage.seconds)}, {dollars(summary.usage.cost)}"
    return Cell(summary.qualify(text), "title" if summary.tsr == best else None)


def usage(run: Run) -> Iterator[Block]:
    """Tokens, dollars and model time, as they were when the calls were made."""
    used: list[tuple[str, Usage]] = []
    for row, results in run.by_row.items():
        name = row_name(row, run)
        used.append((name, total_usage([result.usage for result in results])))
        used.append((f"{name}, simulated user", total_usage([result.user_usage for result in results])))
        used.append((f"{name}, judge", total_usage([result.judge_usage for result in results])))
    used = [(name, total) for name, total in used if total != NO_USAGE]
    if len(used) > _USAGES_SHOWN + 1:
        rest = [total for _, total in used[_USAGES_SHOWN:]]
        used[_USAGES_SHOWN:] = [(f"{len(rest)} more", total_usage(rest))]
    if len(used) > 1:
        used.append(("all", total_usage([total for _, total in used])))
    lines = []
    for name, total in used:
        counts = (total.calls, total.input_tokens, total.cached_tokens, total.output_tokens)
        lines.append([name, *map("{:,}".format, counts), dollars(total.cost), duration(total.seconds)])
    header = ["usage when live", "calls", "tokens in", "cached", "tokens out", "cost", "model time"]
    return short_table(Table(header, lines), len(lines))


def repeats(run: Run) -> Iterator[Block]:
    """With repeats: pass^k for the first four k and the last, and the cases that both pass and miss."""
    summaries = {}
    for row, results in run.by_row.items():
        if any(result.trial for result in results) and (summary := summarize(results)).pass_k:
            summaries[row] = summary
    ks = sorted({k for summary in summaries.values() for k in summary.pass_k})
    del ks[4:-1]
    lines: list[list[str | Cell]] = []
    for row, summary in summaries.items():
        flaky = Cell("none")
        if summary.flaky:
            group = Link(str(len(summary.flaky)), row, ("outcome", "flaky"))
            flaky = Cell.of(group, ": ", *listed_cases(summary.flaky, group))
        name = summary.qualify(row_name(row, run))
        lines.append([name, *(percent(summary.pass_k.get(k)) for k in ks), flaky])
    header = ["repeats", *(f"pass^{k}" for k in ks), "flaky cases"]
    return short_table(Table(header, lines, left=(0, len(ks) + 1)))
