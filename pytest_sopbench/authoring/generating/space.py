"""Every case that could be generated. A point has one entry for each axis."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_sopbench.authoring.generating.columns import (
    Choices,
    Column,
    Range,
    Serial,
    as_json,
    as_text,
    declared_columns,
    filled,
)
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.json_data import compact_json
from pytest_sopbench.files.headings import heading_key, matches
from pytest_sopbench.files.table import JSON_SUFFIXES, CaseRow, CaseTable
from pytest_sopbench.files.text import read_text
from pytest_sopbench.loaders.native.cases import case_file, derived_ids, read_case_table
from pytest_sopbench.loaders.native.settings import TomlTable, nearest
from pytest_sopbench.loaders.native.source import Source

Cells = dict[str, Any]
Point = tuple[int | str, ...]
"""The index of a declared value or, for any other cell of a real case, its JSON text."""


@dataclass(frozen=True)
class Borrowed:
    """The undeclared columns. They come together from one existing case, so that they agree."""

    names: tuple[str, ...]
    values: tuple[str, ...]

    @property
    def size(self) -> int:
        return len(self.values)


def moved(point: Point, axis: int, index: int) -> Point:
    return (*point[:axis], index, *point[axis + 1 :])


@dataclass(frozen=True)
class Space:
    """The axes of a suite's cases, the ``table`` in its case file, and the ``headings`` of a new row."""

    path: Path
    table: CaseTable
    headings: tuple[str, ...]
    axes: tuple[Column | Borrowed, ...]
    naming: str | None
    """The column from which the cases have their ids."""

    @cached_property
    def ranges(self) -> dict[int, Range]:
        return {axis: column for axis, column in enumerate(self.axes) if isinstance(column, Range)}

    @cached_property
    def _typed(self) -> set[str]:
        """The columns that hold JSON's own values; a column of texts stays one."""
        if self.path.suffix.lower() not in JSON_SUFFIXES:
            return set()
        columns = {name: [row.cells[name] for row in self.table.rows] for name in self.table.columns}
        texts = {
            name
            for name, cells in columns.items()
            if any(cells) and all(isinstance(cell, str) for cell in cells)
        }
        return set(self.headings) - texts

    def cell(self, name: str, value: Any) -> Any:
        """A value as the case file would give it back."""
        if name in self._typed:
            return as_json(value)
        if self.path.suffix.lower() not in JSON_SUFFIXES:
            return as_text(value).strip()
        return as_json(value) if value is None or isinstance(value, list | dict) else as_text(value)

    def cells(self, point: Point, number: int = 1) -> Cells:
        """The point's row, with blank labels."""
        cells: Cells = dict.fromkeys(self.headings, "")
        fields: Cells = {}
        later: list[tuple[str, Any]] = []
        for axis, entry in zip(self.axes, point, strict=True):
            if isinstance(axis, Borrowed):
                cells.update(zip(axis.names, json.loads(axis.values[int(entry)]), strict=True))
            elif isinstance(entry, str):
                cells[axis.name] = json.loads(entry)
            elif isinstance(axis, Choices):
                later.append((axis.name, axis.values[entry]))
            else:
                value = fields[heading_key(axis.name)] = axis.value(
                    entry if isinstance(axis, Range) else number
                )
                cells[axis.name] = self.cell(axis.name, value)
        fields = {key: cells[name] for name, key in self._keys.items()} | fields
        # Plain values first, so that a field may name a column that is declared after it.
        for name, value in sorted(later, key=lambda pair: "{" in str(pair[1])):
            fields[self._keys[name]] = whole = filled(value, fields)
            cells[name] = self.cell(name, whole)
        return cells

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {name: heading_key(name) for name in self.headings}

    def point(self, cells: Mapping[str, Any]) -> Point:
        """Where a real row stands."""
        point = tuple(_entry(axis, cells) for axis in self.axes)
        for at, axis in enumerate(self.axes):
            if isinstance(axis, Choices):
                options = (moved(point, at, index) for index in range(axis.size))
                same = (
                    option for option in options if compact_json(self.cells(option)[axis.name]) == point[at]
                )
                point = next(same, point)
        return point

    def columns_under(self, header: Sequence[str]) -> list[str]:
        """The suite's name for each cell of a header as it is written."""
        names = {key: name for name, key in self._keys.items()}
        return [cell if cell in self.headings else names.get(heading_key(cell), cell) for cell in header]

    def missing_from(self, header: Sequence[str]) -> list[str]:
        """The headings that a file with no cases yet still lacks."""
        return [] if self.table.rows else [name for name in self.headings if not matches(header, [name])]

    def next_number(self, rows: Sequence[CaseRow]) -> int:
        serials = [axis for axis in self.axes if isinstance(axis, Serial)]
        return 1 + max(
            (serial.number(row.cells[serial.name]) for serial in serials for row in rows), default=0
        )


def _entry(axis: Column | Borrowed, cells: Mapping[str, Any]) -> int | str:
    if isinstance(axis, Borrowed):
        return axis.values.index(compact_json([cells[name] for name in axis.names]))
    index = axis.index(cells[axis.name]) if isinstance(axis, Range) else None
    return compact_json(cells[axis.name]) if index is None else index


def space_of(source: Source) -> Space:
    settings, declarations = source.settings, source.settings.table("generate")
    settings.require("inputs")
    if not declarations.values:
        raise SuiteError(
            f"{source.path} declares no values. Add a [generate] table with a line for each column, "
            'such as amount = {min = 0, max = 500} or tier = ["basic", "gold"].'
        )
    path, table = _case_file(source)
    declared = list(declared_columns(declarations))
    headings = _headings(settings, table, declared)
    labels = (*settings.texts("outputs"), *settings.texts("clauses"))
    columns: dict[str, Column] = {}
    for column in declared:
        heading = _heading(declarations, column.name, headings, path)
        if heading in labels or heading in columns:
            cause = "it is declared twice" if heading in columns else "the reference agent fills this column"
            raise declarations.error(column.name, cause, "Remove this line.")
        columns[heading] = replace(column, name=heading)
    naming = settings.text("id", None) or _deriving(table.rows, settings.texts("inputs"))
    if naming and naming not in columns:
        columns[naming] = _continued(settings, naming, table.rows)
    # A new case is nobody's twin.
    taken = set(map(heading_key, [*columns, *labels, *settings.texts("twin")]))
    rest = tuple(name for name in headings if heading_key(name) not in taken)
    return Space(path, table, headings, (*columns.values(), *_borrowed(settings, rest, table)), naming)


def _case_file(source: Source) -> tuple[Path, CaseTable]:
    """A file that is not there, or is empty, is still to be written."""
    try:
        path = case_file(source)
    except SuiteError as error:
        if "has no cases.csv" not in str(error):
            raise
        path = source.folder / "cases.csv"
    return path, CaseTable((), ()) if is_blank(path) else read_case_table(source)


def lossy(path: Path, cause: str, fix: str) -> SuiteError:
    return SuiteError(f"{path} cannot take the new cases without loss: {cause}. Nothing was written. {fix}")


def is_blank(path: Path) -> bool:
    return not path.exists() or (path.stat().st_size < 16 and not read_text(path).strip())


def _headings(settings: TomlTable, table: CaseTable, declared: Sequence[Column]) -> tuple[str, ...]:
    if table.rows:
        return table.columns
    given = [name for key in ("id", "inputs", "tags") for name in settings.texts(key)]
    labels = [*settings.texts("outputs"), *settings.texts("clauses")]
    spellings = {heading_key(name): name for name in [*table.columns, *given, *labels]}
    names = [*table.columns, *given, *(column.name for column in declared), *labels]
    return tuple(dict.fromkeys(spellings.get(heading_key(name), name) for name in names))


def _heading(declarations: TomlTable, name: str, headings: Sequence[str], path: Path) -> str:
    alike = [heading for heading in headings if heading_key(heading) == heading_key(name)]
    if not alike:
        fix = f"{nearest(name, headings)} A new column must first be added to the existing cases."
        raise declarations.error(name, f"{path.name} has no such column", fix)
    return name if name in alike else alike[0]


def _deriving(rows: Sequence[CaseRow], inputs: Sequence[str]) -> str | None:
    ids = derived_ids(rows, inputs)
    return next((name for name in inputs if ids and ids == [str(r.cells[name]).strip() for r in rows]), None)


def _continued(settings: TomlTable, name: str, rows: Sequence[CaseRow]) -> Serial:
    """Ids go on from the existing ones, if those end in a number."""
    ids = (str(row.cells[name]) for row in rows)
    numbered = (re.fullmatch(r"([^{}]*?)(\d{1,18})", text) for text in ids if len(text) < 200)
    first = next(filter(None, numbered), None)
    # An input that ends in digits may as well be a sentence, a date or an amount.
    if first and ("id" in settings or re.fullmatch(r"[^\d\s]*", first[1].strip())):
        return Serial(name, f"{first[1]}{{n:{len(first[2])}}}")
    if "id" in settings:
        return Serial(name, "case-{n:3}")
    raise settings.table("generate").error(
        name,
        "the cases have their ids from this column, so each new case needs a value of its own",
        'Declare one, such as "A-{n}", or list enough values.',
    )


def _borrowed(settings: TomlTable, names: tuple[str, ...], table: CaseTable) -> list[Borrowed]:
    if table.rows and names:
        values = (compact_json([row.cells[name] for name in names]) for row in table.rows)
        return [Borrowed(names, tuple(dict.fromkeys(values)))]
    for name in names:
        if name in settings.texts("inputs"):
            raise settings.table("generate").error(
                name, "this input has no values, and there is no case to take them from", "Declare some."
            )
    return [Borrowed(names, (compact_json([""] * len(names)),))] if names else []
