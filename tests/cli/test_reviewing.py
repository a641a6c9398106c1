"""``diff``, textconv and ``resolve``, in real git repositories."""

import os
import shutil
import subprocess
import sys

import pytest
from support.loopback import Reply
from support.project import MODEL, careful, order_of, wrong_on

from pytest_sopbench.cli.commands import resolve
from pytest_sopbench.reports.recordings.differences import changed_lines

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
FOLDER = "orders/cassettes/claude-sonnet-4-6/function-calling"


def git(*args, check=True):
    return subprocess.run(["git", *args], capture_output=True, text=True, check=check).stdout


def commit():
    git("add", "-A")
    git("commit", "-m", "A change")


@pytest.fixture
def repository(project, monkeypatch):
    """A project whose recordings are committed."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git("init", "-b", "main")
    git("config", "user.name", "Test")
    git("config", "user.email", "test@example.com")
    project.write(".gitignore", "last-run.json\n__pycache__\nout.*\n")
    project.suite()
    project.run(MODEL, "--sop-json=base.json")
    commit()
    return project


@pytest.fixture
def _pytest_in_process(project, monkeypatch):
    """Each new process would take seconds to import an SDK."""

    class InProcess:
        @staticmethod
        def run(command, **_):
            project.run(*command[3:])

    monkeypatch.setattr(resolve, "subprocess", InProcess)


def test_a_one_word_edit_that_changes_nothing_fits_on_a_screen(repository, server):
    assert repository.sopbench("diff")[1].startswith("No recording differs from HEAD (4 recordings)")
    repository.edit("orders/sop.md", "Look up", "Fetch")
    server.script = lambda request: f"Done. {careful(request)}" if request.results else careful(request)
    repository.run(MODEL)
    before = git("status", "--porcelain")
    assert repository.sopbench("diff") == (
        0,
        "The system prompt changed, in 4 recordings\n"
        "    - 1. Look up the order.\n"
        "    + 1. Fetch the order.\n"
        "\n"
        "orders (claude-sonnet-4-6, function-calling): no call or answer changed\n"
        "  4 cases recorded again with the same calls and answer; 4 in other words\n",
    )
    assert git("status", "--porcelain") == before


def test_changed_cases_in_the_terminal_in_markdown_on_the_page_and_in_git(repository, server, tmp_path):
    def script(request):
        if order_of(request) == "A2" and not request.results:
            return Reply(calls=[("get_order", {"order_id": "A2"}), ("get_order", {"order_id": "A2"})])
        return wrong_on("A1", "A3")(request)

    server.script = script
    repository.run(MODEL, "--sop-record=all", "--sop-json=out.json")
    (repository.path / FOLDER / "A4.json").unlink()
    commit()
    printed = repository.sopbench("diff", "HEAD~1")[1]
    assert "3 cases changed, 1 removed" in printed
    assert 'A1: calls and answer\n    - get_order {"order_id":"A1"}\n' in printed
    assert "decision: approve -> deny (expected approve)" in printed
    assert 'A2: calls\n    + get_order {"order_id":"A2"}\n' in printed
    repository.sopbench("diff", "HEAD~1", "--markdown=out.md")
    assert "```text\ndecision: approve -> deny" in (repository.path / "out.md").read_text()

    # No recording in the work tree approves any more.
    page = ("report", "out.json", "--baseline=base.json", "--html=out.html")
    for revision, shown in (
        ((), True),
        (("--baseline-rev=HEAD",), False),
        (("--baseline-rev=HEAD~1",), True),
    ):
        assert repository.sopbench(*page, *revision)[0] == 0
        assert (
            "approve\\u003c/decision>" in (repository.path / "out.html").read_text(encoding="utf-8")
        ) == shown

    repository.write(".gitattributes", "*.json diff=sopbench\n")
    textconv = f'diff.sopbench.textconv="{sys.executable}" -m pytest_sopbench.cli show'
    shown = git("-c", textconv, "diff", "HEAD~1", "--", f"{FOLDER}/A1.json")
    assert "\n+assistant: <decision>deny</decision>" in shown
    assert '\n-result:    {"amount"' in shown


def test_a_new_model_is_compared_with_the_old_and_a_deleted_suite_is_named(repository, server):
    server.script = wrong_on("A3")
    repository.run("--sop-model=claude-haiku-4-5")
    assert "against claude-sonnet-4-6: 1 case changed" in repository.sopbench("diff")[1]
    shutil.rmtree(repository.path / "orders")
    assert "4 recordings in orders/cassettes" in repository.sopbench("diff")[1]


def test_bad_input(repository):
    assert "has no revision nowhere" in repository.sopbench("diff", "nowhere")[1]
    assert repository.sopbench("show", "orders")[0] == 2
    repository.write(f"{FOLDER}/A1.json", "{broken")
    status, printed = repository.sopbench("diff")
    assert status == 1
    assert "A1: the recording is damaged" in printed
    assert repository.sopbench("show", f"{FOLDER}/A1.json") == (0, "{broken\n")


def test_init_folds_recordings_and_keeps_attributes_that_are_there(project):
    git("init")
    project.write("desk/.gitattributes", "*.csv -text")
    project.sopbench("init", "desk")
    attributes = git("check-attr", "-a", "desk/cassettes/model/agent/A1.json", "desk/cases.csv")
    assert "A1.json: linguist-generated: true" in attributes
    assert "A1.json: diff: sopbench" in attributes
    assert "cases.csv: text: unset" in attributes


def test_a_change_late_in_a_long_line_is_in_view():
    [(removed, added)] = changed_lines(["send " + "x" * 500 + " old"], ["send " + "x" * 500 + " new"])
    assert removed == "- send ..." + "x" * 49 + " old"
    assert added == "+ send ..." + "x" * 49 + " new"


def merge_two_edits(project, ours, theirs):
    """Make each edit on a branch, record every case again and prune, then merge."""
    git("branch", "other")
    for branch, edit in (("other", theirs), ("main", ours)):
        git("checkout", branch)
        project.edit(*edit)
        project.run(MODEL, "--sop-record=all")
        project.sopbench("prune", "orders", "--yes")
        commit()
    git("merge", "other", check=False)


@pytest.mark.usefixtures("_pytest_in_process")
@pytest.mark.parametrize("committed", [False, True])
def test_each_conflict_takes_the_side_that_replays(repository, server, committed):
    merge_two_edits(
        repository, ("orders/cases.csv", "A1,50", "A1,60"), ("orders/cases.csv", "A4,500", "A4,600")
    )
    if committed:
        commit()
    result = repository.run("orders", MODEL)
    assert "4 errors: the recording has a git merge conflict" in result.text
    assert f"sopbench resolve orders {MODEL}" in result.text
    paid = len(server.requests)
    status, printed = repository.sopbench("resolve", "orders", MODEL)
    assert status == 0
    assert "4 by replaying one side, 0 by recording again" in printed
    assert len(server.requests) == paid
    assert git("ls-files", "--unmerged") == ""
    assert repository.run(MODEL, "--sop-record=none").ret == 0


@pytest.mark.usefixtures("_pytest_in_process")
def test_a_judges_recording_is_shown_and_resolved(project, server):
    verdict = '{"verdict": "pass", "quote": "", "reason": "It is polite."}'
    server.script = lambda request: verdict if "Be polite." in request.user else careful(request)
    project.suite(cases=1, toml='[[rules]]\njudge = "Be polite."\n')
    options = (MODEL, "--sop-judge-model=claude-haiku-4-5")
    project.run(*options)
    path = project.cassettes()[-1]
    assert "It is polite." in project.sopbench("show", path)[1]
    whole = path.read_text()
    stale = whole.replace("digest=", "digest=0")
    path.write_text(f"<<<<<<< HEAD\n{stale}=======\n{whole}>>>>>>> other\n")
    assert "1 by replaying one side" in project.sopbench("resolve", *options)[1]
    assert path.read_text() == whole


@pytest.mark.usefixtures("_pytest_in_process")
def test_two_edits_of_the_prompt_are_recorded_again_and_nothing_is_lost_before(repository):
    merge_two_edits(repository, ("orders/sop.md", "Small", "Minor"), ("orders/sop.md", "larger", "bigger"))
    conflicted = {path: path.read_bytes() for path in repository.cassettes()}
    for arguments, advice in (
        (["--sop-model=claude-haiku-4-5"], "No case of this run reads them"),
        ([MODEL, "--sop-record=none"], "Add --sop-record=missing"),
    ):
        status, printed = repository.sopbench("resolve", *arguments)
        assert status == 1
        assert advice in printed
        assert {path: path.read_bytes() for path in repository.cassettes()} == conflicted
    assert "0 by replaying one side, 4 by recording again" in repository.sopbench("resolve", MODEL)[1]
    assert git("ls-files", "--unmerged") == ""
    assert [path for path, data in repository.stored().items() if b"<<<<<<<" in data] == []
    git("commit", "-m", "Merge")
    assert git("status", "--porcelain") == ""
    assert repository.run(MODEL, "--sop-record=none").ret == 0
