"""Rates by the cases' own tags, and for cases where the agent should act or refuse."""

from collections.abc import Iterator, Sequence

from pytest_sopbench.core.formatting import DASH, listed, percent, row_name
from pytest_sopbench.core.results import CaseResult, Row
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.stats.summary import summarize
from pytest_sopbench.reports.blocks import Block, Line, Table, first_few, short_table

ORDER = 450
TITLE = "By tag"
_SHOULD = ("do", "refuse")


def blocks(run: JudgedRun) -> Iterator[Block]:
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
    yield from first_few(
        list(breakdowns), 8, lambda each: _breakdown(run, *each, breakdowns[each]), "breakdowns by tag"
    )


def _do_and_refuse(results: Sequence[CaseResult]) -> Iterator[str]:
    for value in _SHOULD:
        summary = summarize([result for result in results if result.tags.get("should") == value])
        yield from (str(summary.judged), percent(summary.tsr))
    whole = summarize(results)
    yield percent(whole.floor) if whole.judged else DASH


def _breakdown(run: JudgedRun, row: Row, tag: str, results: Sequence[CaseResult]) -> Iterator[Block]:
    groups: dict[str, list[CaseResult]] = {}
    for result in results:
        groups.setdefault(result.tags.get(tag) or "(none)", []).append(result)
    summaries = {value: summary for value in sorted(groups) if (summary := summarize(groups[value])).judged}
    title = f"{row_name(row, run)} by {tag}"
    if summaries and all(summary.tsr == summary.score == 1 for summary in summaries.values()):
        yield Line(f"{title}: TSR 100% in {listed(list(summaries))}")
        return
    lines = [
        [value, str(summary.judged), percent(summary.tsr), percent(summary.score), percent(summary.floor)]
        for value, summary in sorted(summaries.items(), key=lambda item: item[1].tsr or 0)
    ]
    yield from short_table(Table([tag, "N", "TSR", "score", "floor"], lines, title))
