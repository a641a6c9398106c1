"""Amazon Bedrock's Converse API, and the paths of its ``invoke``, which carries other formats."""

import base64
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

from pytest_sopbench.core.errors import CaseEnded, InfrastructureError, RunStopped, error_text
from pytest_sopbench.core.messages import Message, Stop, ToolCall, ToolSpec
from pytest_sopbench.core.tools.adapters import bedrock_spec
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
from pytest_sopbench.llm.dialects.anthropic import (
    BINDING_BETA,
    OPUS_4,
    OPUS_4_ALIAS,
    claude_advice,
    claude_thinking,
    claude_token_limit,
    former_token_limit,
    without_binding,
)
from pytest_sopbench.llm.digest import Part
from pytest_sopbench.llm.endpoint import Endpoint
from pytest_sopbench.llm.faults import missing_key, note_passing_fault, refusal, unreachable, with_wait
from pytest_sopbench.llm.provider import Provider, Sampling, base64_of, or_empty

OPUS_4_PROFILE = f"us.anthropic.{OPUS_4}-v1:0"
_CLAUDE_WITH_CACHE = re.compile(r"claude-(?!v2|instant|3-(haiku|sonnet|opus)|3-5-sonnet)")
_OWN_THINKING_FIELD = re.compile(r"amazon\.nova|meta\.llama|openai\.gpt-oss")
_BINARY_FIELDS = ("bytes", "redactedContent")
_CACHE_POINT = {"cachePoint": {"type": "default"}}
_STOPS: dict[str, Stop] = {
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "refusal": "refusal",
    "content_filtered": "refusal",
    "guardrail_intervened": "refusal",
    "schema_enforcement_failed": "malformed",
    "malformed_model_output": "malformed",
    "malformed_tool_use": "malformed",
    "pause_turn": "paused",
}
_BASE_URL = "https://bedrock-runtime.{region}.amazonaws.com"
_SIGNED_FOR = re.compile(r"AWS4-\S+ Credential=[^/]+/\d+/([a-z0-9-]+)/([a-z0-9-]+)/")


class BedrockEndpoint(Endpoint):
    """A signature covers the host and the path, so a forwarded request is signed again."""

    def default_for(self, path: str, headers: Mapping[str, str]) -> str:
        scope = _SIGNED_FOR.match(headers.get("authorization", ""))
        region = scope[1] if scope else os.environ.get("AWS_REGION") or self._session.region_name
        return self.default.format(region=region or "us-east-1")

    def signed(self, method: str, url: str, headers: dict[str, str], body: bytes) -> dict[str, str]:
        scope = _SIGNED_FOR.match(headers.get("authorization", ""))
        if scope is None:
            # An API key holds for any host.
            return headers
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.exceptions import BotoCoreError, ClientError

        request = AWSRequest(method, url, headers, body)
        del request.headers["x-amz-security-token"]
        try:
            SigV4Auth(self._credentials(), scope[2], scope[1]).add_auth(request)
        except (BotoCoreError, ClientError) as error:
            raise RunStopped(
                f"the proxy cannot sign a call to Bedrock ({error}). "
                f"Set {ConverseDialect.key_variables} for pytest itself."
            ) from None
        return dict(request.headers)

    def _credentials(self) -> Any:
        credentials = self._session.get_credentials()
        return credentials and credentials.get_frozen_credentials()

    @cached_property
    def _session(self) -> Any:
        import boto3

        return boto3.Session()


class ConverseDialect(Dialect):
    name = "bedrock"
    path_pattern = re.compile(r"/model/(.+)/(converse|converse-stream|invoke|invoke-with-response-stream)$")
    prompt_keys = ("system", "toolConfig")
    call_id_keys = ("toolUseId",)
    opaque_keys = ("signature", "toolUseId", *_BINARY_FIELDS)
    signed_keys = ("reasoningContent",)
    streamed_keys = ("text", "input")
    index_keys = ("contentBlockIndex",)
    endpoints = (
        BedrockEndpoint("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", _BASE_URL, fallbacks=("AWS_ENDPOINT_URL",)),
        BedrockEndpoint("ANTHROPIC_BEDROCK_BASE_URL", _BASE_URL),
        # The name that LiteLLM reads.
        BedrockEndpoint(
            "AWS_BEDROCK_RUNTIME_ENDPOINT",
            _BASE_URL,
            ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL"),
        ),
    )
    key_variables = "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_DEFAULT_REGION (or AWS_PROFILE)"
    no_key_signs = (
        "Unable to locate credentials",
        "You must specify a region",
        "could not resolve credentials",
        "Could not resolve AWS credentials",
        "No AWS region was provided",
        "The config profile (",
        "Partial credentials found",
    )
    expired_login_signs = ("retrieving token from sso", "SSO session associated with", "loading SSO Token")
    login_command = "aws sso login"

    def model(self, path: str, body: Json) -> str:
        return unquote(path.removeprefix("/model/").rpartition("/")[0])

    def carries_other_formats(self, path: str) -> bool:
        return "/invoke" in path

    def has_known_reply(self, path: str, body: Any) -> bool:
        is_for_claude = isinstance(body, dict) and "anthropic_version" in body
        return is_for_claude or not self.carries_other_formats(path)

    def is_request(self, body: Json) -> bool:
        if not super().is_request(body) or not body["messages"]:
            return False
        content = body["messages"][0].get("content")
        return isinstance(content, list) and not any("type" in block for block in content)

    def read_turn(self, turn: Json) -> Iterator[Message]:
        blocks = turn["content"]
        if turn["role"] == "assistant":
            yield Message("assistant", _text(blocks), _calls(blocks))
            return
        images = []
        for block in blocks:
            if result := block.get("toolResult"):
                text, failed = text_of(result.get("content")), result.get("status") == "error"
                yield Message("tool", text, call_id=result["toolUseId"], is_error=failed)
            elif image := block.get("image"):
                source = image["source"]
                images.append(inline_image(f"image/{image.get('format')}", source.get("bytes") or source))
        yield from user_turn(map(text_of, blocks), images)

    def read_tools(self, body: Json) -> Iterator[ToolSpec]:
        for entry in (body.get("toolConfig") or {}).get("tools", ()):
            if spec := entry.get("toolSpec"):
                yield ToolSpec(spec["name"], spec.get("description", ""), spec["inputSchema"]["json"])

    def is_result(self, item: Json) -> bool:
        return "toolResult" in item

    def read_reply(self, body: Json) -> Reply | None:
        if "stopReason" not in body:
            return None
        blocks, usage = body.get("output", {}).get("message", {}).get("content", []), body.get("usage")
        kept = [block for block in blocks if "text" not in block or block["text"].strip()]
        stop = _STOPS.get(body["stopReason"], "end")
        message = Message("assistant", _text(blocks), _calls(blocks), stop=stop, raw=(self.name, kept))
        read, written = count(usage, "cacheReadInputTokens"), count(usage, "cacheWriteInputTokens")
        sent = count(usage, "inputTokens") + read + written
        tokens = Tokens(sent, read, written, count(usage, "outputTokens"))
        former = None
        if any("citationsContent" in block or _is_servers(block) for block in blocks):
            text = "".join([block.get("text", "") for block in blocks])
            calls = tuple([_call(block["toolUse"]) for block in blocks if "toolUse" in block])
            former = replace(message, text=text, calls=calls)
        return Reply(message, tokens, former_reading=former)

    def assemble(self, events: list[Json]) -> Json | None:
        if "messageStart" not in events[0]:
            return None
        body: Json = {}
        uses: dict[int, Json] = {}
        texts: dict[int, str] = defaultdict(str)
        for event in events:
            body |= event.get("messageStop", {}) | event.get("metadata", {})
            if (start := event.get("contentBlockStart")) and "toolUse" in start.get("start", {}):
                uses[start["contentBlockIndex"]] = start["start"]["toolUse"]
            if part := event.get("contentBlockDelta"):
                piece = part["delta"].get("text") or part["delta"].get("toolUse", {}).get("input")
                texts[part["contentBlockIndex"]] += piece or ""
        if "stopReason" not in body:
            return None
        content: list[Json] = []
        for index in sorted({*uses, *texts}):
            if index in uses:
                content.append({"toolUse": uses[index] | {"input": arguments_of(texts[index])}})
            else:
                content.append({"text": texts[index]})
        return body | {"output": {"message": {"content": content}}}

    def sent_back(self, body: Json) -> Json | None:
        return body["output"]["message"] if "stopReason" in body else None

    def advice_on_unknown_model(self, model: str) -> str:
        if "claude" not in model:
            return "Check the id and the region. Many models need an inference profile, such as us.ID."
        return claude_advice(model, prefix="us.anthropic.")


def _text(blocks: list[Json]) -> str:
    text = ""
    for block in blocks:
        text += block.get("text", "")
        if "citationsContent" in block:
            text += _text(block["citationsContent"].get("content") or [])
    return text


def _is_servers(block: Json) -> bool:
    """Whether a block is the use of a tool that Bedrock runs itself, such as Nova's code interpreter."""
    return "toolUse" in block and block["toolUse"].get("type") == "server_tool_use"


def _calls(blocks: list[Json]) -> tuple[ToolCall, ...]:
    return tuple(
        [_call(block["toolUse"]) for block in blocks if "toolUse" in block and not _is_servers(block)]
    )


def _call(use: Json) -> ToolCall:
    return ToolCall(use.get("toolUseId") or "", use["name"], use["input"])


def _thinking_fields(model: str, sampling: Sampling) -> Json | None:
    """Return the fields that set a model's thinking, or ``None`` if it cannot think in that way."""
    thinking = sampling.thinking
    if thinking is None or not _OWN_THINKING_FIELD.search(model):
        return claude_thinking(sampling)
    is_an_effort = thinking in ("low", "medium", "high")
    if "gpt-oss" in model:
        return {"reasoning_effort": thinking} if is_an_effort else None
    if "nova-2" in model and is_an_effort:
        return {"reasoningConfig": {"type": "enabled", "maxReasoningEffort": thinking}}
    return {} if thinking == "off" else None


class BedrockProvider(Provider):
    """``--sop-model=bedrock:ID``, through boto3."""

    prefix = "bedrock"
    dialect = ConverseDialect()

    def __init__(self, model_id: str, sampling: Sampling) -> None:
        super().__init__(OPUS_4_PROFILE if model_id in (OPUS_4_ALIAS, OPUS_4) else model_id, sampling)
        self.path = f"/model/{quote(self.model_id, safe='')}/converse"
        # Such an ARN does not name its model. If that is no Claude, it refuses and gets the former body.
        self._is_application_profile = ":application-inference-profile/" in self.model_id
        self._is_recent_claude = self._is_application_profile or bool(
            _CLAUDE_WITH_CACHE.search(self.model_id)
        )
        self._thinking = _thinking_fields(self.model_id, sampling)
        self._token_limit = self._former_token_limit = sampling.max_tokens
        if self._is_recent_claude:
            self._token_limit = claude_token_limit(self.model_id, sampling)
            if not self._is_application_profile:
                self._former_token_limit = former_token_limit(sampling)

    def system(self, text: str) -> list[Json]:
        if self._is_recent_claude or "amazon.nova" in self.model_id:
            return [{"text": text}, _CACHE_POINT]
        return [{"text": text}]

    def tools(self, specs: Sequence[ToolSpec]) -> list[Json]:
        entries = [bedrock_spec(spec) for spec in specs]
        if self._is_recent_claude:
            entries.append(_CACHE_POINT)
        return [{"tools": entries}]

    def said(self, message: Message) -> list[Json]:
        blocks = self.raw_of(message)
        if not blocks:
            blocks = []
            if message.text.strip() or not message.calls:
                blocks.append({"text": or_empty(message.text)})
            for call in message.calls:
                blocks.append({"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.arguments}})
        return [{"role": "assistant", "content": blocks}]

    def heard(self, messages: Sequence[Message], calls: Sequence[ToolCall]) -> list[Json]:
        blocks: list[Json] = []
        for message in messages:
            text = {"text": or_empty(message.text)}
            if message.role == "tool":
                result = {"toolUseId": message.call_id, "content": [text]}
                if message.is_error:
                    result["status"] = "error"
                blocks.append({"toolResult": result})
                continue
            for image in message.images:
                picture = {"format": image.media_type.split("/")[1], "source": {"bytes": base64_of(image)}}
                blocks.append({"image": picture})
            blocks.append(text)
        return [{"role": "user", "content": blocks}]

    def body(self, system: list[Part], tools: list[Part], turns: list[Part]) -> Json:
        return self._body(system, tools[0] if tools else None, turns, self._token_limit, self._thinking)

    def former_body(self, body: Json) -> Json | None:
        system, tools = body.get("system", []), body.get("toolConfig")
        if self._is_application_profile:
            system = system[:-1]
            tools = tools and {"tools": tools["tools"][:-1]}
        thinking = claude_thinking(self.sampling)
        former = self._body(system, tools, body.get("messages", []), self._former_token_limit, thinking)
        return None if former == body else former

    def _body(
        self,
        system: list[Part],
        tools: Json | None,
        turns: list[Part],
        limit: int | None,
        thinking: Json | None,
    ) -> Json:
        inference = {"maxTokens": limit, "temperature": self.sampling.temperature}
        body = {
            "inferenceConfig": {key: value for key, value in inference.items() if value is not None},
            "additionalModelRequestFields": thinking,
            "system": system,
            "toolConfig": tools,
            "messages": turns,
        }
        return {key: value for key, value in body.items() if value}

    def connect(self) -> Any:
        if self._thinking is None:
            raise RunStopped(
                f"{self.model_id} cannot take --sop-thinking={self.sampling.thinking}. Leave it out, or give "
                "low, medium or high to a model that reasons."
            )
        import boto3
        from botocore.config import Config

        config = Config(read_timeout=600, max_pool_connections=256, retries={"mode": "standard"})
        region = os.environ.get("AWS_DEFAULT_REGION") or os.environ.get("AWS_REGION")
        client = boto3.Session(region_name=region).client("bedrock-runtime", config=config)
        client.meta.events.register("response-received", self._watch_for_retries)
        return client

    def send(self, body: Json) -> Json:
        try:
            return self._converse(body)
        except InfrastructureError as refusal:
            fields = without_binding(body.get("additionalModelRequestFields", {}), refusal)
            fields["anthropic_beta"] = [BINDING_BETA]
            return self._converse(body | {"additionalModelRequestFields": fields})

    def _converse(self, body: Json) -> Json:
        try:
            response = self.client.converse(modelId=self._id_in_this_region(), **_recoded(body))
        except Exception as error:
            raise self._failure(error) from None
        del response["ResponseMetadata"]
        return dict(_recoded(response))

    def _id_in_this_region(self) -> str:
        """The alias means the inference profile of the caller's own part of the world."""
        if self.model_id != OPUS_4_PROFILE:
            return self.model_id
        area = {"eu": "eu", "ap": "apac"}.get(self.client.meta.region_name[:2], "us")
        return area + self.model_id.removeprefix("us")

    def _watch_for_retries(
        self, response_dict: Json | None = None, parsed_response: Json | None = None, **_: object
    ) -> None:
        if response_dict is not None and response_dict["status_code"] == 429:
            # botocore would wait by itself, while the run's other calls went on.
            message = (parsed_response or {}).get("Error", {}).get("Message", "")
            raise with_wait(refusal(429, message, self.model_id, self.dialect), response_dict["headers"])
        if response_dict is None or response_dict["status_code"] >= 400:
            note_passing_fault()

    def _failure(self, error: Exception) -> CaseEnded:
        response = getattr(error, "response", None)
        if not isinstance(response, dict):
            return missing_key(error, [self.dialect]) or unreachable(error_text(error))
        status = response["ResponseMetadata"]["HTTPStatusCode"]
        return refusal(status, response["Error"].get("Message", ""), self.model_id, self.dialect)


def _recoded(value: Any, key: str = "") -> Any:
    """boto3 takes and gives bytes where the wire, and so a recording, has base64."""
    if isinstance(value, dict) and key not in ("input", "inputSchema"):
        return {name: _recoded(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_recoded(item) for item in value]
    if key in _BINARY_FIELDS:
        return base64.b64decode(value) if isinstance(value, str) else base64.b64encode(value).decode()
    return value
