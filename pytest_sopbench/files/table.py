"""A case file as a table."""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_sopbench.errors import SuiteError
from pytest_sopbench.files.text import read_text

CASE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".xlsm")


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, object]


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: tuple[Row, ...]


def heading_key(name: str) -> str:
    return re.sub(r"[\s_]+", "", name).casefold()


def read_table(
    path: Path,
    columns: Sequence[str] = (),
    *,
    decimal: str | None = None,
    dates: str | None = None,
    sheet: str | None = None,
) -> Table:
    text = read_text(path)
    if path.suffix == ".jsonl":
        found = [json.loads(line) for line in text.split("\n") if line.strip()]
    else:
        found = list(csv.DictReader(io.StringIO(text), delimiter="\t" if path.suffix == ".tsv" else ","))
    names = tuple(dict.fromkeys(name for row in found for name in row))
    for name in columns:
        if name not in names:
            raise SuiteError(f"{path} has no column {name!r}. Its headings are: {', '.join(names)}.")
    return Table(
        names, tuple(Row(f"line {n}", {k: row.get(k, "") for k in names}) for n, row in enumerate(found, 2))
    )
