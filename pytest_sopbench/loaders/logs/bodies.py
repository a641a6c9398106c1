"""What an entry's request and response say, as neutral messages."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_sopbench.core.messages import Message, Stop, ToolSpec
from pytest_sopbench.llm.dialects import DIALECTS, NOT_THIS_FORMAT, read_reply, read_request
from pytest_sopbench.loaders.logs.entry import LogEntry, as_object
from pytest_sopbench.loaders.logs.turns import UnknownFormError, is_turn, read_turn

_STOPS: dict[str, Stop] = {"length": "cut_off", "max_tokens": "cut_off", "content_filter": "refusal"}
_ADD_A_READER = "Log the provider's own messages, or add a reader with the hook pytest_sop_read_log"


@dataclass
class Bodies:
    """An entry, read. If ``gap`` says that it could not be, the rest may be empty."""

    history: list[Message] = field(default_factory=list)
    reply: Message | None = None
    tools: dict[str, ToolSpec] = field(default_factory=dict)
    hosted: list[str] = field(default_factory=list)
    response_id: str = ""
    previous_id: str = ""
    """The response that a chained request continues."""
    stored_conversation: str = ""
    """The conversation that the provider keeps, if the request names one."""
    gap: str = ""


def read_bodies(entry: LogEntry) -> Bodies:
    request, response = as_object(entry.request), as_object(entry.response)
    bodies = Bodies(response_id=entry.response_id)
    if not entry.is_call:
        return bodies
    if response.get("object") == "response":
        bodies.response_id = str(response.get("id"))
    bodies.previous_id = str(
        request.get("previous_response_id") or response.get("previous_response_id") or ""
    )
    stored = request.get("conversation")
    stored = stored.get("id") if isinstance(stored, dict) else stored
    bodies.stored_conversation = stored if isinstance(stored, str) and "input" in request else ""
    try:
        if entry.request is not None:
            bodies.history = _history(entry.request, bodies.hosted)
            bodies.tools = _tools(request)
        if entry.response is not None and not entry.failed:
            bodies.reply = _reply(entry.response, bodies.hosted)
    except UnknownFormError as error:
        bodies.gap = f"{error}. {_ADD_A_READER}"
    except (*NOT_THIS_FORMAT, RecursionError):
        bodies.gap = f"a message is in no known format. {_ADD_A_READER}"
    lacks_a_side = entry.request is None or (bodies.reply is None and not entry.whole)
    if lacks_a_side and not (bodies.gap or entry.failed):
        bodies.gap = entry.missing or "a request or its response is not in the log. Log both"
    return bodies


def _history(request: Any, hosted: list[str]) -> list[Message]:
    """Platforms mix the formats under the usual keys, so there each message is read by itself."""
    if isinstance(request, list):
        return _messages(request, hosted)
    for key in ("messages", "input", "contents") if isinstance(request, dict) else ():
        if isinstance(request.get(key), list):
            return _messages(request[key], hosted)
        if isinstance(request.get(key), str) and key != "messages":
            return _messages([{"role": "user", "content": request[key]}], hosted)
    conversation = read_request("", request)
    if conversation is None or not conversation.messages:
        raise UnknownFormError("a request holds no list of messages")
    for message in conversation.messages:
        _check_types(message)
    return conversation.messages


def _messages(turns: Iterable[Any], hosted: list[str]) -> list[Message]:
    """Responses has an item for each part of one reply. They are joined, as other APIs have them."""
    messages: list[Message] = []
    for turn in turns:
        for message in read_turn(turn, hosted):
            _check_types(message)
            last = messages[-1] if messages else None
            if last and last.role == message.role == "assistant" and (last.calls or message.calls):
                text = "\n".join(filter(None, (last.text, message.text)))
                messages[-1] = replace(last, text=text, calls=last.calls + message.calls)
            else:
                messages.append(message)
    return messages


def _check_types(message: Message) -> None:
    """A dialect trusts a provider to send text where text is due. A log may hold anything."""
    texts: list[object] = [message.text, message.call_id, message.name]
    for call in message.calls:
        texts += [call.id, call.name or None]
    if not all(isinstance(text, str) for text in texts):
        raise UnknownFormError("a message has no text where text is due")


def _reply(response: Any, hosted: list[str]) -> Message:
    if isinstance(response, str):
        if response.lstrip().startswith(('{"', '[{"')):
            raise UnknownFormError("a response is JSON that was cut off")
        return Message("assistant", response)
    if response and (reply := read_reply(response)):
        _check_types(reply.message)
        hosted += reply.hosted_calls
        return replace(reply.message, raw=None)
    if isinstance(response, dict):
        response = _message_in(response)
    messages = _messages(response, hosted)
    if not messages or any(message.role != "assistant" for message in messages):
        raise UnknownFormError("a response holds no reply of the model")
    text = "\n".join(filter(None, (message.text for message in messages)))
    calls = tuple(call for message in messages for call in message.calls)
    return Message("assistant", text, calls, stop=_STOPS.get(response[-1].get("finish_reason"), "end"))


def _message_in(response: dict[str, Any]) -> Any:
    """Platforms keep the model's message alone, or under one key."""
    for value in (response, response.get("content"), response.get("message"), response.get("output")):
        if is_turn(value) or str(as_object(value).get("type")).startswith("AIMessage"):
            return [value]
    if isinstance(response.get("output"), list):
        return response["output"]
    raise UnknownFormError("a response is in no known format")


def _is_sound(spec: ToolSpec) -> bool:
    texts = isinstance(spec.name, str) and isinstance(spec.description, str | None)
    return texts and isinstance(spec.schema, dict) and isinstance(spec.schema.get("properties", {}), dict)


def _tools(request: Mapping[str, Any]) -> dict[str, ToolSpec]:
    """A list of tools need not be in the format of the messages, so each dialect tries it."""
    tools: dict[str, ToolSpec] = {}
    for dialect in DIALECTS if request else ():
        with suppress(*NOT_THIS_FORMAT):
            for spec in dialect.read_tools(dict(request)):
                if _is_sound(spec) and (spec.schema or spec.name not in tools):
                    tools[spec.name] = spec
        if tools and all(spec.schema for spec in tools.values()):
            break
    return tools
