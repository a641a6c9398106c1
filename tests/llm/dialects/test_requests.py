"""What each provider sends is what its service takes, and what release 0.1.0 sent still replays."""

import json
import sys

import pytest
from support.loopback import Fault, Reply
from support.thinking import thinks

from pytest_sopbench.core.errors import Overflow, RunStopped, Stale
from pytest_sopbench.core.messages import Image, Message, ToolCall
from pytest_sopbench.llm.dialect import Tokens
from pytest_sopbench.llm.model_names import provider_named
from pytest_sopbench.llm.prices import Prices
from pytest_sopbench.llm.provider import Sampling

PROFILE = "bedrock:arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/x7y8"
NEW_APIS = ["responses:gpt-6", "gemini:gemini-3-pro", "gemini:gemini-2.5-flash"]


@pytest.fixture(autouse=True)
def _thinking_model(server):
    server.script = thinks()


@pytest.mark.parametrize(
    "name", [*NEW_APIS, "openai:deepseek-reasoner", "openai:gemini-3-pro", "openai:qwen3:8b"]
)
def test_reasoning_goes_back_and_the_recording_replays(caller, server, name):
    assert caller.run(name).text == "done"
    assert caller.run(name, live=False).text == "done"
    assert server.refused == []
    assert len(server.requests) == 2


@pytest.mark.parametrize("name", NEW_APIS[:2])
def test_examples_images_and_the_procedure_arrive(caller, server, tmp_path, name):
    picture = b"\x89PNG\r\n\x1a\n\xfb\xff\xbf"
    (tmp_path / "a.png").write_bytes(picture)
    caller.opening = [
        Message("user", "An example"),
        Message("assistant", "One moment.", (ToolCall("example_1_1", "get_order", {"order_id": "E"}),)),
        Message("tool", "not found", call_id="example_1_1"),
        Message("assistant", "No such order."),
        Message("user", "And this?", images=(Image(tmp_path / "a.png", "image/png"),)),
    ]
    caller.run(name)
    [request] = server.requests
    assert request.system == caller.system
    assert request.tools == ["get_order"]
    assert request.images == [picture]
    assert request.texts == ["An example", "And this?"]
    assert "not found" in request.results[0]


def test_responses_are_not_kept_by_openai_and_schemas_are_not_made_strict(caller, server):
    caller.run("responses:gpt-6", thinking="high", max_tokens=300)
    body = server.requests[1].body
    assert body["store"] is False
    assert body["tools"][0]["strict"] is False
    assert body["reasoning"] == {"effort": "high"}
    assert body["max_output_tokens"] == 300
    assert body["input"][1]["type"] == "reasoning"


@pytest.mark.parametrize(("thinking", "sent"), [("low", "LOW"), ("2000", 2000), ("off", 0), ("adaptive", -1)])
def test_gemini_gets_the_sampling_options(caller, server, thinking, sent):
    server.script = lambda request: "done"
    caller.run("gemini:gemini-3-pro", thinking=thinking, temperature=0.0, max_tokens=300)
    settings = server.requests[0].body["generationConfig"]
    assert list(settings["thinkingConfig"].values()) == [sent]
    assert settings["temperature"] == 0
    assert settings["maxOutputTokens"] == 300


def test_gemini_gets_each_result_under_its_tools_name_and_arguments_as_they_were(caller, server):
    calls = [("get_order", {"order_id": None, "snake_case": {"camelCase": 1}}), ("get_user", {})]
    server.script = lambda request: "done" if request.results else Reply(calls=calls)
    caller.run("gemini:gemini-2.5-flash")
    _, asked, answered = server.requests[1].body["contents"]
    assert asked["parts"][0]["functionCall"]["args"] == calls[0][1]
    assert [part["functionResponse"]["name"] for part in answered["parts"]] == ["get_order", "get_user"]


def test_gemini_names_its_missing_package(caller, monkeypatch):
    monkeypatch.setitem(sys.modules, "google", None)
    with pytest.raises(RunStopped, match="pip install google-genai"):
        caller.run("gemini:gemini-3-pro")


def test_gemini_names_its_missing_key(caller, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY", raising=False)
    monkeypatch.delenv("GOOGLE_API_KEY", raising=False)
    with pytest.raises(RunStopped, match="Set GEMINI_API_KEY"):
        caller.run("gemini:gemini-3-pro")


@pytest.mark.parametrize("prefix", ["responses", "gemini", "openai", "bedrock"])
def test_a_price_may_name_the_api(prefix):
    assert Prices([f"{prefix}:new=1,2"]).cost("new", Tokens(input=1_000_000)) == 1


@pytest.mark.parametrize(
    ("name", "sampling", "limit"),
    [
        ("claude-sonnet-4-6", {}, 8192),
        ("claude-3-5-haiku-20241022", {}, 8192),
        ("claude-sonnet-4-6", {"thinking": "2000"}, 10_192),
        ("claude-sonnet-4-6", {"thinking": "high"}, 32_000),
        ("claude-opus-4-7", {"thinking": "max"}, 64_000),
        ("claude-opus-4-7", {"thinking": "max", "max_tokens": 300}, 300),
        ("claude-sonnet-5-6", {}, 32_000),
        ("bedrock:us.anthropic.claude-sonnet-4-6", {"thinking": "adaptive"}, 32_000),
        (PROFILE, {}, 8192),
        ("openai:gpt-5", {"max_tokens": 300}, 300),
        ("openai:deepseek-chat", {"max_tokens": 300}, 300),
        ("openai:llama3.2:1b", {"max_tokens": 300}, 300),
    ],
)
def test_the_token_limit_that_the_service_heeds(caller, server, name, sampling, limit):
    server.script = lambda request: "done"
    caller.run(name, **sampling)
    assert [request.token_limit for request in server.requests] == [limit]


@pytest.mark.parametrize(
    ("name", "thinking", "field", "value"),
    [
        ("openai:qwen3:8b", "Look it up.", "reasoning", "Look it up."),
        ("openai:deepseek-reasoner", None, "reasoning_content", ""),
    ],
)
def test_other_servers_get_their_own_reasoning_field_back(caller, server, name, thinking, field, value):
    server.script = thinks(thinking)
    caller.run(name)
    assert server.requests[1].body["messages"][2][field] == value


@pytest.mark.parametrize(
    ("model", "thinking", "fields"),
    [
        ("openai.gpt-oss-120b-1:0", "high", {"reasoning_effort": "high"}),
        (
            "us.amazon.nova-2-lite-v1:0",
            "low",
            {"reasoningConfig": {"type": "enabled", "maxReasoningEffort": "low"}},
        ),
        ("us.meta.llama4-scout-17b-instruct-v1:0", "off", None),
    ],
)
def test_bedrocks_other_models_get_their_own_thinking_field(caller, server, model, thinking, fields):
    server.script = lambda request: "done"
    caller.run(f"bedrock:{model}", thinking=thinking)
    assert [request.body.get("additionalModelRequestFields") for request in server.requests] == [fields]


def test_a_model_that_cannot_think_stops_the_run_before_any_call(caller, server):
    with pytest.raises(RunStopped, match="cannot take --sop-thinking=high"):
        caller.run("bedrock:us.amazon.nova-pro-v1:0", thinking="high")
    assert server.requests == []


def test_an_application_profile_is_cached_until_it_refuses_that(caller, server):
    script = thinks()
    server.script = lambda request: Fault(403) if "cachePoint" in str(request.body) else script(request)
    assert caller.run(PROFILE).text == "done"
    assert ["cachePoint" in str(request.body) for request in server.requests] == [True, False, False]


def record_as_released(caller, name, sampling):
    """Record with the requests and the file of release 0.1.0. The stored matrix shows that they are its."""
    provider = provider_named(name, Sampling(**sampling))
    write, former_body = provider.body, provider.former_body
    provider.body = lambda *parts: former_body(write(*parts)) or write(*parts)
    provider.former_body = lambda body: None
    caller.run(provider)
    [path] = caller.store.folder.glob("*.json")
    stored = json.loads(path.read_text(encoding="utf-8"))
    del stored["sopbench"]["checksum"]
    path.write_text(json.dumps(stored), encoding="utf-8")
    return path, stored


@pytest.mark.parametrize(
    ("name", "sampling"), [("claude-sonnet-5-6", {}), ("openai:qwen3:8b", {"max_tokens": 300})]
)
def test_a_recording_with_the_former_defaults_replays_and_is_not_paid_again(caller, server, name, sampling):
    record_as_released(caller, name, sampling)
    assert caller.run(name, live=False, **sampling).text == "done"
    assert caller.run(name, **sampling).text == "done"
    assert len(server.requests) == 2


def test_such_a_recording_is_stale_for_what_the_user_changed(caller):
    record_as_released(caller, "claude-sonnet-5-6", {})
    caller.result = '{"amount": 51}'
    with pytest.raises(Stale, match="result") as stale:
        caller.run("claude-sonnet-5-6", live=False)
    assert "max_tokens" not in f"{stale.value}{stale.value.detail}"


def test_such_a_recording_goes_on_live_with_the_new_defaults(caller, server):
    record_as_released(caller, "claude-sonnet-4-6", {"thinking": "high"})
    caller.result = '{"amount": 51}'
    caller.run("claude-sonnet-4-6", thinking="high")
    assert [request.token_limit for request in server.requests] == [8192, 8192, 32_000]
    assert caller.run("claude-sonnet-4-6", thinking="high", live=False).text == "done"


def test_an_overflow_that_was_recorded_with_the_former_defaults_replays(caller):
    path, stored = record_as_released(caller, "claude-sonnet-5-6", {})
    last = stored["interactions"].pop()["request"]["uri"].rpartition("digest=")[2]
    stored["sopbench"]["ending"] = {"request": last, "tool_calls": 1, "timeout": None}
    path.write_text(json.dumps(stored), encoding="utf-8")
    with pytest.raises(Overflow):
        caller.run("claude-sonnet-5-6", live=False)


@pytest.mark.parametrize(
    "change",
    [{"finish_reason": "error"}, {"message": {"content": "done", "function_call": {"name": "get_order"}}}],
)
def test_a_reply_that_is_now_read_better_replays_as_it_did(caller, change):
    path, stored = record_as_released(caller, "openai:gpt-4o", {})
    body = stored["interactions"][-1]["response"]["body"]
    reply = json.loads(body["string"])
    reply["choices"][0] |= change
    body["string"] = json.dumps(reply)
    path.write_text(json.dumps(stored), encoding="utf-8")
    assert caller.run("openai:gpt-4o", live=False) == Message("assistant", "done")
    assert caller.gateway.recorded_replies("agent")[-1] == Message("assistant", "done")
