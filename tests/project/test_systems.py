"""What differs on Windows and on GitHub's runners, simulated where the test runs."""

import ntpath
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from support.project import MODEL
from support.runs import results, run_of

from pytest_sopbench.files import atomic, paths
from pytest_sopbench.plugin import cost_prompt
from pytest_sopbench.reports.annotations import annotations

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(("answer", "calls"), [(b"n\r\n", 0), (b"y\r\n", 2)])
def test_the_console_of_windows_is_asked_before_a_dear_run(project, monkeypatch, answer, calls):
    project.suite(cases=1)
    screen, keyboard = project.path / "screen", project.path / "keyboard"
    keyboard.write_bytes(answer)

    def console(name, mode, **options):
        return {("CON", "wb"): screen, ("CON", "rb"): keyboard}[name, mode].open(mode, **options)

    monkeypatch.delattr(os, "ttyname", raising=False)
    monkeypatch.setattr(os, "isatty", lambda descriptor: True)
    monkeypatch.setattr(cost_prompt, "open", console, raising=False)
    assert project.run(MODEL, "--sop-price=claude-sonnet-4-6=9000,9000").calls == calls
    assert b"[y/N]" in screen.read_bytes()


def refuse_to_replace(monkeypatch, times, winerror):
    """Return the list that each pause is added to."""
    replace, pauses = os.replace, []

    def busy(source, target):
        if len(pauses) < times:
            error = PermissionError(13, "Access is denied")
            error.winerror = winerror
            raise error
        replace(source, target)

    monkeypatch.setattr(os, "replace", busy)
    monkeypatch.setattr(atomic, "time", SimpleNamespace(sleep=pauses.append))
    return pauses


@pytest.mark.parametrize("winerror", [5, 32])
def test_a_file_that_another_case_holds_is_written_when_it_is_free(tmp_path, monkeypatch, winerror):
    refuse_to_replace(monkeypatch, 3, winerror)
    atomic.write_atomically(tmp_path / "shared.txt", "the procedure")
    assert (tmp_path / "shared.txt").read_bytes() == b"the procedure"


@pytest.mark.parametrize(("winerror", "waits"), [(5, True), (None, False)])
def test_a_lasting_refusal_leaves_the_old_file_alone(tmp_path, monkeypatch, winerror, waits):
    path = tmp_path / "shared.txt"
    path.write_bytes(b"old")
    pauses = refuse_to_replace(monkeypatch, 100, winerror)
    with pytest.raises(PermissionError):
        atomic.write_atomically(path, "new")
    assert bool(pauses) == waits
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_path_on_another_drive_stays_whole(monkeypatch):
    monkeypatch.setattr(paths, "os", SimpleNamespace(path=ntpath))
    assert paths.relative_path(Path("D:/work/orders"), Path("D:/work")) == Path("orders")
    assert paths.relative_path(Path("C:/recordings"), Path("D:/work")) == Path("C:/recordings")


def test_recordings_may_be_on_another_drive(project, monkeypatch, tmp_path):
    def relpath(path, start):
        return ntpath.relpath(f"C:{Path(path).name}", "D:/")

    project.suite(cases=1)
    monkeypatch.setattr(paths, "os", SimpleNamespace(path=SimpleNamespace(relpath=relpath)))
    result = project.run(MODEL, f"--sop-cassettes={tmp_path}", "--sop-html=page.html")
    assert result.statuses == {"A1": "passed"}
    assert Path(result.report["summary"][0]["plan"]["recordings"]).is_relative_to(tmp_path)


@pytest.mark.parametrize("letter", ["x", "\N{PACKAGE}"])
def test_an_annotation_fits_and_counts_what_it_leaves_out(letter):
    reasons = tuple(f"{number} {letter * 200}." for number in range(60))
    (command,) = annotations(run_of(results("P"), failures=reasons))
    message = command.split("::", 2)[2]
    *shown, last = message.split("%0A")
    assert len(message.encode("utf-16-le")) // 2 <= 4096
    assert shown == list(reasons[: len(shown)])
    assert last == f"and {60 - len(shown)} more, which the report lists"


@pytest.mark.skipif(sys.platform != "linux", reason="the step runs on Linux")
@pytest.mark.parametrize(
    "reports", [["shards/report.json"], ["shards/a/report.json", "shards/b/report.json"]]
)
def test_the_nightly_merge_finds_one_artifact_or_several(tmp_path, reports):
    workflow = yaml.safe_load((ROOT / "examples/workflows/nightly.yml").read_bytes())
    (step,) = [step for step in workflow["jobs"]["merge"]["steps"] if "sopbench merge" in step.get("run", "")]
    for name in reports:
        atomic.write_atomically(tmp_path / name, "{}")
    script = f'sopbench() {{ echo "$@"; }}\n{step["run"]}'
    words = subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, text=True).split()
    assert words[1 : words.index("-o")] == reports
