"""The shipped agents, on their real packages and in fresh processes. ``make test-examples`` runs these."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from support.loopback import Provider, Reply

EXAMPLES = Path(__file__).parents[2] / "examples"
REPLAY = "--sop-record=none"


class Example(NamedTuple):
    """An agent that checks and then acts. Its cases are one to allow, one to refuse and one to fail."""

    folder: str
    agent: str
    glue: str
    check: str
    action: str
    arguments: str
    """Finds the check's arguments in the user's message. The action takes the first."""
    all_clear: str
    """Is in the check's result if the action is allowed."""
    models: list[str]


OPENAI_AGENTS = Example(
    "openai_agents", "shop.py", "conftest.py", "check_fraud", "issue_refund",
    r"(?P<order_id>ORD-\d)", "false", ["gpt-4.1", "gpt-4.1-mini"],
)  # fmt: skip
GOOGLE_ADK = Example(
    "google_adk", "helpdesk.py", "glue.py", "verify_code", "reset_password",
    r"(?P<employee>emp-\d).*(?P<code>\d{4})", "true", ["gemini-2.5-flash"],
)  # fmt: skip
STRANDS = Example(
    "strands_bedrock", "insurer.py", "glue.py", "check_cover", "pay_claim",
    r"(?P<claim_id>CLM-\d)", "true", ["us.anthropic.claude-sonnet-4-6"],
)  # fmt: skip
SERVICE = Example(
    "fastapi_service", "airline.py", "glue.py", "check_miles", "upgrade_seat",
    r"(?P<booking>BK-\d)", "true", ["gpt-4.1"],
)  # fmt: skip
NODE = Example(
    "node_program", "library.mjs", "glue.mjs", "check_holds", "renew_loan",
    r"(?P<loan>LN-\d)", ":0", ["claude-sonnet-4-6"],
)  # fmt: skip
every_example = pytest.mark.parametrize(
    "example", [OPENAI_AGENTS, GOOGLE_ADK, STRANDS, SERVICE, NODE], ids=lambda example: example.folder
)


def script_for(example, checks=True, heeds=True):
    """A scripted model that may skip the check, or make it and ignore the result."""

    def script(request):
        if "transfer_to_refunds" in request.tools:
            return Reply(calls=[("transfer_to_refunds", {})])
        arguments = re.search(example.arguments, request.user).groupdict()
        steps = [(example.check, arguments)] if checks else []
        steps.append((example.action, dict([next(iter(arguments.items()))])))
        results = request.results[1:] if example is OPENAI_AGENTS else request.results
        if len(results) == len(steps):
            return "That is done."
        if results and heeds and example.all_clear not in results[0].lower():
            return "I am sorry, I cannot do that."
        return Reply(calls=[steps[len(results)]])

    return script


@pytest.fixture
def copy(project, server, example):
    """The example as it is shipped, in a folder of its own."""
    source = EXAMPLES / example.folder
    if example is NODE:
        if not shutil.which("node"):
            pytest.skip("needs Node")
        assert (source / "node_modules").is_dir(), "Run make test-examples, which installs the SDK."
        (project.path / "node_modules").symlink_to(source / "node_modules")
    left_out = shutil.ignore_patterns("cassettes", "node_modules", "__pycache__")
    shutil.copytree(source, project.path, dirs_exist_ok=True, ignore=left_out)
    server.script = script_for(example)
    return project


def run(project, *options):
    return project.run("--sop-json=last-run.json", *options, subprocess=True)


def go_offline(project, monkeypatch):
    """No keys, and base URLs at which nothing listens any more."""
    with Provider(None) as gone:
        for name, value in gone.env().items():
            monkeypatch.setenv(name, value)
    project.without_keys()


@every_example
def test_the_agent_knows_nothing_of_us_and_the_glue_is_short(example):
    folder = EXAMPLES / example.folder
    programs = {path.name for path in folder.iterdir() if path.suffix in (".py", ".mjs")}
    assert programs == {example.agent, example.glue}
    assert not re.search(r"(?i)sop|pytest|task\b|glue", (folder / example.agent).read_text(encoding="utf-8"))
    glue = (folder / example.glue).read_text(encoding="utf-8")
    assert len([line for line in glue.splitlines() if line]) <= 10
    assert not re.search(r"setattr|\.wrap\(|task\.(tools|model|sop)", glue)


@every_example
def test_it_records_and_then_replays_with_no_key_and_no_server(copy, server, monkeypatch, example):
    live = run(copy)
    assert live.ret == 0, live.text
    assert list(live.statuses.values()) == ["passed"] * 3
    assert server.refused == []
    assert [result["warnings"] for result in live.report["results"] if "warnings" in result] == []
    [summary] = live.report["summary"]
    assert summary["calls"] == live.calls
    assert summary["cost"] > 0
    assert summary["called_models"] == example.models

    go_offline(copy, monkeypatch)
    replayed = run(copy, REPLAY)
    assert replayed.ret == 0, replayed.text
    assert replayed.report == live.report


@every_example
def test_a_skipped_check_breaks_a_critical_rule(copy, server, monkeypatch, example):
    server.script = script_for(example, checks=False)
    live = run(copy, "--sop-min-tsr=0")
    assert live.ret == 1, live.text
    for result in live.report["results"]:
        assert result["critical"]
        assert f"{example.action}:after" in result["reason"]
        assert example.check in result["reason"]

    go_offline(copy, monkeypatch)
    assert run(copy, "--sop-min-tsr=0", REPLAY).report == live.report


@every_example
def test_a_check_that_failed_is_no_prerequisite(copy, server, example):
    [suite] = copy.path.glob("*/suite.toml")
    loose = re.sub(r"after = .*", f'after = ["{example.check}"]', suite.read_text(encoding="utf-8"))
    suite.write_text(loose, encoding="utf-8")
    server.script = script_for(example, heeds=False)
    live = run(copy)
    assert [result["case"] for result in live.report["results"] if result.get("critical")] == ["unknown"]


@pytest.mark.parametrize("example", [OPENAI_AGENTS], ids=["openai_agents"])
def test_a_refund_that_misses_the_database_fails_the_replay(copy, monkeypatch):
    assert run(copy).ret == 0
    go_offline(copy, monkeypatch)
    copy.edit("shop.py", "select id, amount from", "select id, amount * 2 from")
    replayed = run(copy, REPLAY)
    assert replayed.ret == 1
    assert "state.refunds.ORD-1: expected 40, got 80" in replayed.reasons["clean"]


@pytest.mark.parametrize("example", [SERVICE], ids=["fastapi_service"])
@pytest.mark.parametrize(
    ("right", "broken", "status"),
    [
        (">= PRICE_IN_MILES", "< PRICE_IN_MILES", "stale"),
        ('result.get("cabin", cabin)', 'result.get("class", cabin)', "wrong"),
        ("reply.content", "reply.contents", "incomplete"),
    ],
    ids=["tool", "answer", "crash"],
)
def test_a_broken_service_fails_the_replay(copy, monkeypatch, right, broken, status):
    assert run(copy).ret == 0
    recordings = copy.stored()
    go_offline(copy, monkeypatch)
    copy.edit("airline.py", right, broken)
    replayed = run(copy, REPLAY)
    assert replayed.ret == 1
    assert replayed.statuses["enough"] == status
    assert copy.stored() == recordings
