import zipfile
from datetime import date, datetime, time, timedelta

import pytest
from openpyxl import Workbook

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.table import read_table


def book_of(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


@pytest.fixture
def read(tmp_path):
    def read(book, result=None, **settings):
        path = tmp_path / "cases.xlsx"
        book.save(path)
        if result:
            with zipfile.ZipFile(path) as archive:
                parts = {
                    name: archive.read(name).replace(b"<v />", b"<v></v>") for name in archive.namelist()
                }
            with zipfile.ZipFile(path, "w") as archive:
                for name, content in parts.items():
                    archive.writestr(name, content.replace(b"><f>1+1</f><v></v>", result))
        return [row.cells["value"] for row in read_table(path, ["id", "value"], **settings).rows]

    return read


def test_cells_read_as_their_author_sees_them(read):
    cells = [
        (12.0, "General", "12"),
        (0.1 + 0.2, "General", "0.3"),
        (1.234, "General", "1.234"),
        (1e-7, "0.00E+00", "0.0000001"),
        (123456789012, "General", "123456789012"),
        (1234.5, '#,##0.00 "€"', "1234.50"),
        (1.239, "0.00", "1.239"),
        (0.07, "0%", "7%"),
        (2134, "00000", "02134"),
        (21341234, "00000\\-0000", "02134-1234"),
        (7, '"ORD-"0000', "ORD-0007"),
        (True, "General", "true"),
        (date(2024, 1, 2), "dd/mm/yyyy", "2024-01-02"),
        (datetime(2024, 1, 2), "yyyy-mm-dd hh:mm:ss", "2024-01-02 00:00:00"),
        (datetime(2024, 1, 2, 13, 4, 59, 999000), "m/d/yy h:mm", "2024-01-02 13:05"),
        (time(9, 30), "h:mm", "09:30"),
        (timedelta(hours=36), "[h]:mm", "36:00"),
        ("02134", "@", "02134"),
        ("one_x000D_\ntwo", "General", "one\ntwo"),
        (None, "General", ""),
    ]
    book = book_of(Data=[["id", "value"], *(["x", value] for value, _, _ in cells)])
    for row, (_, number_format, _) in enumerate(cells, 2):
        book["Data"].cell(row, 2).number_format = number_format
    values = read(book)
    assert values == [text for _, _, text in cells]
    assert {type(value) for value in values} == {str}


def test_the_table_is_found_behind_notes_and_a_title(read):
    book = book_of(
        Notes=[["Read me"]], Data=[["Refunds"], [], [None, "ID", "Value"], [None, 1, "a"], [None, 2]]
    )
    book["Data"].merge_cells("A1:C1")
    book["Data"].merge_cells("C4:C5")
    assert read(book) == ["a", "a"]


def test_two_likely_sheets_need_a_choice(read):
    book = book_of(Old=[["id", "value"], [1, "a"]], New=[["id", "value"], [1, "b"]])
    with pytest.raises(SuiteError, match=r"'Old' and 'New'.*sheet ="):
        read(book)
    with pytest.raises(SuiteError, match="no sheet 'Newer'"):
        read(book, sheet="Newer")
    assert read(book, sheet="new") == ["b"]


def test_a_formula_gives_its_saved_result(read):
    book = book_of(Data=[["id", "value"], [1, "=1+1"]])
    assert read(book, b"><f>1+1</f><v>2</v>") == ["2"]
    assert read(book, b' t="str"><f>1+1</f><v></v>') == [""]
    for unsaved in (None, b"><f>1+1</f><v>0</v>"):
        with pytest.raises(SuiteError, match=r"cell B2: the formula '=1\+1' has no saved result"):
            read(book, unsaved)


@pytest.mark.parametrize(
    ("value", "message"), [("#REF!", "spreadsheet error"), (4.11111111111111e15, "15 digits")]
)
def test_lost_values_get_a_message(read, value, message):
    with pytest.raises(SuiteError, match=f"sheet 'Data', cell B2: .*{message}"):
        read(book_of(Data=[["id", "value"], [1, value]]))


def test_a_value_merged_across_columns_gets_a_message(read):
    book = book_of(Data=[["id", "value"], ["Hard cases"], [1, "a"]])
    book["Data"].merge_cells("A2:B2")
    with pytest.raises(SuiteError, match="A2:B2: 'Hard cases' is merged"):
        read(book)


@pytest.mark.parametrize("content", [b"PK\x03\x04 cut off", b"\xd0\xcf\x11\xe0"])
def test_other_files_get_a_message(tmp_path, content):
    (tmp_path / "cases.xlsx").write_bytes(content)
    with pytest.raises(SuiteError, match=r"Save it (again )?as \.xlsx"):
        read_table(tmp_path / "cases.xlsx")
