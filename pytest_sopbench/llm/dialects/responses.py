"""OpenAI's Responses API. A request that is chained by id holds only what is new."""

import re
from collections.abc import Iterator, Sequence

from pytest_sopbench.core.messages import Message, Stop, ToolCall, ToolSpec
from pytest_sopbench.core.tools.adapters import openai_spec
from pytest_sopbench.llm.dialect import Json, Reply, arguments_of, text_of
from pytest_sopbench.llm.dialects.chat import OpenAIDialect, OpenAIProvider, arguments_text, data_url
from pytest_sopbench.llm.digest import Part
from pytest_sopbench.llm.faults import error_message
from pytest_sopbench.llm.provider import or_empty

_STOPS: dict[str | None, Stop] = {
    "max_output_tokens": "cut_off",
    "max_tokens": "cut_off",
    "content_filter": "refusal",
}
_UNANSWERED = ("failed", "queued", "in_progress", "cancelled")
_CALLS = ("function_call", "custom_tool_call")


class ResponsesDialect(OpenAIDialect):
    name = "responses"
    path_pattern = re.compile(r"(/deployments/[^/]+)?/responses$")
    history_key = "input"
    prompt_keys = ("instructions", "tools")
    call_id_keys = ("call_id",)
    opaque_keys = ("encrypted_content",)
    opaque_blocks = ("message", "function_call")
    signature_keys = ("reasoning.id",)
    streamed_keys = ("delta",)
    index_keys = ("item_id",)

    def read_system(self, body: Json) -> str:
        return text_of(body.get("instructions"))

    def read_history(self, body: Json) -> list[Message]:
        if isinstance(body.get("input"), str):
            return [Message("user", body["input"])]
        return super().read_history(body)

    def read_turn(self, turn: Json) -> Iterator[Message]:
        role = turn.get("role")
        if turn.get("type") in _CALLS:
            yield Message("assistant", calls=(_call(turn),))
        elif self.is_result(turn):
            yield Message("tool", text_of(turn["output"]), call_id=turn["call_id"])
        elif role == "assistant":
            yield Message("assistant", text_of(turn["content"]))
        elif role in ("system", "developer") and "content" in turn:
            yield Message("system", text_of(turn["content"]))
        elif role == "user":
            yield from self.read_user(turn["content"])

    def read_tools(self, body: Json) -> Iterator[ToolSpec]:
        yield from super().read_tools(body)
        # An item of the conversation can offer more.
        for item in body["input"] if isinstance(body.get("input"), list) else ():
            if item.get("type") == "additional_tools":
                yield from super().read_tools(item)

    def is_result(self, item: Json) -> bool:
        return item.get("type") in ("function_call_output", "custom_tool_call_output")

    def read_reply(self, body: Json) -> Reply | None:
        if body.get("object") != "response":
            return None
        said, calls, hosted = [], [], []
        for item in body["output"]:
            if item["type"] == "message":
                said.append(item)
            elif item["type"] in _CALLS:
                calls.append(_call(item))
            elif item["type"] == "mcp_call":
                hosted.append(item["name"])
        stop = _STOPS.get((body.get("incomplete_details") or {}).get("reason"), "end")
        functions = [_call(item) for item in body["output"] if item["type"] == "function_call"]
        former = Message("assistant", _text(said), tuple(functions), stop=stop)
        if any(part.get("type") == "refusal" for item in said for part in item["content"]):
            stop = "refusal"
        # Commentary is what the model says on its way to an answer.
        answers = [item for item in said if item.get("phase") != "commentary"]
        raw = (self.name, body["output"])
        message = Message("assistant", _text(answers or said), tuple(calls), stop=stop, raw=raw)
        outage = ""
        if body.get("status") in _UNANSWERED:
            outage = error_message(body.get("error") or f"the response is {body['status']}")
        tokens = self.read_tokens(body.get("usage"), "input_tokens", "output_tokens")
        return Reply(message, tokens, tuple(hosted), outage, None if former == message else former)

    def assemble(self, events: list[Json]) -> Json | None:
        if events[-1].get("type") not in ("response.completed", "response.incomplete", "response.failed"):
            return None
        return dict(events[-1]["response"])


def _text(messages: list[Json]) -> str:
    return "".join([part.get("text", "") for item in messages for part in item["content"]])


def _call(item: Json) -> ToolCall:
    if item["type"] == "custom_tool_call":
        return ToolCall(item["call_id"], item["name"], {"input": item["input"]})
    return ToolCall(item.get("call_id") or "", item["name"], arguments_of(item["arguments"]))


class ResponsesProvider(OpenAIProvider):
    """``--sop-model=responses:ID``. Each request holds the whole conversation, so any step can go live."""

    prefix = "responses"
    dialect = ResponsesDialect()
    path = "/v1/responses"

    def system(self, text: str) -> list[Json]:
        return [{"text": text}]

    def tools(self, specs: Sequence[ToolSpec]) -> list[Json]:
        # Unless told otherwise, this API makes a schema strict, and so every argument required.
        return [{"type": "function", **openai_spec(spec)["function"], "strict": False} for spec in specs]

    def said(self, message: Message) -> list[Json]:
        items: list[Json] = []
        if message.text or message.calls:
            # Reasoning goes back with what it led to, and is refused by itself.
            for item in self.raw_of(message) or ():
                items.append({key: value for key, value in item.items() if value is not None})
        if items:
            return items
        if message.text or not message.calls:
            items.append({"role": "assistant", "content": or_empty(message.text)})
        for call in message.calls:
            named = {"type": "function_call", "call_id": call.id, "name": call.name}
            items.append(named | {"arguments": arguments_text(call)})
        return items

    def heard(self, messages: Sequence[Message], calls: Sequence[ToolCall]) -> list[Json]:
        items: list[Json] = []
        for message in messages:
            text = or_empty(message.text)
            if message.role == "tool":
                items.append({"type": "function_call_output", "call_id": message.call_id, "output": text})
                continue
            parts = [{"type": "input_image", "image_url": data_url(image)} for image in message.images]
            items.append({"role": "user", "content": [*parts, {"type": "input_text", "text": text}]})
        return items

    def body(self, system: list[Part], tools: list[Part], turns: list[Part]) -> Json:
        body = {
            "model": self.model_id,
            "store": False,
            "max_output_tokens": self.sampling.max_tokens,
            "temperature": self.sampling.temperature,
            "reasoning": {"effort": self.effort} if self.effort else None,
            "instructions": system[0]["text"] if system else None,
            "tools": tools or None,
            "input": turns,
        }
        return {key: value for key, value in body.items() if value is not None}
