"""Replies in the shapes that real servers send, beyond those of the providers' own examples."""

import pytest

from pytest_sopbench.core.messages import Message, ToolCall
from pytest_sopbench.llm.dialect import Tokens
from pytest_sopbench.llm.dialects import read_reply, read_request, recognise

USAGE = {"prompt_tokens": 7, "completion_tokens": 3}
TOOL = {"name": "get_order"}
LEGACY_CALL = {"function_call": {"name": "get_order", "arguments": '{"id": 1}'}}


def chunk(reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}


def converse(*blocks):
    return {"output": {"message": {"content": list(blocks)}}, "stopReason": "end_turn"}


def response(*items):
    return {"object": "response", "status": "completed", "output": list(items)}


def said(text, phase=None):
    return {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]}


@pytest.mark.parametrize(
    "body", [{"choices": [{"message": LEGACY_CALL}]}, [chunk(**LEGACY_CALL), chunk("function_call")]]
)
def test_a_legacy_function_call_is_a_call(body):
    reply = read_reply(body)
    assert reply.message.calls == (ToolCall("", "get_order", {"id": 1}),)
    assert reply.former_reading == Message("assistant")


def test_cited_text_is_text():
    reply = read_reply(converse({"text": "It is "}, {"citationsContent": {"content": [{"text": "due."}]}}))
    assert reply.message.text == "It is due."
    assert reply.former_reading.text == "It is "


def test_a_tool_that_bedrock_runs_itself_is_not_the_agents_call():
    use = {"toolUseId": "1", "name": "nova_code_interpreter", "input": {}, "type": "server_tool_use"}
    reply = read_reply(converse({"toolUse": use}))
    assert reply.message.calls == ()
    assert reply.former_reading.calls == (ToolCall("1", "nova_code_interpreter", {}),)


def test_commentary_is_left_out_of_a_final_answer():
    reply = read_reply(response(said("Checking. ", "commentary"), said("Approved.", "final_answer")))
    assert reply.message.text == "Approved."
    assert reply.former_reading.text == "Checking. Approved."


def test_commentary_by_itself_is_kept():
    assert read_reply(response(said("Checking.", "commentary"))).message.text == "Checking."


@pytest.mark.parametrize(
    "body",
    [
        response({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}),
        [chunk(refusal="No."), chunk("stop")],
    ],
)
def test_a_refusal_is_one(body):
    reply = read_reply(body)
    assert reply.message.stop == "refusal"
    assert reply.former_reading.stop == "end"


def test_groqs_stream_has_its_usage_in_a_field_of_its_own():
    reply = read_reply([chunk(content="a"), chunk("stop") | {"x_groq": {"usage": USAGE}}])
    assert reply.tokens == Tokens(input=7, output=3)


def test_thinking_that_is_only_in_the_total_is_output():
    body = {"choices": [{"message": {"content": "a"}}], "usage": USAGE | {"total_tokens": 50}}
    assert read_reply(body).tokens == Tokens(input=7, output=43)


def test_what_geminis_own_tools_read_is_input():
    usage = {"promptTokenCount": 7, "toolUsePromptTokenCount": 100, "thoughtsTokenCount": 3}
    body = {"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage}
    assert read_reply(body).tokens == Tokens(input=107, output=3)


def test_a_stream_with_no_finish_reason_is_whole_if_its_usage_came():
    assert read_reply([chunk(content="a"), {"choices": [], "usage": USAGE}]).message.text == "a"


def test_a_stream_that_broke_off_is_no_reply_though_each_chunk_counts_tokens():
    assert read_reply([chunk(content="a") | {"usage": USAGE}]) is None


def test_a_streams_content_may_be_a_list():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    events = [chunk(content=[thinking, {"type": "text", "text": "a"}]), chunk("stop", content="b")]
    assert read_reply(events).message.text == "ab"


def test_a_malformed_call_may_end_a_stream():
    assert (
        read_reply([chunk(content="a"), {"error": {"code": "tool_use_failed"}}]).message.stop == "malformed"
    )


def test_any_other_error_in_a_stream_leaves_no_reply():
    assert read_reply([chunk("stop", content="a"), {"error": {"code": 502}}]) is None


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/responses", {"input": [{"type": "additional_tools", "role": "developer", "tools": [TOOL]}]}),
        ("/models/gemini-3:generateContent", {"contents": [], "tools": {"function_declarations": [TOOL]}}),
    ],
)
def test_tools_are_found_wherever_real_clients_put_them(path, body):
    assert [spec.name for spec in read_request(path, body).tools] == ["get_order"]


def test_claude_on_vertex_is_a_model_call():
    path = "/v1/projects/p/locations/l/publishers/anthropic/models/claude-sonnet-4-6:rawPredict"
    assert recognise(path, {"messages": []})[1].model(path, {}) == "claude-sonnet-4-6"


@pytest.mark.parametrize("second_index", [0, 1])
def test_streamed_calls_are_told_apart_by_their_ids_too(second_index):
    pieces = [
        {"index": 0, "id": "a", "function": {"name": "get_order", "arguments": "{}"}},
        {"index": second_index, "id": "b", "function": {"name": "refund", "arguments": '{"id"'}},
        {"index": second_index, "id": "b", "function": {"arguments": ": 1}"}},
    ]
    reply = read_reply([*(chunk(tool_calls=[piece]) for piece in pieces), chunk("tool_calls")])
    assert reply.message.calls == (ToolCall("a", "get_order", {}), ToolCall("b", "refund", {"id": 1}))
