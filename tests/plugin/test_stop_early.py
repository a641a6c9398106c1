"""``--sop-stop-early`` in whole runs."""

import pytest
from support.project import MODEL, order_of
from support.runs import results, run_of

from pytest_sopbench.reports.json_file import write_report

EARLY = "--sop-stop-early"
BASELINE = "--sop-baseline=baseline.json"
CASES = [f"C-{number:03}" for number in range(60)]


@pytest.fixture
def regressed(project, server):
    """A project whose every case passed in its baseline, and now misses."""
    project.suite(cases=CASES)
    write_report(run_of(results("P" * len(CASES), suite="orders")), project.path / "baseline.json")
    server.script = lambda request: "<decision>deny</decision>"
    return project


@pytest.mark.parametrize(
    ("args", "most"), [([], 9), (["--sop-concurrency=3"], 30), (["-n2"], 30), (["--sop-repeat=2"], 16)]
)
def test_a_clear_regression_stops_the_run_and_keeps_what_was_paid_for(regressed, args, most):
    result = regressed.run(MODEL, EARLY, BASELINE, *args)
    assert result.ret == 1
    assert result.calls <= most
    assert len(result.report["results"]) == result.calls
    assert len(regressed.cassettes()) == result.calls
    assert result.report["comparison"][0]["rule"] == "early_test"
    assert len(result.report["failures"]) == 1
    assert "did not run. Live, they would have taken about" in result.text


def test_the_order_is_shuffled_and_the_same_every_time(regressed, server):
    regressed.run(MODEL, EARLY, "--sop-min-tsr=95%")
    called = [order_of(request) for request in server.requests]
    assert len(called) == 4
    assert called != sorted(called)
    again = regressed.run(MODEL, EARLY, "--sop-min-tsr=95%")
    assert again.calls == 0
    assert "TSR needs 95%, and can reach 93.3% at most" in again.text


def test_the_report_of_a_stopped_run_never_passes_or_becomes_the_baseline(regressed):
    baseline = regressed.path / "baseline.json"
    before = baseline.read_bytes()
    regressed.run(MODEL, EARLY, BASELINE, "--sop-min-tsr=100%", "--sop-json=baseline.json")
    regressed.run(MODEL, EARLY, "--sop-min-tsr=100%", "--sop-json=early.json")
    status, text = regressed.sopbench("compare", "baseline.json", "early.json", "--json=baseline.json")
    assert status == 1
    assert "stopped early" in text
    assert baseline.read_bytes() == before
    assert regressed.sopbench("compare", "early.json", "baseline.json")[0] == 2


def test_a_run_that_holds_is_run_whole(project):
    project.suite()
    result = project.run(MODEL, EARLY, "--sop-min-tsr=100%")
    assert result.ret == 0
    assert len(result.statuses) == 4


@pytest.mark.parametrize("args", [["--sop-record=none"], [BASELINE, "--sop-accept"]])
def test_a_replay_and_a_run_to_accept_are_never_stopped(project, server, args):
    project.suite()
    server.script = lambda request: "<decision>deny</decision>"
    project.run(MODEL)
    assert len(project.run(MODEL, EARLY, "--sop-min-tsr=100%", *args).statuses) == 4


def test_shards_are_refused(project):
    result = project.run(MODEL, EARLY, "--sop-shard=1/2")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "--sop-stop-early cannot be combined with --sop-shard" in result.text
