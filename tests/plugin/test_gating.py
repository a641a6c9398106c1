import socket
import subprocess
import sys
import time

import pytest
from support.loopback import Reply
from support.project import MODEL, careful, unless, wrong_on

REFERENCE = "--sop-agent=reference"


@pytest.fixture
def three_of_four(project, server):
    project.suite()
    server.script = wrong_on("A1")


@pytest.mark.parametrize(
    ("args", "status"),
    [
        ([], 1),
        (["--sop-min-tsr=75%"], 0),
        (["--sop-min-tsr=0.76"], 1),
        (["--sop-min-tsr=orders=0.5"], 0),
        (["--sop-min-ecr=0.5"], 1),
        (["--sop-min-tsr=0", "-k", "A1"], 0),
        (["--sop-min-tsr=0", "-k", "nothing"], 4),
    ],
)
@pytest.mark.usefixtures("three_of_four")
def test_the_gate_decides_the_exit_status(project, args, status):
    assert project.run(MODEL, *args).ret == status


@pytest.mark.usefixtures("three_of_four")
def test_a_gate_forgives_no_other_failure(project):
    assert "1 missed" in project.run(MODEL, "--sop-min-tsr=0.5").text
    project.write("test_other.py", "def test_other(): assert False")
    assert project.run(MODEL, "--sop-min-tsr=0.5").ret == 1


@pytest.mark.usefixtures("three_of_four")
def test_a_configured_gate_is_not_applied_to_a_part(project):
    project.edit("orders/suite.toml", "outputs", "min_tsr = 0.5\noutputs")
    assert project.run(MODEL).ret == 0
    part = project.run(MODEL, "-k", "not A4")
    assert part.ret == 1
    assert "partial" in part.text
    project.write(
        "conftest.py",
        "import pytest\ndef pytest_runtest_setup(item):\n    if 'A4' in item.name: pytest.skip()",
    )
    assert project.run(MODEL).ret == 1


def test_a_good_suite_cannot_hide_a_bad_one(project, server):
    project.suite(cases=20)
    project.suite("bad", cases=["B1", "B2"])
    server.script = wrong_on("B1")
    assert project.run(MODEL, "--sop-min-tsr=0.9").ret == 1


def test_a_fixture_that_fails_makes_its_case_an_error(project):
    project.suite(cases=2)
    project.write(
        "conftest.py",
        "import pytest\n@pytest.fixture(autouse=True)\ndef db(sop_case): assert sop_case.id != 'A1'",
    )
    result = project.run(MODEL, "--sop-min-tsr=0")
    assert result.ret == 1
    assert result.statuses == {"A1": "error", "A2": "passed"}


@pytest.mark.slow
def test_output_stays_short_with_many_misses(project):
    project.suite(cases=500)
    project.write("lazy.py", "def agent(task): return 'deny'")
    for gate in ([], ["--sop-min-tsr=0.5"]):
        result = project.run("--sop-agent=lazy:agent", *gate)
        assert result.ret == 1
        assert len(result.outlines) < 80


def test_a_baseline_keeps_known_failures_green_and_catches_a_changed_tool(project, server):
    project.suite()
    project.edit("orders/tools.py", "@tool", "@tool(volatile=True)")
    server.script = wrong_on("A1")
    project.run(MODEL, "--sop-json=base.json")
    assert project.run(MODEL, "--sop-baseline=base.json").ret == 0
    project.edit("orders/cases.csv", "A2,500,escalate", "A2,500,approve")
    before = (project.path / "base.json").read_bytes()
    assert project.run(MODEL, "--sop-baseline=base.json", "--sop-json=base.json").ret == 1
    assert (project.path / "base.json").read_bytes() == before


def test_a_wrong_step_is_named_although_the_cases_pass(project, server):
    project.suite(cases=6)
    project.run(MODEL, "--sop-json=base.json")
    detour = Reply(calls=[("get_order", {"order_id": "B9"})])
    server.script = lambda request: (
        careful(request) if "A1" not in request.user else (detour if not request.results else "approve")
    )
    result = project.run("--sop-model=claude-opus-4-8", "--sop-baseline=base.json", "--sop-html=page.html")
    assert result.ret == 0
    assert "get_order(order_id)" in result.text
    assert "get_order" in (project.path / "page.html").read_text(encoding="utf-8")


@pytest.mark.usefixtures("three_of_four")
def test_shards_leave_the_gate_to_merge(project):
    project.edit("orders/suite.toml", "outputs", "min_tsr = 0.8\noutputs")
    files = [f"{index}.json" for index in range(1, 6)]
    for index, file in enumerate(files, 1):
        assert project.run(MODEL, f"--sop-shard={index}/5", f"--sop-json={file}").ret == 0
    assert project.sopbench("merge", *files, "-o", "all.json")[0] == 1
    assert project.sopbench("merge", *files, "-o", "all.json", "--min-tsr=0.75")[0] == 0
    assert project.sopbench("merge", *files[1:], "-o", "all.json")[0] == 2


def results_of(text):
    return text[text.index("SOP results") : text.rindex("\n=")]


def test_xdist_gives_the_same_tables_and_report(project, server):
    project.suite(cases=8)
    server.script = unless(["A3"], Reply("", stop="refusal"))
    project.run(MODEL)
    (project.path / "orders/cassettes/claude-sonnet-4-6/function-calling/A5.json").unlink()
    serial, parallel = (
        project.run(MODEL, "--sop-record=none", "--sop-min-tsr=0.5", *n) for n in ([], ["-n2"])
    )
    assert serial.ret == parallel.ret
    assert serial.report == parallel.report
    assert results_of(serial.text) == results_of(parallel.text)
    assert {serial.statuses["A3"], serial.statuses["A5"]} == {"incomplete", "stale"}


def test_a_dead_workers_case_is_an_error(project):
    project.suite()
    project.write(
        "fatal.py",
        "import os\ndef agent(task):\n    return os._exit(1) if task.inputs['order_id'] == 'A1' else "
        "'approve'",
    )
    result = project.run("--sop-agent=fatal:agent", "-n2", "--sop-min-tsr=0")
    assert result.ret == 1
    assert result.statuses == {"A1": "error", "A2": "wrong", "A3": "passed", "A4": "wrong"}


@pytest.mark.usefixtures("three_of_four")
def test_remote_workers_on_loopback(project):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    local = project.run(MODEL, "--sop-min-tsr=0.75")
    command = [sys.executable, "-u", "-m", "execnet.script.socketserver", address]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as worker:
        try:
            assert any("Accept loop" in line for line in iter(worker.stdout.readline, ""))
            time.sleep(0.1)
            remote = project.run(
                MODEL, "--sop-min-tsr=0.75", "-d", "--tx", f"socket={address}//chdir={project.path}"
            )
        finally:
            worker.kill()
    assert remote.ret == 0
    assert remote.calls == 0
    assert remote.report == local.report


@pytest.mark.usefixtures("three_of_four")
def test_a_baseline_of_another_scoring_is_refused(project):
    project.run(MODEL, "--sop-json=base.json")
    project.edit("base.json", '{"suite": "orders", "sop"', '{"suite": "orders", "scoring": "upstream", "sop"')
    result = project.run(MODEL, "--sop-baseline=base.json")
    assert result.ret == 1
    assert "upstream scoring in the baseline" in result.text


def test_only_a_whole_run_with_no_new_miss_replaces_its_own_baseline(project, server):
    project.suite()
    project.run(MODEL, "--sop-json=base.json")
    before = (project.path / "base.json").read_bytes()
    args = [MODEL, "--sop-baseline=base.json", "--sop-json=base.json"]
    assert "is kept" in project.run(*args, "-k", "A1").text
    project.suite(cases=5)
    server.script = wrong_on("A5")
    assert [project.run(*args).ret for _ in range(2)] == [1, 1]
    assert (project.path / "base.json").read_bytes() == before
    server.script = careful
    assert project.run(*args, "--sop-record=all").ret == 0
    assert b"A5" in (project.path / "base.json").read_bytes()


def test_skips_cannot_lift_a_gate(project):
    project.suite(toml="min_tsr = 0.9")
    project.write("shy.py", "import pytest\ndef agent(task): pytest.importorskip('absent')")
    assert set(project.run("--sop-agent=shy:agent").statuses.values()) == {"error"}
    project.suite("others")
    project.write(
        "orders/conftest.py", "import pytest\n@pytest.fixture(autouse=True)\ndef no(): pytest.skip()"
    )
    assert project.run("--sop-agent=reference").ret == 1


@pytest.mark.parametrize("option", ["--sop-model=", "--sop-baseline=", "--sop-min-tsr="])
def test_an_empty_option_is_refused(project, option):
    project.suite()
    assert project.run("--sop-agent=reference", option).ret == pytest.ExitCode.USAGE_ERROR


@pytest.mark.usefixtures("three_of_four")
def test_a_shard_that_writes_no_report_forgives_nothing(project):
    project.write("pytest.ini", "[pytest]\nsop_model = claude-sonnet-4-6\nsop_min_tsr = orders = 0.5")
    assert project.run().ret == 0
    assert project.run("--sop-shard=1/1").ret == 1


def test_a_fault_of_a_fixture_or_a_tool_is_shown_once(project):
    project.suite(cases=50)
    project.edit("orders/tools.py", '["amount"]', '["amont"]')
    assert "KeyError: 'amont'" in project.run("--sop-agent=reference").text
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef sop_agent(): raise OSError('no disk')")
    assert len(project.run("--sop-agent=fixture").outlines) < 40


@pytest.mark.parametrize(("fault", "status"), [("raise OSError", "error"), ("pytest.xfail()", None)])
def test_an_xfail_mark_does_not_hide_a_fixture_that_fails(project, fault, status):
    project.suite(cases=2)
    project.write(
        "conftest.py",
        f"""
        import pytest
        def pytest_collection_modifyitems(items): items[0].add_marker("xfail")
        @pytest.fixture(autouse=True)
        def db(sop_case):
            if sop_case.id == "A1": {fault}
        """,
    )
    result = project.run(REFERENCE, "--sop-min-tsr=0.9")
    assert result.ret == 1
    assert result.statuses.get("A1") == status


RERUNNING = """
    from _pytest.runner import runtestprotocol

    def pytest_runtest_protocol(item, nextitem):
        for last in (False, True):
            reports = runtestprotocol(item, nextitem=nextitem, log=False)
            for report in reports:
                if report.failed and not last:
                    report.outcome = "rerun"
                item.ihook.pytest_runtest_logreport(report=report)
            if all(report.passed for report in reports):
                break
        return True

    def pytest_report_teststatus(report):
        return ("rerun", "R", "RERUN") if report.outcome == "rerun" else None
"""


@pytest.mark.parametrize(("first", "status"), [("'deny'", "wrong"), ("pytest.skip()", "passed")])
def test_a_rerun_tries_an_error_again_and_never_a_miss(project, first, status):
    project.suite(cases=1)
    project.write("conftest.py", RERUNNING)
    agent = f"def agent(task):\n    runs.append(1)\n    return 'approve' if runs[1:] else {first}"
    project.write("app.py", f"import pytest\nruns = []\n{agent}")
    result = project.run("--sop-agent=app:agent")
    assert result.ret == int(status == "wrong")
    assert result.statuses == {"A1": status}


@pytest.mark.parametrize(
    ("toml", "args", "status"),
    [
        ("", [], 0),
        ("", ["--sop-min-tsr=orders=0.9"], 0),
        ("", ["--sop-min-tsr=0.9"], 1),
        ("", ["--sop-min-tsr=0.9", "-n2"], 1),
        ("min_tsr = 0.9", [], 1),
    ],
)
def test_a_folder_that_is_skipped_fails_a_gate_on_its_suite(project, toml, args, status):
    project.suite()
    project.suite("shy", toml=toml)
    project.write("shy/conftest.py", "import pytest\npytest.importorskip('absent')")
    assert project.run(REFERENCE, *args).ret == status
