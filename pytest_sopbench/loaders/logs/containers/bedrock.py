"""Amazon Bedrock's model invocation logs."""

from typing import Any

from pytest_sopbench.loaders.logs.entry import LogEntry, as_object, conversation_id, parsed, seconds

_NO_BODY = "a Bedrock record has no body. Turn on text delivery; a large body goes to S3 instead"


def read(record: dict[str, Any]) -> list[LogEntry] | None:
    if record.get("schemaType") != "ModelInvocationLog":
        return None
    if "embed" in record.get("modelId", ""):
        return []
    metadata = as_object(record.get("requestMetadata"))
    entry = LogEntry(
        request=parsed(as_object(record.get("input")).get("inputBodyJson")),
        response=parsed(as_object(record.get("output")).get("outputBodyJson")),
        conversation=conversation_id(metadata),
        name=record.get("requestId", ""),
        time=seconds(record.get("timestamp")),
        columns=metadata,
        failed=bool(record.get("errorCode")),
        missing=_NO_BODY,
    )
    return [entry]
