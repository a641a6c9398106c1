import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def stored(project):
    shutil.copytree(Path(__file__).with_name("format_1"), project.path, dirs_exist_ok=True)
    return json.loads((project.path / "report.json").read_text(encoding="utf-8"))


def test_the_recordings_replay_to_the_stored_results(project, stored):
    project.without_keys()
    result = project.run("--sop-record=none", "--sop-baseline=report.json", "--sop-json=last-run.json")
    assert (result.ret, result.calls) == (0, 0)
    assert {each["status"] for each in stored["results"]} == {"passed", "wrong", "incomplete"}
    for before, now in zip(stored["results"], result.report["results"], strict=True):
        assert before.items() <= now.items()
    assert {each["verdict"] for each in result.report["comparison"]} == {"unchanged"}


@pytest.mark.usefixtures("stored")
def test_the_report_and_the_transcripts_open(project):
    assert project.sopbench("report", "report.json", "--html", "page.html")[0] == 0
    status, text = project.sopbench("show", "orders", "b/2")
    assert (status, text.count("Too late."), text.count('{"amount": 500}')) == (0, 9, 6)


@pytest.mark.usefixtures("stored")
def test_an_agent_that_calls_another_model_than_its_row_names_gets_a_warning(project, server):
    server.script = lambda request: "approve"
    result = project.run("--sop-agent=own_client:agent", "--sop-model=claude-opus-4-8", "-k", "A1")
    assert "named for claude-opus-4-8, but the agent's own client called scripted" in result.text


def test_a_run_that_stopped_early_and_lacks_a_suite_is_still_known_for_it(project):
    shutil.copytree(Path(__file__).with_name("format_1_stopped"), project.path, dirs_exist_ok=True)
    status, text = project.sopbench("compare", "whole.json", "stopped.json")
    assert (status, "lost for certain" in text, "could not collect bad/suite.toml" in text) == (1, True, True)
    result = project.run(
        "--sop-model=scripted", "--sop-record=none", "--sop-max-steps=1", "--sop-baseline=whole.json"
    )
    assert result.report["comparison"][0]["certain"] == ["A1"]
