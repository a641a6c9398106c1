import openai
import pytest
from support.loopback import Fault, Reply

USER = {"role": "user", "content": "Hello"}
CALL = {"type": "function_call", "call_id": "call_1", "name": "get_order", "arguments": "{}"}
TOOL = {"type": "function", "name": "get_order", "parameters": {"type": "object"}}
REPLY = Reply("Voilà", [("get_order", {"order_id": "A1"})], thinking="Look first.")


def result(call_id="call_1"):
    return {"type": "function_call_output", "call_id": call_id, "output": "gone"}


def ask(client, **fields):
    return client.responses.create(**{"model": "gpt-test", "input": [USER]} | fields)


@pytest.fixture
def gpt(gpt):
    """A client that checks each reply and event against the SDK's own types."""
    return gpt.with_options(_extra_kwargs={"_strict_response_validation": True})


@pytest.fixture
def looping(provider):
    provider.script = lambda request: "Done" if request.results else REPLY


@pytest.mark.usefixtures("looping")
def test_a_tool_loop_that_sends_its_history(provider, gpt):
    first = ask(gpt, store=False)
    reasoning, _, call = first.output
    assert (first.status, first.output_text) == ("completed", "Voilà")
    assert (reasoning.summary, first.usage.output_tokens_details.reasoning_tokens) == ([], 3)
    assert (call.name, call.arguments) == ("get_order", '{"order_id": "A1"}')

    picture = {
        "role": "user",
        "content": [{"type": "input_image", "image_url": "data:image/gif;base64,R0lGODlh"}],
    }
    history = [{"role": "developer", "content": "More"}, USER, picture, *first.output, result(call.call_id)]
    assert ask(gpt, input=history, instructions="Rules", tools=[TOOL], store=False).output_text == "Done"
    seen = provider.requests[1]
    assert (seen.api, seen.model, seen.stream, seen.turn) == ("responses", "gpt-test", False, 1)
    assert (seen.system, seen.tools, seen.images) == ("Rules\nMore", ["get_order"], [b"GIF89a"])
    assert (seen.user, seen.results) == ("Hello", ["gone"])


@pytest.mark.usefixtures("looping")
def test_a_chain_keeps_the_items_but_not_the_instructions(provider, gpt):
    first = ask(gpt, input="Hello", instructions="Rules")
    second = ask(gpt, previous_response_id=first.id, input=[result(first.output[2].call_id)])
    ask(gpt, previous_response_id=second.id, input="Thanks")
    seen = provider.requests[2]
    assert (seen.texts, seen.results, seen.turn, seen.system) == (["Hello", "Thanks"], ["gone"], 2, "")


@pytest.mark.usefixtures("looping")
def test_stored_items_can_be_named(gpt):
    first = ask(gpt)
    references = [{"type": "item_reference", "id": item.id} for item in first.output]
    assert ask(gpt, input=[USER, *references, result(first.output[2].call_id)]).output_text == "Done"


def test_a_response_that_was_not_stored_cannot_be_chained(gpt):
    with pytest.raises(openai.BadRequestError) as caught:
        ask(gpt, previous_response_id=ask(gpt, store=False).id)
    assert caught.value.code == "previous_response_not_found"


@pytest.mark.usefixtures("looping")
@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda reasoning: [], "without its required 'reasoning' item"),
        (lambda reasoning: [reasoning | {"encrypted_content": "[redacted]"}], "could not be verified"),
        (lambda reasoning: [reasoning | {"encrypted_content": None}], "not persisted"),
        (lambda reasoning: [reasoning, USER], "without its required following item"),
        (lambda reasoning: [reasoning, reasoning], "Duplicate item"),
    ],
)
def test_reasoning_must_come_back_unchanged(gpt, change, complaint):
    reasoning, message, call = (item.to_dict() for item in ask(gpt, store=False).output)
    with pytest.raises(openai.APIStatusError, match=complaint):
        ask(gpt, input=[USER, *change(reasoning), message, call, result(call["call_id"])], store=False)


@pytest.mark.usefixtures("looping")
def test_a_stream(gpt):
    with gpt.responses.stream(model="m", input="Hello", reasoning={"summary": "auto"}) as stream:
        events = list(stream)
        whole = stream.get_final_response()
    deltas = {}
    for event in events:
        if event.type.endswith(".delta"):
            deltas.setdefault(event.type.split(".")[1], []).append(event.delta)
    assert deltas == {
        "reasoning_summary_text": ["Look ", "first."],
        "output_text": ["Vo", "ilà"],
        "function_call_arguments": ['{"order_i', 'd": "A1"}'],
    }
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert [item.type for item in whole.output] == ["reasoning", "message", "function_call"]
    assert whole.output[0].encrypted_content


def test_cut_off_and_refusal(provider, gpt):
    provider.script = lambda request: Reply("Part", stop="cut_off")
    last = list(ask(gpt, stream=True))[-1]
    assert (last.type, last.response.incomplete_details.reason) == (
        "response.incomplete",
        "max_output_tokens",
    )
    provider.script = lambda request: Reply("No.", stop="refusal")
    assert list(ask(gpt, stream=True))[-1].response.output[0].content[0].refusal == "No."


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"messages": [USER]}, "messages: Extra inputs"),
        ({"max_tokens": 100}, "max_tokens: Extra inputs"),
        ({"max_output_tokens": 1}, ">= 16"),
        ({"input": []}, "must be provided"),
        ({"input": [USER, CALL]}, "No tool output found"),
        ({"input": [USER, result()]}, "No tool call found"),
        ({"input": [USER, CALL | {"arguments": {}}, result()]}, "expected a string"),
        ({"input": [{"role": "tool", "content": "x"}]}, "Invalid value"),
        ({"input": [{"role": "assistant", "content": [{"type": "input_text", "text": "x"}]}]}, "output_text"),
        ({"tools": [{"type": "function", "function": {"name": "get_order"}}]}, "name: Field required"),
        ({"tools": [TOOL | {"strict": True}]}, "additionalProperties"),
    ],
)
def test_refusals(provider, gpt, fields, complaint):
    with pytest.raises(openai.BadRequestError, match=complaint):
        ask(gpt, extra_body=fields)
    assert len(provider.refused) == 1


def test_an_overflow(provider, gpt):
    provider.script = lambda request: Fault.overflow()
    with pytest.raises(openai.BadRequestError) as caught:
        ask(gpt)
    assert caught.value.code == "context_length_exceeded"
