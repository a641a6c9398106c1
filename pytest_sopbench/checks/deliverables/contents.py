"""What a workspace file holds. These readers are strict, as the program that takes a deliverable is."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NoReturn

from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.files.headings import heading_key

Cell = str | int | float | bool | None
Workbook = Mapping[str, Sequence[Sequence[Cell]]]
Content = str | Workbook

SEPARATORS = {".csv": ",", ".tsv": "\t"}
JSON_SUFFIXES = (".json", ".jsonl")


class Unreadable(Exception):
    """A file is missing, or is not what its name says."""


def suffix_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def written_cell(cell: Cell) -> str:
    return cell if isinstance(cell, str) else "" if cell is None else json.dumps(cell)


def as_text(content: Content) -> str:
    """Text as it is, and a workbook as CSV under the name of each sheet."""
    if isinstance(content, str):
        return content
    text = io.StringIO()
    for name, rows in content.items():
        text.write(f"Sheet: {name}\n")
        csv.writer(text, lineterminator="\n").writerows(map(written_cell, row) for row in rows)
    return text.getvalue()


def as_json(path: str, content: Content) -> Any:
    """The value of a JSON file, or the list of a JSON Lines file's values."""
    text = as_text(content).removeprefix("\ufeff")
    try:
        if suffix_of(path) == ".jsonl":
            return [_json_value(line) for line in text.split("\n") if line.strip()]
        return _json_value(text)
    except json.JSONDecodeError as error:
        near = error.doc[max(error.pos - 20, 0) : error.pos + 20]
        raise Unreadable(f"{path} is not JSON near {near!r}") from None
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"{path} is not JSON: {shorten(str(error), 80)}") from None


def _json_value(text: str) -> Any:
    value = json.loads(text, parse_constant=_refuse_constant, object_pairs_hook=_each_key_once)
    _refuse_nesting(value, 50)
    return value


def _refuse_nesting(value: Any, levels: int) -> None:
    if not levels:
        raise ValueError("it nests more than 50 levels deep")
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _refuse_nesting(item, levels - 1)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"it holds {name}")


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("an object has a key twice")
    return found


def as_grids(path: str, content: Content, separator: str = "") -> dict[str, list[list[str]]]:
    """Each sheet's rows as text, less the empty ones. A CSV file is one sheet with no name."""
    if isinstance(content, str):
        separator = separator or SEPARATORS.get(suffix_of(path), ",")
        lines = io.StringIO(content.removeprefix("\ufeff"), newline="")
        try:
            content = {"": list(csv.reader(lines, delimiter=separator, strict=True))}
        except csv.Error as error:
            raise Unreadable(f"{path} is not CSV: {error}") from None
    grids = {
        name: [[written_cell(cell).strip() for cell in row] for row in content[name]] for name in content
    }
    return {name: [row for row in rows if any(row)] for name, rows in grids.items()}


def as_table(path: str, content: Content, sheet: str | None = None) -> tuple[list[str], list[dict[str, str]]]:
    """The headings, and each row by heading. Of a workbook, the named sheet or else the first."""
    grids = as_grids(path, content)
    named = [rows for name, rows in grids.items() if sheet is None or heading_key(name) == heading_key(sheet)]
    if not named:
        raise Unreadable(f"{path} has no sheet {sheet!r}")
    if not named[0]:
        raise Unreadable(f"{path} has no headings")
    headings, *rows = named[0]
    keys = [heading_key(heading) for heading in headings if heading]
    if len(set(keys)) < len(keys):
        raise Unreadable(f"{path} has a heading twice in {shorten(','.join(headings), 80)!r}")
    for row in rows:
        if len(row) != len(headings) if isinstance(content, str) else any(row[len(headings) :]):
            quoted = shorten(",".join(row), 80)
            raise Unreadable(f"{path} has {len(headings)} headings, and {len(row)} cells in {quoted!r}")
    return headings, [dict(zip(headings, [*row, *[""] * len(headings)], strict=False)) for row in rows]
