"""Langfuse's observations, as rows of an export or inside a downloaded trace."""

from typing import Any

from pytest_sopbench.loaders.logs.entry import LogEntry, as_object, conversation_id, parsed, seconds

_NO_CONTENT = "a Langfuse generation has no input or output. Export the observations with both"


def read(record: dict[str, Any]) -> list[LogEntry] | None:
    if isinstance(record.get("observations"), list):
        trace = record.get("trace") or record
        return [_entry(observation, trace) for observation in record["observations"]]
    if (
        "type" in record
        and _field(record, "traceId", "trace_id")
        and _field(record, "startTime", "start_time")
    ):
        return [_entry(record, {})]
    return None


def _entry(observation: dict[str, Any], trace: dict[str, Any]) -> LogEntry:
    kind, metadata = observation["type"], as_object(observation.get("metadata"))
    is_call = kind == "GENERATION"
    return LogEntry(
        request=parsed(observation.get("input")) if is_call else None,
        response=parsed(observation.get("output")) if is_call else None,
        is_call=is_call,
        # Frameworks put words before the name, as in "execute_tool get_order".
        tool=str(observation.get("name")).rpartition(" ")[2] if kind == "TOOL" else "",
        conversation=conversation_id(observation, trace),
        time=seconds(_field(observation, "startTime", "start_time")),
        columns=as_object(trace.get("metadata")) | metadata,
        failed=observation.get("level") == "ERROR",
        missing=_NO_CONTENT,
        trace=_field(observation, "traceId", "trace_id"),
        span=observation["id"],
        parent=_field(observation, "parentObservationId", "parent_observation_id"),
    )


def _field(observation: dict[str, Any], in_the_api: str, in_an_export: str) -> Any:
    return observation.get(in_the_api) or observation.get(in_an_export) or ""
