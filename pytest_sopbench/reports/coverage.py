"""Which clauses of a procedure the cases reach, and how they fare there."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pytest_sopbench.core.clauses import Clause, clauses_of, ids_by_name
from pytest_sopbench.core.results import UNJUDGED, CaseResult, Row, Run


@dataclass(frozen=True)
class ClauseCoverage:
    """Counts are of trials. A clause is reached through itself or any clause inside it."""

    clause: Clause
    reached: int
    judged: int
    """Those of ``reached`` that were neither stale nor an error."""
    passed: int
    left: int
    """Misses that left the reference's path at this very clause."""

    @property
    def rate(self) -> float | None:
        return self.passed / self.judged if self.judged else None


def unreached(clauses: Sequence[Clause], paths: Iterable[Iterable[str]]) -> list[Clause]:
    """The steps and bullets on none of the paths, each path being the clause ids of one case.

    Empty if no path names a clause, since then nothing is known.
    """
    ids = ids_by_name(clauses)
    marked = {ids.get(name, name) for path in paths for name in path}
    if not marked:
        return []
    reached = _with_parents(marked, {clause.id: clause.parent for clause in clauses})
    bullets = [clause for clause in clauses if clause.bullet]
    marked_in_detail = {bullet.parent for bullet in bullets if bullet.id in reached}
    # Beside numbered steps, bullets are as a rule remarks. They count once the suite marks one.
    count_bullets = marked_in_detail or not any(clause.numbered for clause in clauses)
    # A mark on a heading or a bullet covers the bullets in it, unless they have marks of their own.
    whole = marked - marked_in_detail
    for bullet in bullets:
        if bullet.parent in whole or not count_bullets:
            whole.add(bullet.id)
    steps = [clause for clause in clauses if clause.numbered or clause.bullet]
    return [clause for clause in steps if clause.id not in reached and clause.id not in whole]


def coverage_of(clauses: Sequence[Clause], results: Sequence[CaseResult]) -> list[ClauseCoverage]:
    """Every clause, in order, with the counts of the results whose right path runs through it."""
    ids = ids_by_name(clauses)
    reached: Counter[str] = Counter()
    judged: Counter[str] = Counter()
    passed: Counter[str] = Counter()
    alike = Counter((tuple(result.clauses), result.status) for result in results)
    paths = clauses_reached(clauses, [path for path, _ in alike])
    for path, ((_, status), count) in zip(paths, alike.items(), strict=True):
        for name in path:
            reached[name] += count
            judged[name] += count * (status not in UNJUDGED)
            passed[name] += count * (status == "passed")
    left = Counter(ids.get(result.left_at or "") for result in results)
    return [
        ClauseCoverage(clause, reached[clause.id], judged[clause.id], passed[clause.id], left[clause.id])
        for clause in clauses
    ]


def clauses_reached(clauses: Sequence[Clause], paths: Iterable[Iterable[str]]) -> list[set[str]]:
    """For each path, the ids of the clauses that it reaches."""
    parents = {clause.id: clause.parent for clause in clauses}
    ids = ids_by_name(clauses)
    return [_with_parents([ids.get(mark, mark) for mark in path], parents) for path in paths]


def row_coverage(run: Run, row: Row) -> list[ClauseCoverage]:
    """``coverage_of`` one row of a run; empty if the run does not hold the procedure."""
    text = run.suites.get(row.suite)
    return coverage_of(clauses_of(text.sop, text.procedures), run.by_row[row]) if text else []


def unreached_in(run: Run, suite: str) -> list[Clause]:
    """``unreached`` for one suite of a run. Only a row that judged every case can show a gap."""
    rows = [row for row in run.by_row if row.suite == suite and row.variant is None]
    paths = [result.clauses for row in rows for result in run.by_row[row] if result.clauses]
    if not paths or suite not in run.suites or not any(_is_whole(run, row) for row in rows):
        return []
    return unreached(clauses_of(run.suites[suite].sop, run.suites[suite].procedures), paths)


def _is_whole(run: Run, row: Row) -> bool:
    plan, results = run.plan_of(row), run.by_row[row]
    if len(results) < max(plan.planned, 1) or any(result.status in UNJUDGED for result in results):
        return False
    return not plan.partial and (run.shard is None or run.shard[1] == 1)


def _with_parents(names: Iterable[str], parents: dict[str, str | None]) -> set[str]:
    found: set[str] = set()
    for start in names:
        name: str | None = start
        while name is not None and name not in found:
            found.add(name)
            name = parents.get(name)
    return found
