"""A procedure's own text, cut into clauses and shaded by how the cases fared in each."""

from dataclasses import dataclass

from pytest_sopbench.core.formatting import counted, percent, row_name
from pytest_sopbench.core.results import Row
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.coverage import ClauseCoverage, row_coverage, unreached_in
from pytest_sopbench.reports.links import Link, Parts


@dataclass(frozen=True)
class Passage:
    """``shade`` is a class of the style sheet."""

    text: str
    shade: str = ""
    note: Parts = ()


def shaded_procedures(run: JudgedRun) -> list[tuple[str, list[Passage]]]:
    """The name and the passages of each plain row whose cases name their clauses."""
    procedures = []
    for row, results in run.by_row.items():
        has_text = row.suite in run.suites and run.suites[row.suite].sop
        if row.variant is None and has_text and any(result.clauses for result in results):
            procedures.append((row_name(row, run), _passages(run, row)))
    return procedures


def _passages(run: JudgedRun, row: Row) -> list[Passage]:
    suite, coverage = run.suites[row.suite], row_coverage(run, row)
    unreached = {clause.id for clause in unreached_in(run, row.suite)}
    passages = []
    for name, text in [(None, suite.sop), *suite.procedures.items()]:
        lines = text.split("\n")
        clauses = [covered for covered in coverage if covered.clause.procedure == name]
        preamble = lines[: clauses[0].clause.first_line - 1] if clauses else lines
        passages += [Passage(name or "", "name"), Passage("\n".join(preamble).strip())]
        for covered in clauses:
            words = "\n".join(lines[covered.clause.first_line - 1 : covered.clause.last_line]).rstrip()
            passages.append(Passage(words, *_shade(row, covered, covered.clause.id in unreached)))
    return [passage for passage in passages if passage.text]


def _shade(row: Row, coverage: ClauseCoverage, unreached: bool) -> tuple[str, Parts]:
    if coverage.rate is None:
        return ("unreached", ["no case reaches it"]) if unreached else ("", [])
    clause = coverage.clause.id
    note: Parts = [Link(f"{percent(coverage.rate)} of {coverage.judged:,} pass", row, ("clause", clause))]
    if coverage.left:
        misses = counted(coverage.left, "miss", "misses")
        note = [*note, "\n", Link(f"{misses} left here", row, ("left", clause))]
    if coverage.rate >= 0.95:
        return "good", note
    return "warn" if coverage.rate >= 0.8 else "bad", note
