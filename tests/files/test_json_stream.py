import gzip
import json

import pytest

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.files import json_stream

VALUES = [{"id": 1, "text": "café\u2028 ]"}, {"id": 2, "list": [{"a": 1}]}, {"id": 3}]
LINES = "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in VALUES)


@pytest.fixture(params=[7, 1 << 18], ids=["small chunks", "one chunk"])
def read(request, tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "_CHUNK", request.param)

    def read(content):
        path = tmp_path / "log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(json_stream.read_records(path, lambda value: "part" in str(value)))

    return read


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.rstrip(),
        LINES.replace("\n", "\r\n\r\n"),
        LINES.replace("\n", "\r"),
        LINES.replace("\n", "\n\ufeff"),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        gzip.compress(LINES.encode(), mtime=0),
        json.dumps(VALUES),
        json.dumps(VALUES, indent=2),
        "".join(json.dumps(value, indent=2) for value in VALUES),
    ],
    ids=range(11),
)
def test_however_it_was_saved(read, content):
    assert [record.value for record in read(content)] == VALUES


def test_a_list_of_parts_is_one_record(read):
    assert [record.value for record in read('["part", 1]\n["part"]')] == [["part", 1], ["part"]]


@pytest.mark.parametrize(
    "bad",
    [b"oops", b'{"id": [', b'{"id": "cut', b'[{"part": 1}, {"pa', b'[{"pa', b'{"a": "\xe9"}', b"[" * 5000],
)
def test_a_bad_line_costs_only_itself(read, bad):
    records = read(b'{"id": 1}\n\n' + bad + b"\n" + bad + b'\n{"id": 2}\n{"id": 3}\n')
    found = [(record.line, record.value, bool(record.fault)) for record in records]
    assert found[1:3] == [(3, None, True), (4, None, True)]
    assert found[3:] == [(5, {"id": 2}, False), (6, {"id": 3}, False)]


@pytest.mark.parametrize("indent", [0, 2])
def test_a_bad_item_of_a_list_costs_only_itself(read, indent):
    items = ",\n".join(" " * indent + json.dumps(value) for value in VALUES).replace('"id": 3', '"id": x')
    assert [record.value for record in read(f"[\n{items}\n]\n")] == [*VALUES[:2], None]


@pytest.mark.parametrize(
    "content", [json.dumps(VALUES)[:-1], gzip.compress(LINES.encode(), mtime=0)[:-9]], ids=[1, 2]
)
def test_a_file_that_was_cut_off_says_so(read, content):
    assert read(content)[-1].fault


def test_a_missing_file(tmp_path):
    with pytest.raises(SopError, match="cannot be read"):
        next(json_stream.read_records(tmp_path / "absent", bool))
