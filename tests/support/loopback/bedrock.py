"""Amazon Bedrock's runtime: Converse, and InvokeModel with Anthropic's body."""

import base64
import json
import re

from . import messages, models, wire
from .conversation import (
    Conversation,
    Message,
    decode_image,
    drops_stale_thinking,
    require,
    require_fields,
    require_model_settings,
    require_name,
    require_thinking_settings,
)
from .script import Fault

OPTIONS = """system inferenceConfig toolConfig guardrailConfig projectIdentifier additionalModelRequestFields
    promptVariables additionalModelResponseFieldPaths requestMetadata performanceConfig serviceTier
    outputConfig"""
INVOKE_OPTIONS = """anthropic_beta cache_control metadata output_config stop_sequences system thinking
    tool_choice tools temperature top_k top_p user_profile_id"""
INVOKE_VERSIONS = ("bedrock-2023-05-31", "2026-10-21")  # the anthropic SDK sends the second
ROLE_BLOCKS = {
    "system": ("text", "guardContent", "cachePoint"),
    "user": ("text", "image", "document", "video", "audio", "guardContent", "toolResult", "cachePoint"),
    "assistant": ("text", "reasoningContent", "toolUse", "cachePoint"),
}
# An application profile's ARN hides its model, so it gets the benefit of the doubt.
CACHING_MODELS = r"anthropic\.claude-(?!v2|instant|3-(haiku|sonnet|opus))|amazon\.nova|application-inference"
STOP_REASONS = messages.STOP_REASONS | {"refusal": "content_filtered"}
ERROR_TYPES = {
    401: "UnrecognizedClientException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    408: "ModelTimeoutException",
    424: "ModelErrorException",
    429: "ThrottlingException",
    503: "ServiceUnavailableException",
}
FAULTS = {
    "overflow": Fault(400, "Input is too long for requested model."),
    "throttled": Fault(429, "Too many requests, please wait before trying again."),
    "no_credit": Fault(403, "Model access is denied due to INVALID_PAYMENT_INSTRUMENT."),
    "unknown_model": Fault(400, "The provided model identifier is invalid."),
}


def read(request):
    """Check a request as the service would, and return its conversation."""
    require(request.headers.get("authorization"), "Authorization header is missing", 403)
    if _invokes(request):
        require_fields(request.body, "", "anthropic_version max_tokens messages", INVOKE_OPTIONS)
        require(request.body["anthropic_version"] in INVOKE_VERSIONS, "Invalid API version")
        return messages.read_body(request)
    _check_options(request.body, request.model)
    conversation = _read_converse(request.body, request.model)
    require(
        not conversation.breakpoints or re.search(CACHING_MODELS, request.model),
        "You invoked an unsupported model or your request did not allow prompt caching.",
        403,
    )
    require(
        conversation.tools or not any(message.calls or message.results for message in conversation.messages),
        "The toolConfig field must be defined when using toolUse and toolResult content blocks.",
    )
    conversation.check_pairs("toolUse", "toolResult")
    conversation.check_thinking_kept()
    return conversation


def _invokes(request):
    return request.path.rpartition("/")[2].startswith("invoke")


def _check_options(body, model):
    require_fields(body, "", "messages", OPTIONS)
    inference = body.get("inferenceConfig", {})
    require_fields(inference, "inferenceConfig", "", "maxTokens temperature topP stopSequences")
    tools = body.get("toolConfig")
    if tools is not None:
        require_fields(tools, "toolConfig", "tools", "toolChoice")
        require(tools["tools"], "toolConfig.tools: Member must have length greater than or equal to 1")
    additional = body.get("additionalModelRequestFields", {})
    require(
        "thinking" not in additional or not re.search(models.NO_THINKING_FIELD, model),
        "Malformed input request: #: extraneous key [thinking] is not permitted",
    )
    sampling = additional | {"temperature": inference.get("temperature"), "top_p": inference.get("topP")}
    require_model_settings(model, additional.get("thinking"), sampling)
    require_thinking_settings(
        additional.get("thinking"),
        inference.get("maxTokens", float("inf")),
        inference.get("temperature"),
        forces_tool=(tools or {}).get("toolChoice", {}).keys() & {"any", "tool"},
    )


def _read_converse(body, model):
    additional = body.get("additionalModelRequestFields", {})
    drops = drops_stale_thinking(additional.get("thinking"), additional.get("anthropic_beta"))
    conversation = Conversation(
        token_limit=body.get("inferenceConfig", {}).get("maxTokens"),
        binds_thinking=bool(re.search(models.BINDS_THINKING, model)),
    )
    tools = body.get("toolConfig", {}).get("tools", [])
    kinds = ("toolSpec",) if "amazon.nova" in model else ("toolSpec", "cachePoint")
    for place, _, spec in _counted_blocks(conversation, tools, "toolConfig.tools", kinds):
        require_fields(spec, place, "name inputSchema", "description strict")
        require(spec.get("description") != "", f"{place}.description: Member must have length of at least 1")
        conversation.add_tool(spec["name"], spec["inputSchema"]["json"], place)
    system = Message("system", texts=conversation.system)
    for block in _counted_blocks(conversation, body.get("system", []), "system", ROLE_BLOCKS["system"]):
        _read_block(system, *block)
    require(body["messages"], "A conversation must start with a user message.")
    for index, message in enumerate(body["messages"]):
        _read_message(conversation, message, f"messages.{index}", drops)
    return conversation


def _blocks(blocks, place, kinds):
    require(isinstance(blocks, list), f"{place}: expected a list")
    for index, block in enumerate(blocks):
        require(
            len(block) == 1 and next(iter(block)) in kinds,
            f"The object at {place}.{index} must set exactly one of the following keys: {', '.join(kinds)}.",
        )
        yield f"{place}.{index}", *next(iter(block.items()))


def _counted_blocks(conversation, blocks, place, kinds):
    for block_place, kind, value in _blocks(blocks, place, kinds):
        if kind == "cachePoint":
            require_fields(value, block_place, "type", "ttl")
            require(value["type"] == "default", f"{block_place}.cachePoint.type: should be 'default'")
            conversation.cache_here()
        else:
            conversation.count({kind: value})
            yield block_place, kind, value


def _read_message(conversation, raw, place, drops):
    require_fields(raw, place, "role content")
    role, earlier = raw["role"], conversation.messages
    require(role in ROLE_BLOCKS, f"{place}.role: Member must be one of {', '.join(ROLE_BLOCKS)}")
    require(earlier or role == "user", "A conversation must start with a user message.")
    require(
        not earlier or earlier[-1].role != role,
        "A conversation must alternate between user and assistant roles.",
    )
    require(raw["content"], f"The content field in the Message object at {place} is empty.")
    conversation.begin_message(role, drops)
    for block in _counted_blocks(conversation, raw["content"], f"{place}.content", ROLE_BLOCKS[role]):
        _read_block(earlier[-1], *block)


def _read_block(message, place, kind, value):
    match kind:
        case "text":
            require(value.strip(), f"The text field in the ContentBlock object at {place} is blank.")
            message.texts.append(value)
        case "json":
            require(isinstance(value, dict), f"The value at {place}.json is invalid. Provide a json object.")
            message.texts.append(json.dumps(value, ensure_ascii=False))
        case "image":
            message.images.append(decode_image(f"image/{value['format']}", value["source"]["bytes"], place))
        case "reasoningContent" if "reasoningText" in value:
            reasoning = value["reasoningText"]
            message.add_thinking(reasoning["text"], reasoning.get("signature"), place)
        case "toolUse":
            require_fields(value, place, "toolUseId name input", "type")
            require_name(value["name"], f"{place}.toolUse.name")
            require(isinstance(value["input"], dict), f"{place}.toolUse.input: Provide a json object.")
            message.calls.append(value["toolUseId"])
        case "toolResult":
            _read_result(message, place, value)


def _read_result(message, place, result):
    require_fields(result, place, "toolUseId content", "status type")
    require(not message.texts, f"{place}: `toolResult` blocks must come before any text")
    status = result.get("status", "success")
    require(status in ("success", "error"), f"{place}.toolResult.status: should be 'success' or 'error'")
    inner = Message("user", images=message.images)
    kinds = ("json", "text", "image", "document", "video", "searchResult")
    for block in _blocks(result["content"], f"{place}.toolResult.content", kinds):
        _read_block(inner, *block)
    message.results.append((result["toolUseId"], "\n".join(inner.texts), status == "error"))


def answer(request, reply, usage):
    """The response that carries a reply."""
    if _invokes(request):
        return _answer_invoke(request, reply, usage)
    content = list(_content(request, reply))
    counts = {
        "inputTokens": usage.fresh,
        "outputTokens": usage.output,
        "totalTokens": usage.input + usage.output,
    }
    if usage.read or usage.written:
        counts |= {"cacheReadInputTokens": usage.read, "cacheWriteInputTokens": usage.written}
    stop = {"stopReason": STOP_REASONS[reply.ending]}
    metadata = {"usage": counts, "metrics": {"latencyMs": 1}}
    if request.stream:
        return wire.aws_event_stream([*_events(content), ("messageStop", stop), ("metadata", metadata)])
    output = {"output": {"message": {"role": "assistant", "content": content}}}
    return wire.Response(wire.encode(output | stop | metadata))


def _answer_invoke(request, reply, usage):
    if not request.stream:
        return messages.answer(request, reply, usage)
    events = messages.events(messages.whole_message(request, reply, usage))
    return wire.aws_event_stream(
        ("chunk", {"bytes": base64.b64encode(wire.encode(event)).decode()}) for event in events
    )


def _content(request, reply):
    if reply.thinking is not None:
        reasoning = {"text": reply.thinking, "signature": wire.signature(reply.thinking) + request.binding}
        yield {"reasoningContent": {"reasoningText": reasoning}}
    if reply.text:
        yield {"text": reply.text}
    for name, arguments in reply.calls:
        yield {
            "toolUse": {"toolUseId": wire.new_id("tooluse_", reply), "name": name, "input": dict(arguments)}
        }


def _events(content):
    yield "messageStart", {"role": "assistant"}
    for index, block in enumerate(content):
        at = {"contentBlockIndex": index}
        if call := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": call["toolUseId"], "name": call["name"]}}
            yield "contentBlockStart", at | {"start": start}
        for delta in _deltas(block):
            yield "contentBlockDelta", at | {"delta": delta}
        yield "contentBlockStop", at


def _deltas(block):
    if "text" in block:
        return [{"text": part} for part in wire.halves(block["text"])]
    if "toolUse" in block:
        return [{"toolUse": {"input": part}} for part in wire.halves(json.dumps(block["toolUse"]["input"]))]
    reasoning = block["reasoningContent"]["reasoningText"]
    parts = [{"text": part} for part in wire.halves(reasoning["text"])]
    return [{"reasoningContent": part} for part in [*parts, {"signature": reasoning["signature"]}]]


def fail(request, fault):
    """The response that carries a fault."""
    fault = FAULTS.get(fault.kind, fault)
    usual = "InternalServerException" if fault.status >= 500 else "ValidationException"
    kind = fault.kind if fault.kind.endswith("Exception") else ERROR_TYPES.get(fault.status, usual)
    body = wire.encode({"message": fault.message or kind})
    return wire.Response(body, fault.status, headers={"x-amzn-errortype": kind})
