import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HOSTILE = "$(touch pwned)`touch pwned`;touch pwned|touch pwned&$HOME*"
SPY = """
import json, os, sys

def pytest_load_initial_conftests():
    with open("seen.json", "w") as file:
        json.dump({"arguments": sys.argv[1:], "environment": dict(os.environ)}, file)
    os._exit(0)
"""


@pytest.mark.slow
def test_a_regression_fails_and_is_reported_everywhere(job, project, github):
    project.suite()
    project.run("--sop-agent=reference", "--sop-json=old run.json")
    project.edit("orders/reference.py", "<= 100", "<= 1000")
    done = job.pytest(suites="orders", agent="reference", baseline="old run.json")
    assert (done.returncode, done.outputs["exit-code"]) == (1, "1")
    assert "SOP results: Regressed" in done.summary
    assert done.commands[0].startswith("::error title=orders%3A regressed::2 lost")
    assert sorted(os.listdir(done.outputs["reports"])) == [
        "report.html",
        "report.json",
        "report.md",
        "summary.md",
    ]
    job.comment(done.outputs)
    assert [each["body"] for each in github.comments] == [
        f"<!-- pytest-sopbench: sop-reports -->\n{done.summary}"
    ]

    broken = job.pytest(suites="orders", agent="reference", min_tsr="80")
    assert (broken.returncode, broken.commands, os.listdir(broken.outputs["reports"])) == (
        4,
        [],
        ["summary.md"],
    )
    job.comment(broken.outputs)
    (comment,) = github.comments
    assert "no report" in comment["body"]
    assert "Regressed" not in comment["body"] + broken.summary


@pytest.mark.slow
def test_the_step_ends_as_pytest_does(job, project):
    project.suite("service/orders")
    project.edit("service/orders/reference.py", "<= 100", "<= 1000")
    inputs = {"agent": "reference", "min_tsr": "orders=50%", "working_directory": "service"}
    forgiven = job.pytest(**inputs, args="--junitxml=junit.xml")
    assert (forgiven.returncode, forgiven.commands) == (0, [])
    assert forgiven.summary.startswith("## ✅ SOP results: Passed")
    assert (project.path / "service/junit.xml").read_text().count("<failure") == 0

    project.write(
        "service/test_other.py", "def test_other():\n    print('::error::forged')\n    assert False\n"
    )
    failed = job.pytest(**inputs)
    assert (failed.returncode, failed.commands) == (1, [])
    assert "\n::error::forged" in failed.stdout
    assert failed.summary.startswith("❌ **The step failed: pytest exited with status 1.**")


@pytest.mark.slow
def test_shards_leave_the_gate_to_merge(job, project):
    project.suite()
    project.edit("orders/reference.py", "<= 100", "<= 1000")
    shards = [job.pytest(agent="reference", min_tsr="90%", shard=f"{number}/2") for number in (1, 2)]
    assert [(each.returncode, each.outputs["name"]) for each in shards] == [
        (0, "sop-reports-1-of-2"),
        (0, "sop-reports-2-of-2"),
    ]
    reports = [Path(each.outputs["reports"], "report.json") for each in shards]
    assert project.sopbench("merge", *reports, "-o", "merged/report.json")[0] == 1


def test_hostile_inputs_stay_text(job, project, monkeypatch):
    project.write("plugins/spy.py", SPY)
    project.write("orders/sop.md", "")
    monkeypatch.setenv("PYTHONPATH", str(project.path / "plugins"))
    monkeypatch.setenv("PYTEST_PLUGINS", "spy")
    whole = f"{HOSTILE}\"'\n::error::x"
    done = job.pytest(
        **dict.fromkeys(["model", "agent", "min_tsr", "min_ecr"], f"'{HOSTILE}'"),
        **dict.fromkeys(["baseline", "max_lost", "record", "shard"], whole),
        suites=f"orders refunds\n--version @arguments '{HOSTILE}'",
        args=f'-k "{HOSTILE}" \\\n > pwned',
        name=f"{whole}\nreports=elsewhere -->",
    )
    seen = json.loads((project.path / "seen.json").read_text())
    assert [each for each in seen["arguments"] if done.outputs["reports"] not in each] == [
        *(f"--sop-{name}={HOSTILE}" for name in ("model", "agent", "min-tsr", "min-ecr")),
        *(f"--sop-{name}={whole}" for name in ("baseline", "max-lost", "record", "shard")),
        *("orders", "--sop-suite=refunds", "./--version", "./@arguments", HOSTILE),
        *("-k", HOSTILE, ">", "pwned"),
    ]
    assert "dummy-token" not in seen["environment"].values()
    assert (done.commands, Path(done.outputs["reports"]).parent) == ([], job.temporary)
    assert done.outputs["name"].replace("-", "").isalnum()
    assert job.pytest(python=HOSTILE).returncode == 127
    job.comment(done.outputs, token=HOSTILE)
    assert not list(project.path.rglob("pwned"))


@pytest.mark.parametrize(
    ("args", "fix"), [("-k 'open", "Check its quotes"), ("--sop-json=x.json", "read the output reports")]
)
def test_unusable_arguments_fail_with_the_fix(job, args, fix):
    done = job.pytest(agent="reference", args=args)
    assert done.returncode == 4
    assert fix in done.summary
    assert fix in done.commands[0]


def test_the_action_pastes_nothing_into_a_shell_and_only_pytest_can_fail_it(job):
    first, upload, comment = steps = job.action["runs"]["steps"]
    assert not any("${{" in step.get("run", "") for step in steps)
    assert [step.get("continue-on-error") for step in steps] == [None, True, True]
    assert upload["if"].startswith("always() && ")
    assert "!cancelled() && inputs.comment == 'true'" in comment["if"]
    assert all(f"inputs.{name} " in json.dumps([first, comment]) for name in job.action["inputs"])


@pytest.fixture
def outputs(tmp_path):
    (tmp_path / "summary.md").write_text("new")
    return {"reports": str(tmp_path), "name": "nightly"}


@pytest.mark.parametrize("kind", ["Bot", "User"])
def test_only_its_own_comment_is_edited_on_whatever_page(job, github, outputs, kind):
    github.user = {"login": "writer", "type": kind}
    marker = "<!-- pytest-sopbench: nightly -->\n"
    others = [{"user": {"login": "visitor", "type": "User"}, "body": f"{marker}pasted"} for _ in range(120)]
    others += [
        {"user": github.user, "body": "<!-- pytest-sopbench: nightly-2 -->\n"},
        {"user": None, "body": ""},
    ]
    before = [each["body"] for each in others]
    github.comments += [*others, {"user": github.user, "body": f"{marker}old"}]
    assert job.comment(outputs).commands == []
    assert [each["body"] for each in github.comments] == [*before, f"{marker}new"]


@pytest.mark.parametrize(("token", "cause"), [("dummy-token", "HTTP 403"), ("dummy\ntoken", "ValueError")])
def test_a_comment_that_cannot_be_written_is_a_warning(job, github, outputs, token, cause):
    github.read_only = True
    done = job.comment(outputs, token=token)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.commands[0].startswith(
        f"::warning title=pytest-sopbench::The comment was not written ({cause})"
    )
    assert "dummy" not in done.stdout


def test_no_comment_without_a_pull_request(job, github, outputs):
    job.event = {"ref": "refs/heads/main"}
    done = job.comment(outputs)
    assert (done.returncode, done.commands, github.comments) == (0, [], [])


@pytest.mark.skipif(
    not (shutil.which("actionlint") or (ROOT / ".venv-actionlint/bin/actionlint").exists()),
    reason="needs actionlint, which .ci/lint-workflows installs",
)
def test_the_lint_knows_our_inputs(tmp_path):
    example = (ROOT / "examples/workflows/pull-request.yml").read_text()
    (tmp_path / "typo.yml").write_text(example.replace("min-tsr:", "min-trs:"))
    done = subprocess.run(["bash", ROOT / ".ci/lint-workflows", tmp_path / "typo.yml"], capture_output=True)
    assert done.returncode == 1
    assert b'input "min-trs" is not defined' in done.stdout
