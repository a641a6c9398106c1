"""Reads a model's reply and its tokens from any provider's wire format."""

from typing import Any, NamedTuple

from pytest_sopbench.core.json_data import parse_json
from pytest_sopbench.core.messages import Message, Stop, ToolCall

Json = dict[str, Any]

_STOPS: dict[str, Stop] = {
    "max_tokens": "cut_off",
    "max_output_tokens": "cut_off",
    "length": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "refusal": "refusal",
    "content_filter": "refusal",
    "content_filtered": "refusal",
    "guardrail_intervened": "refusal",
    "schema_enforcement_failed": "malformed",
    "malformed_model_output": "malformed",
    "malformed_tool_use": "malformed",
    "malformed": "malformed",
    "pause_turn": "paused",
}


class Tokens(NamedTuple):
    """``input`` includes the tokens read from and written to the cache."""

    input: int = 0
    cache_read: int = 0
    cache_written: int = 0
    output: int = 0


def read_reply(body: Any) -> tuple[Message, Tokens] | None:
    """``None`` if this is not a model's reply in a format that we know."""
    try:
        if "content" in body and "stop_reason" in body:
            return _anthropic(body)
        if "choices" in body:
            return _chat(body)
        if "stopReason" in body:
            return _converse(body)
        if body.get("object") == "response":
            return _responses(body)
    except (AttributeError, LookupError, TypeError):
        pass
    return None


def _anthropic(body: Json) -> tuple[Message, Tokens]:
    blocks, usage = body["content"], body.get("usage") or {}
    text = "".join([block["text"] for block in blocks if block["type"] == "text"])
    calls = [
        ToolCall(each["id"], each["name"], each["input"]) for each in blocks if each["type"] == "tool_use"
    ]
    kept = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
    read, written = _count(usage, "cache_read_input_tokens"), _count(usage, "cache_creation_input_tokens")
    sent = _count(usage, "input_tokens") + read + written
    tokens = Tokens(sent, read, written, _count(usage, "output_tokens"))
    return _message(text, calls, body["stop_reason"], ("anthropic", kept)), tokens


def _converse(body: Json) -> tuple[Message, Tokens]:
    blocks, usage = body.get("output", {}).get("message", {}).get("content", []), body.get("usage") or {}
    text = "".join([block.get("text", "") for block in blocks])
    uses = [block["toolUse"] for block in blocks if "toolUse" in block]
    calls = [ToolCall(use["toolUseId"], use["name"], use["input"]) for use in uses]
    kept = [block for block in blocks if "text" not in block or block["text"].strip()]
    read, written = _count(usage, "cacheReadInputTokens"), _count(usage, "cacheWriteInputTokens")
    sent = _count(usage, "inputTokens") + read + written
    tokens = Tokens(sent, read, written, _count(usage, "outputTokens"))
    return _message(text, calls, body["stopReason"], ("bedrock", kept)), tokens


def _chat(body: Json) -> tuple[Message, Tokens]:
    choice, usage = body["choices"][0], body.get("usage") or {}
    said = choice["message"]
    calls = [
        ToolCall(call.get("id") or "", call["function"]["name"], parsed(call["function"].get("arguments")))
        for call in said.get("tool_calls") or ()
    ]
    content = said.get("content") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    reason = "refusal" if said.get("refusal") else choice.get("finish_reason")
    tokens = _openai_tokens(usage, "prompt_tokens", "completion_tokens")
    return _message(text, calls, reason, ("openai", {**said, "role": "assistant"})), tokens


def _responses(body: Json) -> tuple[Message, Tokens]:
    parts = [part for item in body["output"] if item["type"] == "message" for part in item["content"]]
    calls = [
        ToolCall(item["call_id"], item["name"], parsed(item["arguments"]))
        for item in body["output"]
        if item["type"] == "function_call"
    ]
    reason = (body.get("incomplete_details") or {}).get("reason")
    tokens = _openai_tokens(body.get("usage") or {}, "input_tokens", "output_tokens")
    return _message("".join(part.get("text", "") for part in parts), calls, reason, None), tokens


def _openai_tokens(usage: Json, sent: str, received: str) -> Tokens:
    details = usage.get(f"{sent}_details") or {}
    read, written = _count(details, "cached_tokens"), _count(details, "cache_write_tokens")
    return Tokens(_count(usage, sent), read, written, _count(usage, received))


def _count(usage: Any, key: str) -> int:
    """Gateways send counts as text, as floats or not at all. With no count, the cost is unknown."""
    try:
        return max(int(float(usage[key])), 0)
    except (LookupError, TypeError, ValueError, OverflowError):
        return 0


def _message(text: str, calls: list[ToolCall], reason: Any, raw: tuple[str, Any] | None) -> Message:
    return Message("assistant", text, tuple(calls), stop=_STOPS.get(reason, "end"), raw=raw)


def parsed(arguments: Any) -> Json | str:
    """A tool call's arguments as an object, or else as the text that the model wrote."""
    if isinstance(arguments, dict):
        return arguments
    try:
        value = parse_json(arguments or "{}")
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else str(arguments)
