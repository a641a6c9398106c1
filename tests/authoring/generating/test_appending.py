"""What becomes of the case file."""

import csv
import io
import json
import zipfile
from datetime import date

import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.chart import BarChart, Reference

NARROW = "amount = {min = 137.49, max = 137.52}\n"
KEYS = 'id = "id"\ninputs = ["amount"]\noutputs = ["decision"]\n'
NO_ID = 'inputs = ["name", "amount"]\noutputs = ["decision"]\n'
OLD = {"id": "A1", "amount": 137.5, "decision": "approve"}
NEW = {"id": "A2", "amount": 137.51, "decision": "escalate"}


@pytest.mark.parametrize(
    ("old", "added", "encoding"),
    [
        ("id,amount,decision\nA1,137.5,approve", "\nA2,137.51,escalate\n", "utf-8"),
        ("\ufeffID,,Amount,Decision\r\nA1,,137.5,approve\r\n", "A2,,137.51,escalate\r\n", "utf-8"),
        ("Fälle\r\n\r\nid;amount;decision\r\nÄ1;137,50;approve\r\n", "Ä2;137,51;escalate\r\n", "cp1252"),
        ("sep=;\nid;amount;decision\nA1;137.50;approve\n", "A2;137.51;escalate\n", "utf-8"),
        ("\ufeffid\tamount\tdecision\r\né1\t137.5\tapprove\r\n", "é2\t137.51\tescalate\r\n", "utf-16-le"),
        ("id|amount|decision\rA1|137.5|approve\r", "A2|137.51|escalate\r", "utf-16-be"),
        ('"id","amount","decision"\n"A1","137.5","approve"\n', '"A2","137.51","escalate"\n', "utf-8"),
    ],
)
def test_delimited_text_keeps_its_bytes_and_its_manner(folder, old, added, encoding):
    folder.make(NARROW, cases_csv=old.encode(encoding)).settle()
    assert folder.files()["cases.csv"] == (old + added).encode(encoding)


@pytest.mark.parametrize(
    "write",
    [
        json.dumps,
        lambda rows: json.dumps(rows, indent=4).replace("\n", "\r\n"),
        lambda rows: json.dumps({"a": "[{", "b": {"c": []}, "tags": ["x"], "cases": rows, "z": 1}, indent=2),
        lambda rows: "".join(json.dumps(row) + "\n" for row in rows),
        lambda rows: "".join(json.dumps({k.title(): str(v) for k, v in r.items()}) + "\n" for r in rows),
    ],
)
def test_json_looks_as_if_its_writer_had_added_the_case(folder, write):
    folder.make(NARROW, cases_json=write([OLD]).encode()).settle()
    assert folder.files()["cases.json"].decode().replace("},{", "}, {") == write([OLD, NEW])


@pytest.mark.parametrize("name", ["cases.tsv", "cases.json", "cases.jsonl", "cases.xlsx", "data/new.csv"])
def test_a_file_that_is_named_and_missing_is_made(folder, name):
    folder.make(NARROW, keys=f'{KEYS}cases = "{name}"').settle()
    assert sorted(float(amount) for (amount,) in folder.rows("amount")) == [137.5, 137.51]


@pytest.mark.parametrize(
    ("name", "content"), [("cases_csv", ""), ("cases_json", "[]"), ("cases_jsonl", "\n")]
)
def test_an_empty_file_is_filled(folder, name, content):
    folder.make(NARROW, **{name: content.encode()}).settle()
    assert len(folder.cases()) == 2


def workbook(*more_rows):
    book, saved = Workbook(), io.BytesIO()
    book.active["A1"] = "=1+1"
    sheet = book.create_sheet("March")
    for row in (["Claims"], ["ID", None, "Amount", "Day", "Note", "Decision"]):
        sheet.append(row)
    for row in (["A1", None, 137.5, date(2025, 3, 1), "x", "approve"], *more_rows):
        sheet.append(row)
    sheet["C3"].number_format = sheet["C4"].number_format = sheet["C9"].number_format = "0.00"
    chart = BarChart()
    chart.add_data(Reference(sheet, 3, 3, 3, 3))
    sheet.add_chart(chart, "H1")
    book.save(saved)
    return saved.getvalue()


def test_a_workbook_keeps_all_else_and_gains_no_formula(folder):
    old = workbook()
    folder.make(NARROW + 'note = "=SUM(A1) <&>"', cases_xlsx=old).settle()
    before, after = (zipfile.ZipFile(io.BytesIO(data)) for data in (old, folder.files()["cases.xlsx"]))
    assert after.namelist() == before.namelist()
    assert [n for n in before.namelist() if before.read(n) != after.read(n)] == ["xl/worksheets/sheet2.xml"]
    name, _, amount, day, note, decision = load_workbook(folder.path / "cases.xlsx")["March"][4]
    assert name.value == "A2"
    assert amount.value == 137.51
    assert amount.number_format == "0.00"
    assert decision.value == "escalate"
    assert day.value.date() == date(2025, 3, 1)
    assert note.value == "=SUM(A1) <&>"
    assert note.data_type == "s"


@pytest.mark.parametrize("text", ["=1+1", "+SUM(A1)", "-2+3", "@x", "a;=1"])
def test_text_is_no_formula_in_a_csv_file_and_reads_back_unchanged(folder, text):
    folder.make(f'{NARROW}note = "{text}"\ndebt = -1.5').settle()
    written = folder.files()["cases.csv"].decode()
    row = next(csv.DictReader(io.StringIO(written)))
    assert row["note"][0] not in "=+-@"
    assert f'{text}"' in written
    assert row["debt"] == "-1.5"
    assert set(folder.rows("note")) == {(text,)}


@pytest.mark.parametrize(
    ("files", "note", "cause"),
    [
        ({"cases_csv": "id,amount,note,decision\nA1,5,x,approve\nTotal,5,,\n"}, "x", "row of totals"),
        ({"cases_xlsx": workbook(["Total", None, 137.5])}, "x", "row of totals"),
        (
            {"cases_csv": "id,amount,note,decision\nA1,5,café,approve\n".encode("cp1252")},
            "日",
            "cp1252 has no",
        ),
        ({"cases_csv": "id;amount;note;decision\nA1;5,5;;approve\n"}, "25.03.2024", "would be read as"),
    ],
)
def test_nothing_is_written_where_something_would_be_lost(folder, files, note, cause):
    said = folder.make(f'{NARROW}note = "{note}"', **files).refuses()
    assert cause in said
    assert "Nothing was written" in said


@pytest.mark.parametrize(
    ("values", "old", "ids"),
    [
        ("", "N-1,1,approve\nN-2,1,approve", ["N-1", "N-2", "N-3", "N-4"]),
        ('name = ["Ann", "Bo", "Cy", "Di"]', "Ann,1,approve\nBo,1,approve", ["Ann", "Bo", "Cy", "Di"]),
        ('name = ["Ann"]', "Ann,1,approve\nAnn,2,approve", ["1", "2", "137.50", "137.51"]),
    ],
)
def test_derived_ids_stay(folder, values, old, ids):
    folder.make(NARROW + values, keys=NO_ID, cases_csv=f"name,amount,decision\n{old}\n").settle()
    now = [case.id for case in folder.cases()]
    assert now[:2] == ids[:2]
    assert sorted(now) == sorted(ids)


def test_a_case_that_would_change_the_ids_is_left_out_and_reported(folder):
    old = "name,amount,decision\nAnn,1,approve\nBo,1,approve\n"
    said = folder.make(NARROW + 'name = ["Ann"]', keys=NO_ID, cases_csv=old).settle()
    assert folder.files()["cases.csv"].decode() == old
    assert "clause 3: it repeats another case's name, which would change the ids" in said


def test_ids_that_are_dates_are_not_counted_on(folder):
    old = "name,amount,decision\n2025-03-30,1,approve\n2025-03-31,1,approve\n"
    assert (
        "each new case needs a value of its own" in folder.make(NARROW, keys=NO_ID, cases_csv=old).refuses()
    )


def test_rows_are_added_in_the_named_code_page(folder):
    old = "id,amount,decision\nŘ1,137.5,approve\n"
    folder.make(NARROW, cases_csv=old.encode("cp1250"), keys=f'{KEYS}encoding = "cp1250"\n').settle()
    assert folder.files()["cases.csv"].decode("cp1250") == f"{old}Ř2,137.51,escalate\n"
