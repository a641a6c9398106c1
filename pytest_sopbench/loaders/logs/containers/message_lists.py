"""What an application logs by itself: a conversation's messages, or a request with its response."""

from typing import Any

from pytest_sopbench.loaders.logs.entry import LogEntry, as_object, conversation_id, parsed, seconds

_HISTORY_KEYS = ("messages", "input", "contents", "traj", "trajectory", "conversation", "history", "items")


def read(record: dict[str, Any]) -> list[LogEntry] | None:
    is_call = "request" in record or "response" in record
    request = parsed(record.get("request")) or record
    response = parsed(record.get("response"))
    if isinstance(request, list):
        request = {"messages": request}
    if not isinstance(request, dict):
        return None
    if response is None and (record.get("output") or record.get("choices")):
        is_call, response = True, record.get("output") or record
    histories = [request[key] for key in _HISTORY_KEYS if isinstance(request.get(key), list)]
    if histories:
        request = {**request, "messages": histories[0]}
    elif not (is_call and isinstance(request.get("input"), str)):
        return None
    metadata = as_object(request.get("metadata")) | as_object(record.get("metadata"))
    entry = LogEntry(
        request=request,
        response=response,
        whole=not is_call,
        conversation=conversation_id(record, metadata),
        name=str(record["id"]) if record.get("id") is not None else "",
        time=_time(record),
        columns=metadata,
        failed=bool(record.get("error") or as_object(response).get("error")),
    )
    return [entry]


def _time(record: dict[str, Any]) -> float:
    try:
        return seconds(record.get("timestamp"))
    except (TypeError, ValueError):
        return 0.0
