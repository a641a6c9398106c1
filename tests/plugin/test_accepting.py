"""``--sop-accept``, listed misses and JUnit, as pytest runs them."""

import json
from xml.etree import ElementTree

import pytest

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.loaders.native import load_native

AGENT = "--sop-agent=agents:agent"
BASELINE = "--sop-baseline=base.json"
LISTS = '[known_failures]\nA1 = "bug 12"\nA2 = "bug 13"\n[flaky]\nA3 = "a coin"\n'


def miss(project, *cases):
    project.write(
        "agents.py",
        f"""
        def agent(task):
            order = task.inputs["order_id"]
            small = task.tools.call("get_order", {{"order_id": order}})["amount"] <= 100
            return {{"decision": "deny" if order in {cases!r} else "approve" if small else "escalate"}}
        """,
    )


def junit(project):
    """What is in each test case that did not simply pass, once the totals are checked."""
    suite = ElementTree.parse(project.path / "junit.xml").find("testsuite")
    assert int(suite.get("tests")) == len(suite.findall("testcase"))
    assert int(suite.get("failures")) == len(suite.findall("testcase/failure"))
    assert int(suite.get("skipped")) == len(suite.findall("testcase/skipped"))
    return {case.get("name").split("[")[-1].rstrip("]"): child.tag for case in suite for child in case}


def test_a_first_baseline_then_a_regression_is_accepted(project):
    project.suite()
    miss(project, "A1")
    assert "add --sop-accept" in project.run(AGENT, BASELINE).text
    assert project.run(AGENT, BASELINE, "--sop-accept").ret == 0
    first = (project.path / "base.json").read_bytes()

    miss(project, "A1", "A2")
    assert project.run(AGENT, BASELINE, "--junitxml=junit.xml").ret == 1
    assert junit(project) == {"A1": "skipped", "A2": "failure", "gates": "failure"}
    assert project.run(AGENT, BASELINE, "--sop-accept", "-k", "A2").ret == 1
    assert (project.path / "base.json").read_bytes() == first

    result = project.run(AGENT, BASELINE, "--sop-accept", "--junitxml=junit.xml", "-n2")
    assert result.ret == 0
    assert "2 of 4 cases passed; lost: A2; missed: A1" in result.text
    assert junit(project) == {"A1": "skipped", "A2": "skipped"}
    assert project.run(AGENT, BASELINE).ret == 0


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--sop-accept"], "Add --sop-baseline=FILE"),
        (["--sop-accept", BASELINE, "--sop-shard=1/2"], "sopbench merge --accept"),
        ([BASELINE, "-o", "sop_accept=true"], "would accept every run"),
    ],
)
def test_accepting_is_refused_before_any_case_runs(project, args, message):
    result = project.run(AGENT, *args)
    assert result.ret == 4
    assert message in result.text


def test_listed_misses_count_in_the_rates_and_do_not_fail(project):
    project.suite(toml=LISTS)
    miss(project, "A1", "A3")
    result = project.run(AGENT, "-x", "--junitxml=junit.xml", "--sop-markdown=out.md")
    assert result.ret == 0
    assert result.report["summary"][0]["tsr"] == 0.5
    assert "orders A1 missed (known failure: bug 12)" in result.text
    assert "orders A2 now passes" in result.text
    assert "SOP results: Passed" in (project.path / "out.md").read_text(encoding="utf-8")
    assert junit(project) == {"A1": "skipped", "A3": "skipped"}
    assert project.run(AGENT, "--sop-min-tsr=75%", "--junitxml=junit.xml").ret == 1
    assert junit(project)["gates"] == "failure"


def test_lists_and_accepting_survive_shards(project):
    project.suite(toml=LISTS)
    miss(project, "A1", "A3")
    for number in (1, 2):
        assert project.run(AGENT, f"--sop-shard={number}/2", f"--sop-json={number}.json").ret == 0
    merge = ("merge", "1.json", "2.json", "-o", "all.json", "--junitxml=junit.xml")
    assert project.sopbench(*merge)[0] == 0
    assert project.sopbench(*merge, "--min-tsr=75%")[0] == 1
    assert junit(project) == {"gates": "failure"}
    assert project.sopbench(*merge, "--accept")[0] == 2
    assert project.sopbench(*merge, "--accept", "--baseline=base.json")[0] == 0
    assert len(json.loads((project.path / "base.json").read_bytes())["results"]) == 4


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('[flaky]\nA11 = "x"', "flaky.A11: no case has this id. Did you mean 'A1'"),
        ('[flaky]\nA1 = "x"\nmin_tsr = 0.9', "Other keys belong above the first table"),
        ('[known_failures]\nA1 = " "', "the reason is empty"),
        ("[known_failures]\nA1 = true", "wrong kind of value"),
        ('flaky = ["A1"]', "wrong kind of value"),
        ('[known_failures]\nA1 = "x"\n[flaky]\nA1 = "y"', "Keep one of the two"),
    ],
)
def test_a_faulty_list(project, toml, message):
    with pytest.raises(SuiteError, match=message):
        load_native(project.suite(toml=toml) / "suite.toml")
