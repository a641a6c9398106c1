"""What a provider's refusal means for the case and for the run."""

import re
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from pytest_sopbench.core.errors import CaseEnded, InfrastructureError, Overflow, RunStopped, error_text
from pytest_sopbench.core.json_data import shorten

on_passing_fault: ContextVar[Callable[[], None] | None] = ContextVar("on_passing_fault", default=None)
"""Told when the call in flight meets a fault that its SDK will retry."""

OPUS_4 = "claude-opus-4-20250514"
CURRENT_CLAUDE_IDS = ("claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5")
KEY_VARIABLES = {
    "anthropic": "ANTHROPIC_API_KEY",
    "openai": "OPENAI_API_KEY",
    "bedrock": "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_DEFAULT_REGION (or AWS_PROFILE)",
}

_OVERFLOW = re.compile(
    r"prompt is too long|input is too long|context[ _](window|length|size|limit)|too many input tokens", re.I
)
_TOKEN_LIMIT = re.compile(
    r"max_(completion_)?tokens\W* (is too large|\d+ > )|maximum tokens you requested", re.I
)
_NO_CREDIT = re.compile(r"credit balance|insufficient_quota|exceeded your current quota|billing_error", re.I)
_NO_SUCH_MODEL = re.compile(r"model identifier is invalid|end of its life|on-demand throughput", re.I)
_NO_CREDENTIALS = {
    "Could not resolve authentication method": "anthropic",
    "ANTHROPIC_API_KEY": "anthropic",
    "OPENAI_API_KEY": "openai",
    "Unable to locate credentials": "bedrock",
    "You must specify a region": "bedrock",
    "could not resolve credentials": "bedrock",
    "Could not resolve AWS credentials": "bedrock",
    "No AWS region was provided": "bedrock",
    "The config profile (": "bedrock",
    "Partial credentials found": "bedrock",
}


def refusal(status: int, message: str, model: str, api: str) -> CaseEnded:
    # Numbers and request ids differ from call to call, and would hide that the cause is one.
    said = shorten(" ".join(re.sub(r"req_\w+", "req_...", message).split()), 300).rstrip(".")
    if status == 400 and _TOKEN_LIMIT.search(message):
        return RunStopped(
            f"the provider refused the token limit ({said}). Set another with --sop-max-tokens=N."
        )
    if status == 413 or (status == 400 and _OVERFLOW.search(message)):
        return Overflow()
    if status == 402 or _NO_CREDIT.search(message):
        return RunStopped(f"the account's credit is spent ({status}: {said}). Add credit and run again.")
    if status in (401, 403):
        variables = KEY_VARIABLES.get(api, "the key")
        return RunStopped(f"the provider refused the credentials ({status}: {said}). Check {variables}.")
    if status == 404 or _NO_SUCH_MODEL.search(message):
        return RunStopped(
            f"the provider has no model {model} ({status}: {said}). {_other_models(model, api)}"
        )
    if status in (408, 409, 424, 429) or status >= 500:
        return InfrastructureError(
            f"the provider still answered {status} after its retries ({said}). Run again later."
        )
    return InfrastructureError(f"the provider refused the request ({status}: {said}).")


def _other_models(model: str, api: str) -> str:
    if api == "openai":
        return "Check the id and OPENAI_BASE_URL."
    retired = "Claude Opus 4 is reported retired; its recordings still replay. " if OPUS_4 in model else ""
    prefix = "us.anthropic." if api == "bedrock" else ""
    return f"{retired}Current ids include {', '.join(prefix + each for each in CURRENT_CLAUDE_IDS)}."


def note_passing_fault() -> None:
    if listener := on_passing_fault.get():
        listener()


def retry_watchers() -> dict[str, list[Callable[[Any], None]]]:
    """Event hooks for the HTTP client of the anthropic or the openai SDK."""

    def on_request(request: Any) -> None:
        if request.headers.get("x-stainless-retry-count", "0") != "0":
            note_passing_fault()

    def on_response(response: Any) -> None:
        if response.status_code >= 400:
            note_passing_fault()

    return {"request": [on_request], "response": [on_response]}


def unreachable(cause: str) -> InfrastructureError:
    return InfrastructureError(
        f"no answer from the provider after its retries ({cause}). Check the network and the base URL."
    )


def no_key(api: str) -> RunStopped:
    return RunStopped(
        f"no credentials for a live call. Set {KEY_VARIABLES[api]}. "
        "Without a key, --sop-agent=reference runs a suite and --sop-record=none replays recordings."
    )


def missing_credentials(error: BaseException) -> RunStopped | None:
    """The message for an SDK that stopped for want of a key, however the agent wrapped its error."""
    seen: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in seen:
        seen.append(link)
        link = link.__cause__ or link.__context__
    text = " ".join(map(str, seen))
    return next((no_key(api) for sign, api in _NO_CREDENTIALS.items() if sign in text), None)


def sdk_failure(error: Exception, model: str, api: str) -> CaseEnded:
    """For the anthropic and openai SDKs, whose errors have one shape."""
    status = getattr(error, "status_code", None)
    if status is None:
        return missing_credentials(error) or unreachable(error_text(error))
    return refusal(status, error_message(getattr(error, "body", None) or str(error)), model, api)


def error_message(body: object) -> str:
    if not isinstance(body, dict):
        return str(body)
    if "error" in body:
        return error_message(body["error"])
    code = body.get("code") or body.get("type")
    return " ".join(
        str(part) for part in (code and f"{code},", body.get("message") or body.get("Message")) if part
    )
