"""``[deliverables]``: a workspace for each case, and checks on the files that the agent leaves there."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pytest_sopbench.checks.deliverables.completion import Assignment, check_deliverables
from pytest_sopbench.checks.deliverables.contents import Content
from pytest_sopbench.checks.deliverables.tools import WORKSPACE_TOOL_NAMES, WORKSPACE_TOOLS
from pytest_sopbench.checks.deliverables.workspace import StateWithFiles, Workspace
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.loaders.native.cell_settings import CaseColumns
from pytest_sopbench.loaders.native.file_checks import CheckReader
from pytest_sopbench.loaders.native.input_files import InputFiles
from pytest_sopbench.loaders.native.settings import Settings
from pytest_sopbench.loaders.native.source import Source

_LEVEL_WEIGHTS = (("L1", 1.0), ("L2", 2.0), ("L3", 3.0))


def extend(suite: Suite, source: Source) -> Suite:
    reader = _Reader(suite, source)
    return replace(
        suite,
        cases=tuple(map(reader.with_assignment, suite.cases)),
        checks=(*suite.checks, check_deliverables),
        tools=_with_workspace(suite.tools, source),
    )


class _Reader:
    def __init__(self, suite: Suite, source: Source) -> None:
        self.settings = source.settings.table("deliverables")
        self.settings.allow("files", "checks", "case_checks", "level", "level_weights")
        self.columns, self.inputs = CaseColumns(source), InputFiles(source.folder)
        self.checks = CheckReader(suite, source)
        weights = self.settings.table("level_weights")
        self.weights = {name: weights.number(name, 0.0) for name in weights} or dict(_LEVEL_WEIGHTS)

    def with_assignment(self, case: Case) -> Case:
        checks = [self.checks.check(table) for table in self._check_tables(case)]
        if not checks:
            raise SuiteError(
                f"{self.columns.path}, {case.place}: no file of this case would be checked. "
                "Add [[deliverables.checks]] to suite.toml, or fill in the column that case_checks names."
            )
        level = self._level(case)
        assignment = Assignment(self._files(case), checks, level, self.weights.get(level, 1.0))
        private = {**case.private, "deliverables": assignment}
        return replace(case, data=self.columns.left_for_tools(case), private=private)

    def _check_tables(self, case: Case) -> list[Settings]:
        tables = [
            Settings(
                table.path, self._filled(table.values, table, case), f"for case {case.id}, {table.place}"
            )
            for table in self.settings.tables("checks")
        ]
        if "case_checks" in self.settings:
            cell = self.columns.settings(case, self.settings, "case_checks", [])
            tables += cell.tables(*cell)
        return tables

    def _filled(self, value: Any, table: Settings, case: Case) -> Any:
        """The value, with each ``{column = "NAME"}`` replaced by the case's cell."""
        if isinstance(value, list):
            return [self._filled(item, table, case) for item in value]
        if not isinstance(value, dict):
            return value
        if list(value) == ["column"] and isinstance(value["column"], str):
            cell = self.columns.cell(case, Settings(table.path, value, table.place), "column")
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
            raise SuiteError(
                f"{self.columns.path}, {case.place}: the level {level!r} has no weight. "
                f"Use one of {', '.join(self.weights)}, or set level_weights under [deliverables]."
            )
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
