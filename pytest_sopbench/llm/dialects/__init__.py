"""The APIs of models. A dialect's file reads and writes the messages of one."""

from contextlib import suppress
from typing import Any

from pytest_sopbench.core.errors import RunStopped
from pytest_sopbench.llm.dialect import Conversation, Dialect, Json, Reply
from pytest_sopbench.llm.dialects import anthropic, chat, converse, gemini, ollama, responses
from pytest_sopbench.llm.faults import missing_key
from pytest_sopbench.llm.provider import Provider

# Each API, with the provider through which --sop-model reaches it, if there is one. A body that came by an
# unknown path is offered to them in this order, so the less particular formats come last.
_APIS: tuple[tuple[Dialect, type[Provider] | None], ...] = (
    (converse.ConverseDialect(), converse.BedrockProvider),
    (anthropic.AnthropicDialect(), anthropic.AnthropicProvider),
    (anthropic.VertexDialect(), None),
    (chat.ChatDialect(), chat.ChatProvider),
    (ollama.OllamaDialect(), None),
    (responses.ResponsesDialect(), responses.ResponsesProvider),
    (gemini.GeminiDialect(), gemini.GeminiProvider),
)
DIALECTS = tuple(dialect for dialect, _ in _APIS)
PROVIDERS = tuple(provider for _, provider in _APIS if provider)
NOT_THIS_FORMAT = (AttributeError, LookupError, TypeError, ValueError)
"""What a dialect may raise on a body that is in another format."""


def recognise(path: str, body: Any) -> tuple[str, Dialect | None]:
    """Return a request's path as it is stored, and the API that it belongs to."""
    for dialect in DIALECTS:
        if stored := dialect.stored_path(path, body):
            return stored, dialect
    return path, None


def read_reply(body: Any, expected: Dialect | None = None) -> Reply | None:
    """Return the reply in a body or in a stream's events; ``None`` if no dialect can read one."""
    is_streamed = isinstance(body, list)
    for dialect in (expected, *DIALECTS) if expected else DIALECTS:
        try:
            whole = _whole(body, dialect) if is_streamed else body
            if whole and (reply := dialect.read_reply(whole)):
                return reply
        except NOT_THIS_FORMAT:
            continue
    return None


def dialect_of(path: str, body: Any) -> Dialect | None:
    """Return the format of a request's body, which its path alone may not tell."""
    if not isinstance(body, dict):
        return None
    by_path = recognise(path.partition("?")[0], body)[1]
    if by_path and not by_path.carries_other_formats(path):
        return by_path
    for dialect in DIALECTS:
        with suppress(*NOT_THIS_FORMAT):
            if dialect.is_request(body):
                return dialect
    return None


def read_request(path: str, body: Any) -> Conversation | None:
    """Return what a request tells a model; ``None`` if it is in no format that we know."""
    dialect = dialect_of(path, body)
    with suppress(*NOT_THIS_FORMAT):
        return dialect.read_request(body) if dialect else None
    return None


def sent_back(body: Any) -> Json:
    """Return the model's message in a reply, as the next request usually holds it."""
    for dialect in DIALECTS:
        with suppress(*NOT_THIS_FORMAT):
            if message := dialect.sent_back(body):
                return message
    return {}


def missing_credentials(error: BaseException) -> RunStopped | None:
    """Return the message for any provider's SDK that stopped for want of a key."""
    return missing_key(error, DIALECTS)


def _whole(events: list[Json], dialect: Dialect) -> Json | None:
    """A stream that reports an error counts as that error, whatever came before it."""
    for event in events:
        if event.get("error"):
            return {"error": event["error"]}
    return dialect.assemble(events)
