import base64

import anthropic
import pytest
from support.loopback import COOKIE, KEY, ORGANISATION, Fault, Reply

PNG = b"\x89PNG\r\n\x1a\n pixels"
TOOL = {"name": "get_order", "input_schema": {"type": "object"}}
CALL = {"type": "tool_use", "id": "toolu_1", "name": "get_order", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "gone"}
CACHED = {"cache_control": {"type": "ephemeral"}}
THINKING = {"type": "enabled", "budget_tokens": 1024}
REPLY = Reply("Voilà", [("get_order", {"order_id": "A1"}), ("ping", {})], thinking="Look first.")


def text(words):
    return {"type": "text", "text": words}


def image(data, media_type="image/png"):
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def turns(*contents):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[i % 2], "content": content} for i, content in enumerate(contents)]}


def ask(**fields):
    return {"model": "claude-test", "max_tokens": 2000, **turns("Hello")} | fields


def streamed(client, **fields):
    with client.messages.stream(**fields) as stream:
        return stream.get_final_message()


@pytest.mark.parametrize("gzip", [False, True])
@pytest.mark.parametrize("stream", [False, True])
def test_a_tool_loop(provider, claude, stream, gzip):
    provider.gzip = gzip
    provider.script = lambda request: "Done" if request.results else REPLY
    send = (lambda **fields: streamed(claude, **fields)) if stream else claude.messages.create
    question = [text("Where?"), image(base64.b64encode(PNG).decode())]

    first = send(**ask(**turns(question)))
    thought, said, order, ping = first.content
    assert (thought.thinking, said.text, first.stop_reason) == ("Look first.", "Voilà", "tool_use")
    assert [(order.name, order.input), (ping.name, ping.input)] == REPLY.calls

    results = [
        RESULT | {"tool_use_id": order.id},
        RESULT | {"tool_use_id": ping.id, "content": [text("down")], "is_error": True},
        text("Hurry"),
    ]
    last = send(**ask(**turns(question, first.content, results), system="Rules", tools=[TOOL]))
    assert (last.content[0].text, last.stop_reason, last.usage.output_tokens) == ("Done", "end_turn", 1)
    seen = provider.requests[1]
    assert (seen.api, seen.model, seen.stream, seen.turn) == ("anthropic", "claude-test", stream, 1)
    assert (seen.system, seen.tools, seen.images) == ("Rules", ["get_order"], [PNG])
    assert (seen.user, seen.texts) == ("Where?", ["Where?", "Hurry"])
    assert (seen.results, seen.errors) == (["gone", "down"], [False, True])


@pytest.mark.parametrize(("stop", "reason"), [("cut_off", "max_tokens"), ("refusal", "refusal")])
def test_stop_reasons(provider, claude, stop, reason):
    provider.script = lambda request: Reply("Part", stop=stop)
    assert claude.messages.create(**ask()).stop_reason == reason


def test_a_query_string_is_allowed(provider, claude):
    assert claude.messages.create(**ask(), extra_query={"beta": "true"}).content[0].text == "ok"
    assert provider.requests[0].path == "/v1/messages?beta=true"


def test_replies_carry_secrets_and_can_be_compressed(provider, claude):
    provider.gzip = True
    headers = claude.messages.with_raw_response.create(**ask()).headers
    assert (headers["anthropic-organization-id"], headers["content-encoding"]) == (ORGANISATION, "gzip")
    assert COOKIE in headers["set-cookie"]
    assert KEY in str(provider.requests[0].headers)


def test_a_cached_prefix_is_written_once_and_then_read(provider, claude):
    def usage(**fields):
        counts = claude.messages.create(**ask(**fields)).usage
        return counts.input_tokens, counts.cache_read_input_tokens, counts.cache_creation_input_tokens

    # As JSON the system block is 400 bytes and each message block 32.
    system, history = text("x" * 372), turns("Four")
    assert usage(system=[system], **history) == (108, 0, 0)
    assert usage(system=[system | CACHED], **history) == (8, 0, 100)
    assert usage(system=[system | CACHED], **history) == (8, 100, 0)
    assert usage(system=[system], **history, **CACHED) == (0, 100, 8)
    assert usage(system=[system], **turns("Four", "Five", "Nine"), **CACHED) == (0, 108, 16)
    assert usage(system=[system | CACHED], **history, model="another") == (8, 0, 100)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"max_tokens": None}, "max_tokens: Field required"),
        ({"seed": 1}, "seed: Extra inputs"),
        (turns([text("Hi") | {"id": 1}]), "content.0.id: Extra inputs"),
        ({"messages": []}, "at least one message"),
        ({"messages": [{"role": "tool", "content": "x"}]}, "Unexpected role"),
        ({"messages": [{"role": "system", "content": "x"}]}, "top-level `system`"),
        (turns([text(" ")]), "must be non-empty"),
        (turns("Hi", [], "Again"), "non-empty content"),
        (turns(["bare"]), "Malformed"),
        (turns([CALL]), "should be one of"),
        (turns("Hi", [CALL]), "without `tool_result`"),
        (turns("Hi", [CALL], "Well?", "Sorry", [RESULT]), "without `tool_result`"),
        (turns("Hi", "Hello", [RESULT]), "answers no `tool_use`"),
        (turns("Hi", [CALL], [RESULT, RESULT]), "answers no `tool_use`"),
        (turns("Hi", [CALL, CALL], [RESULT, RESULT]), "ids must be unique"),
        (turns("Hi", [CALL], [text("First"), RESULT]), "before any text"),
        (turns("Hi", [CALL], [RESULT | {"content": "", "is_error": True}]), "cannot be empty"),
        (turns("Hi", [CALL | {"input": "{}"}], [RESULT]), "valid dictionary"),
        ({"tools": [TOOL | {"name": "get order"}]}, "name: String should match"),
        ({"tools": [TOOL | {"name": "x" * 65}]}, "name: String should match"),
        ({"tools": [TOOL, TOOL]}, "must be unique"),
        ({"tools": [TOOL | {"input_schema": {"type": "array"}}]}, "should be 'object'"),
        ({"tools": [TOOL | {"input_schema": {"type": "object", "anyOf": []}}]}, "at the top level"),
        (
            {"tools": [TOOL | {"input_schema": {"type": "object", "properties": {"a b": {}}}}]},
            "Property keys",
        ),
        ({"system": [text("x") | CACHED] * 4, "tools": [TOOL | CACHED]}, "maximum of 4"),
        ({"thinking": THINKING | {"budget_tokens": 1023}}, "at least 1024"),
        ({"thinking": THINKING, "max_tokens": 1024}, "must be greater than"),
        ({"thinking": THINKING, "temperature": 0}, "`temperature` may only"),
        ({"thinking": {"type": "adaptive"}, "tools": [TOOL], "tool_choice": {"type": "any"}}, "forces tool"),
        (turns([image("not base64!")]), "invalid base64"),
        (turns([image("R0lGODlh")]), "does not match"),
        (turns([image("R0lGODlh", "image/bmp")]), "media type should be"),
    ],
)
def test_refusals(provider, claude, fields, complaint):
    with pytest.raises(anthropic.BadRequestError, match=complaint) as caught:
        claude.messages.create(**ask(), extra_body=fields)
    assert caught.value.body["error"]["type"] == "invalid_request_error"
    assert len(provider.requests) == len(provider.refused) == 1


def test_values_at_the_limits_are_accepted(provider, claude):
    fields = ask(max_tokens=1025, thinking=THINKING, system=[text("x") | CACHED] * 4)
    claude.messages.create(**fields, tools=[TOOL | {"name": "x" * 64}], extra_body={"temperature": 1})
    assert provider.refused == []


@pytest.mark.parametrize(
    ("tamper", "complaint"),
    [
        (lambda thought, call: [call], "Expected `thinking`"),
        (lambda thought, call: [call, thought], "the first block"),
        (lambda thought, call: [thought | {"thinking": "Other."}, call], "Invalid `signature`"),
        (lambda thought, call: [thought | {"signature": "AAAA"}, call], "Invalid `signature`"),
    ],
)
def test_thinking_must_come_back_unchanged(provider, claude, tamper, complaint):
    provider.script = lambda request: Reply(calls=[("ping", {})], thinking="Hm.")
    thought, call = claude.messages.create(**ask()).to_dict()["content"]
    with pytest.raises(anthropic.BadRequestError, match=complaint):
        claude.messages.create(
            **ask(**turns("Hi", tamper(thought, call), [RESULT | {"tool_use_id": call["id"]}]))
        )


def test_a_key_is_needed(provider, claude):
    no_key = {"Authorization": anthropic.omit, "X-Api-Key": anthropic.omit}
    with pytest.raises(anthropic.AuthenticationError):
        claude.messages.create(**ask(), extra_headers=no_key)


@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [
        (Fault(404, "model: old"), anthropic.NotFoundError, "model: old"),
        (Fault(429), anthropic.RateLimitError, "rate_limit_error"),
        (Fault(529), anthropic.OverloadedError, "overloaded_error"),
        (Fault.overflow(), anthropic.BadRequestError, "prompt is too long"),
        (Fault.no_credit(), anthropic.BadRequestError, "credit balance"),
        (Fault.dropped(), anthropic.APIConnectionError, "disconnected"),
    ],
)
def test_faults(provider, claude, fault, error, words):
    provider.script = lambda request: fault
    with pytest.raises(error, match=words):
        claude.messages.create(**ask())
    assert provider.refused == []


def test_the_client_waits_as_long_as_it_is_told(provider, claude, monkeypatch):
    waits, outcomes = [], iter([Fault(529), Fault(429, retry_after=2), "At last"])
    monkeypatch.setattr("time.sleep", waits.append)
    provider.script = lambda request: next(outcomes)
    assert claude.with_options(max_retries=2).messages.create(**ask()).content[0].text == "At last"
    assert waits == [0.001, 2]


@pytest.mark.parametrize("stream", [False, True])
def test_the_same_body_through_bedrock(provider, stream):
    provider.script = lambda request: REPLY
    keys = {"aws_access_key": KEY, "aws_secret_key": KEY, "aws_region": "us-east-1"}
    with anthropic.AnthropicBedrock(base_url=provider.url, **keys) as client:
        message = streamed(client, **ask()) if stream else client.messages.create(**ask())
    assert message.content[2].input == {"order_id": "A1"}
    seen = provider.requests[0]
    assert (seen.api, seen.model, seen.stream, seen.user) == ("bedrock", "claude-test", stream, "Hello")
