"""Chat Completions, from OpenAI or any server that speaks it."""

import json
import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pytest_sopbench.core.errors import RunStopped
from pytest_sopbench.core.messages import Message, ToolCall, ToolSpec
from pytest_sopbench.core.tools.adapters import openai_spec
from pytest_sopbench.llm.digest import Part
from pytest_sopbench.llm.faults import retry_watchers, sdk_failure
from pytest_sopbench.llm.provider import Json, Provider, base64_of, or_empty, raw_of

# The rest of a reply, such as annotations, is refused by some servers when it is sent back.
_SENT_BACK = ("role", "content", "tool_calls", "reasoning_content", "reasoning_details")


class OpenAIProvider(Provider):
    api = "openai"
    path = "/v1/chat/completions"

    def system(self, text: str) -> list[Json]:
        return [{"role": "system", "content": text}]

    def tools(self, specs: Sequence[ToolSpec]) -> list[Json]:
        return [openai_spec(spec) for spec in specs]

    def turns(self, group: Sequence[Message]) -> list[Json]:
        return [_said(group[0])] if group[0].role == "assistant" else [*map(_heard, group)]

    def body(self, system: list[Part], tools: list[Part], turns: list[Part]) -> Json:
        offered = {"tools": tools} if tools else {}
        return {**self._settings, **offered, "messages": system + turns}

    @cached_property
    def _settings(self) -> Json:
        settings = {
            "model": self.model_id,
            "max_completion_tokens": self.sampling.max_tokens,
            "temperature": self.sampling.temperature,
            "reasoning_effort": "none" if self.sampling.thinking == "off" else self.sampling.thinking,
        }
        return {key: value for key, value in settings.items() if value is not None}

    def connect(self) -> Any:
        try:
            import openai
        except ImportError:
            raise RunStopped("openai: models need the openai package. Run: pip install openai") from None
        # A server of one's own usually wants no key, but the SDK always does.
        keyless = os.environ.get("OPENAI_BASE_URL") and not os.environ.get("OPENAI_API_KEY")
        http_client = openai.DefaultHttpxClient(event_hooks=retry_watchers())
        return openai.OpenAI(api_key="none" if keyless else None, http_client=http_client)

    def send(self, body: Json) -> Json:
        try:
            return dict(self.client.post("/chat/completions", body=body, cast_to=object))
        except Exception as error:
            raise sdk_failure(error, self.model_id, self.api) from None


def _said(message: Message) -> Json:
    if raw := raw_of(message, "openai"):
        return {"content": None if message.calls else ""} | {
            key: raw[key] for key in _SENT_BACK if raw.get(key)
        }
    calls = {"tool_calls": [_call(call) for call in message.calls]} if message.calls else {}
    return {"role": "assistant", "content": message.text or (None if calls else ""), **calls}


def _call(call: ToolCall) -> Json:
    arguments = (
        call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments, ensure_ascii=False)
    )
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _heard(message: Message) -> Json:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": or_empty(message.text)}
    if not message.images:
        return {"role": "user", "content": message.text}
    urls = [f"data:{image.media_type};base64,{base64_of(image)}" for image in message.images]
    images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return {"role": "user", "content": [*images, {"type": "text", "text": message.text}]}
