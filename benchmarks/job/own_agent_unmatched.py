"""The least that the agent with its own client can cost: it is handed its replies in order, unmatched."""

import json
from pathlib import Path

import desk
import httpx2
from own_agent import decide

TOOLS = {each.__name__: each for each in desk.TOOLS}


def test_refund(row, monkeypatch):
    cassette = json.loads(Path(f"cassettes/own_agent_cases/test_refund[{row['case']}].json").read_bytes())
    replies = (each["response"]["body"]["string"] for each in cassette["interactions"])

    def handle_request(transport, request):
        return httpx2.Response(200, headers={"content-type": "application/json"}, text=next(replies))

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", handle_request)
    answer = decide(row, lambda name, arguments: TOOLS[name](**arguments))
    assert desk.decision_in(answer) == row["decision"]
