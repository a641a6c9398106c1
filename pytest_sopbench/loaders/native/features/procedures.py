"""Nested procedures, which the agent opens mid-task through a tool."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pytest_sopbench.core.errors import ToolError
from pytest_sopbench.core.messages import ToolSpec
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.core.tools.declare import Context, Tool
from pytest_sopbench.files.text import read_prose
from pytest_sopbench.loaders.native.source import Source


def extend(suite: Suite, source: Source) -> Suite:
    folder = source.folder / source.settings.text("procedures", "")
    procedures = {path.stem: read_prose(path) for path in sorted(folder.glob("*.md"))}
    if not procedures:
        raise source.settings.error(
            "procedures", f"{folder} holds no .md file", "Name the folder that has them."
        )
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
