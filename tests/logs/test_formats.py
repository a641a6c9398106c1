"""Every format gives the same conversation, or says what it lacks."""

import json
import random

import pytest
from support.logs import SAMPLES, called, refund, said, user, write_lines

from pytest_sopbench.loaders.logs.grouping import read_logs

GOOD = [
    "user: Refund order A1",
    "get_order {'order_id': 'A1'}",
    'tool: {"status":"delivered"}',
    "assistant: Shall I refund it?",
    "user: Yes",
    "issue_refund {'order_id': 'A1'}",
    'tool: {"refunded":true}',
    "assistant: It takes 5 to 7 days.",
]
BAD = [line.replace("A1", "B2") for line in (GOOD[0], *GOOD[3:])]


def story(conversation):
    """The conversation as lines, or its gap."""
    if conversation.gap:
        return conversation.gap
    lines = []
    for message in conversation.transcript.messages:
        if message.text:
            text = message.text.replace(": ", ":") if message.role == "tool" else message.text
            lines.append(f"{message.role}: {text}")
        lines += [f"{call.name} {call.arguments}" for call in message.calls]
    return lines


@pytest.fixture
def stories(tmp_path):
    def stories(records):
        return list(map(story, read_logs([write_lines(tmp_path / "log.jsonl", records)])))

    return stories


def sample(name):
    return (SAMPLES / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()


def rewritten(write_text, write_call, write_result):
    """The good conversation in another format."""
    turns = []
    for turn in refund():
        if turn["role"] == "tool":
            turns.append(write_result(turn["tool_call_id"], turn["content"]))
        elif turn["content"]:
            turns.append(write_text(turn["role"], turn["content"]))
        else:
            call = turn["tool_calls"][0]
            turns.append(write_call(call["id"], call["function"]["name"], {"order_id": "A1"}))
    return turns


ANTHROPIC = rewritten(
    lambda role, text: {"role": role, "content": [{"type": "text", "text": text}]},
    lambda key, name, given: said([{"type": "tool_use", "id": key, "name": name, "input": given}]),
    lambda key, text: user([{"type": "tool_result", "tool_use_id": key, "content": text}]),
)
CONVERSE = rewritten(
    lambda role, text: {"role": role, "content": [{"text": text}]},
    lambda key, name, given: said([{"toolUse": {"toolUseId": key, "name": name, "input": given}}]),
    lambda key, text: user([{"toolResult": {"toolUseId": key, "content": [{"json": json.loads(text)}]}}]),
)
RESPONSES = rewritten(
    lambda role, text: {"type": "message", "role": role, "content": [{"type": "output_text", "text": text}]},
    lambda key, name, given: {"type": "function_call", "call_id": key, "name": name, "arguments": given},
    lambda key, text: {"type": "function_call_output", "call_id": key, "output": text},
)
GEMINI = rewritten(
    lambda role, text: {"role": role.replace("assistant", "model"), "parts": [{"text": text}]},
    lambda key, name, given: {"role": "model", "parts": [{"functionCall": {"name": name, "args": given}}]},
    lambda key, text: {
        "role": "user",
        "parts": [{"functionResponse": {"name": key.partition("-")[0], "response": json.loads(text)}}],
    },
)
LANGCHAIN = rewritten(
    lambda role, text: {"type": {"user": "human", "assistant": "ai"}[role], "data": {"content": text}},
    lambda key, name, given: {
        "type": "ai",
        "content": "",
        "tool_calls": [{"id": key, "name": name, "args": given}],
    },
    lambda key, text: {"type": "tool", "content": json.loads(text), "tool_call_id": key},
)


def model_calls(turns):
    """Each request's messages, with the reply."""
    return [(turns[:index], turn) for index, turn in enumerate(turns) if turn.get("role") == "assistant"]


def completion(message, reason="stop"):
    return {"choices": [{"message": message, "finish_reason": reason}]}


def requests(turns, **fields):
    return [
        {"request": {"messages": history}, "response": completion(reply), **fields}
        for history, reply in model_calls(turns)
    ]


def bedrock_records():
    records = []
    for second, (history, reply) in enumerate(model_calls(CONVERSE)):
        record = {"schemaType": "ModelInvocationLog", "timestamp": f"2026-01-05T10:00:0{second}Z"}
        record["input"] = {"inputBodyJson": {"messages": history}}
        record["output"] = {"outputBodyJson": {"output": {"message": reply}, "stopReason": "end_turn"}}
        records.append(record)
    return records


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("genai_chat", [GOOD, BAD]),
        ("genai_anthropic", [GOOD]),
        ("openinference_chat", [GOOD, BAD]),
        ("openinference_anthropic", [GOOD]),
        ("openinference_responses", [GOOD]),
        ("openinference_dropped", [GOOD]),
        ("langsmith_langchain", [GOOD]),
    ],
)
def test_what_the_instrumentation_wrote_is_read_in_any_order_of_lines(stories, name, expected):
    lines = sample(name)
    assert stories(lines) == expected
    random.Random(1).shuffle(lines)
    assert stories(lines) == expected


@pytest.mark.parametrize(
    ("lines", "advice"),
    [
        (sample("genai_no_content"), "CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"),
        (sample("genai_responses"), "Set gen_ai.conversation.id"),
        (sample("openinference_hidden"), "OPENINFERENCE_HIDE_"),
        (sample("openinference_dropped")[-1:], "first messages were dropped"),
        (sample("openinference_responses")[2:], "continues a response that is not in the log"),
    ],
    ids=["no content", "unlinked", "hidden", "dropped", "chained"],
)
def test_spans_that_lack_something_say_how_to_capture_it(stories, lines, advice):
    assert {advice in found for found in stories(lines)} == {True}


def test_a_conversation_id_joins_chained_responses(stories):
    attribute = (
        '"attributes":[{"key":"gen_ai.conversation.id","value":{"stringValue":"A1"}},{"key":"gen_ai.op'
    )
    lines = [line.replace('"attributes":[{"key":"gen_ai.op', attribute) for line in sample("genai_responses")]
    assert stories(lines) == [GOOD]


def test_a_span_that_was_exported_twice_counts_once(stories):
    assert stories(sample("openinference_chat") * 2) == [GOOD, BAD]


def test_a_lost_span_is_made_up_for_by_the_next_request(stories):
    lines = sample("openinference_chat")[:4]
    assert stories([lines[0], lines[3]]) == [GOOD]


def test_the_older_numbered_keys_inside_a_span_without_content(stories):
    def span(key, parent, attributes):
        pairs = [{"key": name, "value": {"stringValue": value}} for name, value in attributes.items()]
        span = {"traceId": "t", "spanId": key, "parentSpanId": parent, "attributes": pairs}
        return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}

    content = {
        "gen_ai.request.model": "m",
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": "Refund order A1",
        "gen_ai.completion.0.tool_calls.0.name": "get_order",
        "gen_ai.completion.0.tool_calls.0.arguments": '{"order_id": "A1"}',
    }
    spans = [span("inner", "outer", content), span("outer", "", {"gen_ai.operation.name": "chat"})]
    assert stories(spans) == [GOOD[:2]]


@pytest.mark.parametrize(
    "record",
    [
        refund(),
        {"messages": [{"role": "system", "content": "Be brief."}, *refund()]},
        {"system": "Be brief.", "messages": refund()},
        {"messages": ANTHROPIC},
        {"messages": CONVERSE},
        {"input": RESPONSES},
        {"contents": GEMINI},
        {"messages": LANGCHAIN},
        {"data": [{"traj": refund()}]},
        {"messages": refund()[:-1], "response": completion(refund()[-1])},
    ],
)
def test_message_lists(stories, record):
    assert stories([record]) == [GOOD]


def test_requests_of_two_conversations_are_told_apart_by_their_histories(stories):
    good, bad = requests(refund()), requests(refund("B2", look_up=False))
    assert stories([good[0], bad[0], bad[1], good[1], good[2], bad[2], good[3]]) == [GOOD, BAD]


def test_conversations_that_are_alike_stay_two(stories):
    assert stories(requests(refund()) * 2) == [GOOD, GOOD]


def test_a_retried_request_counts_once(stories):
    first, second, third, last = requests(refund())
    failed = {"request": third["request"], "response": {"error": {"message": "overloaded"}}}
    assert stories([first, second, failed, third, last]) == [GOOD]


@pytest.mark.parametrize(
    "parts", [(slice(4), slice(4, None)), (slice(3), slice(None))], ids=["turns", "growing"]
)
def test_lines_with_one_conversation_id_are_joined(stories, parts):
    assert stories([{"thread_id": "A1", "messages": refund()[part]} for part in parts]) == [GOOD]


def test_a_call_that_is_repeated_under_one_id_counts_twice(stories):
    again = called("issue_refund", {}, "call_0", order_id="A1")
    [found] = stories(requests([user("Refund it"), *again, *again, said("Done")]))
    assert found.count("issue_refund {'order_id': 'A1'}") == 2


def test_bedrocks_records_are_ordered_by_time(stories):
    assert stories(reversed(bedrock_records())) == [GOOD]


def test_a_bedrock_record_without_a_body(stories):
    record = bedrock_records()[0] | {"input": {"inputBodyS3Path": "s3://logs/1"}}
    assert "has no body" in stories([record])[0]


@pytest.mark.parametrize("layout", ["export", "download"])
def test_langfuse(stories, layout):
    offered = {"role": "tool", "content": {"type": "function", "function": {"name": "get_order"}}}
    rows = []
    for second, (history, reply) in enumerate(model_calls(refund())):
        row = {"id": f"o{second}", "type": "GENERATION", "input": json.dumps([*history, offered])}
        time = f"2026-01-05 10:00:0{second}.000"
        if layout == "export":
            row |= {"trace_id": f"t{second}", "session_id": "A1", "start_time": time}
        else:
            row |= {"traceId": "t", "startTime": time}
        rows.insert(0, row | {"output": reply})
    assert stories(rows if layout == "export" else [{"trace": {}, "observations": rows}]) == [GOOD]


def test_langsmiths_session_is_not_the_conversation(stories):
    runs = []
    for turns in (refund(), refund("B2", look_up=False)):
        run = {"run_type": "llm", "session_id": "project", "inputs": {"messages": turns[:-1]}}
        runs.append(run | {"outputs": completion(turns[-1])})
    assert stories(runs) == [GOOD, BAD]


@pytest.mark.parametrize(
    ("turns", "gap"),
    [
        ([user("Hi"), {"role": "bot", "content": "A voucher"}], "unknown role or type 'bot'"),
        ([user("Hi"), said([{"type": "tool-call", "toolName": "x"}])], "unknown type 'tool-call'"),
        ([user("Hi"), said("") | {"toolCalls": [{"name": "x"}]}], "unknown key 'toolCalls'"),
        ([user("Hi"), {"role": "assistant", "text": "A voucher"}], "has no content"),
        ([user("Hi"), said(5)], "no text where text is due"),
        ([{"type": "item_reference", "id": "x"}, said("Hi")], "'item_reference'"),
        (refund()[2:], "result without the call"),
        ([user("Hi")], "no reply"),
    ],
)
def test_nothing_that_may_matter_is_skipped(stories, turns, gap):
    assert gap in stories([{"messages": turns}])[0]


def test_a_trace_with_a_tool_and_no_model_call_is_not_dropped(stories):
    runs = [{"run_type": kind, "trace_id": kind, "name": "issue_refund"} for kind in ("chain", "tool")]
    assert stories(runs) == ["it holds no reply of the agent"]


def test_an_id_of_the_wrong_kind_costs_only_its_record(stories):
    run = {"run_type": "llm", "inputs": {"messages": refund()[:-1]}, "outputs": refund()[-1]}
    bad, numbered = stories([run | {"trace_id": ["t"]}, run | {"trace_id": 7}])
    assert "wrong kind" in bad
    assert numbered == GOOD


def test_a_request_without_its_response(stories):
    assert "not in the log" in stories([{"request": {"messages": refund()[:5]}}])[0]


def test_damaged_records_never_raise(stories):
    chance = random.Random(3)

    def damaged(value):
        if chance.random() < 0.03:
            return chance.choice([None, 1, "x", [], {}, [1], {"a": []}, True])
        if isinstance(value, dict):
            return {key: damaged(item) for key, item in value.items()}
        return list(map(damaged, value)) if isinstance(value, list) else value

    records = [ANTHROPIC, CONVERSE, RESPONSES, GEMINI, LANGCHAIN, *requests(refund()), *bedrock_records()]
    for name in ("genai_chat", "openinference_dropped", "langsmith_langchain"):
        records += map(json.loads, sample(name))
    found = stories(json.dumps(damaged(record)) for record in records * 25)
    assert {type(story) for story in found} == {str, list}
