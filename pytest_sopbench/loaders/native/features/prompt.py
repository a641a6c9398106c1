"""What a model is shown beside the procedure: attached files, worked examples and nested procedures."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pytest_sopbench.core.errors import SuiteError, ToolError
from pytest_sopbench.core.json_data import plain
from pytest_sopbench.core.messages import Image, Message, ToolCall, ToolSpec
from pytest_sopbench.core.prompt import opening
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.tools.declare import Context, Tool
from pytest_sopbench.files.table import read_table
from pytest_sopbench.files.text import read_prose
from pytest_sopbench.loaders.native.cases import case_error
from pytest_sopbench.loaders.native.settings import TomlTable
from pytest_sopbench.loaders.native.source import Source

_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}


def add_attachments(suite: Suite, source: Source) -> Suite:
    def rows(path: Path) -> list[dict[str, object]]:
        return [row.cells for row in read_table(path, decoder=source.decoder).rows]

    readers: dict[str, Callable[[Path], Any]] = {}
    for key, reader in (("images", cache(_image)), ("tables", cache(rows))):
        for column in source.settings.texts(key):
            if column not in source.settings.texts("inputs"):
                raise source.settings.error(key, f"{column!r} is not an input", "Add it to inputs.")
            readers[column] = reader

    def attach(case: Case) -> Case:
        named = [column for column in readers if case.inputs[column]]
        files = {column: readers[column](_file(source, case, column)) for column in named}
        return replace(case, inputs={**case.inputs, **files})

    return replace(suite, cases=tuple(map(attach, suite.cases)))


def _file(source: Source, case: Case, column: str) -> Path:
    path = source.folder / str(case.inputs[column]).strip().replace("\\", "/")
    if not path.is_file():
        fix = "Give a path from the suite's folder."
        raise case_error(source, case, f"{column} names {path}, which does not exist", fix)
    return path


def _image(path: Path) -> Image:
    with path.open("rb") as file:
        start = file.read(4)
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return Image(path, f"image/{kind}")
    raise SuiteError(f"{path} is not an image that providers take. Save it as PNG, JPEG, GIF or WebP.")


def add_examples(suite: Suite, source: Source) -> Suite:
    instruction = suite.answer_request
    examples = enumerate(source.settings.tables("examples"), 1)
    turns = (turn for number, example in examples for turn in _turns(number, example, instruction))
    return replace(suite, examples=tuple(turns))


def _turns(number: int, example: TomlTable, instruction: str) -> Iterator[Message]:
    example.allow("inputs", "calls", "answer")
    example.require("inputs", "answer")
    yield Message("user", opening(example.table("inputs").values, instruction))
    for step, call in enumerate(example.tables("calls"), 1):
        call.allow("tool", "arguments", "result")
        call.require("tool", "result")
        arguments = plain(call.table("arguments").values)
        request = ToolCall(f"example_{number}_{step}", call.text("tool", ""), arguments)
        result = call.values["result"]
        text = result if isinstance(result, str) else json.dumps(plain(result), ensure_ascii=False)
        yield Message("assistant", calls=(request,))
        yield Message("tool", text, call_id=request.id)
    yield Message("assistant", example.text("answer", ""))


def add_procedures(suite: Suite, source: Source) -> Suite:
    folder = source.folder / source.settings.text("procedures", "")
    procedures = {path.stem: read_prose(path, source.decoder) for path in sorted(folder.glob("*.md"))}
    if not procedures:
        fix = "Name the folder that has them."
        raise source.settings.error("procedures", f"{folder} holds no .md file", fix)
    opener = _opener(procedures)
    return replace(suite, procedures=procedures, tools=lambda case: suite.tools(case).with_tools(opener))


def _opener(procedures: Mapping[str, str]) -> Tool:
    def run(context: Context, arguments: Mapping[str, Any]) -> str:
        name = arguments.get("name")
        if not isinstance(name, str) or name not in procedures:
            raise ToolError(f"name must be one of: {', '.join(procedures)}")
        return procedures[name]

    description = "Read a nested procedure. Carry it out, then return to the step that sent you to it."
    name = {"type": "string", "enum": list(procedures)}
    schema = {"type": "object", "properties": {"name": name}, "required": ["name"]}
    return Tool(ToolSpec("open_procedure", description, schema), run)
