import ollama
import pytest
import requests
from support.loopback import Fault, Reply, clients

USER = {"role": "user", "content": "Hello"}
REPLY = Reply("Voilà", [("get_order", {"order_id": "A1"})], thinking="Look first.")


@pytest.fixture(scope="module")
def llama(shared_provider):
    with clients.ollama_client(shared_provider) as client:
        yield client


def post(provider, **fields):
    return requests.post(
        f"{provider.url}/api/chat", json={"model": "m", "messages": [USER]} | fields, timeout=30
    )


def test_a_tool_loop(provider, llama):
    provider.script = lambda request: "Done" if request.results else REPLY
    first = llama.chat("llama3.2", [USER]).message
    assert (first.content, first.thinking) == ("Voilà", "Look first.")
    assert first.tool_calls[0].function.arguments == {"order_id": "A1"}

    result = {"role": "tool", "tool_name": "get_order", "content": "gone"}
    history = [{"role": "system", "content": "Rules"}, USER | {"images": [b"GIF89a"]}, first, result]
    last = llama.chat("llama3.2", history, tools=[{"type": "function", "function": {"name": "get_order"}}])
    assert (last.message.content, last.done_reason, last.eval_count) == ("Done", "stop", 1)
    seen = provider.requests[1]
    assert (seen.api, seen.model, seen.stream, seen.turn) == ("ollama", "llama3.2", False, 1)
    assert (seen.system, seen.tools, seen.images) == ("Rules", ["get_order"], [b"GIF89a"])
    assert (seen.user, seen.results) == ("Hello", ["gone"])


def test_a_stream(provider, llama):
    provider.script = lambda request: REPLY
    *parts, last = llama.chat("m", [USER], stream=True)
    assert [part.message.thinking or part.message.content for part in parts] == [
        "Look ",
        "first.",
        "Vo",
        "ilà",
        "",
    ]
    assert parts[-1].message.tool_calls[0].function.name == "get_order"
    assert (last.done, last.prompt_eval_count) == (True, 9)


def test_a_reply_is_streamed_unless_the_request_says_otherwise(provider):
    assert post(provider).headers["content-type"] == "application/x-ndjson"


def test_a_cut_off(provider, llama):
    provider.script = lambda request: Reply("Part", stop="cut_off")
    assert llama.chat("m", [USER]).done_reason == "length"


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"model": ""}, "model is required"),
        ({"messages": [USER | {"content": [{"type": "text", "text": "x"}]}]}, "type string"),
        ({"messages": [USER | {"images": ["data:image/gif;base64,R0lGODlh"]}]}, "illegal base64"),
        (
            {"messages": [USER | {"tool_calls": [{"function": {"name": "f", "arguments": "{}"}}]}]},
            "an object",
        ),
    ],
)
def test_refusals(provider, fields, complaint):
    response = post(provider, **fields)
    assert response.status_code == 400
    assert complaint in response.json()["error"]


def test_a_fault(provider, llama):
    provider.script = lambda request: Fault(503, "server busy")
    with pytest.raises(ollama.ResponseError) as caught:
        llama.chat("m", [USER])
    assert (caught.value.status_code, caught.value.error) == (503, "server busy")
