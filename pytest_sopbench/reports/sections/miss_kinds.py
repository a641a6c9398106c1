"""The misses of structured decisions, by kind."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from pytest_sopbench.checks.miss_kind import CALCULATION, INVALID, KIND_TAG, ROUTE, TWIN_TAG
from pytest_sopbench.core.formatting import DASH, counted, row_name, setup_name
from pytest_sopbench.core.results import MISSES, UNJUDGED, CaseResult, Row
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, Line, Table

ORDER = 520
TITLE = "Kinds of miss"
_KINDS = _ROUTE, _CALCULATION, _FRAGILITY, _UNSORTED = (
    "route blindness",
    "calculation",
    "fragility",
    "unsorted",
)
_TWIN_RAN, _TWIN_ABSENT = "twin ran", "twin absent"


def blocks(run: JudgedRun) -> Iterator[Block]:
    counts = {
        row: _tally(results)
        for row, results in run.by_row.items()
        if any(KIND_TAG in result.tags for result in results)
    }
    if not counts:
        return
    lines = [_line(row_name(row, run), tally) for row, tally in counts.items()]
    yield Table(["suite", "misses", *_KINDS], [*lines, *_totals(counts)])
    if absent := sum(tally[_TWIN_ABSENT] for tally in counts.values()):
        yield Line(f"{counted(absent, 'miss', 'misses')} sorted without the plain twin, which has no result")


def _tally(results: Sequence[CaseResult]) -> Counter[str]:
    always_passes: dict[str, bool] = {}
    for result in results:
        if result.status not in UNJUDGED:
            always_passes[result.case] = always_passes.get(result.case, True) and result.status == "passed"
    tally: Counter[str] = Counter()
    for result in results:
        if result.status in MISSES:
            tally[_kind(result, always_passes)] += 1
            if TWIN_TAG in result.tags:
                tally[_TWIN_RAN if result.tags[TWIN_TAG] in always_passes else _TWIN_ABSENT] += 1
    return tally


def _kind(miss: CaseResult, always_passes: Mapping[str, bool]) -> str:
    found = miss.tags.get(KIND_TAG, INVALID)
    if miss.status != "wrong" or found == INVALID:
        return _UNSORTED
    if always_passes.get(miss.tags.get(TWIN_TAG, "")):
        return _FRAGILITY
    return {ROUTE: _ROUTE, CALCULATION: _CALCULATION}.get(found, _UNSORTED)


def _line(name: str, tally: Counter[str]) -> list[str]:
    """With no twin to look at, fragility is unknown and not zero."""
    cells = [DASH if kind == _FRAGILITY and not tally[_TWIN_RAN] else f"{tally[kind]:,}" for kind in _KINDS]
    return [name, f"{sum(tally[kind] for kind in _KINDS):,}", *cells]


def _totals(counts: Mapping[Row, Counter[str]]) -> Iterator[list[str]]:
    setups: dict[Row, list[Counter[str]]] = {}
    for row, tally in counts.items():
        setups.setdefault(row._replace(suite=""), []).append(tally)
    for setup, tallies in setups.items():
        if len(tallies) > 1:
            name = f"all ({setup_name(setup)})" if len(setups) > 1 else "all"
            yield _line(name, sum(tallies, Counter()))
