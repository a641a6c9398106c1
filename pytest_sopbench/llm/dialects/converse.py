"""Amazon Bedrock's Converse API."""

import base64
import os
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from pytest_sopbench.core.errors import CaseEnded, error_text
from pytest_sopbench.core.messages import Message, ToolSpec
from pytest_sopbench.core.tools.adapters import bedrock_spec
from pytest_sopbench.llm.digest import Part
from pytest_sopbench.llm.faults import (
    OPUS_4,
    missing_credentials,
    note_passing_fault,
    refusal,
    unreachable,
)
from pytest_sopbench.llm.provider import Json, Provider, Sampling, base64_of, or_empty, raw_of

OPUS_4_PROFILE = f"us.anthropic.{OPUS_4}-v1:0"

_CLAUDE_WITH_CACHE = re.compile(r"claude-(?!v2|instant|3-(haiku|sonnet|opus)|3-5-sonnet)")
_BINARY_FIELDS = ("bytes", "redactedContent")


class BedrockProvider(Provider):
    api = "bedrock"

    def __init__(self, model_id: str, sampling: Sampling) -> None:
        super().__init__(model_id, sampling)
        self.path = f"/model/{quote(model_id, safe='')}/converse"
        self._recent_claude = bool(_CLAUDE_WITH_CACHE.search(model_id))

    def system(self, text: str) -> list[Json]:
        return [{"text": text}, *_cache_point(self._recent_claude or "amazon.nova" in self.model_id)]

    def tools(self, specs: Sequence[ToolSpec]) -> list[Json]:
        return [{"tools": [*map(bedrock_spec, specs), *_cache_point(self._recent_claude)]}]

    def turns(self, group: Sequence[Message]) -> list[Json]:
        if group[0].role == "assistant":
            return [{"role": "assistant", "content": raw_of(group[0], "bedrock") or _said(group[0])}]
        return [{"role": "user", "content": [block for message in group for block in _heard(message)]}]

    def body(self, system: list[Part], tools: list[Part], turns: list[Part]) -> Json:
        limit = self.sampling.token_limit if self._recent_claude else self.sampling.max_tokens
        inference = {"maxTokens": limit, "temperature": self.sampling.temperature}
        body = {
            "inferenceConfig": {key: value for key, value in inference.items() if value is not None},
            "additionalModelRequestFields": self.sampling.claude_thinking(),
            "system": system,
            "toolConfig": tools[0] if tools else None,
            "messages": turns,
        }
        return {key: value for key, value in body.items() if value}

    def connect(self) -> Any:
        import boto3
        from botocore.config import Config

        config = Config(read_timeout=600, max_pool_connections=256, retries={"mode": "standard"})
        region = os.environ.get("AWS_DEFAULT_REGION") or os.environ.get("AWS_REGION")
        client = boto3.Session(region_name=region).client("bedrock-runtime", config=config)
        client.meta.events.register("response-received", _watch_for_retries)
        return client

    def send(self, body: Json) -> Json:
        try:
            response = self.client.converse(modelId=self._id_here(), **_recoded(body))
        except Exception as error:
            raise self._failure(error) from None
        del response["ResponseMetadata"]
        return dict(_recoded(response))

    def _id_here(self) -> str:
        """The alias means the inference profile of the caller's own part of the world."""
        area = {"eu": "eu", "ap": "apac"}.get(self.client.meta.region_name[:2], "us")
        return area + self.model_id.removeprefix("us") if self.model_id == OPUS_4_PROFILE else self.model_id

    def _failure(self, error: Exception) -> CaseEnded:
        response = getattr(error, "response", None)
        if not isinstance(response, dict):
            return missing_credentials(error) or unreachable(error_text(error))
        status = response["ResponseMetadata"]["HTTPStatusCode"]
        return refusal(status, response["Error"].get("Message", ""), self.model_id, self.api)


def _watch_for_retries(response_dict: Json | None = None, **_: object) -> None:
    if response_dict is None or response_dict["status_code"] >= 400:
        note_passing_fault()


def _cache_point(wanted: bool) -> list[Json]:
    return [{"cachePoint": {"type": "default"}}] if wanted else []


def _recoded(value: Any, key: str = "") -> Any:
    """boto3 takes and gives bytes where the wire, and so a recording, has base64."""
    if isinstance(value, dict) and key not in ("input", "inputSchema"):
        return {name: _recoded(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_recoded(item) for item in value]
    if key in _BINARY_FIELDS:
        return base64.b64decode(value) if isinstance(value, str) else base64.b64encode(value).decode()
    return value


def _said(message: Message) -> list[Json]:
    calls = [
        {"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.arguments}}
        for call in message.calls
    ]
    return calls if calls and not message.text.strip() else [{"text": or_empty(message.text)}, *calls]


def _heard(message: Message) -> list[Json]:
    if message.role == "tool":
        result = {"toolUseId": message.call_id, "content": [{"text": or_empty(message.text)}]}
        return [{"toolResult": {**result, "status": "error"} if message.is_error else result}]
    pictures = [
        {"format": image.media_type.split("/")[1], "source": {"bytes": base64_of(image)}}
        for image in message.images
    ]
    images: list[Json] = [{"image": picture} for picture in pictures]
    return [*images, {"text": or_empty(message.text)}]
