"""The rules that hold only for some models."""

import anthropic
import openai
import pytest
from botocore.exceptions import ClientError
from support.loopback import Reply

USER = {"role": "user", "content": "Hello"}
TOOL = {"type": "function", "function": {"name": "get_order"}}
BUDGET = {"type": "enabled", "budget_tokens": 1024}
CALLING = Reply(calls=[("get_order", {"order_id": "A1"})], thinking="Look first.")


@pytest.fixture
def looping(provider):
    provider.script = lambda request: "Done" if request.results else CALLING


def chat(client, model, *messages, **fields):
    return (
        client.chat.completions.create(model=model, messages=[USER, *messages], **fields).choices[0].message
    )


def answered(message):
    return message, {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "gone"}


def ask(client, model, *messages, **fields):
    return client.messages.create(model=model, max_tokens=2000, messages=[USER, *messages], **fields)


def converse(client, model, *messages, **fields):
    hello = {"role": "user", "content": [{"text": "Hello"}]}
    return client.converse(modelId=model, messages=[hello, *messages], **fields)["output"]["message"]


@pytest.mark.parametrize(
    ("model", "effort"), [("gpt-5.6", None), ("gpt-6-sol", "low"), ("gpt-5.4", "low"), ("gpt-5.5", "high")]
)
def test_newer_gpts_refuse_tools_while_they_reason(gpt, model, effort):
    with pytest.raises(openai.BadRequestError, match="use /v1/responses") as caught:
        chat(gpt, model, tools=[TOOL], reasoning_effort=effort)
    assert caught.value.param == "reasoning_effort"
    assert chat(gpt, model, reasoning_effort=effort).content == "ok"
    assert chat(gpt, model, tools=[TOOL], reasoning_effort="none").content == "ok"


@pytest.mark.parametrize(("model", "effort"), [("gpt-5.5", None), ("gpt-5", "high")])
def test_other_gpts_take_tools(gpt, model, effort):
    assert chat(gpt, model, tools=[TOOL], reasoning_effort=effort).content == "ok"


@pytest.mark.parametrize(
    ("model", "fields", "complaint"),
    [
        ("claude-opus-4-7", {"temperature": 0}, "`temperature` is deprecated"),
        ("claude-haiku-5-5", {"top_p": 0.9}, "`top_p` is deprecated"),
        ("claude-sonnet-5", {"thinking": BUDGET}, "thinking.type.enabled"),
        ("claude-opus-5-5", {"thinking": {"type": "disabled"}}, "thinking.type.disabled"),
        ("claude-sonnet-5-5", {"thinking": {"type": "disabled"}}, "between_tools"),
        ("claude-opus-5", {"thinking": {"type": "between_tools"}}, "thinking.type.between_tools"),
    ],
)
def test_the_newest_claudes_refuse_old_settings(claude, model, fields, complaint):
    with pytest.raises(anthropic.BadRequestError, match=complaint):
        ask(claude, model, extra_body=fields)
    assert ask(claude, model, thinking={"type": "adaptive"}).content[0].text == "ok"
    assert ask(claude, "claude-sonnet-4-6", extra_body=fields).content[0].text == "ok"


@pytest.mark.parametrize(
    ("model", "fields", "complaint"),
    [
        ("us.anthropic.claude-opus-4-7", {"inferenceConfig": {"temperature": 0}}, "deprecated"),
        ("us.anthropic.claude-opus-4-7", {"additionalModelRequestFields": {"thinking": BUDGET}}, "enabled"),
        ("us.amazon.nova-pro-v1:0", {"additionalModelRequestFields": {"thinking": BUDGET}}, "extraneous"),
        ("openai.gpt-oss-20b-1:0", {"additionalModelRequestFields": {"thinking": BUDGET}}, "extraneous"),
    ],
)
def test_bedrock_refuses_settings_by_model(bedrock, model, fields, complaint):
    with pytest.raises(ClientError, match=complaint):
        converse(bedrock, model, **fields)
    assert converse(bedrock, model)["content"] == [{"text": "ok"}]


def claude_loop(client, model):
    content = ask(client, model, system="Rules").to_dict()["content"]
    result = {"type": "tool_result", "tool_use_id": content[1]["id"], "content": "gone"}
    return {"role": "assistant", "content": content}, {"role": "user", "content": [result]}


@pytest.mark.usefixtures("looping")
def test_the_newest_claudes_bind_thinking_to_all_before_it(claude):
    model = "claude-opus-5-5"
    loop = claude_loop(claude, model)
    cached = [{"type": "text", "text": "Rules", "cache_control": {"type": "ephemeral"}}]
    assert ask(claude, model, *loop, system=cached).content[0].text == "Done"
    with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
        ask(claude, model, *loop, system="Other rules")
    loop[0]["content"][0]["thinking"] = "[redacted]"
    with pytest.raises(anthropic.BadRequestError, match="Invalid `signature`"):
        ask(claude, model, *loop, system="Rules")


@pytest.mark.usefixtures("looping")
def test_older_claudes_sign_the_text_alone(claude):
    loop = claude_loop(claude, "claude-opus-5")
    assert ask(claude, "claude-opus-5", *loop, system="Other rules").content[0].text == "Done"


@pytest.mark.usefixtures("looping")
def test_a_beta_lets_stale_thinking_be_dropped(claude):
    model = "claude-opus-5-5"
    loop = claude_loop(claude, model)
    thinking = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    beta = {"anthropic-beta": "thinking-binding-controls-2026-08-01"}
    assert ask(claude, model, *loop, thinking=thinking, extra_headers=beta).content[0].text == "Done"
    with pytest.raises(anthropic.BadRequestError, match="block_binding: Extra inputs"):
        ask(claude, model, *loop, thinking=thinking)


@pytest.mark.usefixtures("looping")
def test_thinking_is_bound_on_bedrock_too(bedrock):
    model = "us.anthropic.claude-sonnet-5-6"
    spec = {"name": "get_order", "inputSchema": {"json": {"type": "object"}}}
    tools = {"tools": [{"toolSpec": spec}]}
    calling = converse(bedrock, model, toolConfig=tools)
    result = {"toolUseId": calling["content"][1]["toolUse"]["toolUseId"], "content": [{"text": "gone"}]}
    loop = calling, {"role": "user", "content": [{"toolResult": result}]}
    assert converse(bedrock, model, *loop, toolConfig=tools)["content"] == [{"text": "Done"}]
    spec["description"] = "Look up an order."
    with pytest.raises(ClientError, match="bound to a different conversation"):
        converse(bedrock, model, *loop, toolConfig=tools)


@pytest.mark.parametrize("thinking", ["Look first.", None])
def test_deepseek_needs_its_reasoning_back_even_if_empty(provider, gpt, thinking):
    provider.script = lambda request: "Done" if request.results else Reply("", CALLING.calls, thinking)
    message = chat(gpt, "deepseek-reasoner").to_dict()
    assert message["reasoning_content"] == (thinking or "")
    assert chat(gpt, "deepseek-reasoner", *answered(message)).content == "Done"
    del message["reasoning_content"]
    with pytest.raises(openai.BadRequestError, match="must be passed back"):
        chat(gpt, "deepseek-reasoner", *answered(message))
    assert chat(gpt, "deepseek-chat", *answered(message)).content == "Done"


@pytest.mark.usefixtures("looping")
def test_gemini_needs_its_signature_back_on_chat_completions(gpt):
    message = chat(gpt, "gemini-3-pro").to_dict()
    assert chat(gpt, "gemini-3-pro", *answered(message)).content == "Done"
    del message["tool_calls"][0]["extra_content"]
    with pytest.raises(openai.BadRequestError, match="missing a thought_signature"):
        chat(gpt, "gemini-3-pro", *answered(message))


@pytest.mark.usefixtures("looping")
@pytest.mark.parametrize("model", ["openai/gpt-oss-20b", "deepseek-r1:8b"])
def test_groq_and_ollama_show_reasoning_and_take_it_back(gpt, model):
    with gpt.chat.completions.stream(model=model, messages=[USER]) as stream:
        assert stream.get_final_completion().choices[0].message.reasoning == "Look first."
    assert chat(gpt, model, *answered(chat(gpt, model).to_dict())).content == "Done"


@pytest.mark.parametrize(("model", "limit"), [("gpt-5", 50), ("deepseek-chat", None), ("qwen3:8b", None)])
def test_some_services_ignore_the_newer_token_limit(provider, gpt, model, limit):
    chat(gpt, model, max_completion_tokens=50)
    chat(gpt, model, max_tokens=60)
    assert [request.token_limit for request in provider.requests] == [limit, 60]
