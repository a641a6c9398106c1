"""Worked examples, which a model sees as earlier turns of its conversation."""

import json
from collections.abc import Iterator
from dataclasses import replace

from pytest_sopbench.core.json_data import plain
from pytest_sopbench.core.messages import Message, ToolCall
from pytest_sopbench.core.prompt import opening
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.loaders.native.settings import Settings
from pytest_sopbench.loaders.native.source import Source


def extend(suite: Suite, source: Source) -> Suite:
    instruction = suite.answer_request
    examples = enumerate(source.settings.tables("examples"), 1)
    turns = (turn for number, example in examples for turn in _turns(number, example, instruction))
    return replace(suite, examples=tuple(turns))


def _turns(number: int, example: Settings, instruction: str) -> Iterator[Message]:
    example.allow("inputs", "calls", "answer")
    example.require("inputs", "answer")
    yield Message("user", opening(example.table("inputs").values, instruction))
    for step, call in enumerate(example.tables("calls"), 1):
        call.allow("tool", "arguments", "result")
        call.require("tool", "result")
        request = ToolCall(
            f"example_{number}_{step}", call.text("tool", ""), plain(call.table("arguments").values)
        )
        result = call.values["result"]
        text = result if isinstance(result, str) else json.dumps(plain(result), ensure_ascii=False)
        yield Message("assistant", calls=(request,))
        yield Message("tool", text, call_id=request.id)
    yield Message("assistant", example.text("answer", ""))
