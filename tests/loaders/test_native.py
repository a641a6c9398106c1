import pytest

from pytest_sopbench.core.errors import SuiteError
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


def test_a_suite_with_no_procedure_is_told_of_the_key_that_names_one(project):
    project.write("s/suite.toml", 'inputs = ["a"]\noutputs = ["out"]')
    project.write("s/cases.csv", "a,out\nx,y")
    with pytest.raises(SuiteError, match=r"your agent's prompt in suite\.toml, as in sop = "):
        load_native(project.path / "s/suite.toml")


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


def test_a_rule_may_name_a_bullet_or_an_id_of_the_first_release(tmp_path):
    sop = "# Refunds\n- Be kind.\n### 1. Check\n#### Tips\n1. Look.\n2. Ask.\n### 2. Decide"
    rule = '[[rules]]\ncall = "pay"\nforbidden = true\nclause = "{}"\n'
    keys = 'inputs = ["a"]\noutputs = ["b"]\nagent_tools = ["pay"]\n'
    (tmp_path / "sop.md").write_text(sop)
    (tmp_path / "cases.csv").write_text("a,b\n1,2\n")
    (tmp_path / "suite.toml").write_text(keys + rule.format("Refunds.1") + rule.format("Refunds.2"))
    _, *rules = load_native(tmp_path / "suite.toml").checks
    assert [rule.info.clause for rule in rules] == ["Refunds.1", "Refunds.2"]
