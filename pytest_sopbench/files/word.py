"""A Word document as Markdown, as it would read with every tracked change accepted."""

import io
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from docx.oxml.parser import parse_xml
from docx.package import Package

from pytest_sopbench.files.text import MAX_FILE_BYTES, opened_archive
from pytest_sopbench.files.word_numbers import Marker, Numbering, W, is_on, setting

_NOT_SHOWN = ("del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "txbxContent", "rt")
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# The Symbol and Wingdings fonts keep these at private code points.
_SYMBOLS = {
    "Symbol": {"A3": "≤", "B3": "≥", "B0": "°", "B1": "±", "B4": "×", "B9": "≠", "AE": "→", "6D": "µ"},
    "Wingdings": {"FC": "✓", "FB": "✗", "FE": "☑", "A8": "☐", "E0": "→"},
}


def markdown_of(path: Path, data: bytes) -> str:
    with opened_archive(path, data, MAX_FILE_BYTES):
        return _Document(Package.open(io.BytesIO(data)).main_document_part).markdown()


class _Document:
    """Walks the XML of a document's body in reading order."""

    def __init__(self, main: Any) -> None:
        self._main = main
        self._styles = {node.get(f"{W}styleId"): node for node in self._part("styles").iter(f"{W}style")}
        self._numbering = Numbering(self._part("numbering"))
        self._cited: list[tuple[str, str]] = []

    def markdown(self) -> str:
        blocks = list(self._blocks(parse_xml(self._main.blob).find(f"{W}body")))
        for number, (kind, note_id) in enumerate(list(self._cited), 1):
            notes = (node for node in self._part(f"{kind}s") if node.get(f"{W}id") == note_id)
            blocks += [f"[^{number}]: {' '.join(self._blocks(note))}" for note in notes]
        return "\n\n".join(blocks)

    def _part(self, kind: str) -> Any:
        related = (node for node in self._main.rels.values() if node.reltype.endswith(f"/{kind}"))
        return parse_xml(next((node.target_part.blob for node in related), b"<none/>"))

    def _blocks(self, parent: Any) -> Iterator[str]:
        for block in _within(parent, "p", "tbl"):
            if text := self._table(block) if _name(block) == "tbl" else self._paragraph(block):
                yield text
            for box in _within(block, "txbxContent") if _name(block) == "p" else ():
                yield from self._blocks(box)

    def _paragraph(self, paragraph: Any) -> str:
        styles = self._styles_of(paragraph)
        names = [(setting(style, "name") or "").lower() for style in styles]
        text = self._text(paragraph)
        is_deleted = not text and any(is_on(paragraph, f"pPr/rPr/{mark}") for mark in ("del", "moveFrom"))
        # A table of contents would repeat every numbered heading as a step.
        if is_deleted or any(name.startswith("toc ") for name in names):
            return ""
        marker = self._marker(paragraph, styles)
        if not text:
            return ""
        text = f"{marker.text} {text}".lstrip() if marker else text
        if level := _heading_level(paragraph, styles, names):
            return f"{'#' * min(level, 6)} {' '.join(text.split())}"
        indent = "   " * marker.depth if marker and not re.match(r"\d+\.\d", marker.text) else ""
        return indent + text.replace("\n", f"\n{indent}   " if marker else "\n")

    def _styles_of(self, paragraph: Any) -> list[Any]:
        """The paragraph's style, then those that it is based on."""
        styles: list[Any] = []
        style = self._styles.get(setting(paragraph, "pPr/pStyle"))
        while style is not None and style not in styles:
            styles.append(style)
            style = self._styles.get(setting(style, "basedOn"))
        return styles

    def _marker(self, paragraph: Any, styles: list[Any]) -> Marker | None:
        list_id, depth = (_inherited([paragraph, *styles], f"pPr/numPr/{key}") for key in ("numId", "ilvl"))
        style_ids = [style.get(f"{W}styleId") for style in styles[:1]]
        return self._numbering.next(list_id, int(depth) if depth else None, style_ids) if list_id else None

    def _text(self, paragraph: Any) -> str:
        runs = (run for run in _within(paragraph, "r") if not is_on(run, "rPr/vanish"))
        text = ""
        for form, alike in groupby(runs, _form):
            words = "".join(self._piece(piece) for run in alike for piece in run)
            text += form.format(words) if words.strip() and not words.startswith("[^") else words
        return re.sub(r" *\n\s*", "\n", re.sub(" +", " ", text)).strip()

    def _piece(self, piece: Any) -> str:
        name = _name(piece)
        if name == "t":
            return piece.text or ""
        if name == "sym":
            return _SYMBOLS.get(piece.get(f"{W}font"), {}).get(piece.get(f"{W}char", "")[-2:].upper(), "�")
        if name in ("footnoteReference", "endnoteReference"):
            self._cited.append((name.removesuffix("Reference"), piece.get(f"{W}id")))
            return f"[^{len(self._cited)}]"
        if name == "drawing":
            descriptions = (node.get("descr") for node in _within(piece, "docPr"))
            return "".join(f"[picture: {text}]" for text in descriptions if text)
        return _CHARACTERS.get(name, "")

    def _table(self, table: Any) -> str:
        rows: list[list[str]] = []
        for row in _within(table, "tr"):
            if not is_on(row, "trPr/del"):
                rows.append(self._cells(row, rows[-1] if rows else []))
        width = max(map(len, rows), default=0)
        if width < 2:
            # One column is a frame round ordinary text.
            return "\n\n".join(cell for row in rows for cell in row if cell)
        lines = [[re.sub(r"\s*\n\s*", "<br>", cell).replace("|", r"\|") for cell in row] for row in rows]
        lines.insert(1, ["---"] * width)
        return "\n".join(f"| {' | '.join(line + [''] * (width - len(line)))} |" for line in lines)

    def _cells(self, row: Any, above: list[str]) -> list[str]:
        """A merged cell's text holds for every row that it covers, so it is repeated there."""
        cells = [""] * min(int(setting(row, "trPr/gridBefore") or 0), 64)
        for cell in _within(row, "tc"):
            if setting(cell, "tcPr/vMerge") in ("", "continue") and len(cells) < len(above):
                cells.append(above[len(cells)])
            else:
                cells.append(self._cell(cell))
            cells += [""] * (min(int(setting(cell, "tcPr/gridSpan") or 1), 64) - 1)
        return cells

    def _cell(self, cell: Any) -> str:
        blocks = list(_within(cell, "p", "tbl"))
        if len(blocks) == 1 and _name(blocks[0]) == "p" and not "".join(cell.itertext()).strip():
            # In a table of steps, the first cell often holds nothing but its automatic number.
            marker = self._marker(blocks[0], self._styles_of(blocks[0]))
            return marker.text if marker else self._text(blocks[0])
        return "\n\n".join(self._blocks(cell))


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _within(parent: Any, *names: str) -> Iterator[Any]:
    """The outermost elements of these names, through links, content controls and insertions."""
    for child in parent:
        if _name(child) in names:
            yield child
        elif _name(child) not in _NOT_SHOWN:
            yield from _within(child, *names)


def _inherited(elements: list[Any], path: str) -> str | None:
    return next((value for node in elements if (value := setting(node, path)) is not None), None)


def _heading_level(paragraph: Any, styles: list[Any], names: list[str]) -> int:
    if names[:1] == ["title"]:
        return 1
    outline = _inherited([paragraph, *styles], "pPr/outlineLvl")
    named = (int(found[1]) - 1 for name in names if (found := re.fullmatch(r"heading (\d)", name)))
    level = int(outline) if outline else next(named, 9)
    return level + 2 if level < 9 else 0


def _form(run: Any) -> str:
    """Only the formatting that changes what the words mean."""
    if is_on(run, "rPr/strike") or is_on(run, "rPr/dstrike"):
        return "~~{}~~"
    return "<sup>{}</sup>" if setting(run, "rPr/vertAlign") == "superscript" else "{}"
