"""Case ids that survive added, removed and sorted rows."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.json_data import canonical_json, digest
from pytest_sopbench.files.table import Row


def ids_from_column(path: Path, rows: Sequence[Row], column: str) -> list[str]:
    places: dict[str, str] = {}
    for row in rows:
        case_id = _id_text(row.cells[column])
        if not case_id:
            raise SuiteError(f"{path}, {row.place}: {column} is blank. Give every case an id.")
        if case_id in places:
            raise SuiteError(
                f"{path}, {row.place}: the id {case_id!r} is repeated from {places[case_id]}. "
                f"Give every case its own {column}."
            )
        places[case_id] = row.place
    return list(places)


def derived_ids(rows: Sequence[Row], inputs: Sequence[str]) -> list[str]:
    """The first input whose values are unique, else a digest of the inputs."""
    for column in inputs:
        values = [_id_text(row.cells[column]) for row in rows]
        if all(values) and len(set(values)) == len(values):
            return values
    ids = [digest(canonical_json([row.cells[column] for column in inputs]), 10) for row in rows]
    ids = _told_apart(ids, [digest(canonical_json(row.cells), 6) for row in rows])
    return _told_apart(ids, _occurrences(ids))


def _id_text(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def _told_apart(ids: Sequence[str], suffixes: Sequence[str]) -> list[str]:
    counts = Counter(ids)
    return [
        f"{each}-{suffix}" if counts[each] > 1 else each for each, suffix in zip(ids, suffixes, strict=True)
    ]


def _occurrences(ids: Sequence[str]) -> list[str]:
    seen: Counter[str] = Counter()
    numbers = []
    for each in ids:
        seen[each] += 1
        numbers.append(str(seen[each]))
    return numbers
