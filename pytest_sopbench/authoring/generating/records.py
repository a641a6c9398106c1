"""Adds objects to a JSON or JSON Lines file, with its layout and its spelling of the keys."""

import json
import re
from collections.abc import Iterator, Sequence

from pytest_sopbench.authoring.generating.delimited import ended
from pytest_sopbench.authoring.generating.space import Cells, Space
from pytest_sopbench.files.headings import heading_key


def with_records(space: Space, text: str, rows: Sequence[Cells], ending: str, escaped: bool) -> str:
    keys = {heading_key(key): key for key in _keys(text)}
    objects = [{keys.get(heading_key(name), name): cell for name, cell in row.items()} for row in rows]
    if not text and space.path.suffix.lower() == ".json":
        text = "[]\n"
    is_list = space.table.rows[0].place.startswith("item") if space.table.rows else bool(text)
    if not is_list:
        return ended(text, ending) + "".join(
            json.dumps(each, ensure_ascii=escaped) + ending for each in objects
        )
    start, end = _list_of_cases(text)
    inside = text[start + 1 : end]
    lead = inside[: len(inside) - len(inside.lstrip())] if inside.strip() else f"{ending}  "
    nested = re.match(r"\s*\{[\r\n]+([ \t]*)", inside)
    indent = nested[1].removeprefix(lead.lstrip("\r\n")) if nested else None
    items = (json.dumps(each, ensure_ascii=escaped, indent=indent).replace("\n", lead) for each in objects)
    added = ",".join(lead + item for item in items)
    at = start + 1 + len(inside.rstrip())
    return text[:at] + (f",{added}" if inside.strip() else added + ending) + text[at:]


def _keys(text: str) -> Iterator[str]:
    """The keys of a file, the earliest last, for their spelling."""
    for key in reversed(re.findall(r'"((?:[^"\\]|\\.)*+)"(\s*:)?', text[:100_000])):
        if key[1] and "\\" not in key[0]:
            yield key[0]


def _list_of_cases(text: str) -> tuple[int, int]:
    """The brackets of the list, which is the whole file or stands under one of its keys."""
    decoder, at = json.JSONDecoder(), 0
    while found := re.compile(r'["\[]|(?<=:)\s*+(?=\{)').search(text, at):
        start = found.end() - len(found[0].strip())
        value, at = decoder.raw_decode(text, start)
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            return start, at - 1
    raise AssertionError("the reader found a list of cases here")
