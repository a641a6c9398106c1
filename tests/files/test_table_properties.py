import csv
import io
import json
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.table import read_table

NAMES = ("order_id", "message", "decision")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)
prose = st.text("abé山 ,;|\t\n\"'\\", max_size=12).map(str.strip)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cases")


def written(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def cells_of(path, **settings):
    return [[row.cells[name] for name in NAMES] for row in read_table(path, NAMES, **settings).rows]


@seeded
@given(
    pairs=st.lists(st.tuples(prose, prose), max_size=4),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    above=st.sampled_from([[], [["Refunds; March, 2024"], []], [["Exported", "today"]]]),
    spell=st.sampled_from([str, str.upper, lambda name: name.replace("_", " ").title()]),
)
def test_saving_changes_nothing(folder, pairs, separator, quoting, end, encoding, above, spell):
    rows = [[f"{number:05}", *pair] for number, pair in enumerate(pairs)]
    text = written(
        [*above, map(spell, NAMES), *rows], delimiter=separator, quoting=quoting, lineterminator="\n"
    )
    (folder / "c.csv").write_bytes(text.replace("\n", end).encode(encoding))
    assert cells_of(folder / "c.csv") == rows


@seeded
@given(
    cases=st.lists(
        st.tuples(st.decimals(-(10**8), 10**8, places=2), st.dates(date(1950, 1, 1), date(2060, 1, 1))),
        min_size=1,
        max_size=4,
    ),
    order=st.sampled_from(["dmy", "mdy"]),
    declared=st.booleans(),
)
def test_local_notation_is_read_right_or_asked_about(folder, cases, order, declared):
    layout, marks = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y"}[order], str.maketrans(",.", ".,")
    rows = [["x", f"{amount:,}".translate(marks), day.strftime(layout)] for amount, day in cases]
    (folder / "c.csv").write_text(written([NAMES, *rows], delimiter=";"))
    if declared or any(day.day > 12 for _, day in cases) or all(day.day == day.month for _, day in cases):
        expected = [["x", str(amount), str(day)] for amount, day in cases]
        assert cells_of(folder / "c.csv", dates=order if declared else None) == expected
    else:
        with pytest.raises(SuiteError, match="dates ="):
            cells_of(folder / "c.csv")


@seeded
@given(
    st.lists(
        st.lists(st.none() | st.integers() | prose | st.lists(prose, max_size=2), min_size=3, max_size=3),
        min_size=1,
        max_size=3,
    )
)
def test_json_lines_keep_their_values(folder, rows):
    (folder / "c.jsonl").write_text("\n".join(json.dumps(dict(zip(NAMES, row, strict=True))) for row in rows))
    assert cells_of(folder / "c.jsonl") == rows


PIECES = [
    *(bytes([byte]) for byte in b',;\t"\n\r {}[]:\x00\xff\xe9a1'),
    b"1,5",
    b"1/2/2024",
    b"Total",
    b"sep=;",
]


@settings(seeded, max_examples=200)
@given(
    st.lists(st.sampled_from(PIECES), max_size=25),
    st.sampled_from(["csv", "json"]),
    st.sampled_from([(), ("a",)]),
)
def test_any_bytes_give_a_table_or_a_message(folder, pieces, suffix, needed):
    path = folder / f"noise.{suffix}"
    path.write_bytes(b"".join(pieces))
    try:
        table = read_table(path, needed)
    except SuiteError as error:
        message = str(error)
    else:
        assert all(tuple(row.cells) == table.columns for row in table.rows)
        return
    assert message.startswith(str(path))
