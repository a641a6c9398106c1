import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files import delimited
from pytest_sopbench.files.table import read_table

NEEDED = ("order_id", "decision")
CLEAN = [
    {"order_id": "02134", "amount": "12.5", "decision": "None"},
    {"order_id": "B", "amount": "3", "decision": ""},
]
BODY = "order_id,amount,decision\n02134,12.5,None\nB,3,\n"


@pytest.fixture
def read(tmp_path):
    def read(content, columns=(), name="cases.csv", **settings):
        (tmp_path / name).write_bytes(content.encode())
        return [row.cells for row in read_table(tmp_path / name, columns, **settings).rows]

    return read


@pytest.mark.parametrize("needed", [NEEDED, ()])
@pytest.mark.parametrize(
    "content",
    [
        BODY,
        "sep=,\n" + BODY,
        "Refunds, March\n\n" + BODY,
        "Refunds,,\n,,\nExported,today,\n" + BODY,
        f"```csv\n{BODY}```\n",
        BODY + "  \n,,\n# checked\norder_id,amount,decision\n",
        BODY + "Total,15.5,\n",
        BODY.replace(",", ", "),
        BODY.replace("\n", ",\n"),
        BODY.replace("02134", '"02134" '),
        BODY.replace(",", "|"),
        BODY.replace(",", "\t").replace("\t\n", "\n"),
        BODY.replace(",", ";").replace(".", ","),
        BODY.replace(",", "\t").replace(".", ","),
        "sep=;\nRefunds;;\n" + BODY.replace(",", ";").replace(".", ","),
    ],
)
def test_ways_of_saving_give_the_clean_table(read, content, needed):
    settings = {"decimal": ","} if "\t12,5" in content else {}
    assert read(content, needed, **settings) == CLEAN


def test_needed_headings_are_renamed_and_others_kept(read):
    assert read(",Order ID, Total Due ,DECISION\n0,1,2,3\n", NEEDED) == [
        {"": "0", "order_id": "1", "Total Due": "2", "decision": "3"}
    ]


def test_a_place_is_the_line_where_the_row_starts(tmp_path):
    (tmp_path / "c.csv").write_text('Title\na,b\n1,"x\ny"\n\n2,z\n')
    assert [row.place for row in read_table(tmp_path / "c.csv").rows] == ["line 3", "line 6"]


def test_a_case_called_sum_is_no_row_of_totals(read):
    assert [row["op"] for row in read("op,a,b,result\nproduct,2,3,6\nsum,2,3,5\n")] == ["product", "sum"]


def test_a_short_year_of_birth_is_in_the_past(read):
    assert read("n;Date of birth\nx;3/20/35\n") == [{"n": "x", "Date of birth": "1935-03-20"}]


def test_a_comma_file_is_never_rewritten(read):
    cells = {"a": "1,5", "b": "01/02/2024", "c": "TRUE", "d": "1.234", "e": "12.0"}
    assert read('a,b,c,d,e\n"1,5",01/02/2024,TRUE,1.234,12.0\n') == [cells]


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("1.234,50|1.234|n/a", "1234.50|1234|n/a"),
        ("1\u00a0234,5|−7,25|(3,10)|2,5-", "1234.5|-7.25|-3.10|-2.5"),
        ("12,50 €|7,5%|0,125|1,234", "12.50 €|7.5%|0.125|1.234"),
        ("1.234|12.5", "1.234|12.5"),
        ("1'234.50|1,234.5", "1234.50|1234.5"),
        ("25/03/2024|02/01/2024 1:05 PM", "2024-03-25|2024-01-02 13:05"),
        ("3/25/24|1/2/24", "2024-03-25|2024-01-02"),
        ("02.01.2024|03.01.2024", "2024-01-02|2024-01-03"),
        ("2 Jan 2024|Mar 5, 2024|05-Mar-24|2024/1/2", "2024-01-02|2024-03-05|2024-03-05|2024-01-02"),
        ("１２．５|3", "12.5|3"),
        ("WAHR|FALSCH", "true|false"),
    ],
)
def test_a_semicolon_file_loses_its_local_notation(read, written, plain):
    rows = read("n;value\n" + "".join(f"x;{cell}\n" for cell in written.split("|")))
    assert [row["value"] for row in rows] == plain.split("|")


@pytest.mark.parametrize(
    "written",
    [
        "1,2|1,2,3",
        "pay 1,5 now|1,5|call me on 01/02/2024",
        "192.168.100.200",
        "555 123 456",
        "1.2.24",
        "007,5",
        "3.10",
    ],
)
def test_prose_and_codes_are_spared(read, written):
    rows = read("amount;value\n" + "".join(f"1,50;{cell}\n" for cell in written.split("|")))
    assert [row["value"] for row in rows] == written.split("|")


def test_columns_of_codes_are_spared(read):
    rows = read("Order ID;taken;amount\n1.234;1,2;1,2\n", verbatim=["taken"])
    assert rows == [{"Order ID": "1.234", "taken": "1,2", "amount": "1.2"}]


def test_settings_decide_what_is_ambiguous(read):
    content = 'a,b\n"1,234",01/02/2024\n'
    assert read(content, decimal=",", dates="dmy") == [{"a": "1.234", "b": "2024-02-01"}]
    assert read(content, decimal=".", dates="mdy") == [{"a": "1234", "b": "2024-01-02"}]
    with pytest.raises(SuiteError, match="'13/02/2024' is no date under"):
        read("a\n13/02/2024\n", dates="mdy")
    with pytest.raises(SuiteError, match='write "dmy" or "mdy"'):
        read(content, dates="uk")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "order_id;decision\nA;1.234\n",
            r"line 2, column 'decision': '1.234' could be 1234 or 1.234.*decimal =",
        ),
        ("order_id;decision\nA;01/02/2024\n", "line 2.*2024-02-01 or 2024-01-02.*dates ="),
        ("order_id;decision\nA;25/02/55\n", "1955 or 2055"),
        ("order_id\tdecision\nA\t1,2\n", "one number or a list"),
        ("order_id;decision;Due date\nA;b;45293\n", "count of days"),
        ("order_id,decision\n1.23457E+11,a\n", "line 2.*cut short.*as Text"),
        ("order_id,decison\nA,b\n", "no column 'decision'.*'order_id', 'decison'.*nearest is 'decison'"),
        ("order_id,decision,decision\nA,b,c\n", "2 columns are headed"),
        ("order_id,Decision,DECISION\nA,b,c\n", "both 'Decision' and 'DECISION'"),
        ("order_id,decision\nA,yes, please\n", "line 2.*3 cells under 2"),
        ("order_id,note,decision\nA,b,\nB,b,c\nC,so, no,\n", "line 4.*4 cells under 3"),
        ("order_id,note,decision\nA,b,c\nB,b", "line 3.*before the column 'decision'"),
        ('order_id,decision\nA,"yes\nB,no\n', "line 2: a quote"),
        ("order_id,amount,decision\n,USD,\nA,1,b\n", "row of units"),
        (BODY + "Total,99,\n", "line 4.*row of totals"),
        ("\n", "is empty"),
    ],
)
def test_what_is_ambiguous_gets_a_message(read, content, message):
    with pytest.raises(SuiteError, match=message):
        read(content, NEEDED)


def test_long_cells_are_read_up_to_the_limit(read, monkeypatch):
    before, content = csv.field_size_limit(), "a,b\n1," + "x" * 300_000
    assert len(read(content)[0]["b"]) == 300_000
    monkeypatch.setattr(delimited, "MAX_CELL_CHARACTERS", 250_000)
    with pytest.raises(SuiteError, match="line 2: a cell holds more than 250,000"):
        read(content)
    assert csv.field_size_limit() == before


@pytest.mark.parametrize("name", ["cases.json", "cases.JSONL"])
@pytest.mark.parametrize("layout", ["[%s,\n%s]", "%s\n\n%s\n", "%s%s", '{"version": 1, "cases": [%s, %s]}'])
def test_json_keeps_its_values(read, name, layout):
    content = layout % ('{"Order ID": 1, "decision": null, "items": [1.5]}', '{"order_id": " a\u2028b"}')
    assert read(content, NEEDED, name) == [
        {"order_id": 1, "decision": None, "items": [1.5]},
        {"order_id": " a\u2028b", "decision": "", "items": ""},
    ]


def test_one_json_case_is_not_taken_for_a_list_of_cases(read):
    assert read('{"id": 1, "items": [{"id": 2}]}', ["id"], "c.jsonl") == [{"id": 1, "items": [{"id": 2}]}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"order_id": 1, "decision": 2}\n\n{"order_id": }\n', "line 3: not valid JSON"),
        ("[3]", "item 1: 3 is not an object"),
        ('[{"order_id": 1}]', "no column 'decision'"),
        ('{"order_id": {"0": 1}, "decision": {"0": 2}}', 'orient="records"'),
    ],
)
def test_json_faults(read, content, message):
    with pytest.raises(SuiteError, match=message):
        read(content, NEEDED, "cases.json")


def test_a_clean_file_needs_no_heavy_import(tmp_path):
    (tmp_path / "c.csv").write_text(BODY)
    script = (
        "import pathlib, sys; from pytest_sopbench.files.table import read_table;"
        "read_table(pathlib.Path(sys.argv[1])); assert 'openpyxl' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "c.csv"], check=True)


@pytest.mark.skipif("SOPBENCH_AMAZON_CHECKOUT" not in os.environ, reason="needs SOPBENCH_AMAZON_CHECKOUT")
def test_amazons_files_read_as_plain_csv_reads_them():
    paths = list(Path(os.environ["SOPBENCH_AMAZON_CHECKOUT"]).rglob("test_set_with_outputs.csv"))
    assert paths
    for path in paths:
        with path.open(newline="", encoding="utf-8") as file:
            assert [row.cells for row in read_table(path).rows] == list(csv.DictReader(file))


HEAD, ROWS = "order_id,amount,decision\n", "A1,5,approve\nA2,7,deny\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD + ROWS + "\nAmounts are in euros,,\n", "line 5.*looks like a note"),
        (HEAD + ROWS + ",*net,\n", "line 4.*looks like a note"),
        (HEAD + ROWS + "Source:,ledger,\n", "line 4.*looks like a note"),
        (HEAD + "Orders from last March,,\n" + ROWS, "line 2.*looks like a note"),
        (HEAD + "(id),(EUR),(approve / deny)\n" + ROWS, "line 2.*row of units"),
        (HEAD + "[-],[m2],\n" + ROWS, "line 2.*row of units"),
        (HEAD + "Unit,(EUR),\n" + ROWS, "line 2.*row of units"),
        (HEAD + 'A1,"5,approve\nA2,7,deny\n\nA3,9",deny\n', "line 2: the quote before '5' joins 3 rows"),
        (HEAD + '1,"5,approve\n2,9",deny\n3,1,approve\n', "line 2: the quote before '5' joins 2 rows"),
        (HEAD + 'A1,5,"approve\nA2,7,deny\nA3,9,deny"\n', "joins 3 rows"),
    ],
)
def test_what_is_no_case_gets_a_message(read, content, message):
    with pytest.raises(SuiteError, match=message):
        read(content, NEEDED)


@pytest.mark.parametrize(
    "rows",
    [
        [["A1", "5", "deny"], ["A2", "", ""]],
        [["I want my money back", "5", "deny"], ["What a nice day", "", ""]],
        [["#1001", "5", "deny"], ["#1002", "", ""]],
        [["(none)", "5", "deny"], ["A2", "7", "deny"]],
        [["[a]", "", "[b]"], ["[c]", "", "[d]"]],
        [["A1", "Hello, you\nBye, now", "deny"], ["A2", "7", "deny"]],
        [["1", "size,count\n5,2", "deny"], ["2", "7", "deny"]],
    ],
)
def test_cases_that_only_resemble_those_are_kept(read, rows):
    content = HEAD + "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)
    assert [list(row.values()) for row in read(content, NEEDED)] == rows


def test_an_attached_table_keeps_its_notes(read):
    assert len(read(HEAD + ROWS + "Amounts are in euros,,\n")) == 3
