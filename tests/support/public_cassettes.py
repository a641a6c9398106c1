"""The model calls in other projects' vcrpy cassettes, and what each provider's own SDK reads in them."""

import gzip
import json
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import httpx2
import yaml

from pytest_sopbench.llm.http import from_http
from pytest_sopbench.llm.response import Response

AWS_STREAM = "application/vnd.amazon.eventstream"
NO_MESSAGES = {"model": "any", "messages": []}


class Reading(NamedTuple):
    """What an SDK finds in a reply."""

    text: str
    calls: list  # of names with their arguments
    stop: str  # end, cut_off, refusal, malformed, paused or outage
    input_tokens: int
    output_tokens: int


NO_ANSWER = Reading("", [], "outage", 0, 0)


class _Loader(yaml.CSafeLoader):
    """Reads the Python objects in a cassette as plain data."""


def _plain(loader, _, node):
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    if isinstance(node, yaml.SequenceNode):
        return loader.construct_sequence(node, deep=True)
    return loader.construct_scalar(node)


_Loader.add_multi_constructor("tag:yaml.org,2002:python/", _plain)


def cassettes_in(checkout):
    for path in sorted(checkout.rglob("*.yaml*")):
        if "cassettes" in path.relative_to(checkout).parts:
            content = path.read_bytes()
            yield path, yaml.load(gzip.decompress(content) if path.suffix == ".gz" else content, _Loader)


def model_calls(cassette):
    """Yield each request to an API that we know, with its response if that is a success."""
    pairs = list(zip(cassette.get("requests", ()), cassette.get("responses", ()), strict=True))
    for interaction in cassette.get("interactions", ()):
        if "request" in interaction:
            pairs.append((interaction["request"], interaction["response"]))
    for sent, received in pairs:
        request, _ = from_http(sent["method"], sent["uri"], {}, _body(sent))
        if request.dialect and request.method == "POST" and received["status"]["code"] == 200:
            headers = {name: _first(value) for name, value in received["headers"].items()}
            if set(headers.values()) == {"**REDACTED**"}:
                # langchain-aws blanks every header.
                is_streamed = request.path.endswith("stream")
                headers = {"content-type": AWS_STREAM if is_streamed else "application/json"}
            yield request, Response.from_http(200, headers, _body(received))


def _first(value):
    return value[0] if isinstance(value, list) else value


def _body(message):
    if "parsed_body" in message:
        return json.dumps(message["parsed_body"], default=str).encode()
    body = message.get("body") or b""
    if isinstance(body, dict):
        body = body.get("string") or b""
    return body.encode() if isinstance(body, str) else body


def read_by_sdk(request, response):
    """Return ``None`` for a body of Bedrock's ``invoke`` that is in some other maker's format."""
    name = request.dialect.name
    if name == "bedrock" and "/invoke" in request.path:
        return _invoked(response) if "anthropic_version" in request.body else None
    readers = {
        "anthropic": _anthropic,
        "vertex": _anthropic,
        "bedrock": _converse,
        "openai": _chat,
        "responses": _responses,
        "gemini": _gemini,
        "ollama": _ollama,
    }
    return readers[name](response)


def _is_stream(response):
    return "stream" in response.content_type


class _Playback(httpx2.BaseTransport):
    """Answers every request with one response. The SDKs' clients are kept, since they are slow to make."""

    def __init__(self):
        import anthropic
        import openai
        from google import genai

        self.response = None
        client = httpx2.Client(transport=self, trust_env=False)
        self.anthropic = anthropic.Anthropic(api_key="none", http_client=client)
        self.openai = openai.OpenAI(api_key="none", http_client=client)
        self.gemini = genai.Client(api_key="none", http_options={"httpx_client": client})

    def handle_request(self, request):
        return httpx2.Response(200, headers=self.response.headers, content=self.response.body)


_playback = cache(_Playback)


def _playing(response):
    playback = _playback()
    playback.response = response
    return playback


def _arguments(text):
    with suppress(ValueError):
        return json.loads(text or "{}")
    return text


def _anthropic(response):
    messages = _playing(response).anthropic.beta.messages
    if _is_stream(response):
        with messages.stream(max_tokens=1, **NO_MESSAGES) as stream:
            message = stream.get_final_message()
    else:
        message = messages.create(max_tokens=1, **NO_MESSAGES)
    usage = message.usage
    cached = (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
    stops = {"max_tokens": "cut_off", "refusal": "refusal", "pause_turn": "paused"}
    return Reading(
        "".join(block.text for block in message.content if block.type == "text"),
        [(block.name, block.input) for block in message.content if block.type == "tool_use"],
        stops.get(message.stop_reason, "end"),
        usage.input_tokens + cached,
        usage.output_tokens,
    )


@cache
def _bedrock_shape(operation):
    import botocore.session

    service = botocore.session.Session().get_service_model("bedrock-runtime")
    return service.operation_model(operation).output_shape


def _bedrock_events(response, operation, member):
    from types import SimpleNamespace

    from botocore.eventstream import EventStream
    from botocore.parsers import EventStreamJSONParser

    raw = SimpleNamespace(stream=lambda: [response.body])
    return EventStream(raw, _bedrock_shape(operation).members[member], EventStreamJSONParser(), operation)


def _invoked(response):
    if not _is_stream(response):
        return _anthropic(response)
    lines = ""
    for event in _bedrock_events(response, "InvokeModelWithResponseStream", "body"):
        data = event["chunk"]["bytes"].decode()
        lines += f"event: {json.loads(data)['type']}\ndata: {data}\n\n"
    return _anthropic(Response(lines, "text/event-stream"))


def _converse(response):
    from botocore.parsers import RestJSONParser

    text, uses = "", {}
    if _is_stream(response):
        whole = {}
        for event in _bedrock_events(response, "ConverseStream", "stream"):
            whole |= event.get("messageStop", {}) | event.get("metadata", {})
            if use := event.get("contentBlockStart", {}).get("start", {}).get("toolUse"):
                uses[event["contentBlockStart"]["contentBlockIndex"]] = use | {"input": ""}
            delta = event.get("contentBlockDelta", {}).get("delta", {})
            text += delta.get("text", "")
            if "toolUse" in delta:
                uses[event["contentBlockDelta"]["contentBlockIndex"]]["input"] += delta["toolUse"]["input"]
        for use in uses.values():
            use["input"] = _arguments(use["input"])
    else:
        received = {"status_code": 200, "headers": {}, "body": response.body}
        whole = RestJSONParser().parse(received, _bedrock_shape("Converse"))
        for index, block in enumerate(whole["output"]["message"]["content"]):
            for part in block.get("citationsContent", {}).get("content", [block]):
                text += part.get("text", "")
            if "toolUse" in block:
                uses[index] = block["toolUse"]
    usage = whole.get("usage", {})
    cached = usage.get("cacheReadInputTokens", 0) + usage.get("cacheWriteInputTokens", 0)
    stops = {"max_tokens": "cut_off", "guardrail_intervened": "refusal", "content_filtered": "refusal"}
    return Reading(
        text,
        [(use["name"], use["input"]) for use in uses.values() if use.get("type") != "server_tool_use"],
        stops.get(whole["stopReason"], "end"),
        usage.get("inputTokens", 0) + cached,
        usage.get("outputTokens", 0),
    )


def _chat(response):
    import openai

    completions = _playing(response).openai.chat.completions
    if not _is_stream(response):
        completion = completions.create(**NO_MESSAGES)
        if not getattr(completion, "choices", None):
            return NO_ANSWER
        choice = completion.choices[0]
        return _chat_reading([choice.message], choice.finish_reason, completion.usage)
    deltas, reason, usage = [], None, None
    try:
        for chunk in completions.create(stream=True, **NO_MESSAGES):
            groq = getattr(chunk, "x_groq", None) or {}
            usage = chunk.usage or groq.get("usage") or usage
            for choice in chunk.choices or ():
                if not choice.index:
                    deltas.append(choice.delta)
                    reason = reason or choice.finish_reason
    except openai.APIError as error:
        return Reading("", [], "malformed" if error.code == "tool_use_failed" else "outage", 0, 0)
    return _chat_reading(deltas, reason, usage)


def _chat_reading(pieces, reason, usage):
    """The SDK's own accumulator refuses several servers' streams, so its chunks are joined here."""
    stop = {"length": "cut_off", "content_filter": "refusal", "error": "outage"}.get(reason, "end")
    text, functions = "", {}
    for piece in filter(None, pieces):
        if isinstance(piece.content, list):
            text += "".join(part.get("text", "") for part in piece.content)
        else:
            text += piece.content or ""
        if piece.refusal:
            stop = "refusal"
        calls = {0: piece.function_call} if piece.function_call else {}
        for place, call in enumerate(piece.tool_calls or ()):
            calls[getattr(call, "index", place) if len(pieces) > 1 else place] = call.function
        for place, function in calls.items():
            name, arguments = functions.get(place, ("", ""))
            functions[place] = name + (function.name or ""), arguments + (function.arguments or "")
    counts = dict(usage or {})
    sent, received = counts.get("prompt_tokens") or 0, counts.get("completion_tokens") or 0
    # Gemini counts its thinking in the total alone.
    received = max(received, (counts.get("total_tokens") or 0) - sent)
    calls = [(name, _arguments(arguments)) for name, arguments in functions.values()]
    return Reading(text, calls, stop, sent, received)


def _responses(response):
    responses = _playing(response).openai.responses
    if _is_stream(response):
        events = responses.create(model="any", input="", stream=True)
        whole = [event.response for event in events if hasattr(event, "response")][-1]
    else:
        whole = responses.create(model="any", input="")
    if whole.status in ("failed", "queued", "in_progress", "cancelled"):
        return NO_ANSWER
    messages = [item for item in whole.output if item.type == "message"]
    answers = [item for item in messages if item.phase != "commentary"]
    reason = whole.incomplete_details and whole.incomplete_details.reason
    stop = {"max_output_tokens": "cut_off", "content_filter": "refusal"}.get(reason, "end")
    if any(part.type == "refusal" for item in messages for part in item.content):
        stop = "refusal"
    calls = []
    for item in whole.output:
        if item.type == "function_call":
            calls.append((item.name, _arguments(item.arguments)))
        elif item.type == "custom_tool_call":
            calls.append((item.name, {"input": item.input}))
    text = whole.model_copy(update={"output": answers or messages}).output_text
    usage = whole.usage
    return Reading(text, calls, stop, usage.input_tokens if usage else 0, usage.output_tokens if usage else 0)


def _gemini(response):
    client = _playing(response).gemini
    if _is_stream(response):
        chunks = list(client.models.generate_content_stream(model="any", contents="any"))
    else:
        chunks = [client.models.generate_content(model="any", contents="any")]
    text, calls, stop, usage = "", [], "end", None
    for chunk in chunks:
        text += chunk.text or ""
        calls += [(call.name, call.args or {}) for call in chunk.function_calls or ()]
        usage = chunk.usage_metadata or usage
        if chunk.prompt_feedback and chunk.prompt_feedback.block_reason:
            stop = "refusal"
        if chunk.candidates and (reason := chunk.candidates[0].finish_reason):
            stops = {"STOP": "end", "MAX_TOKENS": "cut_off", "MALFORMED_FUNCTION_CALL": "malformed"}
            stops["UNEXPECTED_TOOL_CALL"] = "malformed"
            stop = stops.get(reason.value, "refusal")
    if usage is None:
        return Reading(text, calls, stop, 0, 0)
    sent = (usage.prompt_token_count or 0) + (usage.tool_use_prompt_token_count or 0)
    return Reading(
        text, calls, stop, sent, (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0)
    )


def _ollama(response):
    import ollama

    lines = response.content.splitlines() if "ndjson" in response.content_type else [response.content]
    chunks = [ollama.ChatResponse.model_validate_json(line) for line in lines if line]
    functions = [call.function for chunk in chunks for call in chunk.message.tool_calls or ()]
    return Reading(
        "".join(chunk.message.content or "" for chunk in chunks),
        [(function.name, function.arguments) for function in functions],
        "cut_off" if chunks[-1].done_reason == "length" else "end",
        chunks[-1].prompt_eval_count or 0,
        chunks[-1].eval_count or 0,
    )
