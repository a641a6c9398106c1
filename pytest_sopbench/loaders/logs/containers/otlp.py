"""OpenTelemetry's spans as OTLP JSON, with the GenAI conventions or OpenInference's."""

from dataclasses import replace
from typing import Any

from pytest_sopbench.llm.dialects import read_reply
from pytest_sopbench.loaders.logs.entry import LogEntry, as_object, parsed

Attributes = dict[str, Any]

_MODEL_OPERATIONS = ("chat", "generate_content", "text_completion")
_ERROR = (2, "STATUS_CODE_ERROR")
_HIDDEN = "__REDACTED__"
_NOT_CAPTURED = (
    "a span has no messages. Record it with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"
)
_HIDDEN_OR_DROPPED = (
    "a span's messages were hidden or dropped. "
    "Unset OPENINFERENCE_HIDE_*, or raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"
)


def read(record: dict[str, Any]) -> list[LogEntry] | None:
    # Tempo has the older names.
    resources = record.get("resourceSpans", record.get("batches"))
    if resources is None:
        return [] if "resourceMetrics" in record or "resourceLogs" in record else None
    entries: list[LogEntry] = []
    for resource in resources:
        for scope in resource.get("scopeSpans") or resource.get("instrumentationLibrarySpans") or ():
            entries += map(_entry, scope.get("spans") or ())
    return entries


def _entry(span: dict[str, Any]) -> LogEntry:
    attributes = _attributes(span.get("attributes"))
    entry = LogEntry(
        conversation=str(attributes.get("gen_ai.conversation.id") or attributes.get("session.id") or ""),
        time=int(span.get("startTimeUnixNano", 0)) / 1e9,
        columns=as_object(attributes.get("metadata")),
        failed=(span.get("status") or {}).get("code") in _ERROR,
        trace=span.get("traceId", ""),
        span=span.get("spanId", ""),
        parent=span.get("parentSpanId", ""),
        response_id=attributes.get("gen_ai.response.id", ""),
    )
    kind, operation = attributes.get("openinference.span.kind"), attributes.get("gen_ai.operation.name")
    has_dropped = bool(span.get("droppedAttributesCount"))
    if kind == "TOOL" or operation == "execute_tool":
        tool = attributes.get("gen_ai.tool.name") or attributes.get("tool.name") or span["name"]
        return replace(entry, tool=tool, is_call=False)
    if kind == "LLM" or "llm.output_messages.0.message.role" in attributes:
        return _openinference(entry, attributes, has_dropped)
    is_older = operation is None and "gen_ai.request.model" in attributes
    if operation in _MODEL_OPERATIONS or (is_older and attributes.get("llm.request.type") != "embedding"):
        return _genai(entry, attributes, has_dropped)
    if (
        has_dropped
        and not (kind or operation)
        and any(key.startswith(("gen_ai.", "llm.")) for key in attributes)
    ):
        return replace(entry, missing=_HIDDEN_OR_DROPPED)
    return replace(entry, is_call=False)


def _genai(entry: LogEntry, attributes: Attributes, has_dropped: bool) -> LogEntry:
    messages = parsed(attributes.get("gen_ai.input.messages"))
    response = parsed(attributes.get("gen_ai.output.messages"))
    if messages is None:
        if has_dropped:
            return replace(entry, missing=_HIDDEN_OR_DROPPED)
        messages = list(map(_older_turn, _numbered(attributes, "gen_ai.prompt.").values()))
        response = list(map(_older_turn, _numbered(attributes, "gen_ai.completion.").values()))
    request = {"messages": messages, "tools": parsed(attributes.get("gen_ai.tool.definitions"))}
    return replace(
        entry,
        request=request if messages else None,
        # Further messages are other choices, of which an application uses one.
        response=(response[:1] or None) if isinstance(response, list) else response,
        missing=_NOT_CAPTURED,
        may_be_chained=attributes.get("openai.api.type") == "responses",
    )


def _older_turn(fields: Attributes) -> dict[str, Any]:
    calls = [{"id": call.get("id"), "function": call} for call in _numbered(fields, "tool_calls.").values()]
    content = parsed(fields.get("content"))
    has_blocks = isinstance(content, list) and all("type" in as_object(block) for block in content)
    return {
        "role": fields.get("role", "assistant"),
        "content": content if has_blocks and fields.get("role") != "tool" else fields.get("content"),
        "tool_calls": calls,
        "tool_call_id": fields.get("tool_call_id"),
    }


def _openinference(entry: LogEntry, attributes: Attributes, has_dropped: bool) -> LogEntry:
    """The provider's own bodies serve where a span has them, since the flattened copy says less."""
    entry = replace(entry, missing=_HIDDEN_OR_DROPPED)
    request, response = as_object(attributes.get("input.value")), parsed(attributes.get("output.value"))
    has_body = read_reply(response) is not None
    if has_body and {"messages", "input", "contents"} & request.keys():
        return replace(entry, request=request, response=response)
    inputs = _numbered(attributes, "llm.input_messages.")
    outputs = _numbered(attributes, "llm.output_messages.")
    # Python's SDK drops a span's first attributes, and others drop its last.
    lost_its_end = has_dropped and "input.value" in attributes
    if lost_its_end or any(_HIDDEN in fields.values() for fields in (*inputs.values(), *outputs.values())):
        return entry
    lost_its_start = has_dropped and "message.role" not in inputs.get(0, {})
    turns = [_flattened_turn(fields) for fields in list(inputs.values())[lost_its_start:]]
    tools = [parsed(tool.get("tool.json_schema")) for tool in _numbered(attributes, "llm.tools.").values()]
    chained = as_object(attributes.get("llm.invocation_parameters")).get("previous_response_id")
    return replace(
        entry,
        request={"messages": turns, "tools": tools, "previous_response_id": chained} if turns else None,
        response=response if has_body else list(map(_flattened_turn, outputs.values())) or None,
        lost_its_start=lost_its_start,
    )


def _flattened_turn(fields: Attributes) -> dict[str, Any]:
    texts = [fields.get("message.content")]
    for part in _numbered(fields, "message.contents.").values():
        if part.get("message_content.type") != "reasoning":
            texts.append(part.get("message_content.text"))
    calls = []
    for call in _numbered(fields, "message.tool_calls.").values():
        name, arguments = call.get("tool_call.function.name"), call.get("tool_call.function.arguments")
        calls.append({"id": call.get("tool_call.id"), "function": {"name": name, "arguments": arguments}})
    if name := fields.get("message.function_call_name"):
        calls.append(
            {"function": {"name": name, "arguments": fields["message.function_call_arguments_json"]}}
        )
    return {
        "role": fields.get("message.role"),
        "content": "\n".join(filter(None, texts)),
        "tool_calls": calls,
        "tool_call_id": fields.get("message.tool_call_id"),
        "name": fields.get("message.name"),
    }


def _numbered(attributes: Attributes, prefix: str) -> dict[int, Attributes]:
    """The items of a list that was flattened into keys such as ``PREFIX.3.role``, in order."""
    items: dict[int, Attributes] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            number, _, rest = key.removeprefix(prefix).partition(".")
            if number.isdecimal():
                items.setdefault(int(number), {})[rest] = value
    return dict(sorted(items.items()))


def _attributes(pairs: list[dict[str, Any]] | None) -> Attributes:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs or ()}


def _value(typed: dict[str, Any]) -> Any:
    if "arrayValue" in typed:
        return list(map(_value, typed["arrayValue"].get("values", ())))
    if "kvlistValue" in typed:
        return _attributes(typed["kvlistValue"].get("values"))
    if "intValue" in typed:
        return int(typed["intValue"])
    return next(iter(typed.values()), None)
