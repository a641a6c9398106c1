"""Anthropic's Messages API."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pytest_sopbench.core.messages import Message, ToolSpec
from pytest_sopbench.core.tools.adapters import anthropic_spec
from pytest_sopbench.llm.digest import Part
from pytest_sopbench.llm.faults import retry_watchers, sdk_failure
from pytest_sopbench.llm.provider import Json, Provider, base64_of, or_empty, raw_of


class AnthropicProvider(Provider):
    api = "anthropic"
    path = "/v1/messages"

    def system(self, text: str) -> list[Json]:
        return [_cached({"type": "text", "text": text})]

    def tools(self, specs: Sequence[ToolSpec]) -> list[Json]:
        *others, last = map(anthropic_spec, specs)
        return [*others, _cached(last)]

    def turns(self, group: Sequence[Message]) -> list[Json]:
        if group[0].role == "assistant":
            return [{"role": "assistant", "content": raw_of(group[0], "anthropic") or _said(group[0])}]
        return [{"role": "user", "content": [block for message in group for block in _heard(message)]}]

    def body(self, system: list[Part], tools: list[Part], turns: list[Part]) -> Json:
        optional = {key: parts for key, parts in (("system", system), ("tools", tools)) if parts}
        return {**self._settings, **optional, "messages": turns}

    @cached_property
    def _settings(self) -> Json:
        settings = {"model": self.model_id, "max_tokens": self.sampling.token_limit}
        settings |= self.sampling.claude_thinking()
        temperature = self.sampling.temperature
        return settings if temperature is None else {**settings, "temperature": temperature}

    def connect(self) -> Any:
        import anthropic

        return anthropic.Anthropic(http_client=anthropic.DefaultHttpxClient(event_hooks=retry_watchers()))

    def send(self, body: Json) -> Json:
        try:
            # Not messages.create, which refuses a temperature and limits max_tokens by its own table.
            return dict(self.client.post(self.path, body=body, cast_to=object))
        except Exception as error:
            raise sdk_failure(error, self.model_id, self.api) from None


def _cached(block: Json) -> Json:
    return {**block, "cache_control": {"type": "ephemeral"}}


def _said(message: Message) -> list[Json]:
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        for call in message.calls
    ]
    return (
        calls
        if calls and not message.text.strip()
        else [{"type": "text", "text": or_empty(message.text)}, *calls]
    )


def _heard(message: Message) -> list[Json]:
    if message.role == "tool":
        result: Json = {
            "type": "tool_result",
            "tool_use_id": message.call_id,
            "content": or_empty(message.text),
        }
        return [{**result, "is_error": True} if message.is_error else result]
    sources = [
        {"type": "base64", "media_type": image.media_type, "data": base64_of(image)}
        for image in message.images
    ]
    images: list[Json] = [{"type": "image", "source": source} for source in sources]
    return [*images, {"type": "text", "text": or_empty(message.text)}]
