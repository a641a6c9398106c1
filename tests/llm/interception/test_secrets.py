"""Keys and the user's own secrets, from an agent's own client."""

import json

import pytest
from support.loopback import Fault
from support.own_agents import AGENT, NONE, hello, record_and_replay, write_agent
from support.project import order_of

from pytest_sopbench.llm.cassettes.cassette import read_cassette
from pytest_sopbench.llm.dialects.chat import ChatDialect
from pytest_sopbench.llm.http import from_http
from pytest_sopbench.llm.redactor import Redactor
from pytest_sopbench.llm.request import Request

SECRET = "open/sesame+4711"
URL = "https://models.invalid/v1/messages"
STREAMING = [
    "with_anthropic(anthropic_sdk(), stream=True)",
    "with_anthropic(anthropic_sdk('AnthropicBedrock'), True, ON_BEDROCK)",
    "with_openai(openai_sdk('AsyncOpenAI'), stream=True)",
    "with_converse(boto3_sdk(), stream=True)",
]


def said_in(path):
    """Replies as text, since a secret could hide in base64 or between the events of a stream."""
    said = []
    for interaction in read_cassette(path).interactions:
        response = interaction.response
        said.append(f"{response.content!r} {response.data()} {response.reply()}")
    return " ".join(said)


@pytest.mark.parametrize(
    "post",
    [
        "post_with_requests(body, '?' + urllib.parse.urlencode({'key': KEY}))",
        "post_with_requests({**body, 'metadata': {'api_key': KEY}})",
    ],
    ids=["url", "body"],
)
def test_a_key_is_in_no_file_and_no_output(project, server, monkeypatch, post):
    source = f"import urllib.parse\nKEY = os.environ['MINE']\nagent = with_post(lambda body: {post})"
    write_agent(project, source, cases=3)
    monkeypatch.setenv("MINE", SECRET)
    replies = {"A1": f"<decision>{SECRET}</decision>", "A2": Fault(400, f"{'x' * 262} {SECRET} is bad")}
    server.script = lambda request: replies.get(order_of(request), Fault(401, f"{request.path} {SECRET}"))
    result = project.run(AGENT, "--sop-markdown=out.md", "--sop-html=out.html", "--junitxml=out.xml")
    assert result.statuses == {"A1": "wrong", "A2": "error", "A3": "error"}
    assert "sesam" not in result.text
    assert [
        path for path in project.path.rglob("*") if path.is_file() and b"sesam" in path.read_bytes()
    ] == []
    monkeypatch.setenv("MINE", "another-key")
    assert project.run(AGENT, NONE).reasons["A1"] == result.reasons["A1"]


@pytest.mark.parametrize("agent", [*STREAMING, "with_post(post_with_requests)"])
def test_redacted_text_is_not_stored_and_the_agent_still_gets_it(project, agent):
    write_agent(project, f"agent = {agent}")
    project.write("orders/suite.toml", 'id = "case"\ninputs = ["order_id"]\noutputs = ["decision"]')
    project.write("orders/cases.csv", "case,order_id,amount,decision\nfirst,123-45-6789,50,approve\n")
    live = record_and_replay(project, r"--sop-redact=\d{3}-\d\d-\d{4}")
    assert live.statuses == {"first": "passed"}
    assert not any(b"123-45" in data for data in project.stored().values())
    said = said_in(project.cassettes()[0])
    assert ("[redacted-1]" in said, "6789" in said) == (True, False)


@pytest.mark.parametrize("agent", [*STREAMING[2:], "with_anthropic(anthropic_sdk())"])
def test_live_and_replay_agree_on_what_the_model_made_up(project, server, agent):
    source = f"inner = {agent}\n" + (
        "from pytest_sopbench.core.awaiting import resolved\n"
        "agent = lambda task: {'decision': 'deny' if '6789' in resolved(inner(task)) else 'approve'}"
    )
    write_agent(project, source, cases=1)
    server.script, server.gzip = lambda request: "Her number is 123-45-6789, I believe.", True
    assert record_and_replay(project, r"--sop-redact=\d{3}-\d\d-\d{4}").statuses == {"A1": "passed"}


def test_a_mask_hides_a_date_but_no_other_change(project):
    write_agent(project, f"agent = {STREAMING[0]}", cases=1)
    project.edit("orders/sop.md", "# Small", "Today is 2031-01-01.\n# Small")
    mask = r"--sop-mask=\d{4}-\d\d-\d\d"
    project.run(AGENT, mask)
    project.edit("orders/sop.md", "2031-01-01", "2031-02-02")
    assert project.run(AGENT, mask, NONE).statuses == {"A1": "passed"}
    project.edit("orders/sop.md", "100", "90")
    assert project.run(AGENT, mask, NONE).statuses == {"A1": "stale"}


def test_a_pattern_may_match_inside_a_digest(project):
    write_agent(project, "agent = with_post(post_with_requests)", cases=1)
    assert record_and_replay(project, "--sop-redact=[0-9a-f]{20}").statuses == {"A1": "passed"}


def test_a_mask_never_hides_the_model():
    privacy = Redactor(masks=[r"\d{4}-\d\d-\d\d"])
    models = ["gpt-4o-2024-05-13", "gpt-4o-2024-08-06"]
    requests = [
        Request.of("POST", "/v1/chat/completions", hello(model=each), ChatDialect()) for each in models
    ]
    assert [privacy.masked(each).model for each in requests] == models


def test_a_tools_arguments_are_redacted_whatever_they_are_called():
    arguments = {"id": "4711", "data": "4711", "signature": "4711"}
    block = {"type": "tool_use", "id": "toolu_4711", "input": arguments}
    hidden = Redactor(redactions=["4711"]).scrub_data(block)
    assert hidden == {**block, "input": dict.fromkeys(arguments, "[redacted]")}


def test_a_secret_that_a_message_cut_short_is_redacted():
    privacy = Redactor()
    privacy.learn([SECRET])
    assert privacy.scrub(f"bad key {SECRET[:11]}...") == "bad key [redacted]..."


@pytest.mark.parametrize(
    ("headers", "secrets"),
    [
        ({"Authorization": f"bearer {SECRET}", "Idempotency-Key": "new-every-time"}, {SECRET}),
        (
            {"Authorization": b"AWS4-HMAC-SHA256 Credential=THEKEYSID/20310101/x, Signature=f00"},
            {"THEKEYSID"},
        ),
    ],
)
def test_only_lasting_credentials_are_remembered(headers, secrets):
    assert from_http("POST", URL, headers, json.dumps(hello()))[1] == secrets


def test_paging_and_sorting_are_content_not_credentials():
    request, secrets = from_http("GET", "https://shop.invalid/x?page_token=0123456789&sort_key=a", {}, None)
    assert (request.path, secrets) == ("/x?page_token=0123456789&sort_key=a", set())


def test_region_and_account_are_not_matched_or_stored():
    path = "/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A{}%3Ainference-profile%2Fx/converse"
    one, _ = from_http("POST", "https://east.invalid" + path.format("1" * 12), {}, "{}")
    other, _ = from_http("POST", "https://west.invalid" + path.format("2" * 12), {}, "{}")
    assert (one, "1111" in one.uri) == (other, False)


@pytest.mark.parametrize(
    ("url", "body", "is_model_call", "has_known_reply"),
    [
        ("/v1/messages", hello(), True, True),
        ("/v1/messages", {"to": "+1555", "text": "Your parcel is late"}, False, False),
        ("/model/meta.llama3/invoke", {"prompt": "Hello"}, True, False),
    ],
)
def test_a_path_alone_does_not_say_what_will_answer(url, body, is_model_call, has_known_reply):
    request, _ = from_http("POST", f"https://any.invalid{url}", {}, json.dumps(body))
    assert (request.is_model_call, request.has_known_reply) == (is_model_call, has_known_reply)
