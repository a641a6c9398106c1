"""What a provider's refusal means for the case and for the run."""

import re
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from pytest_sopbench.core.errors import (
    CaseEnded,
    InfrastructureError,
    Overflow,
    RunStopped,
    Throttled,
    error_text,
)
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.llm.dialect import Dialect

on_passing_fault: ContextVar[Callable[[], None] | None] = ContextVar("on_passing_fault", default=None)
"""Told when the call in flight meets a fault that its SDK will retry."""
_OVERFLOW = re.compile(
    r"prompt is too long|input is too long|context[ _](window|length|size|limit)|too many input tokens", re.I
)
_TOKEN_LIMIT = re.compile(
    r"max_(completion_)?tokens\W* (is too large|\d+ > )|maximum tokens you requested", re.I
)
_NO_CREDIT = re.compile(r"credit balance|insufficient_quota|exceeded your current quota|billing_error", re.I)
_NO_SUCH_MODEL = re.compile(r"model identifier is invalid|end of its life|on-demand throughput", re.I)


def refusal(status: int, message: str, model: str, dialect: Dialect | None) -> CaseEnded:
    """Return how a case ends whose model call was answered with this status, after any retries."""
    # Request ids differ from call to call, and would hide that the cause is one.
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
        variables = dialect.key_variables if dialect else "the key"
        return RunStopped(f"the provider refused the credentials ({status}: {said}). Check {variables}.")
    if status == 404 or _NO_SUCH_MODEL.search(message):
        advice = dialect.advice_on_unknown_model(model) if dialect else "Check the id and the base URL."
        return RunStopped(f"the provider has no model {model} ({status}: {said}). {advice}")
    if status == 429:
        return Throttled(f"the provider answers 429 ({said})")
    if status in (408, 409, 424) or status >= 500:
        return InfrastructureError(
            f"the provider still answered {status} after its retries ({said}). Run again later."
        )
    return InfrastructureError(f"the provider refused the request ({status}: {said}).")


def note_passing_fault() -> None:
    if listener := on_passing_fault.get():
        listener()


def retry_watchers() -> dict[str, list[Callable[[Any], None]]]:
    """Event hooks for the HTTP client of the anthropic or the openai SDK."""

    def on_request(request: Any) -> None:
        if request.headers.get("x-stainless-retry-count", "0") != "0":
            note_passing_fault()

    def on_response(response: Any) -> None:
        if response.status_code == 429:
            # The SDK would wait by itself, while the run's other calls went on.
            response.headers["x-should-retry"] = "false"
        elif response.status_code >= 400:
            note_passing_fault()

    return {"request": [on_request], "response": [on_response]}


def unreachable(cause: str) -> InfrastructureError:
    return InfrastructureError(
        f"no answer from the provider after its retries ({cause}). Check the network and the base URL."
    )


def missing_key(error: BaseException, dialects: Iterable[Dialect]) -> RunStopped | None:
    """Return the message for an SDK that stopped for want of a key, however the agent wrapped its error."""
    chain: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in chain:
        chain.append(cause)
        cause = cause.__cause__ or cause.__context__
    text = " ".join(map(str, chain))
    for dialect in dialects:
        if any(sign in text for sign in dialect.no_key_signs):
            return RunStopped(
                f"no credentials for a live call. Set {dialect.key_variables}. "
                "Without a key, --sop-agent=reference runs a suite and --sop-record=none replays recordings."
            )
    return None


def sdk_failure(error: Exception, model: str, dialect: Dialect) -> CaseEnded:
    """Classify an error of the anthropic or the openai SDK, whose errors have one shape."""
    status = getattr(error, "status_code", None)
    if status is None:
        return missing_key(error, [dialect]) or unreachable(error_text(error))
    message = error_message(getattr(error, "body", None) or str(error))
    return with_wait(
        refusal(status, message, model, dialect), getattr(getattr(error, "response", None), "headers", {})
    )


def with_wait(fault: CaseEnded, headers: Mapping[str, str]) -> CaseEnded:
    if isinstance(fault, Throttled):
        fault.retry_after = retry_after(headers) or fault.retry_after
    return fault


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that a response asks the client to wait."""
    given = {name.lower(): value for name, value in headers.items()}
    for name, unit in (("retry-after-ms", 0.001), ("x-amz-retry-after", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(given[name]) * unit)
    from email.utils import parsedate_to_datetime

    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(given["retry-after"]).timestamp() - time.time())
    return None


def error_message(body: object) -> str:
    """Return the code and the message of an error response."""
    if not isinstance(body, dict):
        return str(body)
    if "error" in body:
        return error_message(body["error"])
    code = body.get("code") or body.get("type")
    message = body.get("message") or body.get("Message") or ""
    return f"{code}, {message}".strip() if code else str(message)
