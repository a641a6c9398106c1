"""From the name after ``--sop-model`` to a provider."""

import re

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.llm.dialects import PROVIDERS
from pytest_sopbench.llm.dialects.anthropic import OPUS_4, OPUS_4_ALIAS
from pytest_sopbench.llm.dialects.converse import OPUS_4_PROFILE
from pytest_sopbench.llm.provider import Provider, Sampling

# What hosts put around a model's id: us.anthropic.ID-v1:0, an ARN's path, openai/ID, models/ID.
_HOSTS_PART = re.compile(r"^.*/|(\b[a-z-]+\.)?\banthropic\.|-v1(:0)?$")


def provider_named(name: str, sampling: Sampling) -> Provider:
    prefix, colon, model_id = name.partition(":")
    if not colon:
        prefix, model_id = "anthropic", name
    for provider in PROVIDERS:
        if provider.prefix == prefix and model_id:
            return provider(model_id, sampling)
    *others, last = [f"{provider.prefix}:ID" for provider in PROVIDERS if provider.prefix != "anthropic"]
    raise SopError(f"--sop-model={name} names no model. Give an Anthropic id, {', '.join(others)} or {last}.")


def usual_name(name: str) -> str:
    """One name for a model and its aliases, so that they share their recordings."""
    return name.removeprefix("anthropic:").replace(OPUS_4_PROFILE, OPUS_4).replace(OPUS_4, OPUS_4_ALIAS)


def same_model(one: str, other: str) -> bool:
    """Whether two ids name one model, whoever hosts it."""
    return _without_host(one) == _without_host(other)


def _without_host(model_id: str) -> str:
    return _HOSTS_PART.sub("", model_id).replace("@", "-")
