import json
import os
from pathlib import Path

import pytest
from support.loopback import Reply
from support.project import MODEL

from pytest_sopbench.loaders.amazon import load_amazon

HOME = "checkout/src/bench/data/parcels"
TOOLS = """
    import random

    class ParcelManager:
        def process_tool_call(self, name, given):
            if name != "weigh":
                raise ValueError(name)
            return {"kg": float("nan"), "noise": random.random(), "zip": given["zip"]}
"""


@pytest.fixture
def parcels(project, server):
    """Our own suite in Amazon's layout, inside a package that cannot be imported."""
    schema = {"type": "object", "properties": {"zip": {"type": "string", "pattern": "^never$"}}}
    files = {
        "sop.txt": "Weigh the parcel, then sort it.",
        "metadata.json": json.dumps({"name": "parcels", "output_columns": ["final status"]}),
        "toolspecs.json": json.dumps(
            [{"toolSpec": {"name": "weigh", "description": "", "inputSchema": {"json": schema}}}]
        ),
        "test_set_with_outputs.csv": ",kind,zip,hint,final "
        "status\n0,None,02134,tell1,keep\n1,None,02135,tell2,drop\n",
        "test_set_without_outputs.csv": 'kind,zip\n"broken\n',
        "tools.py": TOOLS,
    }
    for name, text in files.items():
        project.write(f"{HOME}/{name}", text)
    for package in ("checkout/src/bench", "checkout/src/bench/data"):
        project.write(f"{package}/__init__.py", "import not_installed")
    server.script = lambda request: "keep" if request.results else Reply(calls=[("weigh", {"zip": "02134"})])


@pytest.mark.usefixtures("parcels")
def test_runs_in_place_with_no_label_in_the_prompt_and_cells_as_text(project, server):
    assert project.run(MODEL, HOME).statuses == {"02134": "passed", "02135": "wrong"}
    assert server.requests[0].user.startswith("kind: None\nzip: 02134\n\n")
    assert not any(word in json.dumps(server.requests[0].body) for word in ("tell1", "keep"))
    assert json.loads(server.requests[1].results[0])["kg"] is None


@pytest.mark.usefixtures("parcels")
def test_random_tools_replay_until_the_suites_files_change(project):
    live = project.run(MODEL, HOME)
    tools = project.path / HOME / "tools.py"
    tools.write_bytes(tools.read_bytes().replace(b"\n", b"\r\n"))
    assert project.run(MODEL, HOME, "--sop-record=none").report == live.report
    project.edit(f"{HOME}/tools.py", 'float("nan")', "3")
    assert set(project.run(MODEL, HOME, "--sop-record=none").reasons.values()) == {
        "the result of weigh changed in kg"
    }


@pytest.mark.usefixtures("parcels")
@pytest.mark.parametrize(
    ("file", "text"),
    [("metadata.json", "{}"), ("toolspecs.json", '[{"name": "x"}]'), ("tools.py", "import pandsa")],
)
def test_a_broken_folder_names_its_file(project, file, text):
    project.write(f"{HOME}/{file}", text)
    result = project.run(MODEL, HOME)
    assert result.ret != 0
    assert result.calls == 0
    assert file in result.text
    assert "pytest_sopbench/" not in result.text


@pytest.mark.skipif("SOPBENCH_AMAZON_CHECKOUT" not in os.environ, reason="set SOPBENCH_AMAZON_CHECKOUT")
def test_the_real_suites_load_and_hide_their_labels():
    suites = [
        load_amazon(path) for path in Path(os.environ["SOPBENCH_AMAZON_CHECKOUT"], "src").rglob("sop.txt")
    ]
    assert len(suites) == 14
    assert sum(len({case.id for case in suite.cases}) for suite in suites) == 2154
    assert sum(len(suite.tools(suite.cases[0]).specs) for suite in suites) == 106
    assert not any(set(suite.outputs) & set(suite.cases[0].inputs) for suite in suites)


@pytest.mark.usefixtures("parcels")
@pytest.mark.parametrize(("encoding", "separator"), [("utf-8-sig", ","), ("utf-16", ","), ("utf-8", ";")])
def test_tools_read_their_own_files_however_those_were_saved(project, encoding, separator):
    tools = """
        import csv, json, pathlib

        class ParcelManager:
            def process_tool_call(self, name, given):
                json.loads(pathlib.Path(__file__).with_name("toolspecs.json").read_text(encoding="utf-8"))
                cases = pathlib.Path(__file__).with_name("test_set_with_outputs.csv")
                with cases.open(encoding="utf-8") as file:
                    return [row["zip"] for row in csv.DictReader(file)]
    """
    project.write(f"{HOME}/tools.py", tools)
    for name, mark in (("toolspecs.json", ","), ("test_set_with_outputs.csv", separator)):
        path = project.path / HOME / name
        path.write_bytes(path.read_text().replace(",", mark).replace("\n", "\r\n").encode(encoding))
    suite = load_amazon(project.path / HOME / "sop.txt")
    assert suite.tools(suite.cases[0]).call("weigh", {}) == ["02134", "02135"]
