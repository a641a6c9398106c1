"""Makes cases from the values that a suite declares, and labels them by running its own code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_sopbench.authoring.generating.appending import with_rows
from pytest_sopbench.authoring.generating.evaluator import Evaluator
from pytest_sopbench.authoring.generating.goals import Goal
from pytest_sopbench.authoring.generating.picking import Picking
from pytest_sopbench.authoring.generating.search import MAX_RUNS, MAX_THRESHOLDS, Search, explore
from pytest_sopbench.authoring.generating.space import Borrowed, Cells, space_of
from pytest_sopbench.core.clauses import clauses_of
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.formatting import counted, listed
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.files.atomic import rewrite
from pytest_sopbench.loaders.native.source import Source
from pytest_sopbench.reports.coverage import unreached

__all__ = ["Generated", "generate"]


@dataclass(frozen=True)
class Generated:
    """The new cases by id, what the suite tests with them, and what it still does not."""

    path: Path
    existing: int
    added: dict[str, Cells]
    met: tuple[Goal, ...]
    gaps: tuple[str, ...]
    notes: tuple[str, ...]


def generate(path: Path, seed: int = 0, dry_run: bool = False) -> Generated:
    """Add cases to the suite whose ``suite.toml`` this is. Either all of them are written or none."""
    source = Source(path)
    space = space_of(source)
    before = _content(space.path)
    evaluator = Evaluator(source, space)
    search = explore(evaluator, seed)
    notes = tuple(_notes(evaluator, search))
    picking = Picking(evaluator, search, source.settings)
    rows, existing = [row.cells for row in picking.added], len(space.table.rows)
    ids: list[str] = []
    if rows:
        content, table = with_rows(source, space, rows)
        ids = [case.id for case in evaluator.suite_of(table).cases][existing:]
        if not dry_run:
            _write(space.path, before, content)
    unmet = {(goal.kind, goal.name) for goal in picking.left}
    met = sorted((goal for goal in search.found if (goal.kind, goal.name) not in unmet), key=_by_name)
    gaps = dict.fromkeys(_gaps(evaluator, search, picking))
    return Generated(space.path, existing, dict(zip(ids, rows, strict=True)), (*met,), (*gaps,), notes)


def _by_name(goal: Goal) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), goal.name)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _write(path: Path, before: bytes | None, content: bytes) -> None:
    if _content(path) != before:
        raise SuiteError(f"{path} changed while the cases were being made. Nothing was written. Run again.")
    try:
        if before is not None:
            # Replacing a file needs no right to write to it, and a read-only file is to stay as it is.
            path.open("ab").close()
        rewrite(path, content)
    except OSError as error:
        raise SuiteError(
            f"{path} cannot be written: {error.strerror}. Close it elsewhere, or change its permissions."
        ) from None


def _gaps(evaluator: Evaluator, search: Search, picking: Picking) -> Iterator[str]:
    suite, table = evaluator.suite, evaluator.space.table
    paths = [[goal.name for goal in search.found if goal.kind == "clause"]]
    clauses = clauses_of(suite.sop, suite.procedures)
    if unreached(clauses, paths):
        observations = (evaluator.observe(evaluator.space.point(row.cells)) for row in table.rows)
        paths += [list(observation.clauses) for observation in observations if observation]
    for clause in unreached(clauses, paths):
        yield f"clause {clause.id} ({shorten(clause.text, 70)}): no values that were tried lead there"
    for wanted in search.goals.wanted:
        if wanted.goal not in search.found:
            yield f"{wanted.goal.name}: no values that were tried give that"
    names = {goal.name for goal in search.found if goal.kind == "threshold"}
    for column in evaluator.space.ranges.values():
        for at in column.stated:
            lows = [low for low in (at - 1, at) if 0 <= low < column.size - 1]
            if not any(f"{column.name} {column.value(n)} | {column.value(n + 1)}" in names for n in lows):
                yield f"the stated threshold {column.name} {column.value(at)}: nothing was seen to change"
    yield from sorted(f"{goal.kind} {goal.name}: {reason}" for goal, reason in picking.left.items())


def _notes(evaluator: Evaluator, search: Search) -> Iterator[str]:
    for axis in evaluator.space.axes:
        if isinstance(axis, Borrowed):
            origin = "copied from existing cases" if evaluator.space.table.rows else "left blank"
            yield f"Not declared, and so {origin}: {listed(axis.names, 30)}."
    if not any(goal.kind == "clause" for goal in search.found):
        yield "No clause was marked, so coverage is unknown. In reference.py, mark each: task.clause(3)."
    if evaluator.faults:
        yield (
            f"{evaluator.faults.total():,} of {counted(len(evaluator.seen), 'combination')} made no case. "
            f"The commonest cause: {evaluator.faults.most_common(1)[0][0]}"
        )
    if search.crowded:
        yield f"Only {MAX_THRESHOLDS} thresholds of a kind are kept for {listed(sorted(search.crowded))}."
    if search.cut_short:
        yield f"The search stopped after {MAX_RUNS:,} runs, with more to explore. Try another --seed."
