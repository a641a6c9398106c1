"""OpenAI's Chat Completions API, and what other services add to it for their own models."""

import copy
import itertools
import json
import re
import time

from . import gemini, models, wire
from .conversation import Conversation, Message, decode_image, require, require_fields, require_name
from .script import Fault

OPTIONS = """audio frequency_penalty function_call functions logit_bias logprobs max_completion_tokens
    max_tokens metadata modalities moderation n parallel_tool_calls prediction presence_penalty
    prompt_cache_key prompt_cache_options prompt_cache_retention reasoning_effort response_format
    safety_identifier seed service_tier stop store stream stream_options temperature tool_choice tools
    top_logprobs top_p user verbosity web_search_options"""
ROLE_FIELDS = {
    "system": ("content", "name"),
    "developer": ("content", "name"),
    "user": ("content", "name"),
    "assistant": ("", "annotations audio content function_call name refusal tool_calls"),
    "tool": ("content tool_call_id", "name"),
}
FINISH_REASONS = {"done": "stop", "calls": "tool_calls", "cut_off": "length", "refusal": "stop"}
ERROR_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
FAULTS = {
    "overflow": Fault(
        400,
        "This model's maximum context length is 128000 tokens. Please reduce the length of the messages.",
        kind="context_length_exceeded",
    ),
    "throttled": Fault(429, "Rate limit reached on requests per min (RPM).", kind="rate_limit_exceeded"),
    "no_credit": Fault(
        429,
        "You exceeded your current quota, please check your plan and billing details.",
        kind="insufficient_quota",
    ),
}


def read(request):
    """Check a request as the service would, and return its conversation."""
    require_key(request)
    body = request.body
    _check_options(body, request.model)
    _check_tools_with_reasoning(body, request.model)
    conversation = Conversation(token_limit=_token_limit(body, request.model))
    for index, tool in enumerate(body.get("tools") or []):
        place = f"tools.{index}.function"
        require_fields(tool, f"tools.{index}", "type function")
        function = tool["function"]
        require_fields(function, place, "name", "description parameters strict")
        conversation.add_tool(function["name"], function.get("parameters") or {"type": "object"}, place)
        conversation.count(tool)
    messages = body["messages"] if request.call_ids else _with_ids(body["messages"])
    for index, message in enumerate(messages):
        _read_message(conversation, message, f"messages.{index}", request.model)
        conversation.count(message)
    if body.get("prompt_cache_key") or body.get("prompt_cache_options"):
        conversation.cache_here()
    conversation.check_pairs("tool_calls", "tool")
    _check_reasoning_kept(request)
    return conversation


def require_key(request):
    key = request.headers.get("authorization", "").removeprefix("Bearer").strip()
    require(key, "You didn't provide an API key.", 401)


def _check_options(body, model):
    own = "thinking" if re.search(models.DEEPSEEK, model) else ""
    require_fields(body, "", "model messages", f"{OPTIONS} {own}")
    for name in ("messages", "tools"):
        require(body.get(name) != [], f"Invalid '{name}': empty array.")
    for name, needed in (
        ("tool_choice", "tools"),
        ("parallel_tool_calls", "tools"),
        ("stream_options", "stream"),
    ):
        require(body.get(name) is None or body.get(needed), f"'{name}' is only allowed with '{needed}'.")
    require(
        not (body.get("max_tokens") and body.get("max_completion_tokens")),
        "Setting 'max_tokens' and 'max_completion_tokens' at the same time is not supported.",
    )


def _check_tools_with_reasoning(body, model):
    effort = body.get("reasoning_effort")
    reasons = re.search(models.REASONS_BY_DEFAULT, model) or (
        effort and re.search(models.REASONS_ON_REQUEST, model)
    )
    require(
        not (body.get("tools") and reasons and effort != "none"),
        f"Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions. To use "
        "function tools, use /v1/responses or set reasoning_effort to 'none'.",
        param="reasoning_effort",
    )


def _token_limit(body, model):
    if re.search(models.DEEPSEEK, model) or re.search(models.OLLAMA, model):
        return body.get("max_tokens")
    return body.get("max_tokens") or body.get("max_completion_tokens")


def _with_ids(messages):
    """Number the calls and the results that have no id, so that they pair by their order."""
    messages = copy.deepcopy(messages)
    calls, results = itertools.count(), itertools.count()
    for message in messages:
        for call in message.get("tool_calls") or []:
            call["id"] = call.get("id") or f"unnamed_{next(calls)}"
        if message.get("role") == "tool":
            message["tool_call_id"] = message.get("tool_call_id") or f"unnamed_{next(results)}"
    return messages


def _reasoning_field(model):
    """The field of an assistant's message that holds its thinking. OpenAI's own models have none."""
    if re.search(models.DEEPSEEK, model):
        return "reasoning_content"
    return "reasoning" if re.search(models.SHOWS_REASONING, model) else ""


def _deepseek_thinks(request):
    if setting := request.body.get("thinking"):
        return setting["type"] == "enabled"
    return bool(re.search(models.DEEPSEEK_THINKING, request.model))


def _check_reasoning_kept(request):
    """DeepSeek and Gemini want their reasoning back with the calls of the tool loop that is still open."""
    for position, message in reversed(list(enumerate(request.body["messages"], 1))):
        if message["role"] == "user":
            return
        if not message.get("tool_calls"):
            continue
        require(
            message.get("reasoning_content") is not None or not _deepseek_thinks(request),
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
        )
        call = message["tool_calls"][0]
        if signed := call.get("extra_content", {}).get("google", {}).get("thought_signature"):
            gemini.require_signature(signed)
        elif re.search(models.GEMINI, request.model):
            missing = gemini.missing_signature(call["function"]["name"], position)
            require(re.search(models.EARLY_GEMINI, request.model), missing)


def _read_message(conversation, raw, place, model):
    role, messages = raw.get("role"), conversation.messages
    require(role in ROLE_FIELDS, f"{place}.role: Invalid value: {role!r}")
    required, optional = ROLE_FIELDS[role]
    if role == "assistant":
        optional += f" {_reasoning_field(model)}"
    require_fields(raw, place, f"role {required}", optional)
    calls = raw.get("tool_calls")
    require(calls != [], f"Invalid '{place}.tool_calls': empty array.")
    require(
        raw.get("content") is not None or calls or raw.get("refusal"),
        f"{place}.content: expected a string, got null.",
    )
    message = Message(role, calls=[_call_id(call, f"{place}.tool_calls", model) for call in calls or []])
    _read_content(message, raw.get("content"), f"{place}.content")
    if role in ("system", "developer"):
        conversation.system += message.texts
    if role != "tool" or not messages or messages[-1].role != "tool":
        messages.append(message)
    if role == "tool":
        messages[-1].results.append((raw["tool_call_id"], "\n".join(message.texts), False))


def _call_id(call, place, model):
    own = "extra_content" if re.search(models.GEMINI, model) else ""
    require_fields(call, place, "id type function", f"index {own}")
    require_name(call["function"]["name"], f"{place}.function.name")
    require(isinstance(call["function"]["arguments"], str), f"{place}.function.arguments: expected a string")
    return call["id"]


def _read_content(message, content, place):
    if content is None or isinstance(content, str):
        message.texts += [content] if content else []
        return
    require(content and isinstance(content, list), f"{place}: expected a string or a non-empty array")
    kinds = {"user": ("text", "image_url", "input_audio", "file"), "assistant": ("text", "refusal")}
    for part in content:
        kind = part["type"]
        require(kind in kinds.get(message.role, ("text",)), f"{place}: {kind!r} is not allowed for this role")
        require_fields(part, place, f"type {kind}", "prompt_cache_breakpoint")
        if kind == "text":
            message.texts.append(part["text"])
        elif kind == "image_url":
            read_image(message, part[kind]["url"], place)


def read_image(message, url, place):
    """Add an inline image to the message. A link is not followed."""
    if not url.startswith(("http://", "https://")):
        inline = re.fullmatch("data:(.*?);base64,(.*)", url, re.DOTALL)
        require(inline, f"{place}: Invalid image URL")
        message.images.append(decode_image(*inline.groups(), place))


def answer(request, reply, usage):
    """The response that carries a reply. OpenAI does not show thinking, though it bills for it."""
    message = _message(reply)
    if _deepseek_thinks(request):
        message["reasoning_content"] = reply.thinking or ""
    elif reply.thinking and _reasoning_field(request.model) == "reasoning":
        message["reasoning"] = reply.thinking
    calls = message.get("tool_calls", [])
    if calls and re.search(models.GEMINI, request.model) and gemini.signs(request, reply):
        calls[0]["extra_content"] = {"google": {"thought_signature": gemini.new_signature()}}
    if not request.call_ids:
        for call in calls:
            del call["id"]
    counts = {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
        "prompt_tokens_details": {"cached_tokens": usage.read, "cache_write_tokens": usage.written},
    }
    return _send(request, message, {"finish_reason": FINISH_REASONS[reply.ending]}, counts)


def _send(request, message, ending, counts):
    head = {"id": wire.new_id("chatcmpl-"), "created": int(time.time()), "model": request.model}
    ending = {"index": 0, **ending, "logprobs": None}
    if not request.stream:
        choice = ending | {"message": message} if message else ending
        whole = {"object": "chat.completion", "choices": [choice], "usage": counts}
        return wire.Response(wire.encode(head | whole))
    deltas = _deltas(message) if message else []
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({"choices": [ending | {"delta": {}}]})
    if (request.body.get("stream_options") or {}).get("include_usage"):
        chunks.append({"choices": [], "usage": counts})
    data = [wire.encode(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    return wire.server_sent_events((None, item) for item in [*data, b"[DONE]"])


def _message(reply):
    if reply.stop == "refusal":
        return {"role": "assistant", "content": None, "refusal": reply.text or "I can't help with that."}
    message = {"role": "assistant", "content": reply.text, "refusal": None}
    if not reply.calls:
        return message
    calls = [
        {
            "id": wire.new_id("call_"),
            "type": "function",
            "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)},
        }
        for name, given in reply.calls
    ]
    return message | {"content": reply.text or None, "tool_calls": calls}


def _deltas(message):
    yield {"role": "assistant", "content": None if message["content"] is None else ""}
    if message.get("reasoning_content") == "":
        yield {"reasoning_content": ""}
    for name in ("reasoning_content", "reasoning", "content", "refusal"):
        for part in wire.halves(message.get(name) or ""):
            yield {name: part}
    for index, call in enumerate(message.get("tool_calls", [])):
        yield {"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]}
        for part in wire.halves(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": part}}]}


def fail(request, fault):
    """The response that carries a fault."""
    nothing = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
    match fault.kind:
        case "failed":
            ending = {"finish_reason": "error", "error": {"code": 502, "message": fault.message}}
            return _send(request, {"role": "assistant", "content": ""}, ending, nothing)
        case "filtered":
            results = {"violence": {"filtered": True, "severity": "high"}}
            ending = {"finish_reason": "content_filter", "content_filter_results": results}
            return _send(request, None, ending, nothing)
        case "gemini_quota":
            return wire.Response(wire.encode([gemini.error_body(fault)]), fault.status)
        case "unknown_model":
            fault = Fault(404, f"The model `{request.model}` does not exist or you do not have access to it.")
    fault = FAULTS.get(fault.kind, fault)
    code = fault.kind or ERROR_CODES.get(fault.status)
    usual = "server_error" if fault.status >= 500 else "invalid_request_error"
    kind = {"insufficient_quota": code, "rate_limit_exceeded": "requests"}.get(code, usual)
    error = {"message": fault.message or code or kind, "type": kind, "param": None, "code": code}
    return wire.Response(wire.encode({"error": error | fault.fields}), fault.status)
