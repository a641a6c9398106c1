"""Gemini's own API: generateContent and streamGenerateContent."""

import base64
import hashlib
import json
import math
import re
import secrets
from urllib.parse import parse_qs

from . import models, wire
from .conversation import Conversation, Message, decode_image, require
from .script import Fault

OPTIONS = (
    "cachedContent generationConfig labels model safetySettings serviceTier systemInstruction toolConfig"
)
SETTINGS = """candidateCount frequencyPenalty logprobs maxOutputTokens mediaResolution presencePenalty
    responseFormat responseJsonSchema responseLogprobs responseMimeType responseModalities responseSchema seed
    stopSequences temperature thinkingConfig topK topP"""
DECLARATION_FIELDS = "behavior description name parameters parametersJsonSchema response responseJsonSchema"
# `parameters` takes this subset of OpenAPI. JSON Schema goes in `parametersJsonSchema`.
SCHEMA_FIELDS = """additionalProperties anyOf default defs description enum example format items maxItems
    maxLength maxProperties maximum minItems minLength minProperties minimum nullable pattern properties
    propertyOrdering ref required title type"""
PART_DATA = "text inlineData fileData functionCall functionResponse"
PART_OPTIONS = "mediaResolution partMetadata thought thoughtSignature"
DUMMY_SIGNATURES = (b"skip_thought_signature_validator", b"context_engineering_is_the_way_to_go")
FINISH_REASONS = {"done": "STOP", "calls": "STOP", "cut_off": "MAX_TOKENS", "refusal": "SAFETY"}
STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
QUOTA = "You exceeded your current quota, please check your plan and billing details."
FAULTS = {
    "overflow": Fault(
        400, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."
    ),
    "no_credit": Fault(429, "Your prepayment credits are depleted."),
}


def read(request):
    """Check a request as the service would, and return its conversation."""
    headers = request.headers
    key = headers.get("x-goog-api-key") or headers.get("authorization") or _query(request).get("key")
    require(key, "Method doesn't allow unregistered callers. Please use an API key.", 403)
    body = _fields(request.body, "", f"contents tools {OPTIONS}")
    settings = _read_settings(body.get("generationConfig", {}))
    conversation = Conversation(token_limit=settings.get("maxOutputTokens"))
    for index, tool in enumerate(body.get("tools", [])):
        _read_tool(conversation, tool, f"tools[{index}]")
    if instruction := body.get("systemInstruction"):
        for part in _fields(instruction, "system_instruction", "parts role")["parts"]:
            conversation.system.append(part["text"])
            conversation.count(part)
    require(body.get("contents"), "* GenerateContentRequest.contents: contents is not specified")
    turns = []
    for index, content in enumerate(body["contents"]):
        turns.append(_read_content(conversation, content, f"contents[{index}]"))
    _check_pairs(turns)
    if not re.search(models.EARLY_GEMINI, request.model):
        _check_signatures_kept(turns)
    return conversation


def _query(request):
    return parse_qs(request.path.partition("?")[2])


def _camel(name):
    return re.sub("_(.)", lambda found: found[1].upper(), name)


def _fields(value, place, known):
    """An object's fields by their camel-case names. The service takes snake case too, and null for absent."""
    fields = {}
    for name, given in value.items():
        require(
            _camel(name) in known.split(),
            f"Invalid JSON payload received. Unknown name \"{name}\" at '{place}': Cannot find field.",
        )
        if given is not None:
            fields[_camel(name)] = given
    return fields


def _read_settings(given):
    settings = _fields(given, "generation_config", SETTINGS)
    known = "includeThoughts thinkingBudget thinkingLevel"
    thinking = _fields(settings.get("thinkingConfig", {}), "generation_config.thinking_config", known)
    require(
        not {"thinkingBudget", "thinkingLevel"} <= thinking.keys(),
        "You can only set only one of thinking budget and thinking level.",
    )
    return settings


def _read_tool(conversation, tool, place):
    conversation.count(tool)
    declarations = tool.get("functionDeclarations") or tool.get("function_declarations") or []
    for index, given in enumerate(declarations):
        at = f"{place}.function_declarations[{index}]"
        declaration = _fields(given, at, DECLARATION_FIELDS)
        name = declaration["name"]
        require(re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}", name), f"{at}.name: Invalid function name.")
        require(name not in conversation.tools, f"Duplicate function declaration found: {name}")
        require(
            not {"parameters", "parametersJsonSchema"} <= declaration.keys(),
            f"{at}: parameters_json_schema must not be set when parameters is set.",
        )
        _check_schema(declaration.get("parameters", {}), f"{at}.parameters")
        conversation.tools.append(name)


def _check_schema(given, place):
    schema = _fields(given, place, SCHEMA_FIELDS)
    require(isinstance(schema.get("type", ""), str), f"{place}.type: Proto field is not repeating.")
    for name, inner in schema.get("properties", {}).items():
        _check_schema(inner, f"{place}.properties[{name}]")
    for inner in schema.get("anyOf", []):
        _check_schema(inner, f"{place}.any_of")
    if "items" in schema:
        _check_schema(schema["items"], f"{place}.items")


def _read_content(conversation, given, place):
    """Add one turn to the conversation, and return its parts."""
    content = _fields(given, place, "parts role")
    role = content.get("role", "user")
    require(role in ("user", "model"), "Please use a valid role: user, model.")
    require(
        content.get("parts"), f"* GenerateContentRequest.{place}.parts: contents.parts must not be empty."
    )
    messages = conversation.messages
    # A streamed reply may come back as a turn for each chunk.
    if role == "user" or not messages or messages[-1].role != "assistant":
        messages.append(Message("user" if role == "user" else "assistant"))
    parts = []
    for index, part in enumerate(content["parts"]):
        parts.append(_read_part(messages[-1], part, f"{place}.parts[{index}]"))
        conversation.count(part)
    return role, parts


def _read_part(message, given, place):
    part = _fields(given, place, f"{PART_DATA} {PART_OPTIONS}")
    require(
        len(part.keys() & PART_DATA.split()) == 1,
        f"{place}.data: required oneof field 'data' must have one initialized field",
    )
    if "thoughtSignature" in part:
        require_signature(part["thoughtSignature"])
    if part.get("text") and not part.get("thought"):
        message.texts.append(part["text"])
    elif "inlineData" in part:
        blob = _fields(part["inlineData"], f"{place}.inline_data", "data displayName mimeType")
        if blob["mimeType"].startswith("image/"):
            message.images.append(decode_image(blob["mimeType"], _standard_base64(blob["data"]), place))
    elif "functionCall" in part:
        call = _fields(part["functionCall"], f"{place}.function_call", "args id name")
        require(isinstance(call.get("args", {}), dict), f"Invalid value at '{place}.function_call.args'")
        message.calls.append(call["name"])
    elif "functionResponse" in part:
        at = f"{place}.function_response"
        result = _fields(part["functionResponse"], at, "id name parts response scheduling willContinue")
        require(result.get("name"), f"{at}.name: Name cannot be empty.")
        response = result.get("response")
        require(isinstance(response, dict), f"Invalid value at '{at}.response' (google.protobuf.Struct)")
        message.results.append(
            (result["name"], json.dumps(response, ensure_ascii=False), "error" in response)
        )
    return part


def _standard_base64(text):
    """The service reads both alphabets, and its SDK writes the URL-safe one."""
    return text.replace("-", "+").replace("_", "/")


def _check_pairs(turns):
    """A turn's calls are answered all together in the next. They may have no ids, so names pair them."""
    waiting = []
    for role, parts in [*turns, ("user", [])]:
        if role == "model":
            waiting += [part["functionCall"]["name"] for part in parts if "functionCall" in part]
            continue
        answered = [part["functionResponse"]["name"] for part in parts if "functionResponse" in part]
        require(
            waiting or not answered,
            "Please ensure that function response turn comes immediately after a function call turn.",
        )
        require(
            sorted(answered) == sorted(waiting),
            "Please ensure that the number of function response parts is equal to the number of function "
            "call parts of the function call turn.",
        )
        waiting = []


def _check_signatures_kept(turns):
    """In the tool loop that is still open, the first call of each step comes back with its signature."""
    firsts = []
    starts_step = True
    for position, (role, parts) in enumerate(turns, 1):
        calls = [part for part in parts if "functionCall" in part]
        if role == "user":
            starts_step = True
            if not any("functionResponse" in part for part in parts):
                firsts = []
        elif calls and starts_step:
            firsts.append((position, calls[0]))
            starts_step = False
    for position, part in firsts:
        require("thoughtSignature" in part, missing_signature(part["functionCall"]["name"], position))


def missing_signature(name, position):
    return (
        "Function call is missing a thought_signature in functionCall parts. Additional data, function call "
        f"`default_api:{name}` , position {position}."
    )


def new_signature():
    """Opaque bytes that end in their own checksum. They start with the two letters that base64s differ in."""
    start = b"\xfb\xff\xbf" + secrets.token_bytes(13)
    return base64.b64encode(start + hashlib.sha256(start).digest()[:8]).decode()


def require_signature(text):
    """Refuse a signature that is neither one of ours nor a documented stand-in."""
    if text.encode() in DUMMY_SIGNATURES:
        return
    try:
        signed = base64.b64decode(_standard_base64(text), validate=True)
    except ValueError:
        signed = b""
    is_ours = signed[16:] == hashlib.sha256(signed[:16]).digest()[:8]
    require(is_ours or signed in DUMMY_SIGNATURES, "Corrupted thought signature.")


def signs(request, reply):
    """Whether this reply carries a signature."""
    return reply.thinking is not None or not re.search(models.EARLY_GEMINI, request.model)


def answer(request, reply, usage):
    """The response that carries a reply."""
    thought = wire.thinking_tokens(reply)
    counts = {
        "promptTokenCount": usage.input,
        "candidatesTokenCount": usage.output - thought,
        "totalTokenCount": usage.input + usage.output,
    }
    if thought:
        counts["thoughtsTokenCount"] = thought
    candidates = [{"content": {"role": "model", "parts": parts}} for parts in _chunks(request, reply)] or [{}]
    candidates[-1]["finishReason"] = FINISH_REASONS[reply.ending]
    chunks = []
    for candidate in candidates:
        so_far = {"promptTokenCount": usage.input, "totalTokenCount": usage.input}
        chunks.append({"candidates": [candidate | {"index": 0}], "usageMetadata": so_far})
    chunks[-1]["usageMetadata"] = counts
    return _send(request, chunks)


def _chunks(request, reply):
    """The parts of each chunk. A reply that is not streamed is one chunk, and a blocked one has none."""
    if reply.stop == "refusal":
        return []
    chunks = []
    if reply.thinking and _shows_thoughts(request.body):
        chunks.append([{"text": reply.thinking, "thought": True}])
    for text in wire.halves(reply.text) if request.stream else filter(None, [reply.text]):
        chunks.append([{"text": text}])
    calls = [{"functionCall": {"name": name, "args": dict(arguments)}} for name, arguments in reply.calls]
    if request.call_ids and not re.search(models.EARLY_GEMINI, request.model):
        for part in calls:
            part["functionCall"]["id"] = wire.new_id("")
    if calls:
        chunks.append(calls)
    if signs(request, reply) and (calls or reply.text):
        chunks[-1][0]["thoughtSignature"] = new_signature()
    if request.stream or not chunks:
        return chunks
    return [[part for parts in chunks for part in parts]]


def _shows_thoughts(body):
    value = body
    for name in ("generationConfig", "thinkingConfig", "includeThoughts"):
        value = {_camel(key): inner for key, inner in (value or {}).items()}.get(name)
    return bool(value)


def _send(request, chunks):
    shared = {"modelVersion": request.model, "responseId": wire.new_id("")}
    chunks = [chunk | shared for chunk in chunks]
    if not request.stream:
        return wire.Response(wire.encode(chunks[0]))
    if _query(request).get("alt") == ["sse"]:
        return wire.server_sent_events(((None, wire.encode(chunk)) for chunk in chunks), newline=b"\r\n")
    return wire.Response(json.dumps(chunks, indent=2).encode())


def fail(request, fault):
    """The response that carries a fault. A stream without ``alt=sse`` has it in an array."""
    if fault.kind == "filtered":
        return _send(request, [{"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}])
    if fault.kind == "tool_use_failed":
        return _send(request, [{"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL", "index": 0}]}])
    fault = FAULTS.get(fault.kind, fault)
    if fault.kind == "unknown_model":
        fault = Fault(404, f"models/{request.model} is not found, or is not supported for generateContent.")
    body = error_body(fault)
    in_array = request.stream and _query(request).get("alt") != ["sse"]
    return wire.Response(wire.encode([body] if in_array else body), fault.status)


def error_body(fault):
    """An error as all of Google's APIs write it. How long to wait is in the body, not in a header."""
    status = STATUSES.get(fault.status, "INTERNAL" if fault.status >= 500 else "FAILED_PRECONDITION")
    error = {"code": fault.status, "message": fault.message or status, "status": status}
    if fault.status == 429 and not fault.message:
        error["message"] = f"{QUOTA} Please retry in {fault.retry_after:.3f}s."
        violation = {"quotaId": "GenerateRequestsPerMinutePerProjectPerModel"}
        delay = f"{math.ceil(fault.retry_after)}s"
        error["details"] = [
            {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]},
            {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
        ]
    return {"error": error}
