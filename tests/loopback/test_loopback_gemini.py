import pytest
import requests
from google.genai import errors, types
from support.loopback import KEY, Fault, Reply

NEW, OLD = "gemini-3-pro", "gemini-2.5-flash"
USER = {"role": "user", "parts": [{"text": "Hello"}]}
CALLING = {"role": "model", "parts": [{"functionCall": {"name": "get_order", "args": {}}}]}
RESULT = {"functionResponse": {"name": "get_order", "response": {"output": "gone"}}}
REPLY = Reply("Voilà", [("get_order", {"order_id": "A1"}), ("get_order", {"order_id": "A2"})], "Look first.")


def user(*parts):
    return {"role": "user", "parts": list(parts)}


def tools(**fields):
    return [{"functionDeclarations": [{"name": "get_order"} | fields]}]


def ask(client, *contents, model=NEW, **config):
    return client.models.generate_content(model=model, contents=[USER, *contents], config=config)


def post(provider, method="generateContent", **fields):
    url = f"{provider.url}/v1beta/models/{OLD}:{method}"
    return requests.post(url, params={"key": KEY}, json={"contents": [USER]} | fields, timeout=30)


@pytest.fixture
def looping(provider):
    provider.script = lambda request: "Done" if request.results else REPLY


@pytest.mark.usefixtures("looping")
@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("model", [NEW, OLD])
def test_the_sdk_runs_its_own_tool_loop(provider, gemini, model, streamed):
    def get_order(order_id: str) -> str:
        """Look up an order."""
        if order_id == "A2":
            raise ValueError("lost")
        return "gone"

    chat = gemini.chats.create(model=model, config={"system_instruction": "Rules", "tools": [get_order]})
    message = ["Hello", types.Part.from_bytes(data=b"GIF89a\xfb\xff\xbf", mime_type="image/gif")]
    if streamed:
        assert [chunk.text for chunk in chat.send_message_stream(message)][-2:] == ["Do", "ne"]
    else:
        assert chat.send_message(message).text == "Done"
    seen = provider.requests[1]
    assert (seen.api, seen.model, seen.stream, seen.turn) == ("gemini", model, streamed, 1)
    assert (seen.system, seen.tools, seen.user) == ("Rules", ["get_order"], "Hello")
    assert seen.images == [b"GIF89a\xfb\xff\xbf"]
    assert (seen.results[0], seen.errors) == ('{"result": "gone"}', [False, True])


@pytest.mark.usefixtures("looping")
def test_only_newer_models_give_calls_ids(gemini):
    assert [call.id for call in ask(gemini, model=OLD).function_calls] == [None, None]
    assert len({call.id for call in ask(gemini).function_calls}) == 2


@pytest.mark.usefixtures("looping")
def test_thoughts_are_billed_apart_and_shown_on_request(gemini):
    hidden = ask(gemini)
    counts = hidden.usage_metadata
    assert not any(part.thought for part in hidden.parts)
    assert counts.thoughts_token_count == 3
    assert counts.total_token_count == counts.prompt_token_count + counts.candidates_token_count + 3
    shown = ask(gemini, thinking_config={"include_thoughts": True}).parts[0]
    assert (shown.text, shown.thought) == ("Look first.", True)


@pytest.mark.usefixtures("looping")
def test_a_signature_must_come_back_while_its_loop_is_open(gemini):
    content = ask(gemini).candidates[0].content
    results = user(RESULT, RESULT)
    assert [bool(part.thought_signature) for part in content.parts] == [False, True, False]
    content.parts[1].thought_signature = b"changed"
    with pytest.raises(errors.ClientError, match="Corrupted thought signature"):
        ask(gemini, content, results)
    content.parts[1].thought_signature = None
    with pytest.raises(errors.ClientError, match="missing a thought_signature"):
        ask(gemini, content, results)
    assert ask(gemini, content, results, model=OLD).text == "Done"
    assert ask(gemini, content, results, USER).text == "Done"
    content.parts[1].thought_signature = b"skip_thought_signature_validator"
    assert ask(gemini, content, results).text == "Done"


def test_a_stream_without_alt_is_an_array(provider):
    chunks = post(provider, "streamGenerateContent").json()
    replies = [types.GenerateContentResponse.model_validate(chunk) for chunk in chunks]
    assert [reply.text for reply in replies] == ["o", "k"]
    assert [reply.candidates[0].finish_reason for reply in replies] == [None, "STOP"]
    provider.script = lambda request: Fault(503)
    assert post(provider, "streamGenerateContent").json()[0]["error"]["status"] == "UNAVAILABLE"


def test_cut_off_and_refusal(provider, gemini):
    provider.script = lambda request: Reply("Part", stop="cut_off")
    assert ask(gemini).candidates[0].finish_reason == "MAX_TOKENS"
    provider.script = lambda request: Reply(stop="refusal")
    (candidate,) = ask(gemini).candidates
    assert (candidate.finish_reason, candidate.content) == ("SAFETY", None)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"messages": []}, 'Unknown name "messages"'),
        ({"contents": []}, "contents is not specified"),
        ({"contents": [user()]}, "must not be empty"),
        ({"contents": [user({})]}, "oneof field"),
        ({"contents": [USER | {"role": "assistant"}]}, "valid role"),
        ({"contents": [USER, user(RESULT)]}, "immediately after a function call"),
        ({"contents": [USER, CALLING, user(RESULT, RESULT)]}, "number of function response parts"),
        ({"contents": [USER, CALLING]}, "number of function response parts"),
        ({"contents": [user({"functionResponse": {"name": "get_order", "response": "gone"}})]}, "Struct"),
        ({"tools": tools(name="1st")}, "Invalid function name"),
        ({"tools": tools() * 2}, "Duplicate function"),
        ({"tools": tools(parameters={"properties": {"id": {"const": 1}}})}, 'Unknown name "const"'),
        ({"tools": tools(parameters={"type": ["object", "null"]})}, "not repeating"),
        ({"generationConfig": {"max_tokens": 5}}, 'Unknown name "max_tokens"'),
        ({"generationConfig": {"thinkingConfig": {"thinkingBudget": 1, "thinkingLevel": "low"}}}, "only one"),
    ],
)
def test_refusals(provider, fields, complaint):
    error = post(provider, **fields).json()["error"]
    assert (error["code"], error["status"]) == (400, "INVALID_ARGUMENT")
    assert complaint in error["message"]


def test_a_key_is_needed(provider):
    url = f"{provider.url}/v1beta/models/{OLD}:generateContent"
    assert requests.post(url, json={"contents": [USER]}, timeout=30).status_code == 403


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        (Fault(429, retry_after=2), "RESOURCE_EXHAUSTED", "'retryDelay': '2s'"),
        (Fault(500), "INTERNAL", "500"),
        (Fault.overflow(), "INVALID_ARGUMENT", "maximum number of tokens"),
        (Fault.no_credit(), "RESOURCE_EXHAUSTED", "credits are depleted"),
    ],
)
def test_faults(provider, gemini, fault, status, words):
    provider.script = lambda request: fault
    with pytest.raises(errors.APIError, match=words) as caught:
        ask(gemini)
    assert caught.value.status == status
