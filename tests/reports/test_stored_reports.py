import json
from dataclasses import replace
from pathlib import Path

import pytest
from support.runs import ROW, call, flipped, result, results, run_of

from pytest_sopbench.cli import main
from pytest_sopbench.core.errors import ReportError
from pytest_sopbench.core.messages import Usage
from pytest_sopbench.core.results import SuiteText
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.gates.shards import merge
from pytest_sopbench.gates.thresholds import Threshold
from pytest_sopbench.reports.json_file import read_report, write_report


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, run):
    write_report(run, Path(name))
    return name


def shards(found, **gates):
    """Three judged shards, of which the last is empty."""
    policy = Policy(**gates)
    return [
        saved(f"{number}.json", policy.judge(run_of(part, shard=(number, 3))))
        for number, part in enumerate([found[::2], found[1::2], []], 1)
    ]


def test_a_report_comes_back_as_it_was_written():
    odd = result(
        "e\u0301\ud800", "wrong", calls=[call("a", b=[1])], usage=Usage(1, 2, 1, 3, None), constant=""
    )
    old, new = flipped(2, 1, cases=5)
    run = Policy([Threshold(0.9)], baseline=run_of(old)).judge(run_of(new, [odd]))
    back = read_report(Path(saved("a.json", run)))
    assert back.results[-1].case == odd.case
    assert back.results[-1].calls == odd.calls
    assert back.results[-1].usage == odd.usage
    assert back.results[-1].constant == ""
    assert back.rows == run.rows
    assert back.comparisons == run.comparisons
    assert back.gates == run.gates


def test_stored_results_are_the_same_live_and_replayed():
    live = result(usage=Usage(1, seconds=2.5), live_calls=1, rerun="pytest")
    one, other = (
        json.loads(Path(saved("a.json", run_of([trial]))).read_text())["results"]
        for trial in (live, result(usage=Usage(1)))
    )
    assert one == other


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_minimal_report_opens(encoding):
    row = ROW._asdict()
    document = {
        "format": 1,
        "summary": [{**row, "cost": 2.0}],
        "results": [{**row, "case": "é", "trial": 0, "status": "passed", "replies_digest": "9f", "later": 1}],
        "comparison": [{**row, "baseline": {"model": "b", "agent": "c"}, "verdict": "unchanged", "lost": []}],
    }
    Path("a.json").write_text(json.dumps(document, ensure_ascii=False), encoding)
    run = read_report(Path("a.json"))
    assert run.results[0].case == "é"
    assert run.results[0].usage.cost == 2
    assert run.comparisons[0].baseline.model == "b"


def test_a_report_cannot_bring_a_command_to_run():
    path = Path(saved("a.json", run_of(results("W"))))
    path.write_text(path.read_text().replace('"trial": 0', '"trial": 0, "rerun": "make deploy"'))
    assert read_report(path).results[0].rerun == ""


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-40], "not valid JSON"),
        (lambda text: "[]", "not a sopbench report"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "newer format"),
        (lambda text: text.replace('"status": "wrong"', '"status": "ok"'), r"results\[1\].status is 'ok'"),
        (lambda text: text.replace("C-001", "C-000"), "twice"),
        (lambda text: text.replace('"results"', '"other"'), "results is missing"),
        (lambda text: text.replace('"case": "C-001", ', ""), r"results\[1\].case is missing"),
        (lambda text: text.replace('"replies_digest"', '"other"'), "no replies_digest"),
        (lambda text: text.replace('"trial": 0', '"trial": -1'), "trial is negative"),
        (lambda text: text.replace('"score": 1.0', '"score": NaN'), "score is not a number"),
        (lambda text: text.replace('"calls": []', '"calls": [{"tool": "a"}]'), "no arguments"),
        (lambda text: text.replace('"calls": []', '"calls": "a"'), r"results\[0\].calls is 'a'"),
        (lambda text: text.replace('"calls": []', '"usage": {"calls": -1}'), "usage is negative"),
        (lambda text: text.replace('"cost": 0.0', '"cost": Infinity'), r"summary\[0\].usage"),
        (lambda text: text.replace('"format": 1', '"format": 1, "shard": [3, 2]'), "no shard 3 of 2"),
        (lambda text: "\n".join(line for line in text.split("\n") if "C-000" not in line), "counts 2"),
    ],
)
def test_damaged_reports(damage, message):
    path = Path(saved("a.json", run_of(results("PW"))))
    path.write_text(damage(path.read_text()))
    with pytest.raises(ReportError, match=message):
        read_report(path)


@pytest.mark.parametrize(
    ("new", "status"),
    [
        (run_of(results("PW"), plan={"min_tsr": 1}), 0),
        (run_of(results("WW")), 1),
        (run_of(results("PS")), 1),
        (run_of(results("PWW"), plan={"min_tsr": 0}), 1),
        (run_of(results("P", suite="other")), 2),
        (run_of(results("WW"), shard=(1, 2)), 2),
    ],
)
def test_compare(new, status):
    assert main(["compare", saved("old.json", run_of(results("PW"))), saved("new.json", new)]) == status


@pytest.mark.parametrize(
    ("gates", "options", "status"),
    [
        ({}, [], 1),
        ({}, ["--sop-min-tsr=75%"], 0),
        ({"min_tsr": [Threshold(0.75)]}, [], 0),
        ({"min_tsr": [Threshold(0.8)]}, ["--min-ecr=1"], 1),
        ({}, ["--min-tsr=other=0.1"], 2),
    ],
)
def test_merge_judges_the_whole(gates, options, status):
    assert main(["merge", *shards(results("PPPW"), **gates), "-o", "all.json", *options]) == status


def test_merge_keeps_seconds_and_the_baseline_of_the_shards(capsys):
    old = run_of(results("PPPP"))
    new = results("PPPW", usage=Usage(seconds=0.5))
    command = ["merge", *shards(new, baseline=old, baseline_name=saved("old.json", old)), "-o", "all.json"]
    assert main(command) == 1
    report = json.loads(Path("all.json").read_text())
    assert report["summary"][0]["seconds"] == 2
    assert report["comparison"][0]["lost"] == ["C-003"]
    saved("old.json", run_of(new))
    assert main(command) == 2
    assert "has changed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (None, "2/3 is missing"),
        ({"shard": (1, 3)}, "1/3 is repeated"),
        ({"shard": (2, 4)}, "different runs"),
        ({"selection": "other"}, "different runs"),
        ({"deferred": None}, "different gates"),
        ({"shard": None}, "Only shards"),
    ],
)
def test_merge_refuses(change, message, capsys):
    first, second, third = shards(results("PPPP"))
    odd = [saved(second, replace(read_report(Path(second)), **change))] if change else []
    assert main(["merge", first, *odd, third, "-o", "all.json"]) == 2
    assert message in capsys.readouterr().err
    assert not Path("all.json").exists()


def two_shards(one, other):
    return [run_of(results("P"), shard=(1, 2), **one), run_of([result("other")], shard=(2, 2), **other)]


@pytest.mark.parametrize(
    ("plan", "partial", "deselected"),
    [
        ({}, False, False),
        ({"partial": True}, True, True),
        ({"partial": True, "skipped": ("gone",), "only_skips": True}, True, False),
        ({"partial": True, "skipped": ("gone",)}, True, True),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_merge_adds_up_the_plans(plan, partial, deselected, order):
    merged = merge(two_shards({"plan": plan}, {})[::order]).rows[ROW]
    assert merged.planned == 2
    assert merged.partial == partial
    assert merged.deselected == deselected


@pytest.mark.parametrize("other", [{"digests": {"labels": "2"}}, {"sop": "Deny."}, {"scoring": "upstream"}])
def test_merge_compares_what_each_shard_says_of_a_suite(other):
    text = SuiteText("Approve.", digests={"labels": "1"})
    first = {"suites": {"refunds": text}}
    silent = {"suites": {"refunds": SuiteText()}}
    assert merge(two_shards(first, first)).suites["refunds"].sop == "Approve."
    assert merge(two_shards(first, silent)).suites["refunds"].sop == "Approve."
    assert merge(two_shards(silent, first)).suites["refunds"].sop == "Approve."
    with pytest.raises(ReportError, match="refunds has different"):
        merge(two_shards(first, {"suites": {"refunds": replace(text, **other)}}))


def test_merge_refuses_a_case_that_is_in_two_shards():
    with pytest.raises(ReportError, match="C-000 of refunds is repeated"):
        merge([run_of(results("P"), shard=(number, 2)) for number in (1, 2)])
