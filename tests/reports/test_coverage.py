from dataclasses import replace

import pytest
from support.runs import result, run_of
from support.showcase import SOP

from pytest_sopbench.core.clauses import clauses_of
from pytest_sopbench.core.results import SuiteText
from pytest_sopbench.reports.coverage import coverage_of, unreached, unreached_in
from pytest_sopbench.reports.terminal import lines

CLAUSES = clauses_of(SOP)
RESULTS = [
    result("a", clauses=["1", "3.1", "3.2"]),
    result("b", "wrong", clauses=["1", "3.2"], left_at="3.2"),
    result("c", clauses=["1"]),
]
SUITES = {"refunds": SuiteText(SOP)}


def test_a_parent_is_reached_through_its_children():
    assert [clause.id for clause in unreached(CLAUSES, [["1"], ["3.1", "unknown"]])] == ["2", "3.2", "4"]


def test_cases_that_name_no_clause_show_no_gap():
    assert unreached(CLAUSES, [[], []]) == []


def test_a_case_counts_once_for_a_parent_and_a_stale_one_is_not_judged():
    found = coverage_of(CLAUSES, [*RESULTS, result("d", "stale", clauses=["3.1"])])
    counts = {one.clause.id: (one.reached, one.rate, one.left) for one in found}
    assert counts["3"] == (3, 0.5, 0)
    assert counts["3.2"] == (2, 0.5, 1)
    assert counts["4"] == (0, None, 0)


def test_the_report_names_gaps_and_weak_clauses():
    text = " ".join(" ".join(line for line, _ in lines(run_of(RESULTS, suites=SUITES), 80)).split())
    assert "refunds: no case reaches 2 clauses: 2, 4" in text
    assert "clause refunds 2 50.0% 1 3.2 Outside the window" in text


def test_the_table_leads_with_the_clause_where_misses_left_the_path():
    misses = [result(name, "wrong", clauses=["1", "2", "3.1", "3.2", "4"], left_at="1") for name in "ab"]
    run = run_of(misses, [result("c", clauses=["1"])], suites=SUITES)
    text = " ".join(" ".join(line for line, _ in lines(run, 80)).split())
    assert "left here clause refunds 3 33.3% 2 1" in text


@pytest.mark.parametrize(
    "run",
    [
        run_of(RESULTS, suites=SUITES, plan={"partial": True}),
        run_of(RESULTS, suites=SUITES, plan={"planned": 9}),
        run_of(RESULTS, suites=SUITES, shard=(1, 2)),
        run_of(RESULTS, [result("d", "error")], suites=SUITES),
        run_of([replace(trial, variant="noise") for trial in RESULTS], suites=SUITES),
    ],
)
def test_part_of_a_suite_shows_no_gap(run):
    assert unreached_in(run, "refunds") == []
