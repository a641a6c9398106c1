"""Replay holds where a real agent differs from run to run in ways that it does not control."""

import json

import pytest
from support.loopback import Reply, wire
from support.own_agents import AGENT, NONE, record_and_replay, write_agent
from support.project import MODEL

from pytest_sopbench.llm.cassettes.cassette import read_cassette
from pytest_sopbench.llm.cassettes.compact import expand
from pytest_sopbench.llm.cassettes.matching import loose_digest

APPROVE = "<decision>approve</decision>"


def anthropic(ids, results):
    calls = [{"type": "tool_use", "id": id, "name": "f", "input": {"n": n}} for n, id in enumerate(ids)]
    blocks = [{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in results]
    blocks[-1]["cache_control"] = {"type": "ephemeral"}
    turns = [{"role": "assistant", "content": calls}, {"role": "user", "content": blocks}]
    return "/v1/messages", {"messages": turns}


def chat(ids, results):
    calls = [{"id": id, "function": {"name": "f", "arguments": f'{{"n": {n}}}'}} for n, id in enumerate(ids)]
    turns = [{"role": "tool", "tool_call_id": id, "content": text} for id, text in results]
    return "/v1/chat/completions", {"messages": [{"role": "assistant", "tool_calls": calls}, *turns]}


def converse(ids, results):
    calls = [{"toolUse": {"toolUseId": id, "name": "f", "input": {"n": n}}} for n, id in enumerate(ids)]
    blocks = [{"toolResult": {"toolUseId": id, "content": [{"text": text}]}} for id, text in results]
    turns = [{"role": "assistant", "content": calls}, {"role": "user", "content": blocks}]
    return "/model/m/converse", {"messages": turns}


def responses(ids, results):
    items = [{"type": "function_call", "call_id": id, "name": "f", "arguments": "{}"} for id in ids]
    items += [{"type": "function_call_output", "call_id": id, "output": text} for id, text in results]
    return "/v1/responses", {"input": items}


def gemini(ids, results):
    calls = [{"functionCall": {"id": id, "name": "f", "args": {"n": n}}} for n, id in enumerate(ids)]
    parts = [{"functionResponse": {"id": id, "name": "f", "response": {"r": text}}} for id, text in results]
    turns = [{"role": "model", "parts": calls}, {"role": "user", "parts": parts}]
    return "/v1beta/models/m:generateContent", {"contents": turns}


@pytest.mark.parametrize("request_of", [anthropic, chat, converse, responses, gemini])
@pytest.mark.parametrize(
    ("ids", "results", "same"),
    [
        ("ab", [("b", "two"), ("a", "one")], True),
        ("xy", [("x", "one"), ("y", "two")], True),
        ("yx", [("x", "two"), ("y", "one")], True),
        ("ab", [("a", "two"), ("b", "one")], False),
        ("ab", [("a", "one"), ("b", "three")], False),
        ("ab", [("a", "one")], False),
    ],
)
def test_ids_and_the_order_of_results_make_no_difference(request_of, ids, results, same):
    recorded = loose_digest("POST", *request_of("ab", [("a", "one"), ("b", "two")]))
    assert recorded is not None
    assert (loose_digest("POST", *request_of(ids, results)) == recorded) is same


def test_results_with_no_id_are_paired_by_their_order():
    one = loose_digest("POST", *gemini(["", ""], [("", "one"), ("", "two")]))
    assert loose_digest("POST", *gemini(["", ""], [("", "two"), ("", "one")])) != one


INVENTING = """
    import uuid, requests
    def agent(task):
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        def ask(messages):
            body = {"model": "gpt-4o", "messages": messages, "tools": task.tools.openai_specs}
            key = "Bearer " + headers()["x-api-key"]
            reply = requests.post(url, json=body, headers={"authorization": key})
            return reply.json()["choices"][0]["message"]
        messages = [{"role": "system", "content": task.sop}, {"role": "user", "content": task.prompt}]
        calls = [call | {"id": uuid.uuid4().hex} for call in ask(messages)["tool_calls"]]
        messages.append({"role": "assistant", "tool_calls": calls})
        for call in calls[:: 1 if os.path.exists("orders/cassettes") else -1]:
            result = call["function"]["arguments"]
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        return ask(messages)["content"]
"""


def test_invented_ids_and_another_order_replay_but_an_edited_prompt_does_not(project, server):
    write_agent(project, INVENTING, cases=1)
    server.call_ids = False
    calls = [("get_order", {"order_id": "A1"}), ("get_order", {"order_id": "A2"})]
    server.script = lambda request: APPROVE if request.turn else Reply(calls=calls)
    live = record_and_replay(project)
    assert live.statuses == {"A1": "passed"}
    assert [call["arguments"]["order_id"] for call in live.report["results"][0]["calls"]] == ["A1", "A2"]
    for path in [project.path / "orders/sop.md", *project.stored()]:
        path.write_text(path.read_text().replace("100 or less", "150 or less"))
    assert project.run(AGENT, NONE).statuses == {"A1": "stale"}


@pytest.mark.parametrize(
    "fetch",
    [
        "requests.post(url)",
        "httpx2.post(url, follow_redirects=True)",
        "with_aiohttp(url)",
    ],
)
def test_a_redirect_and_a_link_are_followed_in_replay(project, server, fetch):
    source = f"""
        import aiohttp, asyncio, httpx2, requests, types
        async def fetch(url):
            async with aiohttp.ClientSession() as session, session.post(url) as response:
                data = await response.json()
                links = {{str(name): {{"url": str(link["url"])}} for name, link in response.links.items()}}
                return types.SimpleNamespace(json=lambda: data, links=links)
        def with_aiohttp(url): return asyncio.run(fetch(url))
        def agent(task):
            url = os.environ["ANTHROPIC_BASE_URL"] + "/old"
            url = {fetch}.links["next"]["url"]
            return {fetch}.json()
    """
    write_agent(project, source, cases=1)
    signed = "/page2?signature=very-secret-signature"
    link = {"link": f'<{server.url}{signed}>; rel="next"'}
    server.answer_with("/old", lambda body: wire.Response(b"", 301, headers={"location": "/new"}))
    server.answer_with("/new", lambda body: wire.Response(b"{}", headers=link))
    server.answer_with(signed, lambda body: {"decision": "approve"})
    assert record_and_replay(project).statuses == {"A1": "passed"}
    assert not any(b"very-secret" in data for data in project.stored().values())


def test_traces_are_neither_recorded_nor_a_cause_of_stale(project, server):
    source = """
        import threading, uuid, requests
        def upload():
            requests.post(os.environ["OPENAI_BASE_URL"] + "/traces/ingest", json={"id": uuid.uuid4().hex})
        def agent(task):
            exporter = threading.Thread(target=upload)
            exporter.start()
            exporter.join()
            return with_post(post_with_requests)(task)
    """
    write_agent(project, source, cases=1)
    server.answer_with("/v1/traces/ingest", lambda body: {})
    live = record_and_replay(project)
    assert live.statuses == {"A1": "passed"}
    assert live.calls == 3
    assert not any(b"traces" in data for data in project.stored().values())


def test_reading_a_services_logs_is_no_upload_of_traces(project, server):
    source = """
        import requests
        def agent(task):
            return requests.get(os.environ["OPENAI_BASE_URL"] + "/logs").json()
    """
    write_agent(project, source, cases=1)
    server.answer_with("/v1/logs", lambda body: {"decision": "approve"})
    assert record_and_replay(project).statuses == {"A1": "passed"}


QUOTES_THE_TICKET = """
    def quotes_the_ticket(case, episode):
        [ticket] = episode.state["tickets"]
        assert ticket in episode.answer
"""
NEW_TICKET = '''
@tool(volatile=VOLATILE)
def open_ticket(ctx: Context) -> dict:
    """Open a ticket."""
    ticket = "T-1" + __import__("uuid").uuid4().hex
    ctx.state["tickets"] = {ticket: "open"}
    return {"ticket": ticket}
'''


@pytest.mark.parametrize(("volatile", "options"), [(True, []), (False, [r"--sop-mask=T-\w+"])])
def test_a_new_id_that_the_reply_quotes_gives_one_verdict(project, server, volatile, options):
    project.suite(cases=1, toml='checks = ["checks.py"]\n')
    (project.path / "orders/reference.py").unlink()
    project.write("orders/checks.py", QUOTES_THE_TICKET)
    project.edit("orders/tools.py", "@tool\n", NEW_TICKET.replace("VOLATILE", str(volatile)) + "@tool\n")

    def script(request):
        if not request.results:
            return Reply(calls=[("open_ticket", {})])
        return f"Your ticket is {json.loads(request.results[0])['ticket']}. {APPROVE}"

    server.script = script
    live = project.run(MODEL, *options)
    assert live.statuses == {"A1": "passed"}
    assert project.run(MODEL, NONE, *options).report == live.report


@pytest.mark.parametrize(
    "where", ["[Message('user', text)]", "[Message('system', text), Message('user', 'Go')]"]
)
def test_a_growing_prompt_is_stored_in_linear_space(project, server, where):
    source = f"""
        from pytest_sopbench import Message
        def agent(task):
            notes = ""
            for step in range(30):
                notes += f"note {{step:03}} " * 110
                text = task.sop + notes + "What now?"
                reply = task.model.complete({where})
            return reply.text
    """
    write_agent(project, source, cases=1)
    server.script = lambda request: APPROVE
    assert project.run(AGENT, MODEL).statuses == {"A1": "passed"}
    # Whole, the 30 prompts would take 470 KB.
    assert sum(map(len, project.stored().values())) < 70_000
    [path] = project.cassettes()
    bodies = expand(read_cassette(path).interactions, path.parents[2] / "shared")
    assert bodies == [request.body for request in server.requests]
