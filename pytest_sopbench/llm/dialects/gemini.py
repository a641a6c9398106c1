"""Gemini's own API, from Google AI or Vertex. It takes keys in camel case or with underscores."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pytest_sopbench.core.errors import CaseEnded, RunStopped, error_text
from pytest_sopbench.core.json_data import parse_json, readable_json
from pytest_sopbench.core.messages import Message, Stop, ToolCall, ToolSpec
from pytest_sopbench.core.tools.adapters import openai_spec
from pytest_sopbench.llm.dialect import Dialect, Json, Reply, Tokens, count, inline_image, user_turn
from pytest_sopbench.llm.digest import Part
from pytest_sopbench.llm.endpoint import Endpoint, VertexEndpoint
from pytest_sopbench.llm.faults import error_message, missing_key, refusal, retry_watchers, unreachable
from pytest_sopbench.llm.provider import Provider, Sampling, base64_of, or_empty

_STOPS: dict[str, Stop] = {
    "STOP": "end",
    "MAX_TOKENS": "cut_off",
    "MALFORMED_FUNCTION_CALL": "malformed",
    "UNEXPECTED_TOOL_CALL": "malformed",
    "TOO_MANY_TOOL_CALLS": "malformed",
    "MALFORMED_RESPONSE": "malformed",
    "OTHER": "malformed",
}
# Gemini documents this stand-in for the calls that it did not write, such as a worked example's.
_NO_SIGNATURE = "skip_thought_signature_validator"
_BUDGETS = {"off": 0, "adaptive": -1}


class _GenaiOnVertex(VertexEndpoint):
    @property
    def route(self) -> str:
        # With a base URL that ends otherwise, google-genai drops the project that its environment names.
        return "aiplatform.googleapis.com"


class GeminiDialect(Dialect):
    name = "gemini"
    path_pattern = re.compile(r"/([^/:]+)(?::|%3A)(?:generateContent|streamGenerateContent)")
    history_key = "contents"
    prompt_keys = ("systemInstruction", "system_instruction", "tools")
    signature_keys = ("thoughtSignature",)
    streamed_keys = ("text",)
    piece_key = "parts"
    index_keys = ("thought",)
    endpoints = (
        Endpoint(
            "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com", keys=("GEMINI_API_KEY",)
        ),
        # LiteLLM's name for it, which includes the version.
        Endpoint("GEMINI_API_BASE", "https://generativelanguage.googleapis.com/v1beta"),
        _GenaiOnVertex("GOOGLE_VERTEX_BASE_URL", "https://aiplatform.googleapis.com"),
    )
    key_variables = "GEMINI_API_KEY"
    no_key_signs = ("No API key was provided", "Missing key inputs argument")
    stored_unread = True

    def model(self, path: str, body: Json) -> str:
        found = self.path_pattern.search(path)
        return found[1] if found else ""

    def read_system(self, body: Json) -> str:
        return _text(_parts(_field(body, "systemInstruction") or {}))

    def read_turn(self, turn: Json) -> Iterator[Message]:
        parts = _parts(turn)
        if turn.get("role") == "model":
            yield Message("assistant", _text(parts), _calls(parts))
            return
        images = []
        for part in parts:
            if result := _field(part, "functionResponse"):
                text = _result_text(result.get("response"))
                yield Message("tool", text, call_id=result.get("id") or "", name=result["name"])
            elif blob := _field(part, "inlineData"):
                images.append(inline_image(_field(blob, "mimeType"), blob.get("data")))
        yield from user_turn([part.get("text", "") for part in parts], images)

    def read_tools(self, body: Json) -> Iterator[ToolSpec]:
        entries = body.get("tools") or []
        for entry in [entries] if isinstance(entries, dict) else entries:
            for spec in _field(entry, "functionDeclarations") or ():
                schema = _field(spec, "parametersJsonSchema") or spec.get("parameters") or {}
                yield ToolSpec(spec["name"], spec.get("description", ""), schema)

    def is_result(self, item: Json) -> bool:
        return bool((_field(item, "functionResponse") or {}).get("id"))

    def read_reply(self, body: Json) -> Reply | None:
        if body.get("candidates"):
            candidate = body["candidates"][0]
        elif "blockReason" in body.get("promptFeedback", {}):
            candidate = {"finishReason": "SAFETY"}
        else:
            return None
        parts, usage = _parts(candidate.get("content") or {}), body.get("usageMetadata")
        # Every other reason is one of its filters.
        stop = _STOPS.get(candidate.get("finishReason", "STOP"), "refusal")
        message = Message("assistant", _text(parts), _calls(parts), stop=stop, raw=(self.name, parts))
        tokens = Tokens(
            input=count(usage, "promptTokenCount") + count(usage, "toolUsePromptTokenCount"),
            cache_read=count(usage, "cachedContentTokenCount"),
            output=count(usage, "candidatesTokenCount") + count(usage, "thoughtsTokenCount"),
        )
        return Reply(message, tokens)

    def assemble(self, events: list[Json]) -> Json | None:
        body: Json = {}
        parts: list[Json] = []
        reason = None
        for event in events:
            body |= event
            for candidate in event.get("candidates") or ():
                if not candidate.get("index"):
                    parts += _parts(candidate.get("content") or {})
                    reason = candidate.get("finishReason") or reason
        if reason:
            return body | {"candidates": [{"content": {"parts": parts}, "finishReason": reason}]}
        return body if "blockReason" in body.get("promptFeedback", {}) else None

    def sent_back(self, body: Json) -> Json | None:
        if "candidates" not in body:
            return None
        return {"role": "model", "parts": body["candidates"][0]["content"]["parts"]}


def _field(holder: Json, name: str) -> Any:
    return holder.get(name) or holder.get(re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name))


def _parts(content: Json) -> list[Json]:
    parts = content.get("parts") or []
    return [parts] if isinstance(parts, dict) else list(parts)


def _text(parts: list[Json]) -> str:
    return "".join([part.get("text") or "" for part in parts if not part.get("thought")])


def _calls(parts: list[Json]) -> tuple[ToolCall, ...]:
    calls = []
    for part in parts:
        if call := _field(part, "functionCall"):
            calls.append(ToolCall(call.get("id") or "", call["name"], call.get("args") or {}))
    return tuple(calls)


def _result_text(response: Any) -> str:
    """The API takes only an object, so SDKs wrap a tool's value in one."""
    if isinstance(response, dict) and response.keys() in ({"result"}, {"output"}, {"return_value"}):
        [response] = response.values()
    return response if isinstance(response, str) else readable_json(response)


class GeminiProvider(Provider):
    """``--sop-model=gemini:ID``, through the google-genai SDK."""

    prefix = "gemini"
    dialect = GeminiDialect()

    def __init__(self, model_id: str, sampling: Sampling) -> None:
        super().__init__(model_id.removeprefix("models/"), sampling)
        self.path = f"/v1beta/models/{self.model_id}:generateContent"

    def system(self, text: str) -> list[Json]:
        return [{"parts": [{"text": text}]}]

    def tools(self, specs: Sequence[ToolSpec]) -> list[Json]:
        declarations = [openai_spec(spec)["function"] for spec in specs]
        for declaration in declarations:
            # Under "parameters", only a part of JSON Schema is allowed.
            declaration["parametersJsonSchema"] = declaration.pop("parameters")
        return [{"functionDeclarations": declarations}]

    def said(self, message: Message) -> list[Json]:
        parts = self.raw_of(message)
        if not parts:
            parts = []
            if message.text.strip() or not message.calls:
                parts.append({"text": or_empty(message.text)})
            for call in message.calls:
                arguments = {} if isinstance(call.arguments, str) else call.arguments
                asked = _named(call) | {"args": arguments}
                parts.append({"functionCall": asked, "thoughtSignature": _NO_SIGNATURE})
        return [{"role": "model", "parts": parts}]

    def heard(self, messages: Sequence[Message], calls: Sequence[ToolCall]) -> list[Json]:
        waiting = list(calls)
        results: list[Json] = []
        words: list[Json] = []
        for message in messages:
            if message.role == "tool":
                response = {"error" if message.is_error else "output": message.text}
                results.append({"functionResponse": _named(_take(waiting, message)) | {"response": response}})
                continue
            for image in message.images:
                words.append({"inlineData": {"mimeType": image.media_type, "data": base64_of(image)}})
            words.append({"text": or_empty(message.text)})
        return [{"role": "user", "parts": parts} for parts in (results, words) if parts]

    def body(self, system: list[Part], tools: list[Part], turns: list[Part]) -> Json:
        settings = {
            "maxOutputTokens": self.sampling.max_tokens,
            "temperature": self.sampling.temperature,
            "thinkingConfig": _thinking_config(self.sampling.thinking),
        }
        body = {
            "generationConfig": {key: value for key, value in settings.items() if value is not None},
            "systemInstruction": system[0] if system else None,
            "tools": tools,
            "contents": turns,
        }
        return {key: value for key, value in body.items() if value}

    def connect(self) -> Any:
        try:
            from google import genai
        except ImportError:
            cause = "gemini: models need the google-genai package. Run: pip install google-genai"
            raise RunStopped(cause) from None
        # A 429 is left to the run's limiter.
        retries = {"attempts": 3, "initial_delay": 0.5, "http_status_codes": [408, 500, 502, 503, 504]}
        options: Any = {
            "timeout": 600_000,
            "retry_options": retries,
            "client_args": {"event_hooks": retry_watchers()},
        }
        return genai.Client(http_options=options)

    def send(self, body: Json) -> Json:
        config = body.get("generationConfig", {}) | {
            "systemInstruction": body.get("systemInstruction"),
            "tools": body.get("tools"),
            "automatic_function_calling": {"disable": True},
            "should_return_http_response": True,
        }
        try:
            models = self.client.models
            response = models.generate_content(model=self.model_id, contents=body["contents"], config=config)
            return dict(parse_json(response.sdk_http_response.body))
        except Exception as error:
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> CaseEnded:
        from google.genai.errors import APIError

        if isinstance(error, APIError):
            return refusal(error.code, error_message(error.details), self.model_id, self.dialect)
        return missing_key(error, [self.dialect]) or unreachable(error_text(error))


def _named(call: ToolCall) -> Json:
    return {"id": call.id, "name": call.name} if call.id else {"name": call.name}


def _take(waiting: list[ToolCall], result: Message) -> ToolCall:
    """Remove the call that a result answers. Older models give no ids, so then it is the first that fits."""
    for call in waiting:
        if call.id == result.call_id and result.name in ("", call.name):
            waiting.remove(call)
            return call
    return ToolCall(result.call_id, result.name, {})


def _thinking_config(thinking: str | None) -> Json | None:
    if thinking is None:
        return None
    if thinking.isdigit():
        return {"thinkingBudget": int(thinking)}
    if thinking in _BUDGETS:
        return {"thinkingBudget": _BUDGETS[thinking]}
    return {"thinkingLevel": thinking.upper()}
