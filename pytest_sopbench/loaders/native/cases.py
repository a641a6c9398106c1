"""From the rows of a case file to cases, with ids that survive added, removed and sorted rows."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.json_data import canonical_json, digest
from pytest_sopbench.core.suite import Case
from pytest_sopbench.files.headings import heading_key
from pytest_sopbench.files.table import CASE_SUFFIXES, CaseRow, CaseTable, read_table, require_cases
from pytest_sopbench.loaders.native.source import Source

CASE_KEYS = ("id", "inputs", "outputs", "tags", "clauses", "cases", "decimal", "dates", "sheet")
Names = Sequence[str]


class Columns(dict[str, Any]):
    """A case's cells, in which ``order_total`` also finds a column headed "Order Total"."""

    def __missing__(self, name: str) -> Any:
        wanted = heading_key(str(name))
        for heading, value in self.items():
            if heading_key(heading) == wanted:
                return value
        raise KeyError(name)

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or heading_key(str(name)) in map(heading_key, self)

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default


def case_file(source: Source) -> Path:
    if named := source.settings.text("cases", None):
        return source.folder / named
    found = _usual_case_files(source.folder)
    if not found:
        raise SuiteError(f'{source.folder} has no cases.csv. Add it, or name the file: cases = "FILE".')
    if len(found) > 1:
        names = " and ".join(path.name for path in found)
        raise source.settings.error("cases", f"the folder has {names}", f'Choose: cases = "{found[0].name}".')
    return found[0]


def has_case_file(source: Source) -> bool:
    if named := source.settings.text("cases", None):
        return (source.folder / named).exists()
    return bool(_usual_case_files(source.folder))


def _usual_case_files(folder: Path) -> list[Path]:
    files = sorted(folder.iterdir())
    return [path for path in files if path.stem.lower() == "cases" and path.suffix.lower() in CASE_SUFFIXES]


def read_case_table(source: Source) -> CaseTable:
    if source.table is not None:
        return source.table
    settings = source.settings
    needed = [name for key in ("id", "inputs", "outputs", "tags", "clauses") for name in settings.texts(key)]
    return read_table(
        case_file(source),
        needed,
        decimal=settings.text("decimal", None),
        dates=settings.text("dates", None),
        sheet=settings.text("sheet", None),
        verbatim=verbatim_columns(source),
        decoder=source.decoder,
    )


def verbatim_columns(source: Source) -> tuple[str, ...]:
    """The columns in which ``1.10`` is a name and no number."""
    return (*source.settings.texts("id"), *source.settings.texts("clauses"))


def read_cases(source: Source) -> tuple[Case, ...]:
    settings = source.settings
    settings.require("inputs")
    inputs, outputs, tags = settings.texts("inputs"), settings.texts("outputs"), settings.texts("tags")
    id_column, clauses = settings.text("id", None), settings.text("clauses", None)
    for name in outputs:
        if heading_key(name) in map(heading_key, inputs):
            fix = "Remove it: it gives the answer away."
            raise settings.error("inputs", f"{name!r} is also an output", fix)
    path, table = case_file(source), read_case_table(source)
    require_cases(path, table)
    rows = table.rows
    ids = ids_from_column(path, rows, id_column) if id_column else derived_ids(rows, inputs)
    return cases_from(dict(zip(ids, rows, strict=True)), inputs, outputs, tags, clauses)


def cases_from(
    rows: Mapping[str, CaseRow], inputs: Names, outputs: Names, tags: Names = (), clauses: str | None = None
) -> tuple[Case, ...]:
    """Make a case of each row. ``rows`` holds them by id, and the other arguments name columns."""
    return tuple(
        Case(
            id=case_id,
            inputs={name: row.cells[name] for name in inputs},
            expected={name: row.cells[name] for name in outputs},
            data=without(row.cells, *outputs, clauses),
            tags={name: str(row.cells[name]) for name in tags},
            clauses=_listed(row.cells[clauses]) if clauses else (),
            place=row.place,
        )
        for case_id, row in rows.items()
    )


def case_error(source: Source, case: Case, cause: str, fix: str) -> SuiteError:
    return SuiteError(f"{case_file(source)}, {case.place}: {cause}. {fix}")


def without(cells: Mapping[str, Any], *hidden: str | None) -> Columns:
    return Columns((name, value) for name, value in cells.items() if name not in hidden)


def _listed(cell: object) -> tuple[str, ...]:
    parts = cell if isinstance(cell, list) else re.split(r"[;,\n]|(?<=\d)\s+(?=\d)", str(cell))
    return tuple(filter(None, (str(part).strip() for part in parts)))


def ids_from_column(path: Path, rows: Sequence[CaseRow], column: str) -> list[str]:
    places: dict[str, str] = {}
    for row in rows:
        case_id = id_text(row.cells[column])
        if not case_id:
            raise SuiteError(f"{path}, {row.place}: {column} is blank. Give every case an id.")
        if case_id in places:
            cause = f"the id {case_id!r} is repeated from {places[case_id]}"
            raise SuiteError(f"{path}, {row.place}: {cause}. Give every case its own {column}.")
        places[case_id] = row.place
    return list(places)


def derived_ids(rows: Sequence[CaseRow], inputs: Sequence[str]) -> list[str]:
    """The first input whose values are unique, else a digest of the inputs.

    Rows with equal inputs are told apart by a digest of all their cells, and equal rows by a count.
    """
    for column in inputs:
        values = [id_text(row.cells[column]) for row in rows]
        if all(values) and len(set(values)) == len(values):
            return values
    ids = [digest(canonical_json([row.cells[column] for column in inputs]), 10) for row in rows]
    counts = Counter(ids)
    seen: Counter[str] = Counter()
    for at, row in enumerate(rows):
        if counts[ids[at]] > 1:
            ids[at] += f"-{digest(canonical_json(row.cells), 6)}"
    counts = Counter(ids)
    for at, case_id in enumerate(ids):
        if counts[case_id] > 1:
            seen[case_id] += 1
            ids[at] += f"-{seen[case_id]}"
    return ids


def id_text(cell: object) -> str:
    return "" if cell is None else str(cell).strip()
