"""Chat Completions, from OpenAI or any server that speaks it."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from pytest_sopbench.core.errors import InfrastructureError, RunStopped, SopError, error_text
from pytest_sopbench.core.messages import Image, Message, Model, Stop, ToolCall, ToolSpec
from pytest_sopbench.core.tools.adapters import openai_spec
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
from pytest_sopbench.llm.endpoint import Endpoint
from pytest_sopbench.llm.faults import error_message, retry_watchers, sdk_failure
from pytest_sopbench.llm.provider import Provider, Sampling, base64_of, or_empty

# The rest of a reply, such as annotations, is refused by some servers when it is sent back.
_SENT_BACK = ("role", "content", "tool_calls", "reasoning_content", "reasoning_details")
_NEWLY_SENT_BACK = ("reasoning", "extra_content")
_ALL_SENT_BACK = _SENT_BACK + _NEWLY_SENT_BACK
# OpenAI's own models. Other servers may silently ignore max_completion_tokens, and all know max_tokens.
_OPENAIS_OWN = re.compile(r"(ft:)?(gpt-(?!oss)|chatgpt|codex|o\d)")
# Servers that stand in front of other providers pass their reasons on.
_STOPS: dict[str | None, Stop] = {
    "length": "cut_off",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "content_filter": "refusal",
    "content_filtered": "refusal",
    "guardrail_intervened": "refusal",
    "refusal": "refusal",
    "malformed": "malformed",
    "pause_turn": "paused",
}


class OpenAIDialect(Dialect):
    """What OpenAI's two APIs share."""

    endpoints: tuple[Endpoint, ...] = (
        Endpoint("OPENAI_BASE_URL", "https://api.openai.com/v1", ("OPENAI_API_BASE",), ("OPENAI_API_KEY",)),
        # The older name, which LangChain and LlamaIndex read.
        Endpoint("OPENAI_API_BASE", "https://api.openai.com/v1", ("OPENAI_BASE_URL",)),
        Endpoint("AZURE_OPENAI_ENDPOINT", keys=("AZURE_OPENAI_API_KEY",)),
    )
    key_variables = "OPENAI_API_KEY"
    no_key_signs: tuple[str, ...] = ("OPENAI_API_KEY",)

    def stored_path(self, path: str, body: Any) -> str | None:
        own_part = super().stored_path(path, body)
        # Other services have a path for responses too.
        if own_part and isinstance(body, dict) and {"model", "messages", "input", "prompt"} & body.keys():
            return f"/v1{own_part}"
        return None

    def read_tools(self, body: Json) -> Iterator[ToolSpec]:
        for entry in body.get("tools") or body.get("functions") or ():
            spec = entry.get("function") or entry.get("custom") or entry
            if "name" in spec:
                yield ToolSpec(spec["name"], spec.get("description") or "", spec.get("parameters") or {})

    def read_user(self, content: Any) -> Iterator[Message]:
        images = []
        for part in content if isinstance(content, list) else ():
            if isinstance(part, dict) and (url := part.get("image_url")):
                images.append(inline_image(None, url["url"] if isinstance(url, dict) else url))
        return user_turn([text_of(content)], images)

    def read_tokens(self, usage: Json | None, sent: str, received: str) -> Tokens:
        if not isinstance(usage, dict):
            return Tokens()
        details, input_tokens = usage.get(f"{sent}_details"), count(usage, sent)
        # Gemini counts its thinking in the total alone.
        output = max(count(usage, received), count(usage, "total_tokens") - input_tokens)
        return Tokens(
            input_tokens, count(details, "cached_tokens"), count(details, "cache_write_tokens"), output
        )

    def advice_on_unknown_model(self, model: str) -> str:
        return "Check the id and OPENAI_BASE_URL."


class ChatDialect(OpenAIDialect):
    name = "openai"
    path_pattern = re.compile(r"(/deployments/[^/]+)?/chat/completions$")
    prompt_keys = ("tools", "functions")
    call_id_keys = ("id", "tool_call_id")
    opaque_keys = ("tool_call_id",)
    opaque_blocks = ("function",)
    signed_keys = ("reasoning_details",)
    signature_keys = ("thought_signature",)
    streamed_keys = ("content", "arguments", "reasoning_content")

    def read_turn(self, turn: Json) -> Iterator[Message]:
        role, content = turn["role"], turn.get("content")
        if role == "assistant":
            yield Message("assistant", _text(content), _calls(turn))
        elif role in ("tool", "function"):
            call_id, name = turn.get("tool_call_id") or "", turn.get("name") or ""
            yield Message("tool", text_of(content), call_id=call_id, name=name)
        elif role in ("system", "developer"):
            yield Message("system", text_of(content))
        else:
            yield from self.read_user(content)

    def is_result(self, item: Json) -> bool:
        return bool(item.get("tool_call_id"))

    def read_reply(self, body: Json) -> Reply | None:
        if _is_failed_call(body.get("error")):
            return Reply(Message("assistant", stop="malformed"), Tokens())
        if "choices" not in body:
            return None
        choice = body["choices"][0]
        reason = choice.get("finish_reason")
        # Azure's filter leaves the message out.
        said = (choice.get("message") or {}) if reason in ("content_filter", "error") else choice["message"]
        stop = "refusal" if said.get("refusal") else _STOPS.get(reason, "end")
        raw = (self.name, said | {"role": "assistant"})
        message = Message("assistant", _text(said.get("content")), _calls(said), stop=stop, raw=raw)
        reply = Reply(message, self.read_tokens(body.get("usage"), "prompt_tokens", "completion_tokens"))
        if reason == "error":
            return reply._replace(outage=error_message(choice.get("error") or "its finish reason is error"))
        if message.calls and not said.get("tool_calls"):
            return reply._replace(former_reading=replace(message, calls=()))
        if said.get("was_refused"):
            return reply._replace(message=replace(message, stop="refusal"), former_reading=message)
        return reply

    def assemble(self, events: list[Json]) -> Json | None:
        text, reason, usage, was_refused = "", None, None, False
        is_legacy = False
        pieces: list[Json] = []
        for event in events:
            usage = event.get("usage") or (event.get("x_groq") or {}).get("usage") or usage
            for choice in event.get("choices") or ():
                if choice.get("index"):
                    continue
                delta = choice.get("delta") or {}
                reason = reason or choice.get("finish_reason")
                text += _text(delta.get("content"))
                was_refused = was_refused or bool(delta.get("refusal"))
                is_legacy = is_legacy or bool(delta.get("function_call") and not delta.get("tool_calls"))
                pieces += _call_entries(delta)
        # Some servers give no reason. The chunk that holds only the usage is the last, so nothing broke off.
        if not reason and not (events[-1].get("choices") == [] and events[-1].get("usage")):
            return None
        message: Json = {"content": text, "tool_calls": _joined_calls(pieces), "was_refused": was_refused}
        if is_legacy:
            message["function_call"] = message.pop("tool_calls")[0]["function"]
        return {"choices": [{"message": message, "finish_reason": reason}], "usage": usage}

    def sent_back(self, body: Json) -> Json | None:
        if "choices" not in body:
            return None
        said = body["choices"][0]["message"]
        return {"content": None} | {key: value for key, value in said.items() if value}

    def better_api(self, refusal: str) -> str | None:
        return "responses" if re.search(r"v1/responses|Responses API", refusal) else None


def _is_failed_call(error: Any) -> bool:
    """Groq answers with an error when the model has written a call that cannot be used."""
    return isinstance(error, dict) and error.get("code") == "tool_use_failed"


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join([part.get("text", "") for part in content])
    return content or ""


def _call_entries(message: Json) -> list[Json]:
    if calls := message.get("tool_calls"):
        return list(calls)
    return [{"function": message["function_call"]}] if message.get("function_call") else []


def _joined_calls(pieces: list[Json]) -> list[Json]:
    """Some servers give all calls one index, so a new id with a name starts a call too."""
    calls: list[Json] = []
    by_index: dict[int, Json] = {}
    for piece in pieces:
        index, call_id, function = piece.get("index", 0), piece.get("id"), piece.get("function") or {}
        call = by_index.get(index)
        if call is None or (function.get("name") and call_id and call["id"] not in ("", call_id)):
            call = by_index[index] = {"id": "", "function": {"name": "", "arguments": ""}}
            calls.append(call)
        call["id"] = call_id or call["id"]
        for key in ("name", "arguments"):
            call["function"][key] += function.get(key) or ""
    return calls


def _calls(message: Json) -> tuple[ToolCall, ...]:
    calls = []
    for entry in _call_entries(message):
        function = entry["function"]
        calls.append(
            ToolCall(entry.get("id") or "", function["name"], arguments_of(function.get("arguments")))
        )
    return tuple(calls)


class OpenAIProvider(Provider):
    """What the providers of OpenAI's two APIs share: the openai SDK."""

    def __init__(self, model_id: str, sampling: Sampling) -> None:
        if sampling.thinking and (sampling.thinking.isdigit() or sampling.thinking == "adaptive"):
            raise SopError(
                f"{self.prefix}:{model_id} takes a level of effort. "
                "Give --sop-thinking=off, low, medium or high."
            )
        super().__init__(model_id, sampling)
        self.effort = "none" if sampling.thinking == "off" else sampling.thinking

    def connect(self) -> Any:
        try:
            import openai
        except ImportError:
            cause = f"{self.prefix}: models need the openai package. Run: pip install openai"
            raise RunStopped(cause) from None
        # A server of one's own usually wants no key, but the SDK always does.
        keyless = os.environ.get("OPENAI_BASE_URL") and not os.environ.get("OPENAI_API_KEY")
        http_client = openai.DefaultHttpxClient(event_hooks=retry_watchers())
        return openai.OpenAI(api_key="none" if keyless else None, http_client=http_client)

    def send(self, body: Json) -> Json:
        try:
            return dict(self.client.post(self.path.removeprefix("/v1"), body=body, cast_to=object))
        except Exception as error:
            details = getattr(error, "body", None)
            if _is_failed_call(details):
                return {"error": details}
            raise sdk_failure(error, self.model_id, self.dialect) from None


class ChatProvider(OpenAIProvider):
    """``--sop-model=openai:ID``."""

    prefix = "openai"
    dialect = ChatDialect()
    path = "/v1/chat/completions"

    def system(self, text: str) -> list[Json]:
        return [{"role": "system", "content": text}]

    def tools(self, specs: Sequence[ToolSpec]) -> list[Json]:
        return [openai_spec(spec) for spec in specs]

    def said(self, message: Message) -> list[Json]:
        no_text = None if message.calls else ""
        if raw := self.raw_of(message):
            kept: Json = {"content": no_text}
            for key in _ALL_SENT_BACK:
                if raw.get(key):
                    kept[key] = raw[key]
            # DeepSeek wants it back even if it is empty.
            if raw.get("reasoning_content") == "":
                kept["reasoning_content"] = ""
            return [kept]
        turn: Json = {"role": "assistant", "content": message.text or no_text}
        if message.calls:
            turn["tool_calls"] = [_call_entry(call) for call in message.calls]
        return [turn]

    def heard(self, messages: Sequence[Message], calls: Sequence[ToolCall]) -> list[Json]:
        return list(map(_heard, messages))

    def body(self, system: list[Part], tools: list[Part], turns: list[Part]) -> Json:
        body = dict(self._settings)
        if tools:
            body["tools"] = tools
        body["messages"] = system + turns
        return body

    def former_body(self, body: Json) -> Json | None:
        former = body | {"messages": [_former_turn(turn) for turn in body["messages"]]}
        if "max_tokens" in former:
            former["max_completion_tokens"] = former.pop("max_tokens")
        return None if former == body else former

    @cached_property
    def _settings(self) -> Json:
        limit_key = "max_completion_tokens" if _OPENAIS_OWN.match(self.model_id) else "max_tokens"
        settings = {
            "model": self.model_id,
            limit_key: self.sampling.max_tokens,
            "temperature": self.sampling.temperature,
            "reasoning_effort": self.effort,
        }
        return {key: value for key, value in settings.items() if value is not None}


def _former_turn(turn: Json) -> Json:
    if turn.get("reasoning_content") != "" and turn.keys().isdisjoint(_NEWLY_SENT_BACK):
        return turn
    return {"content": turn["content"]} | {key: turn[key] for key in _SENT_BACK if turn.get(key)}


def arguments_text(call: ToolCall) -> str:
    if isinstance(call.arguments, str):
        return call.arguments
    return json.dumps(call.arguments, ensure_ascii=False)


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{base64_of(image)}"


def _call_entry(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": arguments_text(call)}
    return {"id": call.id, "type": "function", "function": function}


def _heard(message: Message) -> Json:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": or_empty(message.text)}
    if not message.images:
        return {"role": "user", "content": message.text}
    parts: list[Json] = []
    for image in message.images:
        parts.append({"type": "image_url", "image_url": {"url": data_url(image)}})
    return {"role": "user", "content": [*parts, {"type": "text", "text": message.text}]}


class HookProvider(ChatProvider):
    """A model from the ``pytest_sop_model`` hook. Its calls are recorded as Chat Completions."""

    def __init__(self, name: str, model: Model) -> None:
        super().__init__(name, Sampling())
        self._model = model

    def connect(self) -> Any:
        return self._model

    def ask(self, body: Json, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> Json:
        reasons = {"cut_off": "length", "refusal": "content_filter", "malformed": "malformed"}
        try:
            reply = self._model.complete(messages, tools=tools)
            [said] = self.said(reply) if reply.role == "assistant" else self.heard([reply], ())
        except Exception as error:
            raise InfrastructureError(f"the model {self.model_id} raised {error_text(error)}") from None
        return {"choices": [{"message": said, "finish_reason": reasons.get(reply.stop, "stop")}]}
