"""From the table of one check to a ``FileCheck``."""

import math
import re
from collections.abc import Mapping
from typing import Any

from pytest_sopbench.checks.deliverables.completion import FileCheck
from pytest_sopbench.checks.deliverables.figures import Amount, numbers_in, with_minus
from pytest_sopbench.checks.deliverables.workspace import inner_path
from pytest_sopbench.checks.output_schema import OutputSchema
from pytest_sopbench.core.errors import ToolError
from pytest_sopbench.core.json_data import compact_json, plain
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.files.structured import read_json
from pytest_sopbench.loaders.native.rule_tables import Reader
from pytest_sopbench.loaders.native.settings import Settings
from pytest_sopbench.loaders.native.source import Source

_KEYS = (
    "schema",
    "values",
    "sheet",
    "columns",
    "rows",
    "sections",
    "under",
    "figures",
    "contains",
    "excludes",
    "python",
)


class CheckReader:
    """Reads the checks of one suite. Cases that give the same schema share its validator."""

    def __init__(self, suite: Suite, source: Source) -> None:
        self._folder, self._python = source.folder, Reader(suite, source).python
        self._settings_file = source.path
        self._schemas: dict[str, OutputSchema] = {}

    def check(self, table: Settings) -> FileCheck:
        table.allow("file", "weight", "tolerance", "ordered", *_KEYS)
        table.require("file")
        if table.number("weight", 1) == 0:
            raise table.error("weight", "a weight of 0 counts for nothing", "Raise it, or remove the check.")
        for key in ("contains", "excludes"):
            if not all(phrase.strip() for phrase in table.texts(key)):
                raise table.error(key, "an empty phrase is in every file", "Fill it in, or remove it.")
        for key in _KEYS:
            if key != "schema" and table.values.get(key, True) in (None, "", {}):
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

    def _schema(self, table: Settings) -> OutputSchema:
        given = plain(table.values["schema"])
        key = compact_json(given)
        if key not in self._schemas:
            document = read_json(self._folder / given) if isinstance(given, str) else given
            if not isinstance(document, dict):
                raise table.error(
                    "schema", "this is not a JSON schema", "Give an object, or its file's name."
                )
            self._schemas[key] = OutputSchema(document, f"{table.path}, {table.place}schema")
            # A case's own schema waits until it is used, since there may be thousands.
            if table.path == self._settings_file:
                self._schemas[key].verify()
        return self._schemas[key]


def workspace_path(table: Settings, key: str, path: str) -> str:
    try:
        return inner_path(path)
    except ToolError as error:
        raise table.error(key, f"{path!r} cannot be in a workspace", str(error)) from None


def _excluded(table: Settings) -> tuple[str, ...]:
    """One text, as a cell has it, may list several phrases."""
    given = table.values.get("excludes")
    if not isinstance(given, str):
        return table.texts("excludes")
    return tuple(filter(None, map(str.strip, re.split(r"[;\n]", given)))) or (given,)


def _rows(table: Settings) -> list[Mapping[str, Any]] | None:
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


def _figure(figures: Settings, label: str) -> Amount:
    given = figures.values[label]
    if type(given) in (int, float) and math.isfinite(given):
        return Amount(float(given))
    found = numbers_in(with_minus(given)) if isinstance(given, str) else []
    if len(found) != 1:
        raise figures.error(label, f"{given!r} is not a number", "Write one, such as 12.5.")
    return Amount(found[0].value, found[0].unit)
