"""OpenAI's Responses API."""

import json
import time

from . import chat, wire
from .conversation import Conversation, Message, require, require_fields, require_name
from .script import Fault

OPTIONS = """access_programs background background_options context_management conversation image include
    input instructions max_output_tokens max_tool_calls metadata moderation parallel_tool_calls
    previous_response_id prompt prompt_cache_key prompt_cache_options prompt_cache_retention reasoning
    safety_identifier service_tier storage_routing store stream stream_options temperature text tool_choice
    tools top_logprobs top_p truncation user"""
TOOL_OPTIONS = "allowed_callers async defer_loading description output_schema parameters strict"
ITEM_FIELDS = {
    "message": ("role content", "id phase status"),
    "reasoning": ("id summary", "content encrypted_content status"),
    "function_call": ("call_id name arguments", "async caller id namespace status"),
    "function_call_output": ("call_id output", "caller id name namespace status"),
}
ROLE_PARTS = {
    "system": ("input_text",),
    "developer": ("input_text",),
    "user": ("input_text", "input_image", "input_file"),
    "assistant": ("output_text", "refusal"),
}
LEAST_OUTPUT_TOKENS = 16


class Api:
    """The dialect. It is an object because the service keeps responses, to which later requests refer."""

    def __init__(self):
        self._histories = {}  # every item up to the end of a response, by the response's id
        self._items = {}

    def read(self, request):
        """Check a request as the service would, and return its conversation."""
        chat.require_key(request)
        body = request.body
        _check_options(body)
        conversation = Conversation(token_limit=body.get("max_output_tokens"))
        for index, tool in enumerate(body.get("tools") or []):
            _read_tool(conversation, tool, f"tools[{index}]")
        if body.get("instructions"):
            conversation.system.append(body["instructions"])
            conversation.count(body["instructions"])
        items = self._history(body)
        for index, item in enumerate(items):
            _read_item(conversation, item, f"input[{index}]")
        if body.get("prompt_cache_key") or body.get("prompt_cache_options"):
            conversation.cache_here()
        _check_pairs(items)
        _check_reasoning(items)
        return conversation

    def _history(self, body):
        """The items of the previous response, if one is named, and then the request's own."""
        items = []
        if previous := body.get("previous_response_id"):
            require(
                previous in self._histories,
                f"Previous response with id '{previous}' not found.",
                kind="previous_response_not_found",
                param="previous_response_id",
            )
            items += self._histories[previous]
        given = body.get("input") or []
        if isinstance(given, str):
            given = [{"role": "user", "content": given}]
        for item in given:
            items.append(self._resolve(item))
        ids = [item["id"] for item in items if "id" in item]
        require(len(ids) == len(set(ids)), "Duplicate item found. Remove duplicate items from your input.")
        return items

    def _resolve(self, given):
        item = {name: value for name, value in given.items() if value is not None}
        kind = item.setdefault("type", "message")
        if kind == "item_reference" or (kind == "reasoning" and "encrypted_content" not in item):
            require(
                item["id"] in self._items,
                f"Item with id '{item['id']}' not found. Items are not persisted when `store` is false.",
                404,
                code=None,
                param="input",
            )
            return self._items[item["id"]]
        return item

    def answer(self, request, reply, usage):
        """The response that carries a reply."""
        whole = _whole_response(request, reply, usage)
        if request.body.get("store") is not False:
            self._histories[whole["id"]] = self._history(request.body) + whole["output"]
            self._items.update((item["id"], item) for item in whole["output"])
        return _send(request, whole)

    def fail(self, request, fault):
        """The response that carries a fault."""
        match fault.kind:
            case "failed":
                ending = {"status": "failed", "error": {"code": "server_error", "message": fault.message}}
            case "queued":
                ending = {"status": "queued"}
            case "filtered":
                ending = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
            case "unknown_model":
                message = f"The requested model '{request.model}' does not exist."
                return chat.fail(request, Fault(400, message, 0, "model_not_found", {"param": "model"}))
            case _:
                return chat.fail(request, fault)
        return _send(request, _blank_response(request) | ending)


def _check_options(body):
    require_fields(body, "", "model", OPTIONS)
    require(
        body.get("input") or body.get("previous_response_id"),
        'One of "input" or "previous_response_id" must be provided.',
    )
    require_fields(
        body.get("reasoning") or {}, "reasoning", "", "context effort generate_summary mode summary"
    )
    limit = body.get("max_output_tokens")
    require(
        limit is None or limit >= LEAST_OUTPUT_TOKENS,
        f"Invalid 'max_output_tokens': Expected a value >= {LEAST_OUTPUT_TOKENS}, but got {limit} instead.",
        param="max_output_tokens",
    )


def _read_tool(conversation, tool, place):
    conversation.count(tool)
    if tool["type"] != "function":
        return
    require_fields(tool, place, "type name", TOOL_OPTIONS)
    schema = tool.get("parameters") or {"type": "object"}
    conversation.add_tool(tool["name"], schema, place)
    if tool.get("strict"):
        require(
            schema.get("additionalProperties") is False
            and set(schema.get("required", ())) == set(schema.get("properties", ())),
            f"Invalid schema for function '{tool['name']}': 'additionalProperties' must be false, and "
            "'required' must list every key in properties.",
            kind="invalid_function_parameters",
        )


def _read_item(conversation, item, place):
    kind, messages = item["type"], conversation.messages
    require(kind in ITEM_FIELDS, f"{place}.type: Invalid value: {kind!r}")
    required, optional = ITEM_FIELDS[kind]
    require_fields(item, place, f"type {required}", optional)
    conversation.count(item)
    role = "tool" if kind == "function_call_output" else item.get("role", "assistant")
    require(role in ROLE_PARTS or kind != "message", f"{place}.role: Invalid value: {role!r}")
    # One turn of the model is several items.
    if role not in ("assistant", "tool") or not messages or messages[-1].role != role:
        messages.append(Message(role))
    message = messages[-1]
    match kind:
        case "message":
            _read_content(message, item["content"], f"{place}.content")
            if role in ("system", "developer"):
                conversation.system += message.texts
        case "function_call":
            require_name(item["name"], f"{place}.name")
            require(isinstance(item["arguments"], str), f"{place}.arguments: expected a string")
            message.calls.append(item["call_id"])
        case "function_call_output":
            output = Message("user", images=message.images)
            _read_content(output, item["output"], f"{place}.output")
            message.results.append((item["call_id"], "\n".join(output.texts), False))


def _read_content(message, content, place):
    if isinstance(content, str):
        message.texts += [content] if content else []
        return
    require(isinstance(content, list), f"{place}: expected a string or an array of objects")
    kinds = ROLE_PARTS[message.role]
    for part in content:
        kind = part["type"]
        require(kind in kinds, f"{place}: Invalid value: {kind!r}. Supported values are: {', '.join(kinds)}.")
        if kind.endswith("_text"):
            message.texts.append(part["text"])
        elif kind == "input_image" and part.get("image_url"):
            chat.read_image(message, part["image_url"], place)


def _check_pairs(items):
    waiting = []
    for item in items:
        call = item.get("call_id")
        if item["type"] == "function_call":
            waiting.append(call)
        elif item["type"] == "function_call_output":
            require(call in waiting, f"No tool call found for function call output with call_id {call}.")
            waiting.remove(call)
    require(not waiting, f"No tool output found for function call {', '.join(waiting)}.")


def _check_reasoning(items):
    """Reasoning comes back as it was sent, ahead of the calls that it led to.

    The service asks for it only if a call keeps its ``id``. Here the open tool loop always needs it, since
    a model that is not given it silently does worse.
    """
    users = [index for index, item in enumerate(items) if item.get("role") == "user"]
    reasoned = False
    for index, item in enumerate(items):
        if item["type"] == "reasoning":
            require(
                item["encrypted_content"] == wire.signature(item["id"]),
                f"The encrypted content for item {item['id']} could not be verified.",
                kind="invalid_encrypted_content",
            )
            require(
                any(_is_output(following) for following in items[index + 1 : index + 2]),
                f"Item '{item['id']}' of type 'reasoning' was provided without its required following item.",
            )
            reasoned = True
        elif not _is_output(item):
            reasoned = False
        elif "call_id" in item and wire.came_with_thinking(item["call_id"]):
            is_open = index > max(users, default=-1)
            require(
                reasoned or not (is_open or "id" in item),
                f"Item '{item.get('id', item['call_id'])}' of type 'function_call' was provided without its "
                "required 'reasoning' item.",
            )


def _is_output(item):
    return item["type"] == "function_call" or item.get("role") == "assistant"


def _blank_response(request):
    body = request.body
    return {
        "id": wire.new_id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "status": "in_progress",
        "error": None,
        "incomplete_details": None,
        "model": request.model,
        "output": [],
        "parallel_tool_calls": body.get("parallel_tool_calls", True),
        "previous_response_id": body.get("previous_response_id"),
        "tool_choice": body.get("tool_choice", "auto"),
        "tools": body.get("tools") or [],
        "usage": None,
    }


def _whole_response(request, reply, usage):
    whole = _blank_response(request)
    whole["status"] = "completed"
    if reply.stop == "cut_off":
        whole |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    whole["output"] = list(_output(request, reply, whole["status"]))
    whole["usage"] = {
        "input_tokens": usage.input,
        "input_tokens_details": {"cached_tokens": usage.read, "cache_write_tokens": usage.written},
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": wire.thinking_tokens(reply)},
        "total_tokens": usage.input + usage.output,
    }
    return whole


def _output(request, reply, status):
    if reply.thinking is not None:
        item = {"type": "reasoning", "id": wire.new_id("rs_"), "summary": []}
        if (request.body.get("reasoning") or {}).get("summary"):
            item["summary"].append({"type": "summary_text", "text": reply.thinking})
        yield item | {"encrypted_content": wire.signature(item["id"])}
    message = {"type": "message", "id": wire.new_id("msg_"), "role": "assistant", "status": status}
    if reply.stop == "refusal":
        yield message | {"content": [{"type": "refusal", "refusal": reply.text or "I can't help with that."}]}
    elif reply.text:
        yield message | {"content": [{"type": "output_text", "text": reply.text, "annotations": []}]}
    for name, given in reply.calls:
        yield {
            "type": "function_call",
            "id": wire.new_id("fc_"),
            "call_id": wire.new_id("call_", reply),
            "name": name,
            "arguments": given if isinstance(given, str) else json.dumps(given),
            "status": status,
        }


def _send(request, whole):
    if not request.stream:
        return wire.Response(wire.encode(whole))
    return wire.server_sent_events(
        (kind, wire.encode({"type": kind, "sequence_number": number, **fields}))
        for number, (kind, fields) in enumerate(_events(whole))
    )


def _events(whole):
    opening = whole | {"status": "in_progress", "output": [], "usage": None}
    opening |= {"error": None, "incomplete_details": None}
    yield "response.created", {"response": opening}
    if whole["status"] != "queued":
        yield "response.in_progress", {"response": opening}
    for index, item in enumerate(whole["output"]):
        blank, events = _item_events(item)
        yield "response.output_item.added", {"output_index": index, "item": item | blank}
        for kind, fields in events:
            yield f"response.{kind}", {"output_index": index, "item_id": item["id"], **fields}
        yield "response.output_item.done", {"output_index": index, "item": item}
    yield f"response.{whole['status']}", {"response": whole}


def _item_events(item):
    """What an item lacks when it is announced, and the events that fill it."""
    if item["type"] == "function_call":
        events = _text_events("function_call_arguments", "arguments", item["arguments"])
        return {"arguments": "", "status": "in_progress"}, events
    if item["type"] == "reasoning":
        events = []
        for part in item["summary"]:
            at = {"summary_index": 0}
            events.append(("reasoning_summary_part.added", at | {"part": part | {"text": ""}}))
            events += _text_events("reasoning_summary_text", "text", part["text"], **at)
            events.append(("reasoning_summary_part.done", at | {"part": part}))
        return {"summary": [], "encrypted_content": None}, events
    (part,) = item["content"]
    field = "refusal" if part["type"] == "refusal" else "text"
    at = {"content_index": 0}
    events = [("content_part.added", at | {"part": part | {field: ""}})]
    events += _text_events(part["type"], field, part[field], **at, logprobs=[])
    events.append(("content_part.done", at | {"part": part}))
    return {"content": [], "status": "in_progress"}, events


def _text_events(kind, field, text, **shared):
    events = [(f"{kind}.delta", shared | {"delta": half}) for half in wire.halves(text)]
    return [*events, (f"{kind}.done", shared | {field: text})]
