import pytest

from pytest_sopbench.loaders.native import load_native
from pytest_sopbench.runner.play import run_offline


def ids(project, rows):
    project.write("s/suite.toml", 'inputs = ["a", "b"]\noutputs = ["out"]')
    project.write("s/sop.md", "Decide.")
    project.write("s/cases.csv", "\n".join(["a,b,c,out", *rows]))
    return dict(
        zip(rows, (case.id for case in load_native(project.path / "s/suite.toml").cases), strict=True)
    )


def test_without_an_id_the_first_unique_input_serves(project):
    assert list(ids(project, ["x,1,,y", "x,2,,y"]).values()) == ["1", "2"]


def test_a_digest_id_survives_sorted_and_added_rows(project):
    rows = ["x,1,p,y", "x,2,p,y", "z,1,p,y", "z,1,q,n"]
    before = ids(project, rows)
    assert len(set(before.values())) == 4
    assert before.items() <= ids(project, ["z,2,p,y", *reversed(rows)]).items()


def test_tools_see_every_column_but_the_outputs(project):
    folder = project.suite()
    project.edit("orders/cases.csv", "order_id,amount,decision", "Order ID,Amount,Decision")
    suite = load_native(folder / "suite.toml")
    data = suite.tools(suite.cases[0]).context.data
    assert data["amount"] == "50"
    assert "decision" not in data
    assert data.get("Decision") is None


@pytest.mark.parametrize(
    ("answer", "status"), [({"n": 10.4, "l": ["b", "a"]}, "passed"), ({"n": 10.6, "l": ["b", "a"]}, "wrong")]
)
def test_tolerance_and_order_are_set_for_each_output(project, answer, status):
    project.write(
        "s/suite.toml",
        'inputs = ["a"]\noutputs = ["n", "l"]\ncompare.n.tolerance = 0.5\ncompare.l.ordered = false',
    )
    project.write("s/sop.md", "Decide.")
    project.write("s/cases.jsonl", '{"a": 1, "n": 10, "l": ["a", "b"]}')
    suite = load_native(project.path / "s/suite.toml")
    assert run_offline(suite, suite.cases[0], lambda task: answer)[1].status == status


def test_each_suite_imports_its_own_neighbours(project):
    results = []
    for name in ("one", "two"):
        folder = project.suite(name)
        project.write(f"{name}/limits.py", f"NAME = {name!r}")
        project.write(
            f"{name}/reference.py",
            "import limits\nfrom . import limits as same\ndef solve(task): return limits.NAME + same.NAME",
        )
        results.append(load_native(folder / "suite.toml").reference()(None))
    assert results == ["oneone", "twotwo"]
