"""``reference-mismatch`` and ``uncovered-clause``."""

from collections.abc import Iterator

from pytest_sopbench.authoring.linting.evidence import Evidence
from pytest_sopbench.authoring.linting.findings import Finding, case_ids
from pytest_sopbench.checks.evaluate import judgement
from pytest_sopbench.core.clauses import clauses_of
from pytest_sopbench.core.formatting import counted, listed
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.reports.coverage import unreached

SHOWN = 5


def mismatches(suite: Suite, evidence: Evidence) -> Iterator[Finding]:
    played = (case for case in suite.cases if case.id in evidence.episodes)
    judged = ((case, judgement(suite, case, evidence.episodes[case.id])) for case in played)
    missed = [(case, fields["reason"]) for case, fields in judged if fields["status"] != "passed"]
    for case, reason in missed[:SHOWN]:
        where = f"{case.id} ({case.place})" if case.place else case.id
        message = f"The reference agent fails {where}: {shorten(reason, 300)}. Correct the case or the code."
        yield Finding("reference-mismatch", "error", message, case.id)
    if rest := [case for case, _ in missed[SHOWN:]]:
        message = f"The reference agent fails {counted(len(rest), 'more case')}: {case_ids(rest)}."
        yield Finding("reference-mismatch", "error", message)


def uncovered_clauses(suite: Suite, evidence: Evidence) -> Iterator[Finding]:
    marks = {name: episode.clauses for name, episode in evidence.episodes.items()}
    paths = [case.clauses or marks.get(case.id, ()) for case in suite.cases]
    clauses = clauses_of(suite.sop, suite.procedures)
    # A case whose path is not known might reach any clause.
    is_known = suite.reference is None or all(case.clauses or case.id in marks for case in suite.cases)
    for clause in unreached(clauses, paths) if is_known else ():
        message = f"No case reaches clause {clause.id} ({shorten(clause.text, 70)!r}). Add one, or mark it."
        yield Finding("uncovered-clause", "warning", message, clause.id)
    if unknown := sorted({name for path in paths for name in path} - {clause.id for clause in clauses}):
        message = (
            f"Cases are marked with {listed(unknown)}, and {suite.sop_name} has no such clause. "
            "Use a step's number or a heading's words."
        )
        yield Finding("uncovered-clause", "warning", message)
