"""The ready-made faults, the rate limit, calls with no ids, and signatures."""

import contextlib
import json

import boto3
import botocore.exceptions
import pytest
import requests
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from support.loopback import KEY, Fault, Provider, RateLimit, Reply, sso

USER = {"role": "user", "content": "Hello"}
CONVERSE = {"messages": [{"role": "user", "content": [{"text": "Hello"}]}]}
CLAUDE = {"max_tokens": 50, "messages": [USER]}
REQUESTS = {
    "anthropic": ("/v1/messages", CLAUDE | {"model": "m-1"}),
    "bedrock": ("/model/m-1/converse", CONVERSE | {"inferenceConfig": {"maxTokens": 50}}),
    "vertex": (
        "/v1/projects/p/locations/l/publishers/anthropic/models/m-1:rawPredict",
        CLAUDE | {"anthropic_version": "vertex-2023-10-16"},
    ),
    "openai": ("/v1/chat/completions", CLAUDE | {"model": "m-1"}),
    "responses": ("/v1/responses", {"model": "m-1", "input": "Hello", "max_output_tokens": 50}),
    "gemini": (
        "/v1beta/models/m-1:generateContent",
        {"contents": [{"parts": [{"text": "Hello"}]}], "generationConfig": {"maxOutputTokens": 50}},
    ),
    "ollama": ("/api/chat", {"model": "m-1", "messages": [USER], "options": {"num_predict": 50}}),
}


def post(provider, api):
    path, body = REQUESTS[api]
    headers = {"authorization": f"Bearer {KEY}", "anthropic-version": "2023-06-01"}
    return requests.post(provider.url + path, json=body, headers=headers, timeout=30)


@pytest.mark.parametrize(
    ("fault", "api", "status", "words"),
    [
        (Fault.bad_parameter("seed"), "openai", 400, '"param":"seed"'),
        (Fault.bad_parameter(), "anthropic", 400, "'temperature' is not supported"),
        (Fault.usage_limit(), "anthropic", 400, "reached your specified API usage limits"),
        (Fault.usage_limit(429), "anthropic", 429, "reached your API usage limits"),
        (Fault.unknown_model(), "anthropic", 404, "model: m-1"),
        (Fault.unknown_model(), "bedrock", 400, "model identifier is invalid"),
        (Fault.unknown_model(), "vertex", 404, "`m-1` was not found"),
        (Fault.unknown_model(), "openai", 404, '"code":"model_not_found"'),
        (Fault.unknown_model(), "responses", 400, '"code":"model_not_found"'),
        (Fault.unknown_model(), "gemini", 404, "models/m-1 is not found"),
        (Fault.unknown_model(), "ollama", 404, "'m-1' not found"),
        (Fault.gemini_quota(3), "gemini", 429, '"retryDelay":"3s"'),
        (Fault.gemini_quota(), "openai", 429, '[{"error":{"code":429,"message":"You exceeded your current'),
        (
            Fault.tokens_per_minute(),
            "openai",
            413,
            '"type":"tokens","param":null,"code":"rate_limit_exceeded"',
        ),
        (Fault.tool_use_failed(), "openai", 400, '"code":"tool_use_failed","failed_generation"'),
        (Fault.tool_use_failed(), "gemini", 200, "MALFORMED_FUNCTION_CALL"),
        (Fault.filtered(), "gemini", 200, "blockReason"),
    ],
)
def test_a_fault_comes_in_the_shape_of_its_api(provider, fault, api, status, words):
    provider.script = lambda request: fault
    response = post(provider, api)
    assert response.status_code == status
    assert words in response.text
    assert provider.served == []


@pytest.mark.parametrize(
    ("fault", "reason"), [(Fault.failed(), "error"), (Fault.filtered(), "content_filter")]
)
def test_chat_completions_hides_a_fault_in_a_200(provider, gpt, fault, reason):
    provider.script = lambda request: fault
    (choice,) = gpt.chat.completions.create(model="m", messages=[USER]).choices
    assert choice.finish_reason == reason
    assert (choice.message is None) == (reason == "content_filter")
    *_, last = gpt.chat.completions.create(model="m", messages=[USER], stream=True)
    assert last.choices[0].finish_reason == reason


@pytest.mark.parametrize(
    ("fault", "status"),
    [(Fault.failed(), "failed"), (Fault.queued(), "queued"), (Fault.filtered(), "incomplete")],
)
def test_responses_hides_a_fault_in_a_200(provider, gpt, fault, status):
    provider.script = lambda request: fault
    response = gpt.responses.create(model="m", input="Hello")
    assert (response.status, response.output) == (status, [])
    *_, last = gpt.responses.create(model="m", input="Hello", stream=True)
    assert last.type == f"response.{status}"


def test_a_fault_that_an_api_cannot_express_fails_the_test():
    with (
        pytest.raises(ValueError, match="does not exist"),
        Provider(lambda request: Fault.queued()) as provider,
    ):
        post(provider, "anthropic")


def test_expired_aws_credentials(provider, bedrock):
    provider.script = lambda request: Fault.expired_token()
    with pytest.raises(botocore.exceptions.ClientError, match="ExpiredTokenException"):
        bedrock.converse(modelId="m", **CONVERSE)


def test_an_expired_sso_login_fails_before_any_request(provider, monkeypatch, tmp_path):
    for name, value in provider.env().items():
        monkeypatch.setenv(name, value)
    sso.expire_login(monkeypatch, tmp_path)
    with (
        contextlib.closing(boto3.Session().client("bedrock-runtime")) as client,
        pytest.raises(botocore.exceptions.TokenRetrievalError, match="Token has expired"),
    ):
        client.converse(modelId="m", **CONVERSE)
    assert provider.requests == []


@pytest.mark.parametrize(
    ("api", "waits"),
    [
        ("anthropic", {"retry-after": "2"}),
        ("vertex", {"retry-after": "2"}),
        ("ollama", {"retry-after": "2"}),
        ("openai", {"retry-after": "2", "retry-after-ms": "1500"}),
        ("responses", {"retry-after": "2", "retry-after-ms": "1500"}),
        ("bedrock", {"x-amz-retry-after": "1500", "retry-after-ms": "1500"}),
        ("gemini", {}),
    ],
)
def test_the_rate_limit_says_how_long_to_wait(provider, api, waits):
    provider.rate_limit = RateLimit(30, clock=iter([0, 0, 0.5, 2]).__next__)
    first, second, third = (post(provider, api) for _ in range(3))
    assert [first.status_code, second.status_code, third.status_code] == [200, 429, 200]
    assert {name: value for name, value in second.headers.items() if "retry" in name} == waits
    assert waits or '"retryDelay":"2s"' in second.text
    assert (len(provider.requests), len(provider.served), len(provider.throttled)) == (3, 2, 1)
    assert provider.served[0].token_limit == 50


def test_a_quiet_spell_earns_no_more_than_the_burst():
    times = iter([0, *[600] * 11])
    limit = RateLimit(600, clock=times.__next__)
    assert [limit.take() for _ in range(11)] == [0] * 10 + [0.1]


def test_calls_with_no_ids_pair_by_their_order(provider, gpt, gemini):
    provider.call_ids = False
    provider.script = lambda request: "Done" if request.results else Reply(calls=[("ping", {}), ("pong", {})])
    message = gpt.chat.completions.create(model="m", messages=[USER]).choices[0].message
    assert [call.id for call in message.tool_calls] == [None, None]
    results = [{"role": "tool", "content": "one"}, {"role": "tool", "tool_call_id": "", "content": "two"}]
    gpt.chat.completions.create(model="m", messages=[USER, message, *results])
    assert provider.requests[1].results == ["one", "two"]
    calls = gemini.models.generate_content(model="gemini-3-pro", contents="Hello").function_calls
    assert [call.id for call in calls] == [None, None]


def test_the_signatures_of_both_sdks_are_accepted(provider, bedrock):
    import anthropic

    provider.verify_signatures = True
    model = "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-test-v1:0"
    bedrock.converse(modelId=model, **CONVERSE)
    keys = {"aws_access_key": KEY, "aws_secret_key": KEY, "aws_region": "us-east-1"}
    with anthropic.AnthropicBedrock(base_url=provider.url, **keys) as claude:
        claude.messages.create(model=model, **CLAUDE)
    post(provider, "bedrock")
    assert len(provider.served) == 3


@pytest.mark.parametrize(
    ("changed", "error"),
    [
        ({}, None),
        ({"url": "http://127.0.0.1"}, "InvalidSignatureException"),
        ({"path": "/prefix/model/m/converse"}, "InvalidSignatureException"),
        ({"body": "{}"}, "InvalidSignatureException"),
        ({"secret": "another"}, "InvalidSignatureException"),
        ({"id": "another"}, "UnrecognizedClientException"),
    ],
)
def test_a_signature_made_for_another_request_is_refused(provider, changed, error):
    provider.verify_signatures = True
    sent = {"url": provider.url, "path": "/model/m/converse", "body": json.dumps(CONVERSE)}
    signed = sent | {"id": KEY, "secret": KEY} | changed
    request = AWSRequest("POST", signed["url"] + signed["path"], data=signed["body"])
    SigV4Auth(Credentials(signed["id"], signed["secret"]), "bedrock", "us-east-1").add_auth(request)
    response = requests.post(
        sent["url"] + sent["path"], sent["body"], headers=dict(request.headers), timeout=30
    )
    assert response.headers.get("x-amzn-errortype") == error
