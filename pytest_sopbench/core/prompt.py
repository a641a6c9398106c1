"""The first message that a model gets. It is in every recording, so it must not change."""

from collections.abc import Mapping, Sequence
from typing import Any

from pytest_sopbench.core.json_data import readable_json
from pytest_sopbench.core.messages import Image


def answer_request(outputs: Sequence[str]) -> str:
    request = "Follow the procedure for this case."
    if not outputs:
        return request
    tags = "\n".join(f"<{name}>...</{name}>" for name in ("_".join(name.split()) for name in outputs))
    return f"{request} End your last reply with the result, each tag holding its value alone:\n{tags}"


def opening(inputs: Mapping[str, Any], instruction: str, message: str | None = None) -> str:
    lines = [
        f"{name}: {_written(value)}" for name, value in inputs.items() if value is not message or not value
    ]
    return "\n\n".join(part for part in ("\n".join(lines), instruction, message) if part)


def images_in(inputs: Mapping[str, Any]) -> tuple[Image, ...]:
    return tuple(value for value in inputs.values() if isinstance(value, Image))


def _written(value: Any) -> str:
    if isinstance(value, Image):
        return "(image attached)"
    return value if isinstance(value, str) else readable_json(value)
