"""Ollama's own chat API. It needs no key, ignores unknown fields, and does not pair calls with results."""

import base64
from datetime import UTC, datetime

from . import wire
from .conversation import Conversation, Message, Refused, require
from .script import Fault

FAULTS = {"overflow": Fault(400, "the input length exceeds the context length")}


def read(request):
    """Check a request as the server would, and return its conversation."""
    require(request.model, "model is required")
    conversation = Conversation(token_limit=(request.body.get("options") or {}).get("num_predict"))
    for tool in request.body.get("tools") or []:
        conversation.tools.append(tool["function"]["name"])
        conversation.count(tool)
    for raw in request.body.get("messages") or []:
        conversation.messages.append(_read_message(raw))
        conversation.count(raw)
        if raw["role"] == "system":
            conversation.system += conversation.messages[-1].texts
    return conversation


def _read_message(raw):
    message = Message(raw["role"])
    content = raw.get("content") or ""
    require(isinstance(content, str), "json: cannot unmarshal messages.content into a value of type string")
    if message.role == "tool":
        message.results.append((raw.get("tool_name", ""), content, False))
    elif content:
        message.texts.append(content)
    for image in raw.get("images") or []:
        try:
            message.images.append(base64.b64decode(image, validate=True))
        except ValueError:
            raise Refused("illegal base64 data") from None
    for call in raw.get("tool_calls") or []:
        require(
            isinstance(call["function"]["arguments"], dict),
            "json: cannot unmarshal messages.tool_calls.function.arguments into an object",
        )
        message.calls.append(call["function"]["name"])
    return message


def answer(request, reply, usage):
    """The response that carries a reply. Calls have no ids, and nothing marks a refusal."""
    head = {"model": request.model, "created_at": datetime.now(UTC).isoformat()}
    blank = {"role": "assistant", "content": ""}
    ending = {
        "done": True,
        "done_reason": "length" if reply.stop == "cut_off" else "stop",
        "total_duration": 1000,
        "prompt_eval_count": usage.input,
        "eval_count": usage.output,
    }
    said = {"content": reply.text}
    if reply.thinking and request.body.get("think") is not False:
        said = {"thinking": reply.thinking} | said
    calls = {}
    for index, (name, arguments) in enumerate(reply.calls):
        function = {"index": index, "name": name, "arguments": dict(arguments)}
        calls.setdefault("tool_calls", []).append({"function": function})
    if not request.stream:
        return wire.Response(wire.encode(head | {"message": blank | said | calls} | ending))
    deltas = [{name: half} for name, text in said.items() for half in wire.halves(text)]
    deltas += [{"tool_calls": [call]} for call in calls.get("tool_calls", [])]
    lines = [head | {"message": blank | delta, "done": False} for delta in deltas]
    lines.append(head | {"message": blank} | ending)
    body = b"".join(wire.encode(line) + b"\n" for line in lines)
    return wire.Response(body, content_type="application/x-ndjson")


def fail(request, fault):
    """The response that carries a fault."""
    fault = FAULTS.get(fault.kind, fault)
    if fault.kind == "unknown_model":
        fault = Fault(404, f"model '{request.model}' not found")
    return wire.Response(wire.encode({"error": fault.message or fault.kind or "failed"}), fault.status)
