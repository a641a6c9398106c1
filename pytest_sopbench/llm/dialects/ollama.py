"""Ollama's own chat API. Its requests are those of Chat Completions, with results named by their tool."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from pytest_sopbench.core.messages import Message
from pytest_sopbench.llm.dialect import Json, Reply, Tokens, count
from pytest_sopbench.llm.dialects.chat import ChatDialect
from pytest_sopbench.llm.endpoint import Endpoint


class _OllamaEndpoint(Endpoint):
    def configured(self) -> str | None:
        """Ollama takes a bare host too, with or without a port."""
        host = super().configured()
        if host is None or "://" in host:
            return host
        parts = urlsplit(f"//{host}")
        port = "" if parts.port else ":11434"
        name = "" if parts.hostname else "127.0.0.1"
        return f"http://{name}{parts.netloc}{port}{parts.path}"


class OllamaDialect(ChatDialect):
    name = "ollama"
    path_pattern = re.compile(r"/api/chat$")
    piece_key = "message"
    endpoints = (
        _OllamaEndpoint("OLLAMA_HOST", "http://127.0.0.1:11434"),
        # LiteLLM's name for it.
        _OllamaEndpoint("OLLAMA_API_BASE", "http://127.0.0.1:11434"),
    )
    key_variables = "OLLAMA_API_KEY"
    no_key_signs = ()
    stored_unread = True

    def stored_path(self, path: str, body: Any) -> str | None:
        # Many a team's own service has this path too.
        is_a_model_call = self.path_pattern.search(path) and isinstance(body, dict) and "model" in body
        return path if is_a_model_call else None

    def read_turn(self, turn: Json) -> Iterator[Message]:
        return super().read_turn({"name": turn.get("tool_name")} | turn)

    def read_reply(self, body: Json) -> Reply | None:
        if not body.get("done") or "message" not in body:
            return None
        [message] = self.read_turn(body["message"] | {"role": "assistant"})
        if body.get("done_reason") == "length":
            message = replace(message, stop="cut_off")
        return Reply(
            message, Tokens(input=count(body, "prompt_eval_count"), output=count(body, "eval_count"))
        )

    def assemble(self, events: list[Json]) -> Json | None:
        if not events[-1].get("done"):
            return None
        text = ""
        calls: list[Json] = []
        for event in events:
            said = event.get("message") or {}
            text += said.get("content") or ""
            calls += said.get("tool_calls") or []
        return events[-1] | {"message": {"content": text, "tool_calls": calls}}

    def advice_on_unknown_model(self, model: str) -> str:
        return f"Fetch it with: ollama pull {model}"
