"""Answers given in Markdown tables."""

import re
from collections.abc import Iterator

from pytest_sopbench.answers.names import Names, field_key
from pytest_sopbench.answers.statements import Statement, is_asserted

_TABLE = re.compile(r"(?:^[^|\n]*+\|[^\n]*+\n?)++", re.MULTILINE)
_ROW = re.compile(r"[^\n]++")
_RULE = re.compile(r"[\s|:]*+-[\s|:-]*+")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_VALUE_HEADINGS = ("value", "result", "answer", "outcome", "status", "final", "finalvalue", "output")
_NOTE_HEADINGS = ("note", "notes", "reason", "rationale", "comment", "comments", "details", "source", "why")
_RULE_HEADINGS = ("rule", "condition", "if", "when", "range", "threshold", "scenario", "option")


def table_statements(text: str, names: Names) -> Iterator[Statement]:
    """Yield what the tables of a reply say, whether the outputs head their columns or their rows."""
    if "|" not in text:
        return
    name = re.compile(names.pattern, re.IGNORECASE)
    for table in _TABLE.finditer(text):
        if not name.search(table[0]) or not is_asserted(text, table.start()):
            continue
        rows = list(_ROW.finditer(text, table.start(), table.end()))
        header: list[str] = []
        if len(rows) > 2 and _RULE.fullmatch(rows[1][0]):
            header = _cells(rows[0][0])
            if _heads_columns(header, _cells(rows[2][0]), names):
                yield from _by_column(header, rows[2:], names)
                continue
        yield from _by_row(header, [row for row in rows if name.search(row[0])], names)


def _cells(row: str) -> list[str]:
    cells = _CELL_BORDER.split(row.strip().removeprefix("|").removesuffix("|"))
    return [cell.strip().replace("\\|", "|") for cell in cells]


def _heads_columns(header: list[str], first_row: list[str], names: Names) -> bool:
    named = any((label := names.find(cell)) and label.key != "answer" for cell in header)
    return named and not names.find(first_row[0])


def _by_column(header: list[str], rows: list[re.Match[str]], names: Names) -> Iterator[Statement]:
    labels = [names.find(cell) for cell in header]
    quotes_rules = not labels[0] and field_key(header[0]) in _RULE_HEADINGS
    for row in rows:
        cells = _cells(row[0])
        if len(cells) == len(labels):
            for label, cell in zip(labels, cells, strict=True):
                if label:
                    yield Statement(row.start(), row.end(), label, cell, "table", label.weak or quotes_rules)


def _by_row(header: list[str], rows: list[re.Match[str]], names: Names) -> Iterator[Statement]:
    headings = [field_key(cell) for cell in header]
    chosen = [column for column, heading in enumerate(headings) if heading in _VALUE_HEADINGS]
    for row in rows:
        cells = _cells(row[0])
        first = int(cells[0].isdigit())
        if (
            len(cells) < first + 2
            or ":" in cells[first].rstrip(":*")
            or not (label := names.find(cells[first]))
        ):
            continue
        columns = list(range(first + 1, len(cells)))
        if len(cells) == len(headings):
            columns = [column for column in chosen if column > first] or [
                column for column in columns if headings[column] not in _NOTE_HEADINGS
            ]
        if columns:
            value = " | ".join(cells[column] for column in columns)
            yield Statement(row.start(), row.end(), label, value, "table", label.weak)
