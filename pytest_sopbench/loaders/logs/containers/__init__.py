"""The log formats. Each is a function that returns the entries of a record, or ``None`` for another's."""

from typing import Any

from pytest_sopbench.loaders.logs.containers import bedrock, langfuse, langsmith, message_lists, otlp
from pytest_sopbench.loaders.logs.entry import LogEntry

# The least particular comes last.
CONTAINERS = (otlp.read, bedrock.read, langfuse.read, langsmith.read, message_lists.read)


def read_record(record: Any) -> list[LogEntry] | None:
    if isinstance(record, list):
        record = {"messages": record}
    for read in CONTAINERS if isinstance(record, dict) else ():
        if (entries := read(record)) is not None:
            return entries
    return None
