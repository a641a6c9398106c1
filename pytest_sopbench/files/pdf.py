"""A PDF's text as Markdown. A PDF holds no structure, so it is inferred from type size and position."""

import io
import logging
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from pypdf import PdfReader

from pytest_sopbench.core.errors import SuiteError

_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_BULLET = re.compile(r"^[•◦▪■●‣\uf0a7\uf0b7]\s*")
_MARKER = re.compile(r"(\(?(\d+(\.\d+)+\.?|\d+[.)]|[a-z][.)])|-)\s+(?=\S)")
_CONTENTS_LINE = re.compile(r"(\. ?){5,}\s*\d+$")
_GAP = re.compile(r"\s{3,}")
_WORDS_IN_PROSE = 3


class _Piece(NamedTuple):
    """Text that a page draws at one place."""

    x: float
    y: int
    size: float
    text: str


def markdown_of(path: Path, data: bytes, notes: dict[Path, str]) -> str:
    logging.getLogger("pypdf").setLevel(logging.ERROR)
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise SuiteError(f"{path} has a password. Save a copy without one.")
    drawn = [_pieces(page) for page in reader.pages]
    pages = []
    for number, (page, pieces) in enumerate(zip(reader.pages, drawn, strict=True), 1):
        in_columns = _is_in_columns(pieces, float(page.mediabox.width))
        pages.append(_lines(page, in_columns))
        if in_columns or sum(map(_is_side_by_side, pages[-1])) > 1:
            read_as = "columns, one after the other" if in_columns else "a table"
            fix = "If that is wrong, correct the order by hand, or give the file that it was made from."
            notes.setdefault(
                path, f"{path.name}, page {number}: text side by side was read as {read_as}. {fix}"
            )
    scanned = [n for n, page in enumerate(reader.pages, 1) if not any(pages[n - 1]) and len(page.images)]
    if scanned or not any(map(any, pages)):
        part = f", page {scanned[0]}," if any(map(any, pages)) else ""
        fix = "Run text recognition (OCR) on it, or give the file that it was made from."
        raise SuiteError(f"{path}{part} holds pictures and no text, as a scan does. {fix}")
    levels = _heading_levels(drawn)
    lines = [line for page in _without_margins(pages) for line in page if not _CONTENTS_LINE.search(line)]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(_marked_up(lines, levels)))


def _pieces(page: Any) -> list[_Piece]:
    pieces = []

    def note(text: str, cm: Any, tm: Any, font: Any, size: float) -> None:
        scale = math.hypot(tm[2], tm[3]) * math.hypot(cm[2], cm[3])
        if text.strip():
            x, y = tm[4] * cm[0] + cm[4], tm[5] * cm[3] + cm[5]
            pieces.append(_Piece(x, round(y), round(size * scale, 1), text))

    page.extract_text(visitor_text=note)
    return pieces


def _is_in_columns(pieces: list[_Piece], width: float) -> bool:
    """Whether the page draws lines of prose, and then goes back up to draw more beside them.

    A table is drawn a row at a time.
    """
    blocks: list[list[_Piece]] = []
    for piece in pieces:
        if not blocks or piece.y > blocks[-1][-1].y + piece.size:
            blocks.append([])
        blocks[-1].append(piece)
    for first, second in pairwise(blocks):
        left, right = _level_with(first, second), _level_with(second, first)
        if _is_prose(left) and _is_prose(right) and abs(right[0].x - left[-1].x) > width / 10:
            return True
    return False


def _level_with(block: list[_Piece], other: list[_Piece]) -> list[_Piece]:
    return [piece for piece in block if other[-1].y - piece.size <= piece.y <= other[0].y + piece.size]


def _is_prose(block: list[_Piece]) -> bool:
    lines = len({piece.y for piece in block})
    return lines >= 3 and sum(len(piece.text.split()) for piece in block) >= lines * _WORDS_IN_PROSE


def _is_side_by_side(line: str) -> bool:
    """Whether a line could as well cross two columns of prose as be a row of a table."""
    cells = _GAP.split(line)
    is_wordy = sum(len(cell.split()) > _WORDS_IN_PROSE for cell in cells) > 1
    return is_wordy or any(re.match(r"\d+[.)] \w", cell) for cell in cells[1:])


def _lines(page: Any, in_columns: bool) -> list[str]:
    if "/Contents" not in page:
        return []
    # The layout mode keeps tables, but it reads across columns and does not look inside embedded forms.
    text = "" if in_columns else page.extract_text(extraction_mode="layout", layout_mode_strip_rotated=False)
    text = text if text.strip() else page.extract_text()
    return [_BULLET.sub("- ", line.strip()) for line in text.translate(_LIGATURES).strip().split("\n")]


def _without_margins(pages: list[list[str]]) -> list[list[str]]:
    """Drop page numbers, and the headers and footers that every page repeats."""

    def edges(page: list[str]) -> dict[int, str]:
        filled = [index for index, line in enumerate(page) if line]
        outer = (index for index in filled[:2] + filled[-2:] if not _MARKER.match(page[index]))
        return {index: re.sub(r"\d+", "0", _key(page[index])) for index in outer}

    seen = Counter(shape for page in pages for shape in set(edges(page).values()))
    kept = []
    for page in pages:
        dropped = {
            index
            for index, shape in edges(page).items()
            if re.fullmatch(r"(page)?0((of|/)0)?", shape) or seen[shape] >= max(2, len(pages) - 1)
        }
        kept.append([line for index, line in enumerate(page) if index not in dropped])
    return kept


def _heading_levels(pages: list[list[_Piece]]) -> dict[str, int]:
    """The lines in larger type than the body, each with its rank by size."""
    letters: Counter[float] = Counter()
    sizes: dict[str, float] = {}
    for pieces in pages:
        for _, group in groupby(pieces, lambda piece: piece.y):
            line = list(group)
            text, size = _key("".join(piece.text for piece in line)), min(piece.size for piece in line)
            letters[size] += len(text)
            sizes[text] = min(size, sizes.get(text, size))
    body = max(letters, key=letters.__getitem__, default=0)
    larger = sorted((size for size in letters if size > body * 1.08), reverse=True)
    return {text: min(larger.index(size) + 1, 6) for text, size in sizes.items() if size in larger}


def _key(line: str) -> str:
    return "".join(line.translate(_LIGATURES).split()).casefold()


def _marked_up(lines: list[str], levels: dict[str, int]) -> Iterator[str]:
    def columns(line: str) -> int:
        marker = _MARKER.match(line)
        cells = len(_GAP.split(line))
        return 1 if _key(line) in levels or (marker and cells == 2) else cells

    # Rows of a table are often a blank line apart.
    around = zip(["", *lines], lines, [*lines[1:], ""], strict=False)
    lines = [line for before, line, after in around if line or not columns(before) == columns(after) > 1]
    for width, group in groupby(lines, columns):
        block = list(group)
        if width > 1 and len(block) > 1:
            rows = [_GAP.split(line.replace("|", r"\|")) for line in block]
            yield from ("", *(f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * width, *rows[1:])), "")
            continue
        for line in block:
            words = " ".join(line.split())
            yield f"\n{'#' * levels[_key(line)]} {words}\n" if _key(line) in levels else words
