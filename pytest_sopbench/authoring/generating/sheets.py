"""Adds rows to a workbook by editing one sheet's XML: a library's save would drop charts and results."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Any
from xml.sax.saxutils import escape

from openpyxl import Workbook, load_workbook
from openpyxl.utils.cell import get_column_letter
from openpyxl.utils.datetime import to_excel

from pytest_sopbench.authoring.generating.space import Cells, Space, lossy
from pytest_sopbench.files.headings import header_index
from pytest_sopbench.files.workbook import cell_text, read_workbook
from pytest_sopbench.loaders.native.source import Source

_ROW = re.compile(r'<(?:\w+:)?row\b[^>]*?\br="(\d+)"[^>]*?(?:/>|>.*?</(?:\w+:)?row>)', re.DOTALL)


def with_sheet_rows(source: Source, space: Space, data: bytes, rows: Sequence[Cells]) -> bytes:
    name = source.settings.text("sheet", None)
    data = data or _new_workbook(space.headings, name or "cases")
    needed = [column for key in ("id", "inputs", "outputs") for column in source.settings.texts(key)]
    chosen = read_workbook(space.path, data, list(dict.fromkeys(needed)), name).source
    with warnings.catch_warnings(action="ignore"):
        book: Any = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        sheet = next(sheet for sheet in book.worksheets if chosen.endswith(f", sheet {sheet.title!r}"))
        sheet.reset_dimensions()
        filled = {n: row for n, row in enumerate(sheet.iter_rows(), 1) if any(_texts(row))}
    texts = [_texts(row) for row in filled.values()]
    header, last = texts[header_index(texts, needed)], max(filled)
    if missing := space.missing_from(header):
        raise lossy(space.path, f"it has no column {missing[0]!r}", "Add the heading.")
    columns = space.columns_under(header)
    above = filled[last] if space.table.rows else ()
    added = [
        f'<row r="{number}">{"".join(_cells(number, columns, row, above, book.epoch))}</row>'
        for number, row in enumerate(rows, last + 1)
    ]
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(result, "w") as new:
        for member in old.infolist():
            content = old.read(member)
            if member.filename == sheet._worksheet_path:
                content = _inserted(space, content.decode(), last, added).encode()
            new.writestr(member, content)
    return result.getvalue()


def _new_workbook(headings: Sequence[str], title: str) -> bytes:
    book, result = Workbook(), io.BytesIO()
    sheet = book.worksheets[0]
    sheet.title = title
    for column, heading in enumerate(headings, 1):
        sheet.cell(1, column, heading).data_type = "s"
    book.save(result)
    return result.getvalue()


def _texts(row: Sequence[Any]) -> list[str]:
    return [cell_text(cell.value, cell.number_format or "") for cell in row]


def _cells(
    number: int, columns: Sequence[str], row: Cells, above: Sequence[Any], epoch: Any
) -> Iterator[str]:
    """A cell has the style of the one above, and is a number or a date if it then reads the same."""
    for column, name in enumerate(columns):
        model = above[column] if column < len(above) else None
        place = f'r="{get_column_letter(column + 1)}{number}" s="{getattr(model, "_style_id", 0)}"'
        if not (text := row.get(name, "")):
            continue
        if (value := _number(text, model, epoch)) is not None:
            yield f"<c {place}><v>{value}</v></c>"
        else:
            written = re.sub(r"[\x00-\x08\x0b-\x1f]", lambda found: f"_x{ord(found[0]):04X}_", escape(text))
            yield f'<c {place} t="inlineStr"><is><t xml:space="preserve">{written}</t></is></c>'


def _number(text: str, model: Any, epoch: Any) -> object:
    example = getattr(model, "value", None)
    shown = getattr(model, "number_format", None) or ""
    with suppress(ValueError):
        day = datetime.fromisoformat(text)
        if isinstance(example, date) and not day.tzinfo and cell_text(day, shown) == text:
            return to_excel(day, epoch)  # type: ignore[no-untyped-call]
    is_number = re.fullmatch(r"-?\d{1,9}(\.\d{1,6})?", text) and type(example) in (int, float, type(None))
    return text if is_number and cell_text(float(text), shown) == text and shown != "@" else None


def _inserted(space: Space, xml: str, last: int, added: Sequence[str]) -> str:
    """New rows take the place of blank ones that only have a style."""
    end = last + len(added)
    closing = re.search(r"</(\w+:)?sheetData>", xml)
    if closing is None:
        raise lossy(space.path, "the sheet is laid out in an unknown way", "Save it again as .xlsx.")
    below = [found for found in _ROW.finditer(xml, 0, closing.start()) if int(found[1]) > last]
    blank = [found for found in below if int(found[1]) <= end]
    if any(re.search(r"<(\w+:)?f[ >/]", found[0]) for found in blank):
        raise lossy(space.path, f"the rows below row {last} hold formulas", "Clear those rows.")
    start = below[0].start() if below else closing.start()
    rows = re.sub(r"<(/?)(?=\w)", rf"<\1{closing[1] or ''}", "".join(added))
    xml = xml[:start] + rows + xml[blank[-1].end() if blank else start :]
    return re.sub(
        r'(dimension ref="[A-Z]+\d+:[A-Z]+)(\d+)',
        lambda size: f"{size[1]}{max(int(size[2]), end)}",
        xml,
        count=1,
    )
