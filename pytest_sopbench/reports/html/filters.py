"""The values by which the page selects cases. They come from where the sections' counts do."""

from collections import defaultdict
from collections.abc import Iterator

from pytest_sopbench.core.clauses import clauses_of, ids_by_name
from pytest_sopbench.core.results import Row, SuiteText
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.steps import against_reference
from pytest_sopbench.gates.summary import summarize
from pytest_sopbench.reports.coverage import clauses_reached
from pytest_sopbench.reports.links import Filter
from pytest_sopbench.reports.sections.baseline import comparison_outcomes

_Found = Iterator[tuple[str, Filter, str]]
"""A case's id, a filter, and a value that the case has for it."""


def filter_values(run: JudgedRun, row: Row) -> dict[str, dict[str, list[str]]]:
    """For each case of a row, its values for each filter."""
    values: dict[str, dict[str, list[str]]] = defaultdict(dict)
    found = [*_of_results(run, row), *_of_comparisons(run, row), *_of_clauses(run, row)]
    for case, name, value in dict.fromkeys(found):
        values[case].setdefault(name, []).append(value)
    return values


def _of_results(run: JudgedRun, row: Row) -> _Found:
    results = run.by_row[row]
    not_passed = {result.case for result in results if result.status != "passed"}
    for result in results:
        # A case has passed only if all of its trials have.
        if result.status != "passed" or result.case not in not_passed:
            yield result.case, "outcome", result.status
        if result.critical:
            yield result.case, "outcome", "critical"
        if result.warnings:
            yield result.case, "outcome", "warning"
        for check in result.failed_checks:
            yield result.case, "check", check
    for case in summarize(results).flaky:
        yield case, "outcome", "flaky"


def _of_comparisons(run: JudgedRun, row: Row) -> _Found:
    comparisons = [comparison for comparison in run.comparisons if comparison.row == row]
    groups = [] if comparisons else list(against_reference(run.by_row[row]))
    for comparison in comparisons:
        groups += comparison.steps
        for outcome, cases in comparison_outcomes(comparison).items():
            yield from ((case, "outcome", outcome) for case in cases)
        for change in comparison.changes:
            yield from ((case, "change", change.text) for case in change.cases)
    for group in groups:
        yield from ((case, "difference", group.label) for case in group.cases)


def _of_clauses(run: JudgedRun, row: Row) -> _Found:
    results, text = run.by_row[row], run.suites.get(row.suite, SuiteText())
    clauses = clauses_of(text.sop, text.procedures)
    ids = ids_by_name(clauses)
    paths = clauses_reached(clauses, [result.clauses for result in results])
    for result, path in zip(results, paths, strict=True):
        for clause in sorted(path):
            yield result.case, "clause", clause
        if result.left_at:
            yield result.case, "left", result.left_at
            # An older report may name the clause by its former id.
            yield result.case, "left", ids.get(result.left_at, result.left_at)
