"""The patches of HTTP libraries: what they reach, what they leave alone, and what happens if they break."""

from importlib.metadata import version

import pytest
from support.own_agents import AGENT, NONE, record_and_replay, write_agent

PASSED = {"A1": "passed", "A2": "passed"}

WITH_URLLIB3 = """
    import urllib3
    def post(body):
        return urllib3.request("POST", messages_url(), json=body, headers=headers()).json()
"""
WITH_AIOHTTP = """
    import asyncio, aiohttp
    async def ask(body):
        async with aiohttp.ClientSession() as session:
            return await (await session.post(messages_url(), json=body, headers=headers())).json()
    def post(body):
        return asyncio.run(ask(body))
"""


@pytest.mark.parametrize("client", [WITH_URLLIB3, WITH_AIOHTTP], ids=["urllib3", "aiohttp"])
def test_other_libraries_record_and_replay(project, client):
    write_agent(project, f"{client}    agent = with_post(post)")
    live = record_and_replay(project)
    assert live.statuses == PASSED
    assert live.calls == 4


def test_a_transport_in_process_is_not_recorded(project):
    source = """
        import httpx2
        transport = httpx2.MockTransport(lambda request: httpx2.Response(200, text="approve"))
        def agent(task):
            return {"decision": httpx2.Client(transport=transport).get("http://shop.invalid").text}
    """
    write_agent(project, source, cases=1)
    assert project.run(AGENT, NONE).statuses == {"A1": "passed"}


def test_what_boto3_sends_to_another_service_is_never_stored(project, server):
    source = """
        from botocore.awsrequest import AWSRequest
        from botocore.httpsession import URLLib3Session
        def agent(task):
            request = AWSRequest("POST", os.environ["ANTHROPIC_BASE_URL"] + "/credentials", data="{}")
            URLLib3Session().send(request.prepare())
            return with_post(post_with_requests)(task)
    """
    write_agent(project, source, cases=1)
    assert project.run(AGENT).statuses == {"A1": "passed"}
    assert not any(b"credentials" in data for data in project.stored().values())
    assert project.run(AGENT, NONE).statuses == {"A1": "stale"}


def breaking(*args, **kwargs):
    raise AttributeError("moved")


@pytest.mark.parametrize(
    ("target", "replacement", "mode", "library"),
    [
        ("vcr.stubs.httpx_stubs._vcr_request", breaking, "none", "httpx2"),
        ("vcr.stubs.httpx_stubs._record_responses", lambda *args: None, "missing", "httpx2"),
        ("vcr.patch.CassettePatcherBuilder._httpx2", lambda self: (), "none", "httpx2"),
        ("vcr.patch.CassettePatcherBuilder._boto3", lambda self: (), "missing", "botocore"),
        ("vcr.patch.CassettePatcherBuilder.build", breaking, "none", None),
    ],
)
def test_broken_interception_stops_the_run_once(project, monkeypatch, target, replacement, mode, library):
    write_agent(project, "agent = with_anthropic(anthropic_sdk())", cases=3)
    monkeypatch.setattr(target, replacement)
    result = project.run(AGENT, f"--sop-record={mode}", "--sop-min-tsr=0")
    assert result.ret == 1
    assert result.calls == 0
    result.assert_outcomes(failed=1)
    assert set(result.statuses.values()) == {"error"}
    named = f"{library} {version(library)}" if library else "any HTTP library"
    assert f"vcrpy {version('vcrpy')} cannot intercept {named}" in result.reasons["A1"]
