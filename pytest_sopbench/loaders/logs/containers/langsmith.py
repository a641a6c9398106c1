"""LangSmith's runs, as its SDK lists them."""

from typing import Any

from pytest_sopbench.loaders.logs.entry import LogEntry, as_object, conversation_id, seconds

_NO_CONTENT = "a LangSmith run has no inputs or outputs. Trace and export the runs with both"


def read(record: dict[str, Any]) -> list[LogEntry] | None:
    if "run_type" not in record:
        return None
    extra = as_object(record.get("extra"))
    metadata = as_object(extra.get("metadata") or record.get("metadata"))
    is_call = record["run_type"] == "llm"
    entry = LogEntry(
        request=_request(as_object(record.get("inputs")), extra) if is_call else None,
        response=_response(as_object(record.get("outputs"))) if is_call else None,
        is_call=is_call,
        tool=record["name"] if record["run_type"] == "tool" else "",
        # The run's own session_id is its project.
        conversation=conversation_id(metadata),
        time=seconds(record.get("start_time")),
        columns=metadata,
        failed=bool(record.get("error")),
        missing=_NO_CONTENT,
        trace=record.get("trace_id") or "",
        span=record.get("id") or "",
        parent=record.get("parent_run_id") or "",
    )
    entries = [entry]
    for child in record.get("child_runs") or ():
        entries += read(child) or ()
    return entries


def _request(inputs: dict[str, Any], extra: dict[str, Any]) -> Any:
    if not inputs:
        return None
    request = {"tools": as_object(extra.get("invocation_params")).get("tools"), **inputs}
    if "messages" in inputs:
        request["messages"] = _only_batch(inputs["messages"])
    return request


def _response(outputs: dict[str, Any]) -> Any:
    if "generations" in outputs:
        generation = _only_batch(outputs["generations"])[0]
        return generation.get("message") or generation["text"]
    return outputs or None


def _only_batch(items: list[Any]) -> Any:
    """LangChain logs each call as a batch of one."""
    return items[0] if len(items) == 1 and isinstance(items[0], list) else items
