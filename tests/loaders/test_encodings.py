import pytest

from pytest_sopbench.cli import main
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.loaders.native import load_native

NAME = "Jiří Dvořák"
CASES = f"name,amount,decision\n{NAME},5,yes\nBob,50,no\n"


def suite_in(folder, settings="", **files):
    files = {"suite_toml": f'inputs = ["name"]\noutputs = ["decision"]\n{settings}', **files}
    for name, text in {"sop_md": "1. Decide.", "cases_csv": CASES, **files}.items():
        path = folder / name.replace("__", "/").replace("_", ".")
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode("cp1250"))
    return folder / "suite.toml"


def test_a_guess_is_noted_with_a_word(tmp_path):
    (note,) = load_native(suite_in(tmp_path)).notes
    assert note.startswith("cases.csv is not Unicode, and was read as cp1252, with 'Jiøí' in it.")
    assert 'encoding = "cp1250"' in note


def test_encoding_settles_every_text_file(tmp_path):
    settings = f'encoding = "cp1250"\ninstruction = "{NAME}"\nprocedures = "more"'
    path = suite_in(tmp_path, settings, sop_md=NAME, more__vip_md=NAME, state_json=f'{{"a": "{NAME}"}}')
    suite = load_native(path)
    assert suite.cases[0].inputs == {"name": NAME}
    assert suite.sop == NAME
    assert suite.instruction == NAME
    assert suite.procedures == {"vip": NAME}
    assert suite.tools(suite.cases[0]).context.state == {"a": NAME}
    assert suite.notes == ()


@pytest.mark.parametrize("name", ["cp9999", "hex", "utf-16", ""])
def test_what_is_no_code_page_is_refused(tmp_path, name):
    with pytest.raises(SuiteError, match=f"suite.toml, encoding: '{name}' is not a code page"):
        load_native(suite_in(tmp_path, f'encoding = "{name}"'))


def test_init_takes_the_encoding_and_check_shows_a_guess(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    suite_in(tmp_path, sop_md=f"1. Ask {NAME}.")
    assert main(["init", "told", "sop.md", "cases.csv", "--encoding", "cp1250"]) == 0
    assert "not Unicode" not in capsys.readouterr().out
    suite = load_native(tmp_path / "told/suite.toml")
    assert suite.sop == f"1. Ask {NAME}."
    assert suite.cases[0].data["name"] == NAME
    assert main(["init", "guessed", "sop.md", "cases.csv"]) == 0
    assert "--encoding" in capsys.readouterr().out
    main(["check", "guessed"])
    assert "Jiøí" in capsys.readouterr().out
