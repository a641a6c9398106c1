"""What went wrong: single misses, results that share a cause, and why the run fails."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from pytest_sopbench.core.formatting import case_name, counted, row_name, show_command
from pytest_sopbench.core.results import MISSES, CaseResult, Run
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, Line, Preformatted, Tone, first_few, first_lines
from pytest_sopbench.reports.links import Link, listed_links
from pytest_sopbench.reports.miss import remarks
from pytest_sopbench.reports.text import one_line


def misses(run: Run) -> Iterator[Block]:
    """The first few misses, taken from each row in turn."""
    per_row = [[trial for trial in results if trial.status in MISSES] for results in run.by_row.values()]
    in_turn = [miss for turn in zip_longest(*per_row) for miss in turn if miss is not None]
    shown, rest = first_few(in_turn, 3, "misses")
    for miss in shown:
        name = f"{row_name(miss.row, run)} {case_name(miss)}"
        yield Line(f"{name} {miss.status}: {one_line(miss.reason, 400)}", "warn")
        for remark in remarks(miss):
            yield Line(remark, indent=True)
        if miss.rerun:
            yield Line("rerun:", indent=True, command=miss.rerun)
        else:
            yield Line("see it:", indent=True, command=show_command(run, miss.row, miss.case))
    yield from rest


def critical(run: Run) -> Iterator[Block]:
    """Violations of critical rules, which no gate forgives."""
    causes = [(result.reason, result) for result in run.results if result.critical]
    return _by_cause(causes, "critical violation", "bad", rest="kinds of critical violation")


def unchecked(run: Run) -> Iterator[Block]:
    """Checks that need what a log lacks. The rates say nothing of them."""
    counts = Counter(check for result in run.results for check in result.unchecked.items())
    lines = []
    for (name, why), count in counts.most_common():
        lines.append(Line(f"not checked in {counted(count, 'conversation')}: {name}: {why}", "warn"))
    yield from first_lines(lines, 20, "checks that were not made")


def warnings(run: Run) -> Iterator[Block]:
    """Warnings, once for each kind."""
    causes = [(warning, result) for result in run.results for warning in set(result.warnings)]
    return _by_cause(causes, "warning", "warn", rest="kinds of warning")


def stale(run: Run) -> Iterator[Block]:
    """Stale cases, and how to record them again."""
    causes = [(result.reason, result) for result in run.results if result.status == "stale"]
    if not causes:
        return
    yield from _by_cause(causes, "stale", "warn", rest="causes", detail=True)
    commands = dict.fromkeys(run.plan_of(result.row).rerecord for _, result in causes)
    lines = [Line("record again:", command=command) for command in commands if command]
    yield from first_lines(lines, 5, "rows to record")
    yield Line(
        "A recording answers only the request it holds, so a prompt or model change needs one live run."
    )


def errors(run: Run) -> Iterator[Block]:
    """Cases that could not be judged."""
    causes = [(result.reason, result) for result in run.results if result.status == "error"]
    return _by_cause(causes, "error", "bad", rest="causes", detail=True)


def failures(run: JudgedRun) -> Iterator[Block]:
    """Why the run fails: the last word."""
    yield from first_lines([Line(f"FAILED: {failure}", "bad") for failure in run.failures], 20, "reasons")


def _by_cause(
    causes: Iterable[tuple[str, CaseResult]], noun: str, tone: Tone, rest: str, detail: bool = False
) -> Iterator[Block]:
    """Each of the commonest causes once, with some of its cases and if asked the first one's detail."""
    results: dict[str, list[CaseResult]] = {}
    for cause, result in causes:
        results.setdefault(cause, []).append(result)
    shown, others = first_few(sorted(results, key=lambda cause: (-len(results[cause]), cause)), 5, rest)
    for cause in shown:
        count = len(results[cause])
        lead = f"{count} stale" if noun == "stale" else counted(count, noun)
        first_line, _, more_lines = cause.strip().partition("\n")
        yield Line(f"{lead}: {first_line.rstrip()}", tone)
        if more_lines:
            yield Preformatted(more_lines)
        yield _some_cases(results[cause], outcome=noun.removesuffix(" violation"))
        first_detail = next((result.detail for result in results[cause] if result.detail), "")
        if detail and first_detail.strip() not in cause:
            yield Preformatted(first_detail)
    yield from others


def _some_cases(results: Iterable[CaseResult], outcome: str) -> Line:
    links: dict[str, Link] = {}
    for result in results:
        name = f"{result.suite} {result.case}"
        links.setdefault(name, Link(name, result.row, case=result.case))
    rest = Link("", None, ("outcome", outcome))
    return Line.of("in ", *listed_links(list(links.values()), rest, 3), indent=True)
