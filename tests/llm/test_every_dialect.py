"""An unwrapped tool, tokens, cost and the limits, in each API and through its real SDK."""

import json
import os
import ssl

import pytest
from support.loopback import KEY, Reply, wire
from support.own_agents import AGENT, NONE
from support.project import MODEL, order_of

CLAUDE = "claude-sonnet-4-6"
# Each API's model, and its dollars for a million tokens in and out.
MODELS = {
    "anthropic": (CLAUDE, 3, 15),
    "anthropic_on_bedrock": (f"us.anthropic.{CLAUDE}", 3.3, 16.5),
    "anthropic_on_vertex": (CLAUDE, 3, 15),
    "converse": (f"us.anthropic.{CLAUDE}", 3.3, 16.5),
    "chat_completions": ("gpt-4.1", 2, 8),
    "responses": ("gpt-4.1", 2, 8),
    "responses_chained": ("gpt-4.1", 2, 8),
    "gemini": ("gemini-2.5-flash", 0.3, 2.5),
    "ollama": ("qwen3:8b", 1, 2),
}
CHECKS = """
    def the_result_was_read(case, episode):
        assert episode.calls("find_parcel")[0].result["delivered"] is True
        assert [turn.role for turn in episode.transcript[:4]] == ["user", "assistant", "tool", "assistant"]
"""
TOML = """
    agent_tools = ["find_parcel"]
    checks = "checks.py"
    [[rules]]
    call = "find_parcel"
    arguments = ["order_id"]
    required = true
"""


def script(request):
    """A2 never ends, and costs several times what A1 does."""
    order = order_of(request)
    if order == "A1" and request.results:
        return "<decision>approve</decision>"
    return Reply("Looking. " * (300 if order == "A2" else 0), [("find_parcel", {"order_id": order})])


def write_project(project, server, call, cases):
    server.script = script
    project.suite(cases=cases, toml=TOML)
    project.write("orders/checks.py", CHECKS)
    project.write("mine.py", f"from support import sdk_agents\nagent = lambda task: sdk_agents.{call}")


@pytest.fixture(autouse=True)
def _no_certificates(monkeypatch):
    """Every new client would load them, which takes longer than its case."""
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda *args, **kwargs: None)


@pytest.fixture
def billed(monkeypatch):
    """The tokens in and out that the server counted for each reply."""
    counts, usage = [], wire.Usage

    def count(fresh, read, written, output):
        counts.append((fresh + read + written, output))
        return usage(fresh, read, written, output)

    monkeypatch.setattr(wire, "Usage", count)
    return counts


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("api", MODELS)
def test_calls_tokens_cost_and_limits(project, server, billed, api, stream):
    model, price_in, price_out = MODELS[api]
    write_project(project, server, f"{api}(task.prompt, {stream})", cases=3)
    limits = ["--sop-max-steps=2", "--sop-price=qwen3:8b=1,2"]
    live = project.run(AGENT, *limits, f"--sop-budget={500 * price_out / 1e6:f}")
    assert live.statuses == {"A1": "passed", "A2": "incomplete", "A3": "error"}, live.text
    assert "limit of 2 model calls" in live.reasons["A2"]
    assert "budget" in live.reasons["A3"]
    assert live.calls == 4
    assert server.refused == []

    first = live.report["results"][0]
    tokens_in, tokens_out = map(sum, zip(*billed[:2], strict=True))
    assert first["calls"] == [{"tool": "find_parcel", "arguments": {"order_id": "A1"}}]
    assert first["called_models"] == [model]
    assert first["usage"]["input_tokens"] == tokens_in
    assert first["usage"]["output_tokens"] == tokens_out
    assert first["usage"]["cost"] == pytest.approx((tokens_in * price_in + tokens_out * price_out) / 1e6)

    project.without_keys()
    replayed = project.run(AGENT, NONE, *limits, "-k", "not A3")
    assert replayed.calls == 0
    assert replayed.report["results"] == live.report["results"][:2]


def test_every_report_names_the_model_that_the_agent_chose(project, server):
    write_project(project, server, "anthropic(task.prompt, False)", cases=1)
    live = project.run(AGENT, "--sop-markdown=report.md", "--sop-html=page.html")
    title = f"mine:agent (called {CLAUDE})"
    assert title in live.text
    assert title in (project.path / "report.md").read_text(encoding="utf-8").replace("\\", "")
    assert f"SOP results for {title}" in (project.path / "page.html").read_text(encoding="utf-8")
    assert title in project.sopbench("report", "last-run.json")[1]
    [summary] = live.report["summary"]
    assert summary["called_models"] == [CLAUDE]
    assert summary["model"] is None
    assert CLAUDE not in str(project.cassettes()[0])
    assert "called_models" not in project.run(AGENT, MODEL).report["summary"][0]


def test_gemini_on_vertex_replays_with_no_login(project, server, monkeypatch):
    options = "vertexai=True, project='shop', location='global'"
    write_project(project, server, f"gemini(task.prompt, False, {options})", cases=1)
    monkeypatch.setenv("CLOUDSDK_CONFIG", str(project.path))
    login = {"type": "authorized_user", "token": KEY, "expiry": "2999-01-01T00:00:00Z"}
    login |= dict.fromkeys(("client_id", "client_secret", "refresh_token"), "dummy")
    path = project.write("application_default_credentials.json", json.dumps(login))
    live = project.run(AGENT)
    assert live.statuses == {"A1": "passed"}, live.text

    project.without_keys()
    assert project.run(AGENT, NONE).report == live.report
    path.unlink()
    assert "no credentials for a live call" in project.run(AGENT).reasons["A1"]
    assert project.run(AGENT, NONE).report == live.report
    assert "GOOGLE_APPLICATION_CREDENTIALS" not in os.environ
