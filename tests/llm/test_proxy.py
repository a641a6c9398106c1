"""The recording proxy, with the providers' real SDKs set up by nothing but its environment."""

import asyncio
import json
import os
from contextlib import contextmanager
from unittest import mock

import httpx2
import pytest
from support.loopback import KEY, Fault, Reply

from pytest_sopbench import tool
from pytest_sopbench.core.errors import RunStopped, Stale
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.llm.budget import Guard
from pytest_sopbench.llm.cassettes.cassette import Cassette, find_cassette
from pytest_sopbench.llm.cassettes.changes import Origins
from pytest_sopbench.llm.cassettes.context import ReplayContext
from pytest_sopbench.llm.cassettes.player import Player
from pytest_sopbench.llm.cassettes.store import CassetteStore
from pytest_sopbench.llm.gateway import Gateway, RunLimits
from pytest_sopbench.llm.prices import Prices
from pytest_sopbench.llm.proxy.environment import endpoints
from pytest_sopbench.llm.proxy.proxy import Proxy
from pytest_sopbench.llm.redactor import Redactor

CLAUDE = "claude-sonnet-4-6"
ON_BEDROCK = "us.anthropic.claude-sonnet-4-6"
HELLO = [{"role": "user", "content": "Hello"}]


@tool
def get_order(order_id: str) -> dict:
    """Look up an order."""
    return {"amount": 50}


@pytest.fixture
def case(server, monkeypatch, tmp_path):
    """Runs a block as a case's process would, in the environment that the proxy gives it."""
    for name, value in server.env().items():
        monkeypatch.setenv(name, value)
    server.script = lambda request: "Good day"
    server.verify_signatures = True
    store = CassetteStore(tmp_path / "cassettes/model/agent")

    @contextmanager
    def running(is_live):
        redactor = Redactor()
        guard = Guard(tmp_path, None, lambda unforeseen: None) if is_live else None
        context = ReplayContext(store, redactor, Origins({}, {}, []), is_live, None, "", lambda: "")
        player = Player(find_cassette(store, "A1", 0), context)
        gateway = Gateway(player, RunLimits(guard, redactor, Prices([]), 30))
        tools = gateway.tools = ToolRegistry([get_order])
        tools.transcript = gateway.transcript
        proxy = Proxy(is_live)
        try:
            with proxy.channel(tools) as channel, channel.serving(gateway, tools):
                gateway.channel = channel
                with mock.patch.dict(os.environ, proxy.environment(channel)):
                    yield gateway
        finally:
            proxy.close()
        if is_live:
            player.save("A1.json", Cassette("A1"), None, 0)

    return running


def anthropic():
    from anthropic import Anthropic

    with Anthropic().messages.stream(model=CLAUDE, max_tokens=9, messages=HELLO) as stream:
        return stream.get_final_text()


def anthropic_on_bedrock():
    from anthropic import AnthropicBedrock

    return AnthropicBedrock().messages.create(model=ON_BEDROCK, max_tokens=9, messages=HELLO).content[0].text


def anthropic_on_vertex():
    from anthropic import AnthropicVertex

    client = AnthropicVertex(access_token=KEY)
    return client.messages.create(model=CLAUDE, max_tokens=9, messages=HELLO).content[0].text


def boto3():
    from boto3 import Session

    profile = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc"
    client = Session().client("bedrock-runtime")
    reply = client.converse_stream(modelId=profile, messages=[{"role": "user", "content": [{"text": "Hi"}]}])
    deltas = [event["contentBlockDelta"] for event in reply["stream"] if "contentBlockDelta" in event]
    return "".join(delta["delta"]["text"] for delta in deltas)


def chat():
    from openai import OpenAI

    return OpenAI().chat.completions.create(model="gpt-4o", messages=HELLO).choices[0].message.content


def responses():
    from openai import OpenAI

    return OpenAI().responses.create(model="gpt-4o", input="Hello").output_text


def gemini(**options):
    from google import genai

    with genai.Client(**options) as client:
        return client.models.generate_content(model="gemini-2.5-flash", contents="Hello").text


def gemini_on_vertex():
    from google.oauth2.credentials import Credentials

    with mock.patch.dict(os.environ, GOOGLE_CLOUD_PROJECT="loopback", GOOGLE_CLOUD_LOCATION="us-east5"):
        return gemini(vertexai=True, credentials=Credentials(KEY))


def ollama():
    from ollama import Client

    return Client().chat("qwen3:4b", HELLO).message.content


SDKS = [anthropic, anthropic_on_bedrock, anthropic_on_vertex, boto3, chat, responses]
SDKS += [gemini, gemini_on_vertex, ollama]


@pytest.mark.parametrize("ask", SDKS)
def test_each_sdk_is_recorded_and_replayed(case, server, tmp_path, monkeypatch, ask):
    server.gzip = True
    with case(is_live=True) as gateway:
        assert ask() == "Good day"
    assert not server.refused
    assert [reply.text for reply in gateway.transcript.replies] == ["Good day"]
    stored = "".join(path.read_text() for path in tmp_path.rglob("*.json"))
    assert KEY not in stored
    assert gateway.channel.token not in stored

    monkeypatch.setenv("ANTHROPIC_VERTEX_BASE_URL", f"{server.url}/another/gateway")
    with case(is_live=False):
        assert KEY not in [os.environ[f"{name}_API_KEY"] for name in ("ANTHROPIC", "OPENAI", "GEMINI")]
        assert ask() == "Good day"
    assert len(server.requests) == 1


@pytest.mark.parametrize("ask", [anthropic, boto3, chat, gemini])
def test_a_miss_is_not_retried(case, server, ask):
    with (
        case(is_live=False) as gateway,
        mock.patch.object(gateway.channel.case, "is_anothers", return_value=False) as arrived,
        pytest.raises(Exception, match="no recording"),
    ):
        ask()
    assert arrived.call_count == 1
    assert isinstance(gateway.settle(None), Stale)
    assert not server.requests


@pytest.mark.parametrize("faults", [[Fault(500)], [Fault(429, retry_after=0.01)] * 4])
def test_the_sdk_retries_an_outage_and_the_proxy_waits_out_throttling(case, server, faults):
    answers = iter([*faults, "Good day"])
    server.script = lambda request: next(answers)
    with case(is_live=True) as gateway:
        assert chat() == "Good day"
    assert gateway.settle(None) is None


def test_bedrock_cannot_be_signed_without_credentials(case, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with case(is_live=True) as gateway:
        signed = {
            "authorization": "AWS4-HMAC-SHA256 Credential=own-key/20260101/us-east-1/bedrock/aws4_request"
        }
        url = os.environ["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"]
        httpx2.post(f"{url}/model/{ON_BEDROCK}/converse", json={}, headers=signed, verify=False)
    ending = gateway.settle(None)
    assert isinstance(ending, RunStopped)
    assert "for pytest itself" in str(ending)


def test_only_a_running_cases_own_paths_are_served(case, server):
    body = {"model": CLAUDE, "max_tokens": 9, "messages": HELLO}
    with case(is_live=True) as gateway, httpx2.Client(verify=False) as client:
        url = os.environ["ANTHROPIC_BASE_URL"]
        for wrong in (url.replace(gateway.channel.token, "0" * 32), f"{url}s", f"{url}/%2e%2e"):
            assert client.post(f"{wrong}/v1/messages", json=body).status_code == 404
        gateway.channel.case = None
        assert client.post(f"{url}/v1/messages", json=body).status_code == 400
    assert not server.requests
    assert not gateway.calls


def test_traces_are_never_recorded(case):
    with case(is_live=False) as gateway:
        url = os.environ["OPENAI_BASE_URL"]
        assert httpx2.post(f"{url}/traces/ingest", json={"data": []}, verify=False).status_code == 200
    assert gateway.settle(None) is None


@pytest.mark.parametrize(
    ("route", "path", "expected"),
    [
        ("anthropic_base_url", "/v1/messages", "https://api.anthropic.com"),
        ("openai_base_url", "/responses", "https://api.openai.com/v1"),
        ("gemini_api_base", "/models/m:generateContent", "https://generativelanguage.googleapis.com/v1beta"),
        ("anthropic_bedrock_base_url", "/model/m/invoke", "https://bedrock-runtime.eu-west-3.amazonaws.com"),
        (
            "anthropic_vertex_base_url",
            "/projects/p/locations/global/",
            "https://aiplatform.googleapis.com/v1",
        ),
        ("anthropic_vertex_base_url", "/p/locations/eu/", "https://aiplatform.eu.rep.googleapis.com/v1"),
        ("aiplatform.googleapis.com", "/p/locations/us-east5/", "https://us-east5-aiplatform.googleapis.com"),
        ("aiplatform.googleapis.com", "/p/locations/not.a.location/", "https://aiplatform.googleapis.com"),
    ],
)
def test_the_providers_own_endpoints(route, path, expected):
    signed = {"authorization": "AWS4-HMAC-SHA256 Credential=id/20260101/eu-west-3/bedrock/aws4_request"}
    assert endpoints()[route].default_for(path, signed) == expected


@pytest.mark.parametrize(
    ("host", "expected"),
    [("gpu", "http://gpu:11434"), (":8000", "http://127.0.0.1:8000"), ("https://gpu/", "https://gpu")],
)
def test_ollamas_host_may_be_bare(monkeypatch, host, expected):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert endpoints()["ollama_host"].configured() == expected


@pytest.mark.parametrize("prefix", ["", "mcp__sop__", "sop-"])
def test_the_suites_tools_over_mcp(case, server, prefix):
    from anthropic import Anthropic
    from mcp import Client

    server.script = lambda request: Reply(calls=[(request.tools[0], {"order_id": "A1"})])

    async def agent():
        async with Client(os.environ["SOP_MCP_URL"]) as client:
            [listed] = (await client.list_tools()).tools
            spec = {"name": prefix + listed.name, "description": listed.description}
            spec["input_schema"] = listed.input_schema
            reply = Anthropic().messages.create(model=CLAUDE, max_tokens=99, messages=HELLO, tools=[spec])
            return await client.call_tool("get_order", reply.content[0].input), await client.call_tool("nil")

    with case(is_live=True) as gateway:
        found, unknown = asyncio.run(agent())
    assert json.loads(found.content[0].text) == {"amount": 50}
    assert unknown.is_error
    asked, logged, _ = gateway.transcript.calls
    assert asked.logged
    assert (logged.tool, logged.arguments, logged.reply) == ("get_order", {"order_id": "A1"}, 0)
    assert gateway.tools.log[0] is logged
