"""What a result in the traffic says of its call."""

import json

import pytest

from pytest_sopbench.core.messages import Message, ToolCall
from pytest_sopbench.core.transcript import AskedCall
from pytest_sopbench.runner.own_agent import call_in_traffic


def call_with(text):
    return call_in_traffic(AskedCall(ToolCall("1", "check", {}), 0, Message("tool", text)), None)


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("{'flagged': False, 'note': None, 'ids': (1, 2)}", {"flagged": False, "note": None, "ids": [1, 2]}),
        ("[{'name': \"O'Neil\"}]", [{"name": "O'Neil"}]),
        ("False", False),
        ("{'error': None}", {"error": None}),
        ('{"status": "success", "errors_seen": 0}', {"status": "success", "errors_seen": 0}),
        ("[urgent] call back", "[urgent] call back"),
        ("[print('never run')]", "[print('never run')]"),
        ("{[1]: 2}", "{[1]: 2}"),
        ("The tool shop is open.", "The tool shop is open."),
    ],
)
def test_a_result_is_read_as_json_or_as_python_prints_it(text, result):
    call = call_with(text)
    assert call.result == result
    assert call.succeeded


def test_a_result_that_is_nested_too_deeply_stays_text():
    assert call_with("[" * 100_000).result == "[" * 100_000


@pytest.mark.parametrize(
    "text",
    [
        "{'error': 'no such order'}",
        "{'error': 'too late', 'closed': datetime.date(2026, 1, 2)}",
        json.dumps({"status": "error", "message": "no such order"}),
        json.dumps({"error_message": "no such order"}),
        json.dumps({"content": [], "isError": True}),
        "An error occurred while running the tool.",
        "Tool execution was not approved.",
        "Tool 'check' not found.",
        "Multiple handoffs detected, ignoring this one.",
        "The tool call was denied.",
        "Tool not executed - a final result was already processed.",
        "Unknown tool: check",
        "Tool cancelled by hook",
        "Error executing tool check",
        "Tool 'check' failed after 3 attempts",
        "Tool call limit exceeded.",
        "User rejected the tool call",
        "Invalid input for tool check",
        "Tool call execution denied.",
    ],
)
def test_a_failure_is_no_success(text):
    call = call_with(text)
    assert not call.succeeded
    assert call.error


def test_a_tool_that_timed_out_may_have_run():
    call = call_with("Tool 'check' timed out after 5 seconds.")
    assert not call.succeeded
    assert not call.error


ENVELOPES = {
    "MCP block": lambda text: [{"type": "text", "text": text}],
    "Strands": lambda text: [{"text": text}],
    "MCP result": lambda text: {"content": [{"type": "text", "text": text}], "isError": False},
    "Vercel": lambda text: {"name": "check", "content": text},
}
MAY_BE_ENVELOPES = {
    "LiteLLM": lambda text: {"content": text},
    "two blocks": lambda text: [{"text": "Checked."}, {"text": text}],
}


@pytest.mark.parametrize("kind", ENVELOPES)
def test_a_result_is_read_inside_its_envelope(kind):
    call = call_with(json.dumps(ENVELOPES[kind]('{"flagged": false}')))
    assert call.succeeded
    assert call.result == {"flagged": False}


@pytest.mark.parametrize("failure", ["Error: down", '{"error": "down"}'])
@pytest.mark.parametrize("kind", ENVELOPES | MAY_BE_ENVELOPES)
def test_an_envelope_hides_no_failure(kind, failure):
    assert not call_with(json.dumps((ENVELOPES | MAY_BE_ENVELOPES)[kind](failure))).succeeded


@pytest.mark.parametrize(
    "result",
    [{"content": "Terms."}, {"name": "terms.md", "content": "Terms."}, [{"id": 1, "text": "A note."}], [1]],
)
def test_a_tools_own_data_is_no_envelope(result):
    assert call_with(json.dumps(result)).result == result
