"""What release 0.1.0 stored, for each way of reaching a model, replays and opens unchanged."""

import json
import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("format_1_matrix")
RUNS = json.loads((STORED / "runs.json").read_text(encoding="utf-8"))
WHOLE_RUNS = [name for name in RUNS if not name.startswith("shard-")]
IDENTITY = ("suite", "model", "agent", "variant", "case", "trial")


@pytest.fixture(autouse=True)
def _stored(project):
    shutil.copytree(STORED, project.path, dirs_exist_ok=True)
    project.without_keys()


def read_report(path):
    return json.loads(path.read_text(encoding="utf-8"))


def column(report, key):
    """One field of every result, by the result's row, case and trial."""
    values = {}
    for result in report["results"]:
        identity = tuple(result[name] for name in IDENTITY)
        values[identity] = result.get(key)
    return values


def files_in(folder):
    """The bytes of every file but those that a run is expected to write."""
    files = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        if path.is_file() and not {"__pycache__", ".pytest_cache", "last-run.json"} & set(name.parts):
            files[name] = path.read_bytes()
    return files


@pytest.mark.parametrize("name", WHOLE_RUNS)
def test_a_run_replays_to_its_stored_report(project, name):
    stored = read_report(STORED / "reports" / f"{name}.json")
    result = project.run(*RUNS[name], "--sop-record=none", f"--sop-baseline=reports/{name}.json")
    assert result.ret == 0, result.text
    assert result.calls == 0
    for key in ("status", "score", "calls", "replies_digest", "warnings"):
        assert column(result.report, key) == column(stored, key), key
    verdicts = [comparison["verdict"] for comparison in result.report["comparison"]]
    assert verdicts == ["unchanged"] * len(stored["summary"])
    assert files_in(project.path) == files_in(STORED)


@pytest.mark.parametrize("name", WHOLE_RUNS)
def test_a_run_that_may_record_pays_for_nothing_and_rewrites_nothing(project, server, monkeypatch, name):
    for variable, value in server.env().items():
        monkeypatch.setenv(variable, value)
    result = project.run(*RUNS[name], "--sop-record=missing")
    assert result.ret == 0, result.text
    assert result.calls == 0
    assert files_in(project.path) == files_in(STORED)


@pytest.mark.parametrize("name", ["providers", "gemini-and-ollama"])
def test_a_changed_procedure_still_makes_the_recordings_stale(project, name):
    project.edit("orders/sop.md", "100 or less", "150 or less")
    result = project.run(*RUNS[name], "--sop-record=none")
    assert set(column(result.report, "status").values()) == {"stale"}


def test_stored_shards_merge_under_the_gates_that_they_deferred(project):
    status, _ = project.sopbench("merge", "reports/shard-1.json", "reports/shard-2.json", "-o", "all.json")
    merged = read_report(project.path / "all.json")
    assert status == 1
    assert [(gate["needed"], gate["actual"]) for gate in merged["gates"]] == [(0.9, 0.5)]
    assert [comparison["verdict"] for comparison in merged["comparison"]] == ["unchanged"]
    assert column(merged, "status") == column(read_report(STORED / "reports/whole.json"), "status")


def test_every_stored_report_opens(project):
    for name in RUNS:
        status, text = project.sopbench("report", f"reports/{name}.json", "--html=a.html", "--markdown=a.md")
        assert status == 0, text
        page = (project.path / "a.html").read_text(encoding="utf-8")
        for row in read_report(STORED / "reports" / f"{name}.json")["summary"]:
            assert row["agent"] in page


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["orders", "A1", "--model=claude-sonnet-4-6"], '{"amount": 50}'),
        (["orders", "A1", "--model=bedrock:us.amazon.nova-pro-v1:0"], "één moment"),
        (["orders", "A1", "--model=openai:gpt-4o"], "There is no such order."),
        (["orders", "A1", "--model=in-house"], '{"amount": 50}'),
        (["orders", "A2", "--model=slow"], "get_order"),
        (["orders", "A1", "--cassettes=cassettes/thinking"], "<decision>approve</decision>"),
        (["orders", "A1", "--cassettes=cassettes/variants"], "apply_procedure_override"),
        (["orders", "A1", "--agent=own_clients:anthropic_stream"], '{"amount": 50}'),
        (["orders", "A1", "--agent=own_clients:converse_stream"], '{"amount": 50}'),
        (["orders", "A1", "--agent=own_clients:responses"], "<decision>approve</decision>"),
        (["orders", "A1"], "own_clients"),
        (["photo", "A1"], "(image"),
        (["talk", "A1"], "Yes, please refund it."),
        (["played", "A1"], "Yes, please refund it."),
        (["tickets", "A1"], "open_ticket"),
    ],
)
def test_stored_transcripts_are_shown(project, arguments, words):
    status, text = project.sopbench("show", *arguments)
    assert status == 0, text
    assert words in text
    assert files_in(project.path) == files_in(STORED)


def test_pruning_finds_a_use_for_every_stored_file(project):
    status, text = project.sopbench("prune", "--yes")
    assert status == 0, text
    assert files_in(project.path) == files_in(STORED)
