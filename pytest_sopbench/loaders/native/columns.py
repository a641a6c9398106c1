"""Columns that a key of ``suite.toml`` names, and that tools may then no longer read."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.files.headings import heading_key
from pytest_sopbench.loaders.native.cases import Columns, case_file, without
from pytest_sopbench.loaders.native.settings import TomlTable, nearest
from pytest_sopbench.loaders.native.source import Source


def column_named(suite: Suite, settings: TomlTable, key: str) -> str:
    """The heading, as the case file spells it, of the column that a key names."""
    name, case = settings.text(key, ""), suite.cases[0]
    for heading in case.data:
        if heading_key(heading) == heading_key(name):
            return heading
    if heading_key(name) in map(heading_key, [*case.expected, *case.private]):
        raise settings.error(key, f"the column {name!r} has another use", "Give this a column of its own.")
    raise settings.error(key, f"the cases have no column {name!r}", nearest(name, case.data))


def made_private(
    suite: Suite, source: Source, settings: TomlTable, key: str, read: Callable[[Any], Any]
) -> tuple[Suite, str]:
    """Move a column from ``data`` to ``private``, through ``read``, whose ``ValueError`` has the fix."""
    heading = column_named(suite, settings, key)
    if heading in suite.cases[0].inputs:
        raise settings.error(key, f"{heading!r} is also an input", "Remove it from inputs.")

    def moved(case: Case) -> Case:
        try:
            value = read(case.data[heading])
        except ValueError as error:
            raise SuiteError(f"{case_file(source)}, {case.place}: {heading} {error}") from None
        return replace(case, data=without(case.data, heading), private={**case.private, heading: value})

    return replace(suite, cases=tuple(map(moved, suite.cases))), heading


class CaseColumns:
    """Reads cells for the settings that name their columns, and then keeps those columns from tools."""

    def __init__(self, source: Source) -> None:
        self.path = case_file(source)
        self._read: set[str] = set()

    def cell(self, case: Case, settings: TomlTable, key: str) -> Any:
        name = settings.text(key, "")
        cells = Columns({**case.data, **case.expected})
        settings.check_name(key, name, cells, f"{self.path.name} has no column")
        self._read.add(heading_key(name))
        return cells[name]

    def settings(self, case: Case, settings: TomlTable, key: str, blank: object) -> TomlTable:
        """The JSON in a cell that the agent must not see, as a table with the column's name as its key."""
        name, cell = settings.text(key, ""), self.cell(case, settings, key)
        if name in Columns(case.inputs):
            raise settings.error(key, f"{name!r} is also an input", "Remove it: it gives the answer away.")
        value = blank if cell in ("", None) else self.parsed(case, name, cell)
        return TomlTable(self.path, {name: value}, f"{case.place}, ")

    def parsed(self, case: Case, name: str, cell: Any) -> Any:
        """A cell of a CSV or xlsx file is text, even where it holds JSON."""
        if not isinstance(cell, str) or not cell.lstrip().startswith(("{", "[")):
            return cell
        try:
            return json.loads(cell)
        except (ValueError, RecursionError) as error:
            place = TomlTable(self.path, {}, f"{case.place}, ")
            raise place.error(name, f"the cell is not valid JSON ({error})", "Correct it.") from None

    def left_for_tools(self, case: Case) -> Columns:
        read = [name for name in case.data if heading_key(name) in self._read and name not in case.inputs]
        return without(case.data, *read)
