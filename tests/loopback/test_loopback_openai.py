import openai
import pytest
from support.loopback import ORGANISATION, Fault, Reply

USER = {"role": "user", "content": "Hello"}
CALL = {"id": "call_1", "type": "function", "function": {"name": "get_order", "arguments": "{}"}}
CALLING = {"role": "assistant", "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "call_1", "content": "gone"}


def tool(**fields):
    return {"type": "function", "function": {"name": "get_order"} | fields}


def picture(url):
    return {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}


def ask(client, **fields):
    return client.chat.completions.create(**{"model": "gpt-test", "messages": [USER]} | fields)


def test_a_tool_loop(provider, gpt):
    calls = [("get_order", {"order_id": "A1"}), ("ping", '{"broken')]
    provider.script = lambda request: "Done" if request.results else Reply(calls=calls)
    first = ask(gpt).choices[0]
    order, ping = first.message.tool_calls
    assert (first.finish_reason, first.message.content) == ("tool_calls", None)
    assert (order.function.arguments, ping.function.arguments) == ('{"order_id": "A1"}', '{"broken')

    history = [{"role": "system", "content": "Rules"}, USER, picture("data:image/gif;base64,R0lGODlh")]
    results = [RESULT | {"tool_call_id": order.id}, RESULT | {"tool_call_id": ping.id, "content": "down"}]
    last = ask(gpt, messages=[*history, first.message, *results], tools=[tool()])
    assert (last.choices[0].message.content, last.usage.completion_tokens) == ("Done", 1)
    seen = provider.requests[1]
    assert (seen.api, seen.model, seen.stream, seen.turn) == ("openai", "gpt-test", False, 1)
    assert (seen.system, seen.tools, seen.images) == ("Rules", ["get_order"], [b"GIF89a"])
    assert (seen.user, seen.texts) == ("Hello", ["Hello"])
    assert (seen.results, seen.errors) == (["gone", "down"], [False, False])


@pytest.mark.parametrize("gzip", [False, True])
def test_a_stream(provider, gpt, gzip):
    provider.gzip = gzip
    provider.script = lambda request: Reply("Voilà", [("get_order", {"order_id": "A1"}), ("ping", {})])
    options = {"include_usage": True}
    with gpt.chat.completions.stream(model="m", messages=[USER], stream_options=options) as stream:
        whole = stream.get_final_completion()
    message = whole.choices[0].message
    assert message.content == "Voilà"
    assert [call.function.arguments for call in message.tool_calls] == ['{"order_id": "A1"}', "{}"]
    assert whole.usage.prompt_tokens == 9
    assert provider.requests[0].stream


def test_cut_off_and_refusal(provider, gpt):
    provider.script = lambda request: Reply("Part", stop="cut_off")
    assert ask(gpt).choices[0].finish_reason == "length"
    provider.script = lambda request: Reply("No.", stop="refusal")
    message = ask(gpt).choices[0].message
    assert (message.content, message.refusal) == (None, "No.")


def test_prompt_tokens_include_cached_ones(provider, gpt):
    first, second = (ask(gpt, prompt_cache_key="k").usage for _ in range(2))
    assert (first.prompt_tokens, first.prompt_tokens_details.cached_tokens) == (9, 0)
    assert (second.prompt_tokens, second.prompt_tokens_details.cached_tokens) == (9, 9)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"system": "x"}, "system: Extra inputs"),
        ({"messages": []}, "empty array"),
        ({"tools": []}, "empty array"),
        ({"tool_choice": "auto"}, "only allowed with"),
        ({"max_tokens": 1, "max_completion_tokens": 1}, "at the same time"),
        ({"messages": [{"role": "human", "content": "x"}]}, "Invalid value"),
        ({"messages": [USER, {"role": "assistant", "content": None}]}, "got null"),
        ({"messages": [USER, {"role": "assistant", "content": "x", "tool_calls": []}]}, "empty array"),
        ({"messages": [USER, CALLING, USER]}, "without `tool`"),
        ({"messages": [USER, RESULT]}, "answers no `tool_calls`"),
        ({"messages": [USER, CALLING, RESULT | {"is_error": True}]}, "is_error: Extra inputs"),
        (
            {"messages": [USER, CALLING, picture("x") | {"role": "tool", "tool_call_id": "call_1"}]},
            "this role",
        ),
        ({"tools": [tool(name="orders.get")]}, "should match pattern"),
        ({"tools": [tool(), tool()]}, "must be unique"),
        ({"tools": [tool(parameters={"type": "string"})]}, "should be 'object'"),
        ({"messages": [picture("R0lGODlh")]}, "Invalid image URL"),
        ({"messages": [picture("data:image/png;base64,R0lGODlh")]}, "does not match"),
    ],
)
def test_refusals(provider, gpt, fields, complaint):
    with pytest.raises(openai.BadRequestError) as caught:
        ask(gpt, extra_body=fields)
    assert complaint in caught.value.body["message"]
    assert caught.value.response.headers["openai-organization"] == ORGANISATION
    assert len(provider.refused) == 1


def test_a_key_is_needed(provider, gpt):
    with pytest.raises(openai.AuthenticationError):
        ask(gpt, extra_headers={"Authorization": openai.omit})


@pytest.mark.parametrize(
    ("fault", "error", "code"),
    [
        (Fault(404), openai.NotFoundError, "model_not_found"),
        (Fault(429), openai.RateLimitError, "rate_limit_exceeded"),
        (Fault(503), openai.InternalServerError, None),
        (Fault.overflow(), openai.BadRequestError, "context_length_exceeded"),
        (Fault.no_credit(), openai.RateLimitError, "insufficient_quota"),
        (Fault.dropped(), openai.APIConnectionError, None),
    ],
)
def test_faults(provider, gpt, fault, error, code):
    provider.script = lambda request: fault
    with pytest.raises(error) as caught:
        ask(gpt)
    assert caught.value.code == code


def test_a_retry_is_not_kept_waiting(provider, gpt, monkeypatch):
    waits, outcomes = [], iter([Fault(429), Fault(500), "At last"])
    monkeypatch.setattr("time.sleep", waits.append)
    provider.script = lambda request: next(outcomes)
    assert ask(gpt.with_options(max_retries=2)).choices[0].message.content == "At last"
    assert sum(waits) < 0.01
