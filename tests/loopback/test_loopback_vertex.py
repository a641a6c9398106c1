import anthropic
import pytest
from support.loopback import Fault, Reply, clients

MODEL = "claude-sonnet-4-5@20250929"
USER = {"role": "user", "content": "Hello"}
ASK = {"model": MODEL, "max_tokens": 100, "messages": [USER]}


@pytest.fixture(scope="module")
def vertex(shared_provider):
    with clients.vertex_client(shared_provider) as client:
        yield client


def test_a_tool_loop_with_a_stream(provider, vertex):
    calling = Reply(calls=[("get_order", {"order_id": "A1"})], thinking="Look first.")
    provider.script = lambda request: "Done" if request.results else calling
    first = vertex.messages.create(**ASK)
    result = {"type": "tool_result", "tool_use_id": first.content[1].id, "content": "gone"}
    history = [USER, {"role": "assistant", "content": first.content}, {"role": "user", "content": [result]}]
    with vertex.messages.stream(**ASK | {"messages": history}) as stream:
        assert stream.get_final_text() == "Done"
    assert [seen.path.rpartition(":")[2] for seen in provider.requests] == ["rawPredict", "streamRawPredict"]
    seen = provider.requests[1]
    assert (seen.api, seen.model, seen.stream, seen.results) == ("vertex", MODEL, True, ["gone"])


def test_an_unknown_version_is_refused(vertex):
    with pytest.raises(anthropic.BadRequestError, match="Invalid API version"):
        vertex.messages.create(**ASK, extra_body={"anthropic_version": "bedrock-2023-05-31"})


@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [
        (Fault(429), anthropic.RateLimitError, "Quota exceeded"),
        (Fault.no_credit(), anthropic.PermissionDeniedError, "billing"),
        (Fault.overflow(), anthropic.BadRequestError, "prompt is too long"),
    ],
)
def test_faults_come_from_google_or_from_the_model(provider, vertex, fault, error, words):
    provider.script = lambda request: fault
    with pytest.raises(error, match=words):
        vertex.messages.create(**ASK)
