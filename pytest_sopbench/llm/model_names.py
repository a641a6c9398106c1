"""From the name after ``--sop-model`` to a provider."""

import re

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.llm.dialects.anthropic import AnthropicProvider
from pytest_sopbench.llm.dialects.chat import OpenAIProvider
from pytest_sopbench.llm.dialects.converse import OPUS_4_PROFILE, BedrockProvider
from pytest_sopbench.llm.faults import OPUS_4
from pytest_sopbench.llm.provider import Provider, Sampling

OPUS_4_ALIAS = "claude-4-opus"
# What hosts put around a model's id: us.anthropic.ID-v1:0, an ARN's path, openai/ID, models/ID.
_HOSTS_PART = re.compile(r"^.*/|(\b[a-z-]+\.)?\banthropic\.|-v1(:0)?$")


def provider_named(name: str, sampling: Sampling) -> Provider:
    api, colon, model_id = name.partition(":")
    if not colon:
        api, model_id = "anthropic", name
    if api not in ("anthropic", "bedrock", "openai") or not model_id:
        raise SopError(f"--sop-model={name} names no model. Give an Anthropic id, bedrock:ID or openai:ID.")
    if api == "anthropic":
        return AnthropicProvider(OPUS_4 if model_id == OPUS_4_ALIAS else model_id, sampling)
    if api == "bedrock":
        return BedrockProvider(OPUS_4_PROFILE if model_id in (OPUS_4_ALIAS, OPUS_4) else model_id, sampling)
    if sampling.thinking and (sampling.thinking.isdigit() or sampling.thinking == "adaptive"):
        raise SopError(f"{name} takes a level of effort. Give --sop-thinking=off, low, medium or high.")
    return OpenAIProvider(model_id, sampling)


def usual_name(name: str) -> str:
    """One name for a model and its aliases, so that they share their recordings."""
    return name.removeprefix("anthropic:").replace(OPUS_4_PROFILE, OPUS_4).replace(OPUS_4, OPUS_4_ALIAS)


def same_model(one: str, other: str) -> bool:
    """Whether two ids name one model, whoever hosts it."""
    return _without_host(one) == _without_host(other)


def _without_host(model_id: str) -> str:
    return _HOSTS_PART.sub("", model_id).replace("@", "-")
