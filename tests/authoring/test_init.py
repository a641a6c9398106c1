import tomllib
from pathlib import Path

import docx
import openpyxl
import pytest

from pytest_sopbench.authoring.linting import Review, review
from pytest_sopbench.cli import main
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.loaders.native import load_native

CASES = "id,amount,decision\nA1,5,approve\nA2,500,deny\n"


@pytest.fixture(autouse=True)
def _repository(pytester):
    Path(".git").mkdir()
    Path("sop.md").write_text("1. Decide.\n")
    Path("cases.csv").write_text(CASES)


def settings(folder="s"):
    return tomllib.loads(Path(folder, "suite.toml").read_text())


def tree():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    "config", ["", "[pytest]\n", "[pytest]\ntestpaths = tests\n", "[pytest]\ntestpaths = x\n"]
)
def test_the_sample_passes_beside_the_projects_own_tests(pytester, config):
    pytester.makepyfile(**{"tests/test_own": "def test_own(): pass"})
    if config:
        Path("tox.ini").write_text(config)
    assert main(["init", "sops/my claims"]) == 0
    result = pytester.runpytest("--sop-agent=reference")
    result.assert_outcomes(passed=21)
    result.stdout.fnmatch_lines(["*ok, needs 80%*"])


def test_the_sample_has_no_fault():
    main(["init", "s"])
    assert review(load_native(Path("s/suite.toml").resolve())) == Review(())


def test_a_word_file_and_an_untidy_workbook_make_a_gated_suite(pytester, capsys):
    document = docx.Document()
    for step in ("Deny over 100.", "Else approve."):
        document.add_paragraph(step, "List Number")
    document.save("Our SOP.docx")
    book = openpyxl.Workbook()
    rows = [[f"{n:03}", 40.5 * n, "Deny " if n > 2 else "approve", "see step 1"] for n in range(1, 6)]
    for row in (["Claims, Q3"], [], ["Claim No ", "Net Amount", "Expected Decision", "Notes"], *rows):
        book.active.append(row)
    book.save("Q3.xlsx")
    assert main(["init", "s", "--min-tsr=80%", "Q3.xlsx", "Our SOP.docx"]) == 0
    assert "expected_decision  (guessed)" in capsys.readouterr().out
    suite = load_native(Path("s/suite.toml"))
    assert suite.sop == "1. Deny over 100.\n\n2. Else approve."
    assert suite.cases[0].inputs == {"claim_no": "001", "net_amount": "40.5"}
    pytester.makepyfile(
        agents="""
        def right(task):
            return {"expected_decision": "deny" if float(task.inputs["net_amount"]) > 100 else "approve"}
        lazy = lambda task: {"expected_decision": "deny"}
        """
    )
    assert pytester.runpytest("--sop-agent=agents:right").ret == 0
    assert pytester.runpytest("--sop-agent=agents:lazy").ret == 1


@pytest.mark.parametrize(
    ("headings", "id_column", "inputs", "outputs"),
    [
        ("order_id,reason,decision,refund", "order_id", "order_id reason", "decision refund"),
        ("Ticket,Customer Notes,Queue,Comment", "ticket", "ticket customer_notes", "queue"),
        ("text,label,channel,age,size", None, "text channel age size", "label"),
        ("no,test_result,a,b,verdict,Reason", "no", "no test_result a b", "verdict"),
        (
            "amount,expected_a,expected_b,expected_c,expected_d",
            None,
            "amount",
            " ".join(f"expected_{x}" for x in "abcd"),
        ),
    ],
)
def test_guesses(headings, id_column, inputs, outputs):
    rows = (",".join([word] * len(headings.split(","))) for word in ("one", "two"))
    Path("cases.csv").write_text("\n".join([headings, *rows]))
    assert main(["init", "s", "sop.md", "cases.csv"]) == 0
    found = settings()
    assert found.get("id") == id_column
    assert found["inputs"] == inputs.split()
    assert found["outputs"] == outputs.split()


def test_what_is_given_is_not_guessed(capsys):
    options = "--procedure sop.md --cases cases.csv --id id --inputs id,decision --outputs Amount"
    assert main(["init", "s", *options.split()]) == 0
    assert settings()["inputs"] == ["id", "decision"]
    assert settings()["outputs"] == ["Amount"]
    assert "guess" not in capsys.readouterr().out


def test_cases_without_an_answer_are_pointed_out(capsys):
    Path("cases.csv").write_text(CASES + "A3,7,\n")
    assert main(["init", "s", "sop.md", "cases.csv"]) == 0
    assert "have no answer: A3." in capsys.readouterr().out


def test_files_already_in_the_folder_stay_as_they_are():
    assert main(["init", ".", "sop.md", "cases.csv"]) == 0
    assert Path("cases.csv").read_text() == CASES
    assert len(load_native(Path("suite.toml").resolve()).cases) == 2


@pytest.mark.parametrize(("given", "message"), [("sop.md", "holds no case"), ("cases.csv", "is empty")])
def test_half_a_suite_refuses_to_run(given, message):
    assert main(["init", "s", given]) == 0
    with pytest.raises(SuiteError, match=message):
        load_native(Path("s/suite.toml"))


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"a/s/sop.md": "mine"}, "", "already has sop.md"),
        ({"a": "a file"}, "", "cannot be written"),
        ({"pyproject.toml": "[tool"}, "", "pyproject.toml cannot be read"),
        ({"cases.csv": "id,amount,decision\nA1,5,\nA2,6,\n"}, "", "'decision' is empty"),
        ({"cases.csv": CASES.replace("deny", "approve")}, "", "a constant answer would pass"),
        ({"cases.csv": CASES.replace("A2", "A1")}, "--id id", "is repeated"),
        ({"cases.csv": "id,amount,decision\n"}, "", "holds no case"),
        ({}, "--outputs decison", "The nearest is 'decision'"),
        ({}, "--inputs decision --outputs decision", "cannot be an output and also an input"),
        ({}, "--sop sop.md", "could be --sop"),
    ],
)
def test_a_refusal_leaves_everything_as_it_was(capsys, files, options, message):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    before = tree()
    assert main(["init", "a/s", "sop.md", "cases.csv", *options.split()]) == 2
    assert message in capsys.readouterr().err
    assert tree() == before


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '# Ours\n[tool.pytest.ini_options]\ntestpaths = ["tests"<, "s">]  # quick\n'),
        ("pyproject.toml", '[tool.pytest]\r\ntestpaths = [\r\n  "tests",  # quick\r\n<  "s",\r\n>]\r\n'),
        ("pyproject.toml", '[project]\nname = "é"\n<\n[tool.pytest.ini_options]\ntestpaths = ["."]\n>'),
        ("pytest.toml", '[pytest]\ntestpaths = ["tests"<, "s">]\n'),
        ("pytest.ini", "[pytest]\n; Ours\ntestpaths = tests< s>\naddopts = -q\n"),
        ("tox.ini", "[a]\ntestpaths = b\n[pytest]\ntestpaths =\n  # quick\n  tests<\n  s>\n\n[flake8]\n"),
        ("setup.cfg", "[tool:pytest]\r\ntestpaths = tests< s>\r\n"),
        ("pytest.ini", "[pytest]\ntestpaths = tests .\n"),
    ],
)
def test_the_configuration_gains_only_what_is_in_angle_brackets(name, text):
    head, _, rest = text.partition("<")
    added, _, tail = rest.partition(">")
    Path("tests").mkdir()
    Path(name).write_bytes((head + tail).encode())
    assert main(["init", "s"]) == 0
    assert Path(name).read_bytes().decode() == head + added + tail


def test_only_the_file_in_force_changes():
    Path("tests").mkdir()
    Path("pyproject.toml").write_text("[project]\n")
    Path("setup.cfg").write_text("[tool:pytest]\ntestpaths = tests\n")
    main(["init", "s"])
    assert Path("pyproject.toml").read_text() == "[project]\n"
    assert Path("setup.cfg").read_text().endswith("tests s\n")
