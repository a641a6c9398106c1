import ast
import re

import pytest

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files import text
from pytest_sopbench.files.structured import read_json, read_toml
from pytest_sopbench.files.text import Decoder, read_prose, read_text

PROCEDURE = "1. Ask José Müller – “it’s over £5 or 6 €?”\n2. Größe: 3 m², 20 °C. Ação, déjà, ¿qué?\n"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_any_encoding_and_line_end(saved, encoding):
    for end in ("\n", "\r\n", "\r", "\r\r\n"):
        assert read_text(saved(PROCEDURE.replace("\n", end).encode(encoding))) == PROCEDURE


def test_invisible_space_does_not_change_a_procedure(saved):
    assert read_prose(saved("\n1.\u00a0Ask. \n  \n   - Wait.\n\n")) == "1. Ask.\n\n   - Wait."


def test_text_from_an_older_mac(saved):
    assert read_text(saved("José Müller".encode("mac_roman"))) == "José Müller"


def test_accents_are_composed_and_nothing_else(saved):
    assert read_text(saved("Jose\u0301 \uf900 \u212b")) == "Jos\u00e9 \uf900 \u212b"


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Иван Петров", "cp1251"), ("Łukasz Wałęsa", "cp1250"), ("山田太郎", "cp932"), ("张伟退款", "gbk")],
)
def test_other_code_pages_get_a_note_until_one_is_named(saved, name, encoding):
    path = saved(f"name\n{name}\n".encode(encoding))
    guessing, told = Decoder(), Decoder(encoding)
    guessed = read_text(path, guessing)
    assert guessing.notes[path].startswith("file is not Unicode")
    assert ast.literal_eval(re.search("with (.*) in it", guessing.notes[path])[1]) in guessed
    assert read_text(path, told) == f"name\n{name}\n"
    assert told.notes == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("named", [None, "cp1251"])
def test_unicode_stays_unicode_and_gets_no_note(saved, encoding, named):
    decoder = Decoder(named)
    assert read_text(saved(PROCEDURE.encode(encoding)), decoder) == PROCEDURE
    assert decoder.notes == {}


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("it’s", "cp1252"), ("Škoda", "cp1252"), ("È vero", "cp1252"), ("Málaga", "mac_roman")],
)
@pytest.mark.parametrize("rows", [0, 30_000])
def test_one_western_word_is_read_as_recordings_hold_it(saved, word, encoding, rows):
    content = "id,name,decision\n" + "2,Bob,deny\n" * rows + f"1,{word},approve\n"
    assert read_text(saved(content.encode(encoding))) == content


def test_a_wrong_code_page_gets_a_message(saved):
    with pytest.raises(SuiteError, match=r"line 2: .* is not shift_jis text.*encoding ="):
        read_text(saved("name\nJosé\n".encode("cp1252")), Decoder("shift_jis"))


def test_mixed_encodings_are_not_garbled(saved):
    with pytest.raises(SuiteError, match="line 2"):
        read_text(saved("José\n".encode() + "José\n".encode("cp1252")))


def test_files_that_cannot_be_read(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 1 << 20)
    for path, cause in [
        (tmp_path / "absent", "does not exist"),
        (tmp_path, "is not a file"),
        (saved(b"%PDF-1.7", "pdf"), "not plain text"),
        (saved(b"x" * (2 << 20), "big"), "the limit is 1 MB"),
    ]:
        with pytest.raises(SuiteError, match=cause):
            read_text(path)


def test_settings_saved_on_windows(saved):
    assert read_toml(saved('id = "Größe"\r\n'.encode("utf-16"))) == {"id": "Größe"}
    assert read_json(saved('{"a":\r\n["é"]}'.encode("utf-8-sig"))) == {"a": ["é"]}


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_toml, "a = 1\nid = “order”", "not valid TOML.*line 2, column 6"),
        (read_toml, 'cases = "C:\\Users\\cases.csv"', "not valid TOML.*line 1"),
        (read_toml, 'cases = "data\\new.csv"', "line 1.*single quotes"),
        (read_toml, "id = order", "Invalid value.*line 1, column 6"),
        (read_toml, "min_tsr = 0,9", "not valid TOML.*line 1, column 12"),
        (read_toml, "id\u00a0= 1", "not valid TOML.*line 1, column 3"),
        (read_toml, "a = " + "[" * 150 + "]" * 150, "100 levels"),
        (read_toml, "a = " + "[" * 5000, "100 levels"),
        (read_json, '{\n"a": 1,\n}', "line [23]: not valid JSON"),
        (read_json, "{'a': 1}", "double quotes"),
        (read_json, '{"a": 1, "a": 2}', "'a' two values"),
        (read_json, "{}\n{}", "line 2: a second"),
        (read_json, " ", "is empty"),
        (read_json, "[" * 101 + "]" * 101, "100 levels"),
        (read_json, "[" * 100_000, "100 levels"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_faults_name_the_place(saved, read, content, message):
    with pytest.raises(SuiteError, match=message):
        read(saved(content))
