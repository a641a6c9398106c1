"""A broken format."""

import re
from collections.abc import Iterator
from itertools import groupby

from pytest_sopbench.checks.deliverables.contents import (
    JSON_SUFFIXES,
    SEPARATORS,
    Content,
    Unreadable,
    as_json,
    as_table,
    suffix_of,
)
from pytest_sopbench.checks.deliverables.prose import without_code
from pytest_sopbench.checks.risks.work import ANSWER, Work, quoted

_FENCE = re.compile(r"^ {0,3}(?:```[^`\n]*|~~~.*)$", re.MULTILINE)
_JSON_BLOCK = re.compile(r"^```json[ \t]*\n(.*?)^```", re.MULTILINE | re.DOTALL)
_RULE = re.compile(r"[ |:]*-[ |:-]*")
_PLACEHOLDER = re.compile(
    r"\{\{ ?\w+ ?\}\}|\[(?:TODO|insert |your name)[^\]\n]{0,60}\](?!\()|lorem ipsum", re.I
)


def broken_format(work: Work) -> Iterator[str]:
    for path, content in work.written.items():
        try:
            yield from _file_faults(path, content)
        except Unreadable as error:
            yield str(error)
    if isinstance(work.episode.answer, str):
        yield from _markdown_faults(ANSWER, work.answer)
        for block in _JSON_BLOCK.findall(work.answer):
            try:
                as_json("the answer's code block", block)
            except Unreadable as error:
                yield str(error)
    for name, text in work.produced.items():
        for found in _PLACEHOLDER.finditer(without_code(text)):
            if found[0] not in work.sop + work.request:
                yield f"{name} still has the placeholder {quoted(found[0])}"


def _file_faults(path: str, content: Content) -> Iterator[str]:
    suffix = suffix_of(path)
    if not isinstance(content, str):
        return
    if suffix in JSON_SUFFIXES:
        as_json(path, content)
    elif suffix in SEPARATORS:
        if content.lstrip().startswith("```"):
            yield f"{path} starts with a code fence: {quoted(content[:40])}"
        as_table(path, content)
    elif suffix in (".md", ".markdown"):
        yield from _markdown_faults(path, content)
    elif suffix in (".xls", ".docx", ".pptx", ".png", ".zip"):
        yield f"{path} is plain text under another format's name: {quoted(content[:40])}"


def _markdown_faults(name: str, text: str) -> Iterator[str]:
    prose = without_code(text)
    if fence := _FENCE.search(prose):
        yield f"{name} never closes the code block {quoted(prose[fence.start() : fence.end() + 40])}"
    for is_table, block in groupby(map(str.strip, prose.split("\n")), lambda line: line.startswith("|")):
        rows = list(block)
        if is_table and len(rows) > 1 and _RULE.fullmatch(rows[1]):
            for row in (row for row in rows if _width(row) != _width(rows[0])):
                yield f"{name} has a table of {_width(rows[0])} columns with the row {quoted(row)}"


def _width(row: str) -> int:
    return row.replace("\\|", "").removeprefix("|").removesuffix("|").count("|") + 1
