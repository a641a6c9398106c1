"""The clauses that no case reaches, and those where the agent does worst."""

from collections.abc import Iterator

from pytest_sopbench.core.formatting import counted, listed, percent, row_name
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.results import MISSES, Row
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, Line, Table, first_few
from pytest_sopbench.reports.coverage import row_coverage, unreached_in

ORDER = 600
TITLE = "Coverage of the procedure"


def blocks(run: JudgedRun) -> Iterator[Block]:
    gaps = [(suite, [clause.id for clause in unreached_in(run, suite)]) for suite in sorted(run.suites)]
    yield from first_few([gap for gap in gaps if gap[1]], 8, _gap, "suites with clauses that no case reaches")
    weakest = sorted(
        (entry for row in run.by_row for entry in _weakest(run, row)), key=lambda entry: entry[0]
    )
    if weakest:
        yield Table(
            ["suite", "cases", "passed", "left here", "clause"],
            [cells for _, cells in weakest[:8]],
            title="clauses with the lowest pass rates",
            left=(0, 4),
        )


def _gap(gap: tuple[str, list[str]]) -> Iterator[Block]:
    suite, names = gap
    yield Line(f"{suite}: no case reaches {counted(len(names), 'clause')}: {listed(names, 12)}", "warn")


def _weakest(run: JudgedRun, row: Row) -> list[tuple[tuple[float, int], list[str]]]:
    """A row's three worst clauses, each behind its rank."""
    results = run.by_row[row]
    missed = {name for result in results if result.status in MISSES for name in result.clauses}
    if row.variant or not missed:
        return []
    found = []
    for each in row_coverage(run, row):
        # A heading only sums up its steps, and a step on every path only repeats the row's rate.
        telling = each.clause.id in missed and each.reached < len(results)
        if (telling or each.left) and each.rate is not None:
            words = each.clause.text.replace("**", "")
            label = words if words.startswith(each.clause.id) else f"{each.clause.id}: {words}"
            cells = [
                row_name(row, run),
                str(each.judged),
                percent(each.rate),
                str(each.left),
                shorten(label, 44),
            ]
            found.append(((each.rate, -each.left), cells))
    return sorted(found, key=lambda entry: entry[0])[:3]
