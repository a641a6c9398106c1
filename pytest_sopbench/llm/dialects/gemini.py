"""Gemini's own API, from Google AI or Vertex. It takes keys in camel case or with underscores."""

import re
from collections.abc import Iterator
from typing import Any

from pytest_sopbench.core.json_data import readable_json
from pytest_sopbench.core.messages import Message, Stop, ToolCall, ToolSpec
from pytest_sopbench.llm.dialect import Dialect, Json, Reply, Tokens, count, inline_image, user_turn
from pytest_sopbench.llm.endpoint import Endpoint, VertexEndpoint

_STOPS: dict[str, Stop] = {
    "STOP": "end",
    "MAX_TOKENS": "cut_off",
    "MALFORMED_FUNCTION_CALL": "malformed",
    "UNEXPECTED_TOOL_CALL": "malformed",
    "OTHER": "malformed",
}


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
    streamed_keys = ("text",)
    piece_key = "parts"
    index_keys = ("thought",)
    endpoints = (
        Endpoint(
            "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com", keys=("GEMINI_API_KEY",)
        ),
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
        for entry in body.get("tools") or ():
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
            input=count(usage, "promptTokenCount"),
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
