"""``[deliverables]``: a workspace for each case, and checks on the files that the agent leaves there."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pytest_sopbench.checks.deliverables.completion import Deliverables, FileCheck, check_deliverables
from pytest_sopbench.checks.deliverables.contents import Content
from pytest_sopbench.checks.deliverables.figures import Amount, numbers_in, with_minus
from pytest_sopbench.checks.deliverables.tools import WORKSPACE_TOOL_NAMES, WORKSPACE_TOOLS
from pytest_sopbench.checks.deliverables.workspace import StateWithFiles, Workspace, inner_path
from pytest_sopbench.checks.output_schema import OutputSchema
from pytest_sopbench.core.errors import SuiteError, ToolError
from pytest_sopbench.core.json_data import compact_json, plain
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.files.structured import read_json
from pytest_sopbench.loaders.native.cases import case_error
from pytest_sopbench.loaders.native.columns import CaseColumns
from pytest_sopbench.loaders.native.features.input_files import InputFiles
from pytest_sopbench.loaders.native.features.rule_reader import RuleReader
from pytest_sopbench.loaders.native.settings import TomlTable
from pytest_sopbench.loaders.native.source import Source

_LEVEL_WEIGHTS = (("L1", 1.0), ("L2", 2.0), ("L3", 3.0))
_TABLE_KEYS = ("values", "sheet", "columns", "rows")
_CONTENT_KEYS = (*_TABLE_KEYS, "sections", "under", "figures", "contains", "excludes", "python")


def extend(suite: Suite, source: Source) -> Suite:
    reader = _DeliverablesReader(suite, source)
    return replace(
        suite,
        cases=tuple(map(reader.with_assignment, suite.cases)),
        checks=(*suite.checks, check_deliverables),
        tools=_with_workspace(suite.tools, source),
    )


class _DeliverablesReader:
    """Reads what each case is given and what it must leave, from ``suite.toml`` and from its cells."""

    def __init__(self, suite: Suite, source: Source) -> None:
        self.source, self.settings = source, source.settings.table("deliverables")
        self.settings.allow("files", "checks", "case_checks", "level", "level_weights")
        self.columns, self.inputs = CaseColumns(source), InputFiles(source)
        self.checks = CheckReader(suite, source)
        weights = self.settings.table("level_weights")
        self.weights = {name: weights.number(name, 0.0) for name in weights} or dict(_LEVEL_WEIGHTS)

    def with_assignment(self, case: Case) -> Case:
        checks = [self.checks.check(table) for table in self._check_tables(case)]
        if not checks:
            fix = "Add [[deliverables.checks]] to suite.toml, or fill in the column that case_checks names."
            raise case_error(self.source, case, "no file of this case would be checked", fix)
        level = self._level(case)
        assignment = Deliverables(self._files(case), checks, level, self.weights.get(level, 1.0))
        private = {**case.private, "deliverables": assignment}
        return replace(case, data=self.columns.left_for_tools(case), private=private)

    def _check_tables(self, case: Case) -> list[TomlTable]:
        tables = []
        for table in self.settings.tables("checks"):
            values = self._filled(table.values, table, case)
            tables.append(TomlTable(table.path, values, f"for case {case.id}, {table.place}"))
        if "case_checks" in self.settings:
            cell = self.columns.settings(case, self.settings, "case_checks", [])
            tables += cell.tables(*cell)
        return tables

    def _filled(self, value: Any, table: TomlTable, case: Case) -> Any:
        """The value, with each ``{column = "NAME"}`` replaced by the case's cell."""
        if isinstance(value, list):
            return [self._filled(item, table, case) for item in value]
        if not isinstance(value, dict):
            return value
        if list(value) == ["column"] and isinstance(value["column"], str):
            cell = self.columns.cell(case, TomlTable(table.path, value, table.place), "column")
            return self.columns.parsed(case, value["column"], cell)
        return {key: self._filled(item, table, case) for key, item in value.items()}

    def _files(self, case: Case) -> Mapping[str, Content]:
        if "files" not in self.settings:
            return {}
        name = self.settings.text("files", "")
        cell = self.columns.parsed(case, name, self.columns.cell(case, self.settings, "files"))
        return self.inputs.of(cell, f"{self.columns.path}, {case.place}, {name}")

    def _level(self, case: Case) -> str:
        if "level" not in self.settings:
            return ""
        level = str(self.columns.cell(case, self.settings, "level")).strip()
        if level not in self.weights:
            fix = f"Use one of {', '.join(self.weights)}, or set level_weights under [deliverables]."
            raise case_error(self.source, case, f"the level {level!r} has no weight", fix)
        return level


def _with_workspace(tools: Callable[[Case], ToolRegistry], source: Source) -> Callable[[Case], ToolRegistry]:
    def make(case: Case) -> ToolRegistry:
        registry = tools(case)
        if taken := sorted(WORKSPACE_TOOL_NAMES.intersection(registry.tools)):
            raise SuiteError(f"{source.folder}: the workspace has a tool named {taken[0]}. Rename yours.")
        if not isinstance(registry.context.state, dict):
            raise SuiteError(f"{source.path}: with [deliverables], the state must be a JSON object.")
        state = registry.context.state = StateWithFiles(registry.context.state)
        state.workspace = Workspace(case.private["deliverables"].files)
        return registry.with_tools(*WORKSPACE_TOOLS)

    return make


class CheckReader:
    """Reads the checks of one suite. Cases that give the same schema share its validator."""

    def __init__(self, suite: Suite, source: Source) -> None:
        self._source, self._python = source, RuleReader(suite, source).python
        self._schemas: dict[str, OutputSchema] = {}

    def check(self, table: TomlTable) -> FileCheck:
        table.allow("file", "weight", "tolerance", "ordered", "schema", *_CONTENT_KEYS)
        table.require("file")
        if table.number("weight", 1) == 0:
            raise table.error("weight", "a weight of 0 counts for nothing", "Raise it, or remove the check.")
        for key in ("contains", "excludes"):
            if not all(phrase.strip() for phrase in table.texts(key)):
                raise table.error(key, "an empty phrase is in every file", "Fill it in, or remove it.")
        for key in _CONTENT_KEYS:
            if table.values.get(key, True) in (None, "", {}):
                raise table.error(key, "it is blank, and so would check nothing", "Fill it in, or remove it.")
        figures = table.table("figures")
        return FileCheck(
            file=workspace_path(table, "file", table.text("file", "")),
            place=f"{table.path}, {table.place}",
            weight=table.number("weight", 1.0),
            schema=self._schema(table) if "schema" in table else None,
            values=plain(table.values.get("values")),
            sheet=table.text("sheet", None),
            columns=table.texts("columns"),
            rows=_rows(table),
            sections=table.texts("sections"),
            under=table.text("under", None),
            figures={label: _figure(figures, label) for label in figures},
            contains=table.texts("contains"),
            excludes=_excluded(table),
            tolerance=table.number("tolerance", 0.0),
            ordered=table.flag("ordered", False),
            python=self._python(table, "python", table.text("python", "")) if "python" in table else None,
        )

    def _schema(self, table: TomlTable) -> OutputSchema:
        given = plain(table.values["schema"])
        key = compact_json(given)
        if key not in self._schemas:
            document = given
            if isinstance(given, str):
                document = read_json(self._source.folder / given, self._source.decoder)
            if not isinstance(document, dict):
                fix = "Give an object, or its file's name."
                raise table.error("schema", "this is not a JSON schema", fix)
            self._schemas[key] = OutputSchema(document, f"{table.path}, {table.place}schema")
            # A case's own schema waits until it is used, since there may be thousands.
            if table.path == self._source.path:
                self._schemas[key].verify()
        return self._schemas[key]


def workspace_path(table: TomlTable, key: str, path: str) -> str:
    try:
        return inner_path(path)
    except ToolError as error:
        raise table.error(key, f"{path!r} cannot be in a workspace", str(error)) from None


def _excluded(table: TomlTable) -> tuple[str, ...]:
    """One text, as a cell has it, may list several phrases."""
    given = table.values.get("excludes")
    if not isinstance(given, str):
        return table.texts("excludes")
    return tuple(filter(None, map(str.strip, re.split(r"[;\n]", given)))) or (given,)


def _rows(table: TomlTable) -> list[Mapping[str, Any]] | None:
    if "rows" not in table:
        return None
    rows, columns = plain(table.values["rows"]), table.texts("columns")
    if isinstance(rows, list):
        if columns and all(isinstance(row, list) and len(row) == len(columns) for row in rows):
            return [dict(zip(columns, row, strict=True)) for row in rows]
        if all(isinstance(row, dict) and row and row.keys() == rows[0].keys() for row in rows):
            return rows
    fix = "Give each row as a list as long as columns, or as an object with the same keys as the others."
    raise table.error("rows", "these are not the rows of one table", fix)


def _figure(figures: TomlTable, label: str) -> Amount:
    given = figures.values[label]
    if type(given) in (int, float) and math.isfinite(given):
        return Amount(float(given))
    found = numbers_in(with_minus(given)) if isinstance(given, str) else []
    if len(found) != 1:
        raise figures.error(label, f"{given!r} is not a number", "Write one, such as 12.5.")
    return Amount(found[0].value, found[0].unit)
