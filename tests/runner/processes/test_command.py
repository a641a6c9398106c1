"""``--sop-command``: an agent that is a program."""

import json
import signal
import subprocess
import sys
import time

import psutil
import pytest
from support.loopback import COOKIE, KEY, Fault
from support.programs import PYTHON, RULE, is_running, started

COMMAND = f"--sop-command={PYTHON} agent.py"
REPLAY = "--sop-record=none"
PASSED = {"A1": "passed", "A2": "passed"}
ONE = ("-k", "A1")
WITH_CHILDREN = """\
import os, subprocess, sys, time

children = [subprocess.Popen(["sleep", "60"], start_new_session=own) for own in {sessions}]
with open("pids.new", "w") as pids:
    print(os.getpid(), *[child.pid for child in children], file=pids)
os.rename("pids.new", "pids")
"""


def test_records_and_replays_with_no_key(desk):
    live = desk.run("orders", COMMAND)
    assert live.statuses == PASSED
    assert live.calls == 4
    stored = b"".join(desk.stored().values()).decode()
    for private in (KEY, COOKIE, "127.0.0.1"):
        assert private not in stored
    assert {result["agent"] for result in live.report["results"]} == {"command:python -S agent.py"}

    desk.without_keys()
    replay = desk.run("orders", f"--sop-command={PYTHON} {desk.path / 'agent.py'}", REPLAY)
    assert replay.statuses == PASSED
    assert replay.calls == 0
    assert replay.ret == 0


def test_a_skipped_check_fails_its_rule(desk):
    desk.server.script = lambda request: "<decision>approve</decision>"
    result = desk.run("orders", COMMAND, *ONE)
    assert result.statuses == {"A1": "wrong"}
    assert "find_order" in result.reasons["A1"]


def test_a_miss_is_stale_whatever_the_program_does(desk):
    desk.write(
        "agent.py",
        """
        from desk import *
        try:
            solve("order_id: A1")
        except RuntimeError:
            print("<decision>approve</decision>")
        """,
    )
    result = desk.run("orders", COMMAND, REPLAY, *ONE)
    assert result.statuses == {"A1": "stale"}
    assert result.calls == 0


def test_the_input_and_a_conversation(project):
    project.write("talk/sop.md", "Be brief. Ünïcode.")
    project.write("talk/suite.toml", 'id = "id"\ninputs = []\noutputs = ["decision"]\nuser = "turns"\n')
    project.write("talk/cases.jsonl", '{"id": "T1", "turns": ["Hello", "Order A1"], "decision": "approve"}\n')
    project.write(
        "agent.py",
        """
        import json, sys
        heard = [json.loads(input())]
        print("a line for the log")
        print(json.dumps({"text": "Which order?"}))
        for line in sys.stdin:
            heard.append(json.loads(line))
            print(json.dumps({"text": "<decision>approve</decision>"}))
        json.dump(heard, open("heard.json", "w"))
        """,
    )
    assert project.run("talk", COMMAND).statuses == {"T1": "passed"}
    first, second = json.loads((project.path / "heard.json").read_text())
    assert list(first) == ["sop", "inputs", "outputs", "prompt", "message"]
    assert first["sop"] == "Be brief. Ünïcode."
    assert first["outputs"] == ["decision"]
    assert first["message"] == "Hello"
    assert second == {"message": "Order A1"}


def test_every_reply_is_heard_in_a_suite_with_no_user(desk):
    desk.suite(cases=1, toml='[[rules]]\nnever_says = "voucher"\n')
    replies = [json.dumps({"text": text}) for text in ("Have a voucher", "<decision>approve</decision>")]
    desk.write("agent.py", f"print(*{replies}, sep='\\n')")
    result = desk.run("orders", COMMAND)
    assert result.statuses == {"A1": "wrong"}
    assert "voucher" in result.reasons["A1"]


def test_a_failing_program_is_incomplete_with_the_end_of_its_errors(desk):
    desk.write(
        "agent.py",
        """
        import os, sys
        print("<decision>approve</decision>")
        print("noise " * 50000, os.environ["ANTHROPIC_API_KEY"], "the last words", file=sys.stderr)
        sys.exit(3)
        """,
    )
    desk.suite(cases=1, toml=RULE)
    result = desk.run("orders", COMMAND)
    assert result.statuses == {"A1": "incomplete"}
    assert "the program exited with status 3" in result.reasons["A1"]
    assert result.reasons["A1"].endswith("[redacted] the last words")
    assert KEY not in result.text


def test_a_hang_is_incomplete_and_leaves_no_process(desk, monkeypatch):
    monkeypatch.setattr("pytest_sopbench.plugin.settings._SECONDS_FOR_A_PROCESS", 1.5)
    hang = "print('waiting for the database', file=sys.stderr)\ntime.sleep(60)\n"
    desk.write("agent.py", WITH_CHILDREN.format(sessions=(False, True)) + hang)
    desk.suite(cases=1, toml=RULE)
    result = desk.run("orders", COMMAND)
    assert result.statuses == {"A1": "incomplete"}
    assert "time limit of 1.5 s reached" in result.reasons["A1"]
    assert "waiting for the database" in result.reasons["A1"]
    assert not list(filter(is_running, started(desk)))


def test_children_that_hold_the_output_open_are_ended(desk):
    # Only Linux lets a daemon be found.
    children = WITH_CHILDREN.format(sessions=[False, sys.platform == "linux"])
    desk.write("agent.py", children + "print('<decision>approve</decision>')")
    desk.suite(cases=1)
    assert desk.run("orders", COMMAND).statuses == {"A1": "passed"}
    assert not list(filter(is_running, started(desk)))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("sent", ["SIGINT", "SIGKILL"])
def test_no_process_outlives_an_interrupted_run(desk, sent):
    desk.write("agent.py", WITH_CHILDREN.format(sessions=[False]) + "time.sleep(60)")
    with subprocess.Popen(
        [sys.executable, "-m", "pytest", "--assert=plain", "orders", COMMAND],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while not (desk.path / "pids").exists():
            assert run.poll() is None
            time.sleep(0.02)
        family = [child.pid for child in psutil.Process(run.pid).children(recursive=True)]
        run.send_signal(getattr(signal, sent))
    assert set(started(desk)) <= set(family)
    deadline = time.monotonic() + 10
    while any(map(is_running, family)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not list(filter(is_running, family))


@pytest.mark.parametrize(
    ("command", "record"), [("no-such-program", "none"), (f"{PYTHON} absent.py", "missing")]
)
def test_a_program_that_cannot_start_is_one_error(desk, command, record):
    result = desk.run("orders", f"--sop-command={command}", f"--sop-record={record}")
    result.assert_outcomes(failed=1)
    assert set(result.statuses.values()) == {"error"}
    assert "cannot start" in result.reasons["A1"]


@pytest.mark.parametrize("tool", ["find_order", "get_order"])
def test_a_program_that_goes_round_the_proxy_passes_no_rule(desk, tool):
    desk.suite(cases=1, toml=f'agent_tools = ["find_order"]\n[[rules]]\ncall = "{tool}"\nforbidden = true\n')
    desk.edit("agent.py", '["prompt"]', f'["prompt"], "{desk.server.url}"')
    result = desk.run("orders", COMMAND)
    assert result.statuses == {"A1": "error"}
    assert "went through the proxy" in result.reasons["A1"]
    assert "base URL from the environment" in result.reasons["A1"]


def test_an_outage_is_an_error_and_is_not_recorded(desk):
    desk.server.script = lambda request: Fault.dropped()
    assert desk.run("orders", COMMAND, *ONE).statuses == {"A1": "error"}
    assert not desk.cassettes()


def test_concurrent_cases_keep_their_own_calls(desk):
    desk.server.latency = 0.3
    assert desk.run("orders", COMMAND, "--sop-concurrency=2").statuses == PASSED
    assert desk.server.most_at_once == 2
    assert desk.run("orders", COMMAND, REPLAY).statuses == PASSED


@pytest.mark.parametrize(
    ("command", "advice"), [("node 'agent", "Quote it"), ("cd app && node a.js", "no shell runs")]
)
def test_a_bad_command_is_a_usage_error(desk, command, advice):
    result = desk.run("orders", f"--sop-command={command}")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert advice in result.text


def test_a_typed_agent_replaces_a_configured_command(desk):
    desk.suite(cases=1)
    desk.write("pytest.ini", "[pytest]\nsop_command = no-such-program\nsop_service = no-such-program\n")
    assert desk.run("orders", "--sop-agent=reference").ret == 0
