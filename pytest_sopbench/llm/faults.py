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
    Refused,
    RunStopped,
    Throttled,
    error_text,
)
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.llm.dialect import Dialect

on_passing_fault: ContextVar[Callable[[], None] | None] = ContextVar("on_passing_fault", default=None)
"""Told when the call in flight meets a fault that its SDK will retry."""
_OVERFLOW = re.compile(
    r"prompt is too long|input is too long|context[ _](window|length|size|limit)|too many input tokens"
    r"|input token count .* exceeds",
    re.I,
)
_TOKEN_LIMIT = re.compile(
    r"max_(completion_)?tokens\W* (is too large|\d+ > )|maximum tokens you requested", re.I
)
# OpenAI's words for spent credit are Gemini's for throttling, so only OpenAI's code tells them apart.
_NO_CREDIT = re.compile(r"credit balance|insufficient_quota|billing_error|credits are depleted", re.I)
_USAGE_LIMIT = re.compile(r"reached your .*API usage limits", re.I)
_NO_SUCH_MODEL = re.compile(
    r"model identifier is invalid|end of its life|on-demand throughput|model_not_found", re.I
)
_BAD_KEY = re.compile(r"API key (not valid|expired)", re.I)
_TOKEN_RATE = re.compile(r"rate_limit_exceeded|tokens per minute", re.I)
_RETRY_DELAY = re.compile(r"retryDelay (\d+(?:\.\d+)?)s")
_STORED_STATE = re.compile(r"\bthread|previous.(response|message)", re.I)
_BAD_SIGNATURE = re.compile(
    r"invalid .?signature|corrupted thought signature|invalid_encrypted_content", re.I
)
_SETTINGS = (
    (r"\btemperature\b", "Leave out --sop-temperature"),
    (r"\bmax_?(completion_|output_?)?tokens\b", "Change --sop-max-tokens"),
    (
        r"\b(thinking(\W?_?(budget|level|config))?|budget_tokens|(reasoning_)?effort|reasoningConfig)\b",
        "Change --sop-thinking or leave it out",
    ),
)


def refusal(status: int, message: str, model: str, dialect: Dialect | None) -> CaseEnded:
    """Return how a case ends whose model call was answered with this status, after any retries."""
    # Request ids differ from call to call, and would hide that the cause is one.
    said = shorten(" ".join(re.sub(r"req_\w+", "req_...", message).split()), 300).rstrip(".")
    if status == 400 and _TOKEN_LIMIT.search(message):
        return RunStopped(
            f"the provider refused the token limit ({said}). Set another with --sop-max-tokens=N."
        )
    if status in (400, 404) and dialect and (prefix := dialect.better_api(message)):
        return RunStopped(
            f"this API cannot serve {model} ({status}: {said}). "
            f"Use --sop-model={prefix}:{model}, or move a client of your own to that API."
        )
    if status == 413 and _TOKEN_RATE.search(message):
        return _throttled(status, said, message)
    if status == 413 or (status == 400 and _OVERFLOW.search(message)):
        return Overflow()
    if status == 402 or _NO_CREDIT.search(message):
        return RunStopped(f"the account's credit is spent ({status}: {said}). Add credit and run again.")
    if _USAGE_LIMIT.search(message):
        return RunStopped(
            f"the account has reached its usage limit ({status}: {said}). Raise the limit and run again."
        )
    if status in (401, 403) or _BAD_KEY.search(message):
        variables = dialect.key_variables if dialect else "the key"
        return RunStopped(f"the provider refused the credentials ({status}: {said}). Check {variables}.")
    if status in (400, 404) and (ending := _cannot_go_on(status, said, message)):
        return ending
    if status == 404 or _NO_SUCH_MODEL.search(message):
        advice = dialect.advice_on_unknown_model(model) if dialect else "Check the id and the base URL."
        return RunStopped(f"the provider has no model {model} ({status}: {said}). {advice}")
    if status == 429:
        return _throttled(status, said, message)
    if status in (408, 409, 424) or status >= 500:
        return InfrastructureError(
            f"the provider still answered {status} after its retries ({said}). Run again later."
        )
    cause = f"the provider refused the request ({status}: {said})"
    return _cannot_go_on(status, said, message) or Refused(cause, model, _advice_on_setting(message))


def _cannot_go_on(status: int, said: str, message: str) -> InfrastructureError | None:
    """A live call that follows replayed ones may need what a recording cannot hold."""
    if _BAD_SIGNATURE.search(message):
        why = "Recorded thinking that was redacted, or that a masked value came before, cannot be sent back."
    elif _STORED_STATE.search(message):
        why = "A conversation that the provider stores cannot go on from a recorded reply."
    else:
        return None
    return InfrastructureError(
        f"the provider refused the request ({status}: {said}). {why} "
        "Record this case from its start, with --sop-record=all and -k."
    )


def _throttled(status: int, said: str, message: str) -> Throttled:
    throttled = Throttled(f"the provider answers {status} ({said})")
    if delay := _RETRY_DELAY.search(message):
        throttled.retry_after = float(delay[1])
    return throttled


def _advice_on_setting(message: str) -> str:
    # A message's place, such as messages.1.content, shows that the conversation is at fault.
    if re.search(r"\b(messages|contents|input|tools)[.\[]\d", message):
        return ""
    for words, advice in _SETTINGS:
        if re.search(words, message, re.I):
            return f"{advice}, or that setting in a client of your own."
    return ""


def note_passing_fault() -> None:
    if listener := on_passing_fault.get():
        listener()


def retry_watchers() -> dict[str, list[Callable[[Any], None]]]:
    """Event hooks for the httpx client of an SDK."""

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
        if any(sign in text for sign in dialect.expired_login_signs):
            return RunStopped(f"the login has expired. Run {dialect.login_command}, and then run again.")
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
    if isinstance(body, list) and body:
        # Google wraps some errors in a list.
        return error_message(body[-1])
    if not isinstance(body, dict):
        return str(body)
    if "error" in body:
        return error_message(body["error"])
    code = body.get("code") or body.get("type")
    message = body.get("message") or body.get("Message") or ""
    details = body.get("details")
    for detail in details if isinstance(details, list) else ():
        if isinstance(detail, dict) and "retryDelay" in detail:
            message = f"{message} (retryDelay {detail['retryDelay']})"
    return f"{code}, {message}".strip() if code else str(message)
