import contextlib
import json

import pytest
from botocore import UNSIGNED
from botocore.exceptions import ClientError, ConnectionClosedError
from support.loopback import Fault, Reply, clients

MODEL = "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-test-v1:0"
HELLO = {"text": "Hello"}
CALL = {"toolUse": {"toolUseId": "t1", "name": "get_order", "input": {}}}
CACHE = {"cachePoint": {"type": "default"}}
THINKING = {"additionalModelRequestFields": {"thinking": {"type": "enabled", "budget_tokens": 1024}}}
REPLY = Reply("Voilà", [("get_order", {"order_id": "A1"})], thinking="Look first.")


def tool(**fields):
    return {"toolSpec": {"name": "get_order", "inputSchema": {"json": {"type": "object"}}} | fields}


def tools(*specs):
    return {"toolConfig": {"tools": list(specs)}}


def result(call_id="t1", content=HELLO, **fields):
    return {"toolResult": {"toolUseId": call_id, "content": [content], **fields}}


def image(kind):
    return {"image": {"format": kind, "source": {"bytes": b"GIF89a"}}}


def turns(*contents):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[i % 2], "content": content} for i, content in enumerate(contents)]}


def ask(**fields):
    return {"modelId": MODEL, **turns([HELLO])} | fields


def test_a_tool_loop(provider, bedrock):
    provider.script = lambda request: "Done" if request.results else REPLY
    first = bedrock.converse(**ask())
    content = first["output"]["message"]["content"]
    call = content[2]["toolUse"]
    assert (first["stopReason"], content[1], call["input"]) == (
        "tool_use",
        {"text": "Voilà"},
        {"order_id": "A1"},
    )

    results = [result(call["toolUseId"], {"json": {"lost": True}}, status="error")]
    history = turns([HELLO, image("gif")], content, results)
    last = bedrock.converse(**ask(**history, **tools(tool()), system=[{"text": "Rules"}]))
    assert (last["stopReason"], last["usage"]["outputTokens"]) == ("end_turn", 1)
    seen = provider.requests[1]
    assert (seen.api, seen.model, seen.stream, seen.turn) == ("bedrock", MODEL, False, 1)
    assert (seen.system, seen.tools, seen.user, seen.images) == ("Rules", ["get_order"], "Hello", [b"GIF89a"])
    assert (seen.results, seen.errors) == (['{"lost": true}'], [True])

    with pytest.raises(ClientError, match="Expected `thinking`"):
        bedrock.converse(**ask(**turns([HELLO], content[1:], results), **tools(tool())))
    content[0]["reasoningContent"]["reasoningText"]["text"] += " "
    with pytest.raises(ClientError, match="Invalid `signature`"):
        bedrock.converse(**ask(**turns([HELLO], content, results), **tools(tool())))


def test_a_stream(provider, bedrock):
    provider.script = lambda request: REPLY
    *events, stop, metadata = bedrock.converse_stream(**ask())["stream"]
    deltas = [event["contentBlockDelta"]["delta"] for event in events if "contentBlockDelta" in event]
    starts = [event["contentBlockStart"]["start"] for event in events if "contentBlockStart" in event]
    assert "".join(delta.get("reasoningContent", {}).get("text", "") for delta in deltas) == "Look first."
    assert "".join(delta.get("text", "") for delta in deltas) == "Voilà"
    assert "".join(delta.get("toolUse", {}).get("input", "") for delta in deltas) == '{"order_id": "A1"}'
    assert [start["toolUse"]["name"] for start in starts] == ["get_order"]
    assert stop == {"messageStop": {"stopReason": "tool_use"}}
    assert metadata["metadata"]["usage"]["inputTokens"] == 5
    assert provider.requests[0].stream


def test_invoke_takes_anthropics_body(provider, bedrock):
    body = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 9, **turns("Hello")}
    reply = json.load(bedrock.invoke_model(modelId=MODEL, body=json.dumps(body))["body"])
    assert reply["content"] == [{"type": "text", "text": "ok"}]
    with pytest.raises(ClientError, match="model: Extra inputs"):
        bedrock.invoke_model(modelId=MODEL, body=json.dumps(body | {"model": MODEL}))


@pytest.mark.parametrize(("stop", "reason"), [("cut_off", "max_tokens"), ("refusal", "content_filtered")])
def test_stop_reasons(provider, bedrock, stop, reason):
    provider.script = lambda request: Reply("Part", stop=stop)
    assert bedrock.converse(**ask())["stopReason"] == reason


def test_caching(provider, bedrock):
    first, second = (bedrock.converse(**ask(system=[HELLO, CACHE]))["usage"] for _ in range(2))
    assert (first["cacheReadInputTokens"], first["cacheWriteInputTokens"]) == (0, 5)
    assert (second["cacheReadInputTokens"], second["cacheWriteInputTokens"]) == (5, 0)
    with pytest.raises(bedrock.exceptions.AccessDeniedException, match="prompt caching"):
        bedrock.converse(**ask(system=[HELLO, CACHE], modelId="meta.llama3-70b-instruct-v1:0"))


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"messages": []}, "must start with a user"),
        ({"messages": [{"role": "assistant", "content": [HELLO]}]}, "must start with a user"),
        ({"messages": [{"role": "user", "content": [HELLO]}] * 2}, "must alternate"),
        ({"messages": [{"role": "tool", "content": [HELLO]}]}, "role: Member must be"),
        (turns([]), "is empty"),
        (turns([{"text": ""}]), "is blank"),
        ({"system": [{"text": ""}]}, "is blank"),
        (turns([HELLO], [CALL], [result()]), "toolConfig field must be defined"),
        (turns([HELLO], [CALL], [HELLO]) | tools(tool()), "without `toolResult`"),
        (turns([HELLO], [HELLO], [result()]) | tools(tool()), "answers no `toolUse`"),
        (turns([HELLO], [CALL], [result(content={"json": [1]})]) | tools(tool()), "Provide a json object"),
        (tools(), "toolConfig.tools: Member must have length"),
        (tools(tool(description="")), "description: Member must have length"),
        (tools(tool(name="get order")), "should match pattern"),
        (tools(tool(), tool()), "must be unique"),
        (tools(tool(inputSchema={"json": {}})), "should be 'object'"),
        (tools(tool(), CACHE) | {"modelId": "amazon.nova-pro-v1:0"}, "following keys: toolSpec"),
        ({"system": [HELLO, CACHE] * 5}, "maximum of 4"),
        (THINKING | {"inferenceConfig": {"maxTokens": 1024}}, "must be greater than"),
        (THINKING | {"inferenceConfig": {"temperature": 0}}, "`temperature` may only"),
        (turns([image("png")]), "does not match"),
    ],
)
def test_refusals(provider, bedrock, fields, complaint):
    with pytest.raises(bedrock.exceptions.ValidationException, match=complaint):
        bedrock.converse(**ask(**fields))
    assert len(provider.refused) == 1


def test_a_signature_is_needed(provider):
    client = clients.bedrock_client(provider, signature_version=UNSIGNED)
    with contextlib.closing(client), pytest.raises(client.exceptions.AccessDeniedException):
        client.converse(**ask())


@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [
        (Fault(429), ClientError, r"\(ThrottlingException\)"),
        (Fault(500), ClientError, r"\(InternalServerException\)"),
        (Fault(503, "Busy"), ClientError, "ServiceUnavailableException.*Busy"),
        (Fault.overflow(), ClientError, "ValidationException.*too long"),
        (Fault.no_credit(), ClientError, "AccessDeniedException.*PAYMENT"),
        (Fault.dropped(), ConnectionClosedError, "closed"),
    ],
)
def test_faults(provider, bedrock, fault, error, words):
    provider.script = lambda request: fault
    with pytest.raises(error, match=words):
        bedrock.converse(**ask())
