import shutil

from support.loopback import Reply
from support.project import MODEL

SUITE = """\
id = "id"
inputs = ["id"]
[deliverables]
files = "files"
level = "level"
[[deliverables.checks]]
file = "total.md"
figures = { Total = { column = "total" } }
[risks]
"""


def adding(request):
    """Right on both cases, but on B it also invents a figure."""
    if not request.results:
        return Reply(calls=[("read_file", {"path": "../cases.csv" if "C" in request.user[:6] else "a.txt"})])
    if len(request.results) == 1:
        more = "\nNext year: 91,377.45" if "id: B" in request.user else ""
        return Reply(calls=[("write_file", {"path": "total.md", "content": f"Total: 42{more}"})])
    return "Done."


def write_suite(project):
    project.write("sums/suite.toml", SUITE)
    project.write("sums/sop.md", "1. Add up a.txt, and write total.md.\n")
    project.write("sums/cases.csv", "id,level,files,total\nA,L1,in,42\nB,L3,in,42\nC,L3,in,42\n")
    project.write("sums/in/a.txt", "19\n23\n")
    project.server.script = adding


def test_a_run_is_recorded_and_replays_from_another_folder(project):
    write_suite(project)
    live = project.run("sums", MODEL)
    assert live.statuses == {"A": "passed", "B": "wrong", "C": "wrong"}
    assert [each["score"] for each in live.report["results"]] == [1, 0.7, 0.5]
    live.stdout.re_match_lines(
        [r"all +3 +100.0% +26.7% +73.3% +33.3% +2", r".*Weighted Pass@1: 25.0% \(weights L1 1, L3 3\)"]
    )
    shutil.move(project.path / "sums", project.path / "elsewhere" / "sums")
    replay = project.run("elsewhere/sums", MODEL, "--sop-record=none")
    assert replay.calls == 0
    assert replay.reasons == live.reasons


def test_a_stored_report_gives_the_same_table(project):
    write_suite(project)
    project.run("sums", MODEL)
    status, _ = project.sopbench("report", "last-run.json", "--html", "page.html")
    assert status == 0
    assert "Weighted Pass@1: 25.0%" in (project.path / "page.html").read_text(encoding="utf-8")


def test_a_test_reads_the_workspace(project):
    write_suite(project)
    test = """\
        import pytest

        @pytest.mark.sop("sums")
        def test_total(sop_run):
            assert sop_run.state.workspace.text("total.md").startswith("Total: 42")
    """
    project.write("test_total.py", test)
    project.run("test_total.py", MODEL).assert_outcomes(passed=3)
