import openpyxl
import pytest

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.json_data import canonical_json, digest

OUTSIDE = "That path leads out of the workspace. Use a relative path, such as report.md."


@pytest.fixture
def tools(load):
    suite = load(files={"in/a.txt": "alpha", "b.xlsx": [["code", "n"], ["007", 2]]})
    return suite.tools(suite.cases[0])


def test_files_are_listed_read_written_and_deleted(tools):
    assert tools.call("read_file", {"path": ".\\in\\a.txt"}) == "alpha"
    assert tools.call("read_file", {"path": "b.xlsx"}) == "Sheet: Sheet1\ncode,n\n007,2\n"
    assert tools.call("write_file", {"path": "in/../c.md", "content": "hi"}) == {"written": "c.md"}
    assert tools.call("delete_file", {"path": "b.xlsx"}) == {"deleted": "b.xlsx"}
    assert tools.call("list_files") == [{"path": "c.md", "size": 2}, {"path": "in/a.txt", "size": 5}]
    assert "no such file" in tools.call("read_file", {"path": "b.xlsx"})["error"]


def test_each_attempt_has_a_fresh_workspace(load):
    suite = load(files={"a.xlsx": [["x"]]})
    suite.tools(suite.cases[0]).call("write_xlsx", {"path": "a.xlsx", "rows": [["y"]], "sheet": "More"})
    assert suite.tools(suite.cases[0]).call("read_file", {"path": "a.xlsx"}) == "Sheet: Sheet1\nx\n"


@pytest.mark.parametrize(
    "path", ["../x", "/x/y", "a/../../x", "..", "..\\x", "C:\\x", "~/x", " /x", "\\\\h\\x"]
)
def test_no_path_leads_out(tools, path):
    calls = {"read_file": {}, "delete_file": {}, "write_file": {"content": "x"}, "write_xlsx": {"rows": []}}
    for name, more in calls.items():
        assert tools.call(name, {"path": path, **more}) == {"error": OUTSIDE}


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("write_file", {"path": "", "content": "x"}, "not a file name"),
        ("write_file", {"path": "a\0.md", "content": "x"}, "not a file name"),
        ("write_file", {"path": "in", "content": "x"}, "A file and a folder"),
        ("write_file", {"path": "a.md", "content": "x" * 200_001}, "at most 200000"),
        ("write_file", {"path": "a.xlsx", "content": "x"}, "write_xlsx"),
        ("write_xlsx", {"path": "a.csv", "rows": []}, "write_file"),
        ("write_xlsx", {"path": "a.xlsx", "rows": [[["x"]]]}, "A cell is text"),
        ("write_xlsx", {"path": "a.xlsx", "rows": [["\x01"]]}, "control characters"),
        ("write_xlsx", {"path": "a.xlsx", "rows": [], "sheet": "a/b"}, "A sheet's name"),
    ],
)
def test_a_refused_write_leaves_nothing(tools, tool, arguments, said):
    assert said in tools.call(tool, arguments)["error"]
    assert not tools.context.state.workspace.written


@pytest.mark.parametrize(("size", "room", "said"), [(1, 100, "At most 100 files"), (200_000, 5, "in all")])
def test_the_workspace_as_a_whole_is_capped(tools, size, room, said):
    *fitting, last = (
        tools.run("write_file", {"path": f"{n}", "content": "x" * size}) for n in range(room + 1)
    )
    assert not any(call.error for call in fitting)
    assert said in last.text


def test_a_long_file_is_read_in_pages(tools):
    tools.call("write_file", {"path": "a.md", "content": "a" * 20_000 + "end"})
    assert tools.call("read_file", {"path": "a.md"}).endswith("Read it with offset=20000.]")
    assert tools.call("read_file", {"path": "a.md", "offset": 20_000}) == "end"


def test_a_saved_workbook_holds_no_formula(tools, tmp_path):
    tools.call("write_xlsx", {"path": "out/r.xlsx", "rows": [["=1+1", "007", "#N/A", 2.5]], "sheet": "R"})
    tools.context.state.workspace.save(str(tmp_path / "saved"))
    (row,) = openpyxl.load_workbook(tmp_path / "saved/out/r.xlsx")["R"].iter_rows()
    assert [cell.value for cell in row] == ["=1+1", "007", "#N/A", 2.5]
    assert [cell.data_type for cell in row] == ["s", "s", "s", "n"]


def test_the_tools_are_described_as_recordings_expect(tools):
    assert digest(canonical_json(tools.anthropic_specs)) == "d8c3e1f964eb9993"


def workbook(*rows):
    def save(path):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)

    return save


def test_inputs_are_copied_from_the_suite_however_they_were_saved(load):
    beside = {
        "one/sub/a.txt": lambda path: path.write_bytes("caf\u00e9\r\n".encode("utf-16")),
        "one/.DS_Store": "litter",
        "shared/b.xlsx": workbook(["n"], [1.5]),
    }
    suite = load(files="one; shared\\b.xlsx", beside=beside)
    workspace = suite.tools(suite.cases[0]).context.state.workspace
    assert workspace.files == {"sub/a.txt": "caf\u00e9\n", "b.xlsx": {"Sheet": [["n"], ["1.5"]]}}


def test_an_input_may_not_lead_out_of_the_suite(load, tmp_path):
    (tmp_path / "private.txt").write_text("not for the agent")
    to_file = {"one/a.txt": lambda path: path.symlink_to(tmp_path / "private.txt")}
    to_folder = {"one/up": lambda path: path.symlink_to(tmp_path)}
    cases = [("one", to_file), ("one/a.txt", to_file), ("one", to_folder), ("one/up/private.txt", to_folder)]
    for files, beside in [*cases, ("../private.txt", {}), (str(tmp_path / "private.txt"), {})]:
        with pytest.raises(SuiteError, match=r"line 1, files: .* leads out of the suite's folder"):
            load(files=files, beside=beside)


@pytest.mark.parametrize(
    ("files", "beside", "said"),
    [
        ("gone", {}, "does not exist"),
        (".", {}, "holds the answers"),
        ({"../a": "x"}, {}, "leads out of the workspace"),
        ({"a.xlsx": "x"}, {}, "not a list of rows"),
        ("one;two", {"one/a": "x", "two/a": "y"}, "Two files would be named a"),
        ("one", {"one/up": lambda path: path.symlink_to(path.parent.parent)}, "a folder that holds it"),
        ("a.xlsx", {"a.xlsx": "text"}, "cannot be read as a workbook"),
        ("a.xlsx", {"a.xlsx": workbook(["=1+1"])}, "A1: the formula has no saved result"),
    ],
)
def test_bad_inputs_are_explained(load, files, beside, said):
    with pytest.raises(SuiteError, match=said):
        load(files=files, beside=beside)


def test_a_suite_keeps_its_own_state_beside_the_workspace(load):
    head = 'inputs = ["request"]\nstate = { stock = 3 }\n[deliverables]\ncase_checks = "checks"\n'
    suite = load(head=head)
    state = suite.tools(suite.cases[0]).context.state
    assert state == {"stock": 3}
    assert state.workspace.files == {}
