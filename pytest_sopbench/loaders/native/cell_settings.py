"""Settings that stand in a case's cell."""

import json
from typing import Any

from pytest_sopbench.core.suite import Case
from pytest_sopbench.files.headings import heading_key
from pytest_sopbench.loaders.native.cases import Columns, case_file
from pytest_sopbench.loaders.native.settings import Settings, nearest
from pytest_sopbench.loaders.native.source import Source


class CaseColumns:
    """Reads cells for the settings that name their columns, and then keeps those columns from tools."""

    def __init__(self, source: Source) -> None:
        self.path = case_file(source)
        self._read: set[str] = set()

    def cell(self, case: Case, settings: Settings, key: str) -> Any:
        name = settings.text(key, "")
        cells = Columns({**case.data, **case.expected})
        if name not in cells:
            raise settings.error(key, f"{self.path.name} has no column {name!r}", nearest(name, cells))
        self._read.add(heading_key(name))
        return cells[name]

    def settings(self, case: Case, settings: Settings, key: str, blank: object) -> Settings:
        """The JSON in a cell that the agent must not see, as a table with the column's name as its key."""
        name, cell = settings.text(key, ""), self.cell(case, settings, key)
        if name in Columns(case.inputs):
            raise settings.error(key, f"{name!r} is also an input", "Remove it: it gives the answer away.")
        value = blank if cell in ("", None) else self.parsed(case, name, cell)
        return Settings(self.path, {name: value}, f"{case.place}, ")

    def parsed(self, case: Case, name: str, cell: Any) -> Any:
        """A cell of a CSV or xlsx file is text, even where it holds JSON."""
        if not isinstance(cell, str) or not cell.lstrip().startswith(("{", "[")):
            return cell
        try:
            return json.loads(cell)
        except (ValueError, RecursionError) as error:
            place = Settings(self.path, {}, f"{case.place}, ")
            raise place.error(name, f"the cell is not valid JSON ({error})", "Correct it.") from None

    def left_for_tools(self, case: Case) -> Columns:
        return Columns(
            (name, value)
            for name, value in case.data.items()
            if name in case.inputs or heading_key(name) not in self._read
        )
