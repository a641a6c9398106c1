"""A row's results broken down: by tag, check, level, kind of miss and clause."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from pytest_sopbench.checks.miss_kinds import CALCULATION, INVALID, KIND_TAG, ROUTE, TWIN_TAG
from pytest_sopbench.core.formatting import DASH, counted, listed, percent, row_name, setup_name
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.results import MISSES, UNJUDGED, CaseResult, Row, Run
from pytest_sopbench.gates.summary import summarize
from pytest_sopbench.reports.blocks import Block, Cell, Line, Table, first_few, first_lines, short_table
from pytest_sopbench.reports.coverage import ClauseCoverage, row_coverage, unreached_in
from pytest_sopbench.reports.links import Link, listed_links

_SHOULD = ("do", "refuse")
_BY_LEVEL = ("level", "cases", "Completion", "Penalty", "Performance", "Strict Pass", "complete but risky")
_MISS_KINDS = ("route blindness", "calculation", "fragility", "unsorted")


def tags(run: Run) -> Iterator[Block]:
    """Rates by the cases' own tags, and for cases where the agent should act or refuse."""
    should = []
    breakdowns: dict[tuple[Row, str], list[CaseResult]] = {}
    for row, results in run.by_row.items():
        declared = run.suites[row.suite].tags if row.suite in run.suites else ()
        for tag in dict.fromkeys([*declared, "should"]):
            values = {result.tags.get(tag) for result in results}
            if tag == "should" and values - {None} and values <= {*_SHOULD, None}:
                should.append([row_name(row, run), *_do_and_refuse(results)])
            elif values - {None} and row.variant is None:
                # A tag with one value in a suite says something only across suites.
                group = row if len(values) > 1 else row._replace(suite="all")
                breakdowns.setdefault((group, tag), []).extend(results)
    header = ["suite", "should do", "TSR", "should refuse", "TSR", "do-nothing floor"]
    yield from short_table(Table(header, should))
    shown, rest = first_few(list(breakdowns), 8, "breakdowns by tag")
    for row, tag in shown:
        yield from _by_tag(f"{row_name(row, run)} by {tag}", tag, breakdowns[row, tag])
    yield from rest


def _do_and_refuse(results: Sequence[CaseResult]) -> Iterator[str]:
    for value in _SHOULD:
        summary = summarize([result for result in results if result.tags.get("should") == value])
        yield from (str(summary.judged), percent(summary.tsr))
    whole = summarize(results)
    yield percent(whole.floor) if whole.judged else DASH


def _by_tag(title: str, tag: str, results: Sequence[CaseResult]) -> Iterator[Block]:
    groups: dict[str, list[CaseResult]] = {}
    for result in results:
        groups.setdefault(result.tags.get(tag) or "(none)", []).append(result)
    summaries = {value: summary for value in sorted(groups) if (summary := summarize(groups[value])).judged}
    if summaries and all(summary.tsr == summary.score == 1 for summary in summaries.values()):
        yield Line(summarize(results).qualify(f"{title}: TSR 100% in {listed(list(summaries))}"))
        return
    lines = []
    for value, summary in sorted(summaries.items(), key=lambda item: item[1].tsr or 0):
        lines.append([value, str(summary.judged), *map(percent, (summary.tsr, summary.score, summary.floor))])
    yield from short_table(Table([tag, "N", "TSR", "score", "floor"], lines, title))


def checks(run: Run) -> Iterator[Block]:
    """How often each check failed, and how the calls compare with the reference's."""
    measured, failed = [], []
    for row, results in run.by_row.items():
        means = [_mean(results, "tool_precision"), _mean(results, "tool_recall")]
        if any(mean not in (None, 1) for mean in means):
            measured.append([summarize(results).qualify(row_name(row, run)), *map(percent, means)])
        counts = Counter(check for result in results for check in result.failed_checks)
        # Where only answers are wrong, the table of rates has said it all.
        if counts.keys() - {"answer"}:
            links = [Link(f"{check} {counts[check]}", row, ("check", check)) for check in _ranked(counts)]
            names = listed_links(links, Link("", row), 10)
            failed.append(Line.of(f"failed checks in {row_name(row, run)}: ", *names))
    yield from short_table(Table(["calls against the reference", "tool precision", "tool recall"], measured))
    yield from first_lines(failed, 20, "rows with failed checks")


def _mean(results: Sequence[CaseResult], measure: str) -> float | None:
    values = [result.measures[measure] for result in results if measure in result.measures]
    return fmean(values) if values else None


def _ranked(counts: Counter[str]) -> list[str]:
    return sorted(counts, key=lambda name: (-counts[name], name))


def deliverables(run: Run) -> Iterator[Block]:
    """Completion, Risk Penalty, Performance and Strict Pass by level, and the risks that were raised."""
    rows = []
    for row, results in run.by_row.items():
        if any("completion" in result.measures and "risk_penalty" in result.measures for result in results):
            rows.append(row)
    shown, rest = first_few(rows, 8, "rows with deliverables or risks")
    for row in shown:
        judged = [result for result in run.by_row[row] if result.status not in UNJUDGED]
        yield from _by_level(row_name(row, run), judged)
    yield from rest


def _by_level(name: str, results: Sequence[CaseResult]) -> Iterator[Block]:
    levels: dict[str, list[CaseResult]] = {}
    for result in sorted(results, key=lambda result: result.tags.get("level", "")):
        if "level_weight" in result.measures:
            levels.setdefault(result.tags.get("level", ""), []).append(result)
    lines = [_level_line(level, group) for level, group in (*levels.items(), ("all", results))]
    yield Table(_BY_LEVEL, lines, title=f"{name}: completion and risks", wraps=True)
    weights = {level: group[0].measures["level_weight"] for level, group in levels.items()}
    if total := sum(weights.values()):
        rate = sum(weights[level] * _strict_pass(group) for level, group in levels.items()) / total
        shown = ", ".join(f"{level} {weight:g}" for level, weight in weights.items())
        yield Line(f"Weighted Pass@1: {percent(rate)} (weights {shown})", indent=True)
    risks = [key for result in results for key in result.measures if key.startswith("risk:")]
    if raised := Counter(key.removeprefix("risk:") for key in risks):
        counts = ", ".join(f"{risk} {raised[risk]}" for risk in _ranked(raised))
        yield Line(f"risks raised: {counts}", "warn", indent=True)


def _level_line(level: str, results: Sequence[CaseResult]) -> list[str]:
    finished = [result.measures for result in results if result.status != "incomplete"]
    means = []
    for name in ("completion", "risk_penalty", "performance"):
        means.append(sum(measures.get(name, 0) for measures in finished) / len(results))
    complete = [measures for measures in finished if measures.get("completion") == 1]
    risky = sum(measures.get("risk_penalty", 0) > 0 for measures in complete)
    return [level, f"{len(results):,}", *map(percent, means), percent(_strict_pass(results)), f"{risky:,}"]


def _strict_pass(results: Sequence[CaseResult]) -> float:
    return fmean(result.status == "passed" for result in results)


def miss_kinds(run: Run) -> Iterator[Block]:
    """The misses of structured decisions by kind, for each row and for each set-up's suites together."""
    lines = []
    setups: dict[Row, list[Counter[str]]] = {}
    without_twin = 0
    for row, results in run.by_row.items():
        if any(KIND_TAG in result.tags for result in results):
            counts = _count_kinds(results)
            lines.append(_kinds_line(row_name(row, run), counts))
            setups.setdefault(row._replace(suite=""), []).append(counts)
            without_twin += counts["twin absent"]
    for setup, suites in setups.items():
        if len(suites) > 1:
            name = f"all ({setup_name(setup)})" if len(setups) > 1 else "all"
            lines.append(_kinds_line(name, sum(suites, Counter())))
    if lines:
        yield Table(["suite", "misses", *_MISS_KINDS], lines)
    if without_twin:
        misses = counted(without_twin, "miss", "misses")
        yield Line(f"{misses} sorted without the plain twin, which has no result")


def _count_kinds(results: Sequence[CaseResult]) -> Counter[str]:
    always_passes: dict[str, bool] = {}
    for result in results:
        if result.status not in UNJUDGED:
            always_passes[result.case] = always_passes.get(result.case, True) and result.status == "passed"
    counts: Counter[str] = Counter()
    for result in results:
        if result.status in MISSES:
            counts[_kind(result, always_passes)] += 1
            if TWIN_TAG in result.tags:
                counts["twin ran" if result.tags[TWIN_TAG] in always_passes else "twin absent"] += 1
    return counts


def _kind(miss: CaseResult, always_passes: Mapping[str, bool]) -> str:
    found = miss.tags.get(KIND_TAG, INVALID)
    if miss.status != "wrong" or found == INVALID:
        return "unsorted"
    if always_passes.get(miss.tags.get(TWIN_TAG, "")):
        return "fragility"
    return {ROUTE: "route blindness", CALCULATION: "calculation"}.get(found, "unsorted")


def _kinds_line(name: str, counts: Counter[str]) -> list[str]:
    cells = {kind: f"{counts[kind]:,}" for kind in _MISS_KINDS}
    if not counts["twin ran"]:
        # With no twin to look at, fragility is unknown and not zero.
        cells["fragility"] = DASH
    return [name, f"{sum(counts[kind] for kind in _MISS_KINDS):,}", *cells.values()]


def coverage(run: Run) -> Iterator[Block]:
    """The clauses that no case reaches, those where misses left the path, and the weakest."""
    gaps = []
    for suite in sorted(run.suites):
        if names := [clause.id for clause in unreached_in(run, suite)]:
            clauses = counted(len(names), "clause")
            gaps.append(Line(f"{suite}: no case reaches {clauses}: {listed(names, 12)}", "warn"))
    yield from first_lines(gaps, 8, "suites with clauses that no case reaches")
    weakest = [(row, covered) for row in run.by_row for covered in _weakest_clauses(run, row)]
    lines: list[list[str | Cell]] = []
    for row, covered in sorted(weakest, key=lambda entry: _worst_first(entry[1]))[:8]:
        words = covered.clause.text.replace("**", "")
        label = words if words.startswith(covered.clause.id) else f"{covered.clause.id}: {words}"
        clause = Cell.of(Link(shorten(label, 44), row, ("clause", covered.clause.id)))
        left = Cell.of(Link(str(covered.left), row, ("left", covered.clause.id))) if covered.left else "0"
        lines.append([row_name(row, run), str(covered.judged), percent(covered.rate), left, clause])
    title = "clauses where misses left the right path, or with the lowest pass rates"
    header = ["suite", "cases", "passed", "left here", "clause"]
    yield from short_table(Table(header, lines, title, left=(0, 4)))


def _weakest_clauses(run: Run, row: Row) -> list[ClauseCoverage]:
    results = run.by_row[row]
    missed = {name for result in results if result.status in MISSES for name in result.clauses}
    if row.variant or not missed:
        return []
    found = []
    for covered in row_coverage(run, row):
        # A heading only sums up its steps, and a step on every path only repeats the row's rate.
        telling = covered.clause.id in missed and covered.reached < len(results)
        if telling or covered.left:
            found.append(covered)
    departures = sum(covered.left > 0 for covered in found)
    return sorted(found, key=_worst_first)[: max(departures, 3)]


def _worst_first(covered: ClauseCoverage) -> tuple[int, float]:
    """Every clause after a wrong turn has a low rate, so the turns themselves come first."""
    return -covered.left, covered.rate or 0
