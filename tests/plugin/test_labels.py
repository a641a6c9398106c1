"""``--sop-label`` and ``label=``: rows that the user names."""

import pytest
from support.project import MODEL, wrong_on

LABEL = "--sop-label=support"
OWN_AGENT = """
    import pytest
    @pytest.fixture({arguments})
    def sop_agent(): return lambda task: "approve"
    @pytest.mark.sop("orders"{label})
    def test_it(sop_run): pass
"""


def rows(result):
    return [(row["model"], row["agent"]) for row in result.report["summary"]]


def test_a_label_names_the_row_and_its_recordings_and_is_in_the_rerun_command(project, server):
    project.suite(cases=1)
    server.script = wrong_on("A1")
    result = project.run(MODEL, LABEL)
    assert rows(result) == [("claude-sonnet-4-6", "support")]
    assert [path.parent.name for path in project.cassettes()] == ["support"]
    assert LABEL in result.text.partition("rerun: ")[2].partition("\n")[0]


def test_recordings_outlive_a_move_of_the_agent(project):
    project.suite(cases=1)
    project.write("old.py", "def agent(task): return task.model.complete(task.prompt).text or 'approve'")
    project.run(MODEL, LABEL, "--sop-agent=old:agent")
    (project.path / "old.py").rename(project.path / "new.py")
    result = project.run(MODEL, "-osop_label=support", "--sop-agent=new:agent", "--sop-record=none")
    assert result.statuses == {"A1": "passed"}


def test_with_a_label_nothing_is_inferred_from_fixtures(project):
    project.suite(cases=1)
    project.write(
        "test_it.py",
        """
        import pytest
        pytestmark = pytest.mark.sop("orders", label="mine")
        @pytest.fixture(params=["eu"])
        def sop_agent(): return lambda task: "approve"
        @pytest.fixture
        def sop_model(): return None
        @pytest.fixture
        def quiet(monkeypatch): pass
        def test_plain(sop_run): pass
        def test_patched(quiet, sop_run): pass
        """,
    )
    result = project.run("--sop-agent=fixture", "test_it.py")
    result.assert_outcomes(passed=2)
    assert rows(result) == [(None, "mine")]


def test_a_marks_label_wins_and_gets_its_own_run(project):
    project.suite(cases=2)
    project.write("test_it.py", OWN_AGENT.format(arguments="", label=', label="naive"'))
    result = project.run(MODEL, LABEL)
    assert {row["agent"]: row["passed"] for row in result.report["summary"]} == {"support": 2, "naive": 1}


def test_each_parameter_can_have_a_label(project):
    project.suite(cases=1)
    values = ", ".join(f"pytest.param({n}, marks=pytest.mark.sop(label='v{n}'))" for n in (1, 2))
    project.write("test_it.py", OWN_AGENT.format(arguments=f"params=[{values}]", label=""))
    assert rows(project.run("--sop-agent=fixture", "test_it.py")) == [(None, "v1"), (None, "v2")]


def test_models_and_variants_keep_their_rows_under_one_label(project):
    project.suite(cases=1)
    result = project.run(MODEL, "--sop-model=openai:gpt-4o", "--sop-variant=distractors", LABEL)
    assert [agent for _, agent in rows(result)] == ["support"] * 4


@pytest.mark.parametrize(
    ("arguments", "label", "args"),
    [
        ("", "", ["orders", LABEL, "--sop-agent=react", "--sop-agent=function-calling"]),
        ("", "", [LABEL]),
        ("params=[1, 2]", ', label="support"', ["test_it.py"]),
        ("", ', label="function-calling"', []),
    ],
)
def test_two_agents_under_one_name_are_refused(project, arguments, label, args):
    project.suite(cases=1)
    project.write("test_it.py", OWN_AGENT.format(arguments=arguments, label=label))
    result = project.run(MODEL, *args)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "Give each its own label" in result.text
    assert result.calls == 0


@pytest.mark.parametrize(("second", "status"), [("reference", 0), ("app:agent", 2)])
def test_shards_of_two_agents_under_one_label_are_not_merged(project, second, status):
    project.suite()
    project.write("app.py", "def agent(task): return 'approve'")
    for number, agent in enumerate(("reference", second), 1):
        project.run(f"--sop-agent={agent}", LABEL, f"--sop-shard={number}/2", f"--sop-json={number}.json")
    assert project.sopbench("merge", "1.json", "2.json", "-o", "all.json")[0] == status


@pytest.mark.parametrize(
    ("label", "args"), [(", label=7", []), (', label=""', []), ("", ["--sop-label=a+bloat"])]
)
def test_a_bad_label_is_refused(project, label, args):
    project.suite(cases=1)
    project.write("test_it.py", OWN_AGENT.format(arguments="", label=label))
    result = project.run(MODEL, *args)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "give a name of one line" in result.text
