"""Tools' results from a production log, which ``sopbench add-case`` keeps in ``logged/CASE.json``."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from pytest_sopbench.core.errors import SuiteError, ToolError
from pytest_sopbench.core.json_data import call_text
from pytest_sopbench.core.messages import ToolSpec
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.tools.declare import Context, Tool
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.files.structured import read_json
from pytest_sopbench.loaders.native.settings import TomlTable
from pytest_sopbench.loaders.native.source import LOGGED_FOLDER, Source

FORMAT = 1


@dataclass(frozen=True)
class _Logged:
    """One file: the tools that the suite lacks, and the results."""

    path: Path
    specs: list[ToolSpec]
    results: list[TomlTable]


def extend(suite: Suite, source: Source) -> Suite:
    by_case: dict[str, _Logged] = {}
    ids = {case.id for case in suite.cases}
    for path in sorted((source.folder / LOGGED_FOLDER).glob("*.json")):
        document = read_json(path, source.decoder)
        if not isinstance(document, dict) or not {"format", "case", "results"} <= document.keys():
            continue
        table = TomlTable(path, document)
        case = table.text("case", "")
        # Stand-in rows are not the suite's cases.
        if case not in ids and source.table is None:
            raise table.error(
                "case", f"the suite has no case {case!r}", "Correct the id, or remove the file."
            )
        by_case[case] = _read(table)

    def tools(case: Case) -> ToolRegistry:
        registry = suite.tools(case)
        return _answering(registry, by_case[case.id]) if case.id in by_case else registry

    return replace(suite, tools=tools) if by_case else suite


def _read(table: TomlTable) -> _Logged:
    if (version := table.integer("format", FORMAT)) > FORMAT:
        cause = f"this is format {version}, and this release reads {FORMAT}"
        raise table.error("format", cause, "Upgrade pytest-sopbench.")
    table.allow("format", "case", "tools", "results")
    specs = []
    for spec in table.tables("tools"):
        spec.allow("name", "description", "schema")
        spec.require("name", "schema")
        name = spec.text("name", "")
        specs.append(ToolSpec(name, spec.text("description", "") or name, spec.table("schema").values))
    results = table.tables("results")
    for result in results:
        result.allow("tool", "arguments", "result", "error")
        result.require("tool", "error" if "error" in result else "result")
        result.table("arguments")
    return _Logged(table.path, specs, results)


def _answering(registry: ToolRegistry, logged: _Logged) -> ToolRegistry:
    tools = dict(registry.tools)
    for spec in logged.specs:
        tools.setdefault(spec.name, Tool(spec, partial(_not_logged, logged.path, spec.name), from_a_log=True))
    for result in logged.results:
        result.check_name("tool", result.text("tool", ""), tools, "there is no tool")
    answering = []
    for name, tool in tools.items():
        results = [result for result in logged.results if result.values["tool"] == name]
        answering.append(replace(tool, run=partial(_answer, tool, results)) if results else tool)
    return registry.with_tools(*answering)


def _answer(tool: Tool, results: list[TomlTable], context: Context, arguments: Mapping[str, Any]) -> Any:
    """Results for the same arguments serve in their order, and the last serves again."""
    fitting = []
    for result in results:
        if "arguments" not in result or tool.as_run(result.values["arguments"]) == tool.as_run(arguments):
            fitting.append(result)
    if not fitting:
        return tool.run(context, arguments)
    if len(fitting) > 1 and "arguments" in fitting[1]:
        results.remove(fitting[0])
    if "error" in fitting[0]:
        raise ToolError(str(fitting[0].values["error"]))
    return fitting[0].values["result"]


def _not_logged(path: Path, name: str, context: Context, arguments: Mapping[str, Any]) -> Any:
    call = call_text({"tool": name, "arguments": arguments})
    raise SuiteError(
        f"{path} has no result for {call}. Add one under results, or write the tool in tools.py."
    )
