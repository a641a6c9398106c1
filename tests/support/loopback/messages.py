"""Anthropic's Messages API."""

import json
import re

from . import models, wire
from .conversation import (
    Conversation,
    Message,
    decode_image,
    drops_stale_thinking,
    require,
    require_fields,
    require_model_settings,
    require_name,
    require_text,
    require_thinking_settings,
)
from .script import Fault

# The SDK has dropped the sampling fields, but older models still take them.
OPTIONS = """cache_control container diagnostics inference_geo metadata output_config service_tier speed
    stop_sequences stream system thinking tool_choice tools temperature top_k top_p"""
TOOL_OPTIONS = """allowed_callers cache_control defer_loading description eager_input_streaming
    input_examples strict type"""
BLOCK_FIELDS = {
    "text": ("text", "cache_control citations"),
    "image": ("source", "cache_control transformations"),
    "document": ("source", "cache_control citations context title"),
    "thinking": ("thinking signature", ""),
    "redacted_thinking": ("data", ""),
    "tool_use": ("id name input", "cache_control caller toolset_name"),
    "tool_result": ("tool_use_id", "cache_control content is_error status toolset_name"),
}
ROLE_BLOCKS = {
    "system": ("text",),
    "user": ("text", "image", "document", "tool_result"),
    "assistant": ("text", "thinking", "redacted_thinking", "tool_use"),
}
STOP_REASONS = {"done": "end_turn", "calls": "tool_use", "cut_off": "max_tokens", "refusal": "refusal"}
ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
FAULTS = {
    "overflow": Fault(400, "prompt is too long: 212345 tokens > 200000 maximum"),
    "throttled": Fault(
        429, "This request would exceed your organization's rate limit of requests per minute."
    ),
    "no_credit": Fault(400, "Your credit balance is too low to access the Anthropic API."),
}


def read(request):
    """Check a request as the service would, and return its conversation."""
    headers = request.headers
    key = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer").strip()
    require(key, "x-api-key header is required", 401)
    require("anthropic-version" in headers, "anthropic-version: header is required")
    # Beta features bring top-level fields of their own.
    beta = "context_management mcp_servers" if "anthropic-beta" in headers else ""
    require_fields(request.body, "", "model max_tokens messages", f"{OPTIONS} {beta}")
    return read_body(request)


def read_body(request):
    """Read the part of a body that is the same on Bedrock and Vertex."""
    body = request.body
    limit = body["max_tokens"]
    require(type(limit) is int and limit >= 0, "max_tokens: Input should be a valid integer")
    forces_tool = body.get("tool_choice", {}).get("type") in ("any", "tool")
    thinking = body.get("thinking")
    require_model_settings(request.model, thinking, body)
    require_thinking_settings(thinking, limit, body.get("temperature"), forces_tool)
    drops = drops_stale_thinking(
        thinking, [request.headers.get("anthropic-beta"), body.get("anthropic_beta")]
    )
    binds = bool(re.search(models.BINDS_THINKING, request.model))
    conversation = Conversation(token_limit=limit, binds_thinking=binds)
    for index, tool in enumerate(body.get("tools", [])):
        _read_tool(conversation, tool, f"tools.{index}")
    for place, block in _blocks(body.get("system", ""), "system", ROLE_BLOCKS["system"]):
        conversation.system.append(require_text(block["text"], place))
        _count(conversation, block)
    require(body["messages"], "messages: at least one message is required")
    for index, message in enumerate(body["messages"]):
        last = index == len(body["messages"]) - 1
        _read_message(conversation, message, f"messages.{index}", last, drops)
    if body.get("cache_control"):
        conversation.cache_here()
    conversation.check_pairs("tool_use", "tool_result")
    conversation.check_thinking_kept()
    return conversation


def _read_tool(conversation, tool, place):
    require_fields(tool, place, "name input_schema", TOOL_OPTIONS)
    conversation.add_tool(tool["name"], tool["input_schema"], place)
    pattern = "[a-zA-Z0-9_.-]{1,64}"
    require(
        all(re.fullmatch(pattern, key) for key in tool["input_schema"].get("properties") or {}),
        f"{place}.input_schema.properties: Property keys should match pattern '^{pattern}$'",
    )
    _count(conversation, tool)


def _count(conversation, block):
    conversation.count({name: value for name, value in block.items() if name != "cache_control"})
    if block.get("cache_control"):
        require_fields(block["cache_control"], "cache_control", "type", "ttl")
        require(block["cache_control"]["type"] == "ephemeral", "cache_control.type: should be 'ephemeral'")
        conversation.cache_here()


def _blocks(content, place, kinds):
    if isinstance(content, str):
        content = [{"type": "text", "text": content}] if content else []
    require(isinstance(content, list), f"{place}: Input should be a valid list")
    for index, block in enumerate(content):
        require(block["type"] in kinds, f"{place}.{index}.type: Input should be one of {', '.join(kinds)}")
        required, optional = BLOCK_FIELDS[block["type"]]
        require_fields(block, f"{place}.{index}", f"type {required}", optional)
        yield f"{place}.{index}", block


def _read_message(conversation, raw, place, last, drops):
    require_fields(raw, place, "role content")
    role, messages = raw["role"], conversation.messages
    require(role in ROLE_BLOCKS, f'{place}: Unexpected role "{role}"')
    require(messages or role != "system", f'{place}: Unexpected role "system". Use the top-level `system`.')
    require(
        raw["content"] or (last and role == "assistant"),
        f"{place}: all messages must have non-empty content except for the optional final assistant message",
    )
    if not messages or messages[-1].role != role:
        conversation.begin_message(role, drops)
    for block_place, block in _blocks(raw["content"], f"{place}.content", ROLE_BLOCKS[role]):
        _read_block(messages[-1], block, block_place)
        _count(conversation, block)


def _read_block(message, block, place):
    match block["type"]:
        case "text":
            message.texts.append(require_text(block["text"], place))
        case "image":
            source = block["source"]
            require(source["type"] in ("base64", "url", "file"), f"{place}.source.type: unknown image source")
            if source["type"] == "base64":
                require_fields(source, f"{place}.source", "type media_type data")
                message.images.append(decode_image(source["media_type"], source["data"], place))
        case "thinking":
            message.add_thinking(block["thinking"], block["signature"], place)
        case "tool_use":
            require(re.fullmatch("[a-zA-Z0-9_-]+", block["id"]), f"{place}.id: String should match pattern")
            require_name(block["name"], f"{place}.name")
            require(isinstance(block["input"], dict), f"{place}.input: Input should be a valid dictionary")
            message.calls.append(block["id"])
        case "tool_result":
            _read_result(message, block, place)


def _read_result(message, block, place):
    require(not message.texts, f"{place}: `tool_result` blocks must come before any text")
    content, failed = block.get("content", ""), bool(block.get("is_error"))
    require(content or not failed, f"{place}: content cannot be empty if `is_error` is true")
    inner = Message("user", images=message.images)
    if isinstance(content, str):
        inner.texts.append(content)
    else:
        for inner_place, part in _blocks(content, f"{place}.content", ("text", "image", "document")):
            _read_block(inner, part, inner_place)
    message.results.append((block["tool_use_id"], "\n".join(inner.texts), failed))


def answer(request, reply, usage):
    """The response that carries a reply."""
    message = whole_message(request, reply, usage)
    if request.stream:
        return wire.server_sent_events((event["type"], wire.encode(event)) for event in events(message))
    return wire.Response(wire.encode(message))


def whole_message(request, reply, usage):
    """A reply as a Messages object."""
    content = []
    if reply.thinking is not None:
        signed = wire.signature(reply.thinking) + request.binding
        content.append({"type": "thinking", "thinking": reply.thinking, "signature": signed})
    if reply.text:
        content.append({"type": "text", "text": reply.text})
    content += [
        {"type": "tool_use", "id": wire.new_id("toolu_", reply), "name": name, "input": dict(arguments)}
        for name, arguments in reply.calls
    ]
    return {
        "id": wire.new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": content,
        "stop_reason": STOP_REASONS[reply.ending],
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.fresh,
            "cache_creation_input_tokens": usage.written,
            "cache_read_input_tokens": usage.read,
            "output_tokens": usage.output,
        },
    }


def events(message):
    """The stream events that add up to a message."""
    usage = message["usage"]
    opening = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        blank, deltas = _deltas(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def _deltas(block):
    kind = block["type"]
    if kind == "tool_use":
        parts = wire.halves(json.dumps(block["input"]))
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": part} for part in parts]
    deltas = [{"type": f"{kind}_delta", kind: part} for part in wire.halves(block[kind])]
    if kind == "text":
        return {"text": ""}, deltas
    signed = {"type": "signature_delta", "signature": block["signature"]}
    return {"thinking": "", "signature": ""}, [*deltas, signed]


def fail(request, fault):
    """The response that carries a fault."""
    fault = FAULTS.get(fault.kind, fault)
    if fault.kind == "unknown_model":
        fault = Fault(404, f"model: {request.model}")
    kind = ERROR_TYPES.get(fault.status, "api_error" if fault.status >= 500 else "invalid_request_error")
    error = {"type": kind, "message": fault.message or kind}
    return wire.Response(
        wire.encode({"type": "error", "error": error, "request_id": wire.new_id("req_")}), fault.status
    )
