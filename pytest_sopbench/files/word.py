"""A Word document as Markdown, as it would read with every tracked change accepted."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from docx.oxml.parser import parse_xml
from docx.package import Package

from pytest_sopbench.files.text import MAX_FILE_BYTES, opened_archive
from pytest_sopbench.files.word_numbers import OFF, Marker, Numbering, W, is_on, setting

_NOT_SHOWN = ("del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "txbxContent", "rt")
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# What these fonts draw for each code. Word stores the code as it is, or adds 0xF000 to it.
_SYMBOLS = {
    "Symbol": str.maketrans(
        " !#%&()+,./0123456789:;<=>?[]_{|}-abdelmpsDSW£³°±´¸¹»®¬«Þ·¥Ö¢²",
        " !#%&()+,./0123456789:;<=>?[]_{|}-αβδελµπσΔΣΩ≤≥°±×÷≠≈→←↔⇒•∞√′″",
    ),
    "Wingdings": str.maketrans(" üûþý¨oàèßç§", " ✓✗☑☒☐☐→→←←▪"),
}
_LONGEST_HEADING = 120


def markdown_of(path: Path, data: bytes, notes: dict[Path, str]) -> str:
    with opened_archive(path, data, MAX_FILE_BYTES):
        return _Document(Package.open(io.BytesIO(data)).main_document_part).markdown()


class _Document:
    """Walks the XML of a document's body in reading order."""

    def __init__(self, main: Any) -> None:
        self._main = main
        self._styles = {node.get(f"{W}styleId"): node for node in self._part("styles").iter(f"{W}style")}
        self._numbering = Numbering(self._part("numbering"))
        self._cited: list[tuple[str, str]] = []
        self._defaults = list(self._part("styles").iter(f"{W}rPrDefault"))
        self._levels_by_type: dict[Any, int] = {}

    def markdown(self) -> str:
        body = parse_xml(self._main.blob).find(f"{W}body")
        _join_at_deleted_marks(body)
        self._levels_by_type = self._headings_by_type(body)
        blocks = list(self._blocks(body))
        for number, (kind, note_id) in enumerate(list(self._cited), 1):
            notes = (node for node in self._part(f"{kind}s") if node.get(f"{W}id") == note_id)
            blocks += [f"[^{number}]: {' '.join(self._blocks(note))}" for note in notes]
        return "\n\n".join(blocks)

    def _part(self, kind: str) -> Any:
        related = (node for node in self._main.rels.values() if node.reltype.endswith(f"/{kind}"))
        return parse_xml(next((node.target_part.blob for node in related), b"<none/>"))

    def _headings_by_type(self, body: Any) -> dict[Any, int]:
        """The short paragraphs in bold type that is larger than the body's, each with its level by size."""
        letters: Counter[float] = Counter()
        sizes = {}
        for paragraph in _within(body, "p", "tbl"):
            runs = [run for run in _within(paragraph, "r") if _letters(run)]
            styles = self._styles_of(paragraph)
            if _name(paragraph) == "tbl" or not runs or _heading_level(paragraph, styles):
                continue
            formats = [self._formats_of(run, styles) for run in runs]
            size = min(map(_size, formats))
            is_bold = all(_inherited(sources, "rPr/b") not in OFF for sources in formats)
            length = sum(map(_letters, runs))
            if is_bold and length <= _LONGEST_HEADING:
                sizes[paragraph] = size
            else:
                letters[size] += length
        usual = max(letters, key=letters.__getitem__, default=_size(self._defaults))
        larger = sorted({size for size in sizes.values() if size > usual}, reverse=True)
        return {paragraph: larger.index(size) + 2 for paragraph, size in sizes.items() if size in larger}

    def _formats_of(self, run: Any, styles: list[Any]) -> list[Any]:
        """Where a run's formatting may be set, the nearest first. ``styles`` are its paragraph's."""
        return [run, *self._styles_of(run, "rPr/rStyle"), *styles, *self._defaults]

    def _blocks(self, parent: Any) -> Iterator[str]:
        for block in _within(parent, "p", "tbl"):
            if text := self._table(block) if _name(block) == "tbl" else self._paragraph(block):
                yield text
            for box in _within(block, "txbxContent") if _name(block) == "p" else ():
                yield from self._blocks(box)

    def _paragraph(self, paragraph: Any) -> str:
        styles = self._styles_of(paragraph)
        text = self._text(paragraph)
        is_deleted = not text and _has_deleted_mark(paragraph)
        # A table of contents would repeat every numbered heading as a step.
        if is_deleted or any(name.startswith("toc ") for name in map(_style_name, styles)):
            return ""
        marker = self._marker(paragraph, styles)
        if not text:
            return ""
        text = f"{marker.text} {text}".lstrip() if marker else text
        if level := _heading_level(paragraph, styles) or self._levels_by_type.get(paragraph):
            return f"{'#' * min(level, 6)} {' '.join(text.split())}"
        indent = "   " * marker.depth if marker and not re.match(r"\d+\.\d", marker.text) else ""
        return indent + text.replace("\n", f"\n{indent}   " if marker else "\n")

    def _styles_of(self, element: Any, path: str = "pPr/pStyle") -> list[Any]:
        """A paragraph's or a run's style, then those that it is based on."""
        styles: list[Any] = []
        style = self._styles.get(setting(element, path))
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
        styles, text = self._styles_of(paragraph), ""
        for form, alike in groupby(runs, _form):
            words = ""
            for run in alike:
                font = _font(self._formats_of(run, styles))
                words += "".join(self._piece(piece, font) for piece in run)
            text += form.format(words) if words.strip() and not words.startswith("[^") else words
        return re.sub(r" *\n\s*", "\n", re.sub(" +", " ", text)).strip()

    def _piece(self, piece: Any, font: str) -> str:
        name = _name(piece)
        if name == "t":
            return _as_drawn(piece.text or "", font)
        if name == "sym":
            code = int(piece.get(f"{W}char") or "FF", 16)
            return _as_drawn(chr(0xF000 | code if code <= 0xFF else code), piece.get(f"{W}font", font))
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


def _join_at_deleted_marks(body: Any) -> None:
    """A paragraph whose end is a tracked deletion runs on into the next, and takes its style and number."""
    for paragraph in list(body.iter(f"{W}p")):
        following = next(paragraph.itersiblings(f"{W}p", f"{W}tbl", f"{W}sdt"), None)
        if _has_deleted_mark(paragraph) and following is not None and _name(following) == "p":
            following[:0] = [child for child in paragraph if _name(child) != "pPr"]


def _has_deleted_mark(paragraph: Any) -> bool:
    return is_on(paragraph, "pPr/rPr/del") or is_on(paragraph, "pPr/rPr/moveFrom")


def _letters(run: Any) -> int:
    return sum(len((piece.text or "").strip()) for piece in run if _name(piece) == "t")


def _size(formats: list[Any]) -> float:
    """In half points. Some programs write a unit, as in ``14pt``."""
    size = _inherited(formats, "rPr/sz") or "20"
    return float(size[:-2]) * 2 if size.endswith("pt") else float(size)


def _font(formats: list[Any]) -> str:
    for source in formats:
        fonts = source.find(f"{W}rPr/{W}rFonts")
        if fonts is not None and (font := fonts.get(f"{W}ascii") or fonts.get(f"{W}hAnsi")):
            return str(font)
    return ""


def _as_drawn(text: str, font: str) -> str:
    """Text in a font of symbols. One that we do not know becomes a replacement character, to be seen."""
    drawn = ""
    for character in text:
        code = ord(character)
        if 0xF020 <= code <= 0xF0FF or (font in _SYMBOLS and code <= 0xFF):
            character = chr(_SYMBOLS.get(font, {}).get(code & 0xFF, 0xFFFD))
        drawn += character
    return drawn


def _style_name(style: Any) -> str:
    return (setting(style, "name") or "").lower()


def _heading_level(paragraph: Any, styles: list[Any]) -> int:
    names = list(map(_style_name, styles))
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
