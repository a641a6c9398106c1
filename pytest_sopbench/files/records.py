"""Case files of JSON objects: in a list, or one after another."""

from collections.abc import Sequence
from pathlib import Path

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.grid import MAX_CELL_CHARACTERS, Grid, limit_cells
from pytest_sopbench.files.headings import heading_key, matches, renamed
from pytest_sopbench.files.structured import json_values


def read_records(path: Path, text: str, needed: Sequence[str]) -> Grid:
    """Return the table in `text`, which is the content of `path`."""
    values = json_values(path, text)
    found = [(f"line {line}", value) for line, value in values]
    if len(values) == 1 and (items := _listed(path, values[0][1], needed)) is not None:
        found = [(f"item {number}", item) for number, item in enumerate(items, 1)]
    spellings = {heading_key(name): name for name in needed}
    records = [_record(f"{path}, {place}", value, needed, spellings) for place, value in found]
    keys = list(dict.fromkeys(key for record in records for key in record))
    limit_cells(str(path), len(keys) * len(records))
    headings = renamed(str(path), keys, needed) if records else list(needed)
    rows = [[record.get(key, "") for key in keys] for record in records]
    return Grid(str(path), headings, [place for place, _ in found], rows)


def _listed(path: Path, value: object, needed: Sequence[str]) -> list[object] | None:
    """Find the list of cases, which may stand under a key, as in ``{"cases": [...]}``."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    is_case = matches(list(value), needed) == len(needed) if needed else path.suffix.lower() != ".json"
    if len(value) > 1 and all(isinstance(item, dict) and "0" in item for item in value.values()):
        raise SuiteError(f'{path} holds columns, not cases. With pandas, save it with orient="records".')
    lists = [item for item in value.values() if isinstance(item, list)]
    lists = [items for items in lists if all(isinstance(item, dict) for item in items)]
    return lists[0] if len(lists) == 1 and not is_case else None


def _record(place: str, value: object, needed: Sequence[str], spellings: dict[str, str]) -> dict[str, object]:
    if not isinstance(value, dict):
        fix = 'Write each case as {"column": "value"}.'
        raise SuiteError(f"{place}: {repr(value)[:80]} is not an object. {fix}")
    if any(isinstance(cell, str) and len(cell) > MAX_CELL_CHARACTERS for cell in value.values()):
        raise SuiteError(f"{place}: a value holds more than {MAX_CELL_CHARACTERS:,} characters. Shorten it.")
    keys = [key.strip() for key in value]
    if len(set(keys)) < len(keys) or not all(name in keys for name in needed):
        present = [spellings[key] for key in map(heading_key, keys) if key in spellings]
        keys = renamed(place, keys, present)
    return dict(zip(keys, value.values(), strict=True))
