from support.runs import result, results, run_of

from pytest_sopbench.reports.json_file import read_report, write_report
from pytest_sopbench.reports.sections.breakdowns import miss_kinds


def miss(case, kind, twin=None, status="wrong", **fields):
    return result(case, status, tags={"miss_kind": kind, **({"plain_twin": twin} if twin else {})}, **fields)


def test_a_run_without_structured_misses_has_no_table():
    assert not list(miss_kinds(run_of(results("PWI"))))


def test_misses_are_sorted_alike_in_a_stored_report(tmp_path):
    run = run_of(
        [
            result("plain"),
            miss("a", "route", "plain"),
            miss("b", "calculation", "plain"),
            miss("c", "route", "d"),
            miss("d", "calculation"),
            miss("e", "invalid", "plain"),
            miss("f", "route", "plain", "incomplete"),
            miss("g", "other"),
            result("h", "wrong"),
            result("i", "error"),
        ]
    )
    write_report(run, tmp_path / "run.json")
    for each in run, read_report(tmp_path / "run.json"):
        (table,) = miss_kinds(each)
        assert table.header == ["suite", "misses", "route blindness", "calculation", "fragility", "unsorted"]
        assert table.rows == [["refunds", "8", "1", "1", "2", "4"]]


def test_a_twin_must_pass_in_every_trial():
    run = run_of([result("plain"), miss("plain", "other", trial=1), miss("a", "route", "plain")])
    assert next(miss_kinds(run)).rows == [["refunds", "2", "1", "0", "0", "1"]]


def test_a_twin_in_another_row_does_not_count():
    table, remark = miss_kinds(run_of([result("plain", model="model-b"), miss("a", "route", "plain")]))
    assert table.rows == [["refunds (model-a)", "1", "1", "0", "-", "0"]]
    assert remark.text.startswith("1 miss sorted without the plain twin")


def test_suites_of_one_set_up_are_totalled():
    (table,) = miss_kinds(run_of([miss("a", "route"), miss("a", "calculation", suite="returns")]))
    assert table.rows[-1] == ["all", "2", "1", "1", "-", "0"]
