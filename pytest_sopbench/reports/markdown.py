"""A run as GitHub-flavoured Markdown, for a job summary or a pull-request comment."""

import html
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pytest_sopbench.files.atomic import save_report
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block, Cell, Line, Table, first_lines
from pytest_sopbench.reports.sections import sections_of
from pytest_sopbench.reports.text import excerpt, one_line
from pytest_sopbench.reports.verdict import headline

_MAX_BYTES = 59_000
"""GitHub refuses a comment of over 65,536 characters."""
_CUT = "\n_Cut short here. The HTML page has the whole report._\n"
_ICONS = {"good": "✅", "bad": "❌", "warn": "⚠️"}
_MARKUP = re.compile(r"[\\`*\[\]|~#]|(?<![^\W_])_|_(?![^\W_])")
# GitHub finds mentions, references, addresses and emoji after it has undone escapes, but never in code.
_LINKED = re.compile(r"@\w|#\d|://|www\.|\bGH-\d|:[a-z_+-][\w+-]*:", re.IGNORECASE)


def write_markdown(run: JudgedRun, path: Path) -> None:
    """Write the verdict, then every section that fits in a comment."""
    _write(_parts(run), path, _CUT)


def write_blocks(title: str, blocks: Iterable[Block], path: Path) -> None:
    """Write blocks that are of no run, as far as they fit in a comment."""
    parts = [part for block in blocks for part in _drawn(block)]
    _write([f"## {escaped(title)}", *parts], path, "\n_Cut short here._\n")


def _write(all_parts: Iterable[str], path: Path, cut: str) -> None:
    parts, size = [], 0
    for part in all_parts:
        size += len(part.encode()) + 1
        if size > _MAX_BYTES:
            parts.append(cut)
            break
        parts.append(part)
    save_report(path, "\n".join(parts) + "\n")


def _parts(run: JudgedRun) -> Iterator[str]:
    verdict = headline(run)
    yield f"## {_ICONS[verdict.tone or 'warn']} SOP results: {verdict.word}\n\n{verdict.counts}."
    for reason in first_lines([Line(text) for text in verdict.reasons], 20, "reasons"):
        yield from _drawn(reason)
    for section in sections_of(run, without=("failures",)):
        yield f"\n### {section.title}"
        for block in section.blocks:
            yield from _drawn(block)


def _drawn(block: Block) -> Iterator[str]:
    if isinstance(block, Table):
        if block.title:
            yield f"\n**{escaped(block.title)}**" + (f" ({escaped(block.aside)})" if block.aside else "")
        rule = ["---" if index in block.left else "--:" for index in range(len(block.header))]
        yield f"\n| {' | '.join(map(_cell, map(Cell, block.header)))} |\n| {' | '.join(rule)} |"
        yield from (f"| {' | '.join(map(_cell, row))} |" for row in block.cells)
    elif isinstance(block, Line):
        text = f"**{escaped(block.text)}**" if block.tone == "title" else escaped(block.text)
        command = f" {_code(one_line(block.command, 8000))}" if block.command else ""
        yield ("- " if block.indent else "\n") + text + command
    else:
        text = excerpt(block.text)
        fence = _fence(text, 3)
        yield f"\n{fence}text\n{text}\n{fence}"


def _cell(cell: Cell) -> str:
    text = escaped(one_line(cell.text, 200), in_table=True)
    return f"**{text}**" if text and cell.tone in ("bad", "title") else text


def escaped(text: str, in_table: bool = False) -> str:
    text = one_line(text).strip()
    # Two dollar signs would make a formula.
    formula = text.count("$") > 1
    words = []
    for word in text.split(" "):
        if _LINKED.search(word):
            words.append(_code(re.sub(r"\\*\|", lambda pipe: _in_cell(pipe[0]), word) if in_table else word))
        else:
            word = html.escape(_MARKUP.sub(r"\\\g<0>", word), quote=False)
            words.append(word.replace("$", "\\$") if formula else word)
    return re.sub(r"^(\d+(?=[.)](?: |$))|(?=[-+=](?![\d])))", r"\1\\", " ".join(words))


def _in_cell(pipe: str) -> str:
    """A pipe, with any backslashes before it, as code in a table: an odd number of them escapes it."""
    return pipe[:-1] * 2 + "\\|"


def _code(text: str) -> str:
    fence, padding = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{padding}{text}{padding}{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
