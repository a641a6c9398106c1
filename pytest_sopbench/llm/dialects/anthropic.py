"""Anthropic's Messages API, also as Bedrock and Vertex serve it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from pytest_sopbench.core.errors import InfrastructureError
from pytest_sopbench.core.messages import Message, Stop, ToolCall, ToolSpec
from pytest_sopbench.core.tools.adapters import anthropic_spec
from pytest_sopbench.llm.dialect import (
    Dialect,
    Json,
    Reply,
    Tokens,
    arguments_of,
    count,
    inline_image,
    text_of,
    user_turn,
)
from pytest_sopbench.llm.digest import Part
from pytest_sopbench.llm.endpoint import Endpoint, VertexEndpoint
from pytest_sopbench.llm.faults import retry_watchers, sdk_failure
from pytest_sopbench.llm.provider import Provider, Sampling, base64_of, or_empty

OPUS_4 = "claude-opus-4-20250514"
OPUS_4_ALIAS = "claude-4-opus"
_CURRENT_IDS = ("claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5")
_ANSWER_TOKENS = 8192
_THINKS_UNASKED = re.compile(r"claude-[a-z]+-([5-9]|\d\d)(?!\d)")
BINDING_BETA = "thinking-binding-controls-2026-08-01"
_STOPS: dict[str, Stop] = {
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "refusal": "refusal",
    "pause_turn": "paused",
}


class AnthropicDialect(Dialect):
    name = "anthropic"
    path_pattern = re.compile(r"/v1/messages$")
    call_id_keys = ("id", "tool_use_id")
    cache_key = "cache_control"
    opaque_keys = ("signature", "tool_use_id")
    opaque_blocks = ("message", "tool_use", "base64", "redacted_thinking")
    signed_keys = ("thinking",)
    streamed_keys = ("text", "partial_json", "thinking")
    endpoints: tuple[Endpoint, ...] = (
        Endpoint(
            "ANTHROPIC_BASE_URL",
            "https://api.anthropic.com",
            fallbacks=("ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"),
            keys=("ANTHROPIC_API_KEY",),
        ),
        # LangChain and LiteLLM prefer these to the SDK's own, where they are set.
        Endpoint("ANTHROPIC_API_URL"),
        Endpoint("ANTHROPIC_API_BASE"),
    )
    key_variables = "ANTHROPIC_API_KEY"
    no_key_signs: tuple[str, ...] = ("Could not resolve authentication method", "ANTHROPIC_API_KEY")

    def stored_path(self, path: str, body: Any) -> str | None:
        # Other services have a path for messages too.
        asks_a_model = isinstance(body, dict) and {"model", "messages", "input", "prompt"} & body.keys()
        return super().stored_path(path, body) if asks_a_model else None

    def is_request(self, body: Json) -> bool:
        if not super().is_request(body):
            return False
        for turn in body["messages"]:
            if any(block.get("type") in ("tool_use", "tool_result") for block in _blocks(turn)):
                return True
        return "anthropic_version" in body or "system" in body

    def read_turn(self, turn: Json) -> Iterator[Message]:
        blocks = _blocks(turn)
        if turn["role"] == "assistant":
            yield Message("assistant", _text(blocks), _calls(blocks))
            return
        if turn["role"] == "system":
            yield Message("system", text_of(blocks))
            return
        images = []
        for block in blocks:
            if self.is_result(block):
                text, failed = text_of(block.get("content")), bool(block.get("is_error"))
                yield Message("tool", text, call_id=block["tool_use_id"], is_error=failed)
            elif block.get("type") == "image":
                source = block["source"]
                images.append(inline_image(source.get("media_type"), source.get("data") or source))
        yield from user_turn(map(text_of, blocks), images)

    def read_tools(self, body: Json) -> Iterator[ToolSpec]:
        for spec in body.get("tools") or ():
            if "name" in spec:
                yield ToolSpec(spec["name"], spec.get("description", ""), spec.get("input_schema", {}))

    def is_result(self, item: Json) -> bool:
        return item.get("type") == "tool_result"

    def read_reply(self, body: Json) -> Reply | None:
        if "content" not in body or "stop_reason" not in body:
            return None
        blocks, usage = body["content"], body.get("usage")
        # The API refuses an empty text block when it is sent back.
        kept = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
        stop = _STOPS.get(body["stop_reason"], "end")
        message = Message("assistant", _text(blocks), _calls(blocks), stop=stop, raw=("anthropic", kept))
        read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
        sent = count(usage, "input_tokens") + read + written
        hosted = [block["name"] for block in blocks if block["type"] == "mcp_tool_use"]
        return Reply(message, Tokens(sent, read, written, count(usage, "output_tokens")), tuple(hosted))

    def assemble(self, events: list[Json]) -> Json | None:
        if events[0].get("type") != "message_start":
            return None
        body = dict(events[0]["message"])
        usage = dict(body.get("usage") or {})
        blocks: dict[int, Json] = {}
        texts: dict[int, str] = defaultdict(str)
        for event in events:
            if event["type"] == "content_block_start":
                blocks[event["index"]] = dict(event["content_block"])
                texts[event["index"]] += event["content_block"].get("text", "")
            elif event["type"] == "content_block_delta":
                delta = event["delta"]
                texts[event["index"]] += delta.get("text") or delta.get("partial_json") or ""
            elif event["type"] == "message_delta":
                body |= event["delta"]
                counts = event.get("usage") or {}
                # Gateways send zeros for the input that they do not count again.
                unsaid = (None,) if counts.get("input_tokens") else (None, 0)
                usage |= {key: number for key, number in counts.items() if number not in unsaid}
        for index, block in blocks.items():
            if "input" in block:
                block["input"] = arguments_of(texts[index] or block["input"])
            else:
                block["text"] = texts[index]
        if not body.get("stop_reason"):
            return None
        return body | {"content": list(blocks.values()), "usage": usage}

    def sent_back(self, body: Json) -> Json | None:
        return {"role": "assistant", "content": body["content"]} if "content" in body else None

    def advice_on_unknown_model(self, model: str) -> str:
        if "claude" not in model:
            return "Check the id. A model that is not Anthropic's needs its API's prefix, as in openai:ID."
        return claude_advice(model, prefix="")


class VertexDialect(AnthropicDialect):
    """Claude on Vertex, where the path names the model."""

    name = "vertex"
    path_pattern = re.compile(r"/publishers/anthropic/models/(?!count-tokens)([^/:]+):(streamR|r)awPredict")
    endpoints = (VertexEndpoint("ANTHROPIC_VERTEX_BASE_URL", "https://aiplatform.googleapis.com/v1"),)
    key_variables = "your Google Cloud credentials and CLOUD_ML_REGION"
    no_key_signs = ("Your default credentials were not found", "CLOUD_ML_REGION")
    stored_unread = True

    def model(self, path: str, body: Json) -> str:
        found = self.path_pattern.search(path)
        return found[1].replace("%40", "@") if found else ""


def _blocks(turn: Json) -> list[Json]:
    content = turn.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(blocks: list[Json]) -> str:
    return "".join([block["text"] for block in blocks if block["type"] == "text"])


def _calls(blocks: list[Json]) -> tuple[ToolCall, ...]:
    uses = [block for block in blocks if block["type"] == "tool_use"]
    return tuple([ToolCall(use.get("id") or "", use["name"], use["input"]) for use in uses])


def claude_advice(model: str, prefix: str) -> str:
    current = f"Current ids include {', '.join(prefix + name for name in _CURRENT_IDS)}."
    if OPUS_4 in model:
        return f"Claude Opus 4 is reported retired; its recordings still replay. {current}"
    return current


def claude_token_limit(model: str, sampling: Sampling) -> int:
    """Thinking counts towards the limit. Every model that takes an effort allows 64,000 tokens."""
    thinking = sampling.thinking
    if thinking is None and _THINKS_UNASKED.search(model):
        thinking = "adaptive"
    if sampling.max_tokens or thinking is None or thinking == "off" or thinking.isdigit():
        return former_token_limit(sampling)
    return 64_000 if thinking in ("xhigh", "max") else 32_000


def former_token_limit(sampling: Sampling) -> int:
    """Release 0.1.0 left room only for a budget of thinking."""
    budget = int(sampling.thinking) if sampling.thinking and sampling.thinking.isdigit() else 0
    return sampling.max_tokens or _ANSWER_TOKENS + budget


def without_binding(fields: Json, refusal: InfrastructureError) -> Json:
    """Return the fields that let a refused request through, or raise the refusal.

    The newest models sign their thinking over all that came before it, such as a masked date that has
    changed since the thinking was recorded. Asked to, the provider drops such thinking.
    """
    if "bound to a different conversation" not in str(refusal):
        raise refusal
    thinking = fields.get("thinking") or {"type": "adaptive"}
    return fields | {"thinking": thinking | {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}}


def claude_thinking(sampling: Sampling) -> Json:
    """Return the fields of a request that set Claude's thinking."""
    thinking = sampling.thinking
    if thinking is None:
        return {}
    if thinking.isdigit():
        return {"thinking": {"type": "enabled", "budget_tokens": int(thinking)}}
    if thinking == "off":
        return {"thinking": {"type": "disabled"}}
    if thinking == "adaptive":
        return {"thinking": {"type": "adaptive"}}
    return {"thinking": {"type": "adaptive"}, "output_config": {"effort": thinking}}


class AnthropicProvider(Provider):
    """``--sop-model=ID`` and ``anthropic:ID``, through the anthropic SDK."""

    prefix = "anthropic"
    dialect = AnthropicDialect()
    path = "/v1/messages"

    def __init__(self, model_id: str, sampling: Sampling) -> None:
        super().__init__(OPUS_4 if model_id == OPUS_4_ALIAS else model_id, sampling)

    def system(self, text: str) -> list[Json]:
        return [_cached({"type": "text", "text": text})]

    def tools(self, specs: Sequence[ToolSpec]) -> list[Json]:
        *others, last = map(anthropic_spec, specs)
        return [*others, _cached(last)]

    def said(self, message: Message) -> list[Json]:
        blocks = self.raw_of(message)
        if not blocks:
            blocks = []
            if message.text.strip() or not message.calls:
                blocks.append({"type": "text", "text": or_empty(message.text)})
            for call in message.calls:
                blocks.append({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments})
        return [{"role": "assistant", "content": blocks}]

    def heard(self, messages: Sequence[Message], calls: Sequence[ToolCall]) -> list[Json]:
        blocks: list[Json] = []
        for message in messages:
            text = or_empty(message.text)
            if message.role == "tool":
                result: Json = {"type": "tool_result", "tool_use_id": message.call_id, "content": text}
                if message.is_error:
                    result["is_error"] = True
                blocks.append(result)
                continue
            for image in message.images:
                source = {"type": "base64", "media_type": image.media_type, "data": base64_of(image)}
                blocks.append({"type": "image", "source": source})
            blocks.append({"type": "text", "text": text})
        return [{"role": "user", "content": blocks}]

    def body(self, system: list[Part], tools: list[Part], turns: list[Part]) -> Json:
        body = dict(self._settings)
        if system:
            body["system"] = system
        if tools:
            body["tools"] = tools
        body["messages"] = turns
        return body

    @cached_property
    def _settings(self) -> Json:
        settings = {"model": self.model_id, "max_tokens": claude_token_limit(self.model_id, self.sampling)}
        settings |= claude_thinking(self.sampling)
        if self.sampling.temperature is not None:
            settings["temperature"] = self.sampling.temperature
        return settings

    def former_body(self, body: Json) -> Json | None:
        limit = former_token_limit(self.sampling)
        return None if body["max_tokens"] == limit else body | {"max_tokens": limit}

    def connect(self) -> Any:
        import anthropic

        return anthropic.Anthropic(http_client=anthropic.DefaultHttpxClient(event_hooks=retry_watchers()))

    def send(self, body: Json) -> Json:
        try:
            return self._post(body, {})
        except InfrastructureError as refusal:
            return self._post(without_binding(body, refusal), {"anthropic-beta": BINDING_BETA})

    def _post(self, body: Json, headers: dict[str, str]) -> Json:
        try:
            # Not messages.create, which refuses a temperature and limits max_tokens by its own table.
            return dict(self.client.post(self.path, body=body, cast_to=object, options={"headers": headers}))
        except Exception as error:
            raise sdk_failure(error, self.model_id, self.dialect) from None


def _cached(block: Json) -> Json:
    return {**block, "cache_control": {"type": "ephemeral"}}
