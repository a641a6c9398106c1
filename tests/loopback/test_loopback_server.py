import contextlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
from support.loopback import KEY, Provider, Reply

BODY = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hello"}]}).encode()


def connect(provider):
    return contextlib.closing(HTTPConnection(provider.url.removeprefix("http://"), timeout=30))


def post(connection, body=BODY, path="/v1/chat/completions"):
    connection.request("POST", path, body, {"authorization": "Bearer k"})
    response = connection.getresponse()
    return response.status, json.load(response)


def post_once(provider, **options):
    with connect(provider) as connection:
        return post(connection, **options)


def test_one_connection_serves_plain_and_chunked_requests(provider):
    with connect(provider) as connection:
        assert post(connection, iter([BODY[:9], BODY[9:]]))[0] == 200
        first = connection.sock
        assert post(connection)[0] == 200
        assert connection.sock is first


def test_requests_are_served_at_once_and_call_ids_differ():
    together = threading.Barrier(16, timeout=30)

    def script(request):
        together.wait()
        return Reply(calls=[("ping", {})])

    with Provider(script, latency=0.001) as provider, ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda _: post_once(provider)[1], range(32)))
    assert provider.most_at_once == 16
    assert len({reply["choices"][0]["message"]["tool_calls"][0]["id"] for reply in replies}) == 32


def test_stopping_cuts_off_a_request_that_is_waiting():
    provider = Provider(lambda request: "late", latency=600)
    with contextlib.ExitStack() as cleanup:
        with provider:
            connection = cleanup.enter_context(connect(provider))
            connection.request("POST", "/v1/chat/completions", BODY, {"authorization": "Bearer k"})
        with pytest.raises(ConnectionError):
            connection.getresponse()


@pytest.mark.parametrize(
    ("script", "error"), [(lambda r: 1 / 0, ZeroDivisionError), (lambda r: None, TypeError)]
)
def test_a_broken_script_fails_the_test(script, error):
    with pytest.raises(error), Provider(script) as provider:
        status, _ = post_once(provider)
    assert status == 400


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"path": "/v1/completions"}, 404),
        ({"body": b"{"}, 400),
        ({"body": b"[]"}, 400),
        ({"body": BODY[:-1] + b', "temperature": NaN}'}, 400),
        ({"body": BODY.replace(b"Hello", rb"\ud800")}, 400),
    ],
)
def test_what_is_not_a_request_is_refused(provider, options, status):
    assert post_once(provider, **options)[0] == status
    assert len(provider.requests) == len(provider.refused) == 1


def test_the_environment_is_enough_for_each_sdk(provider, monkeypatch):
    import anthropic
    import boto3
    import openai

    for name, value in provider.env().items():
        monkeypatch.setenv(name, value)
    with anthropic.Anthropic() as claude, openai.OpenAI() as gpt:
        assert [str(client.base_url).rstrip("/") for client in (claude, gpt)] == [
            provider.url,
            f"{provider.url}/v1",
        ]
    with contextlib.closing(boto3.Session().client("bedrock-runtime")) as bedrock:
        assert bedrock.meta.endpoint_url == provider.url
        bedrock.converse(modelId="m", messages=[{"role": "user", "content": [{"text": "Hello"}]}])
    assert [request.user for request in provider.requests] == ["Hello"]


def test_the_environment_is_enough_for_google_and_ollama(provider, monkeypatch):
    import anthropic
    import ollama
    from google import genai

    for name, value in provider.env().items():
        monkeypatch.setenv(name, value)
    # Each address is checked before a call, which would otherwise go to the real service.
    with anthropic.AnthropicVertex(access_token=KEY) as vertex:
        assert str(vertex.base_url) == f"{provider.url}/v1/"
        vertex.messages.create(model="m", max_tokens=9, messages=[{"role": "user", "content": "Hello"}])
    with genai.Client() as gemini:
        assert gemini._api_client._http_options.base_url.rstrip("/") == provider.url
        gemini.models.generate_content(model="m", contents="Hello")
    with ollama.Client() as llama:
        assert str(llama._client.base_url).rstrip("/") == provider.url
        llama.chat("m", [{"role": "user", "content": "Hello"}])
    assert [request.api for request in provider.requests] == ["vertex", "gemini", "ollama"]
