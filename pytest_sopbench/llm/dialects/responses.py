"""OpenAI's Responses API. A request that is chained by id holds only what is new."""

import re
from collections.abc import Iterator

from pytest_sopbench.core.messages import Message, Stop, ToolCall
from pytest_sopbench.llm.dialect import Json, Reply, arguments_of, text_of
from pytest_sopbench.llm.dialects.chat import OpenAIDialect

_STOPS: dict[str | None, Stop] = {
    "max_output_tokens": "cut_off",
    "max_tokens": "cut_off",
    "content_filter": "refusal",
}
_CALLS = ("function_call", "custom_tool_call")


class ResponsesDialect(OpenAIDialect):
    name = "responses"
    path_pattern = re.compile(r"(/deployments/[^/]+)?/responses$")
    history_key = "input"
    prompt_keys = ("instructions", "tools")
    call_id_keys = ("call_id",)
    opaque_keys = ("encrypted_content",)
    opaque_blocks = ("message", "function_call")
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
        elif role in ("system", "developer"):
            yield Message("system", text_of(turn["content"]))
        elif role == "user":
            yield from self.read_user(turn["content"])

    def is_result(self, item: Json) -> bool:
        return item.get("type") in ("function_call_output", "custom_tool_call_output")

    def read_reply(self, body: Json) -> Reply | None:
        if body.get("object") != "response":
            return None
        text, calls, hosted = "", [], []
        for item in body["output"]:
            if item["type"] == "message":
                text += "".join(part.get("text", "") for part in item["content"])
            elif item["type"] in _CALLS:
                calls.append(_call(item))
            elif item["type"] == "mcp_call":
                hosted.append(item["name"])
        stop = _STOPS.get((body.get("incomplete_details") or {}).get("reason"), "end")
        tokens = self.read_tokens(body.get("usage"), "input_tokens", "output_tokens")
        return Reply(Message("assistant", text, tuple(calls), stop=stop), tokens, tuple(hosted))

    def assemble(self, events: list[Json]) -> Json | None:
        if events[-1].get("type") not in ("response.completed", "response.incomplete"):
            return None
        return dict(events[-1]["response"])


def _call(item: Json) -> ToolCall:
    if item["type"] == "custom_tool_call":
        return ToolCall(item["call_id"], item["name"], {"input": item["input"]})
    return ToolCall(item.get("call_id") or "", item["name"], arguments_of(item["arguments"]))
