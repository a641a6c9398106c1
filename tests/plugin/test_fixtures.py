import pytest
from support.loopback import Reply
from support.project import MODEL, unless, wrong_on

AGENT_TOOLS = 'agent_tools = ["refund", "delete"]\n'
HAND_WRITTEN = """
    import pytest

    @pytest.mark.sop("orders")
    def test_one_lookup(sop_run, sop_case):
        assert [call.arguments for call in sop_run.calls("get_order")] == [{"order_id": sop_case.id}]

    @pytest.mark.sop("orders")
    @pytest.mark.parametrize("tool", ["refund", "delete"])
    def test_never(sop_run, tool):
        assert not sop_run.calls(tool)
"""


@pytest.mark.parametrize(
    "args", [[], ["--sop-record=off"], ["--sop-concurrency=3"], ["--sop-record=off", "-n2"]]
)
def test_a_case_is_paid_for_and_counted_once(project, args):
    project.suite(cases=3, toml=AGENT_TOOLS)
    project.write("test_more.py", HAND_WRITTEN)
    result = project.run(MODEL, *args)
    result.assert_outcomes(passed=12)
    assert result.calls == 6
    assert len(result.report["results"]) == 3
    assert bool(project.cassettes()) == ("--sop-record=off" not in args)


def test_a_hand_written_test_cannot_pass_on_an_unfinished_or_stale_case(project, server):
    project.suite(cases=2, toml=AGENT_TOOLS)
    project.write("test_more.py", HAND_WRITTEN)
    assert project.run(MODEL, "-k", "test_never", "--sop-record=none").ret == 1
    server.script = unless(["A1"], Reply("", stop="refusal"))
    project.run(MODEL, "-k", "test_never").assert_outcomes(passed=2, failed=2, deselected=4)


def test_a_gate_measures_cases_that_only_hand_written_tests_read(project, server):
    project.suite(cases=2, toml=AGENT_TOOLS)
    project.write("test_more.py", HAND_WRITTEN)
    server.script = wrong_on("A1")
    args = [MODEL, "test_more.py::test_never"]
    assert [project.run(*args, *gate).ret for gate in ([], ["--sop-min-tsr=0.9"], ["--sop-min-ecr=0.9"])] == [
        0,
        1,
        1,
    ]


def test_a_marker_may_name_several_suites(project):
    project.suite(cases=2)
    project.suite("others", cases=["B1"])
    project.write(
        "test_it.py",
        'import pytest\n@pytest.mark.sop("orders", "others")\ndef test_it(sop_run): assert sop_run.finished',
    )
    result = project.run("--sop-agent=reference", "test_it.py", "-v")
    result.assert_outcomes(passed=3)
    assert "test_it[others-B1]" in result.text


@pytest.mark.parametrize("scope", ["function", "module", "session"])
def test_every_fixture_can_be_overridden_at_any_scope(project, scope):
    project.suite(cases=2)
    project.write(
        "conftest.py",
        f"""
        import dataclasses, pytest
        from pytest_sopbench import Message

        @pytest.fixture(scope="{scope}")
        def sop_suite(sop_suite):
            return dataclasses.replace(sop_suite, sop="approve")

        @pytest.fixture
        def sop_case(sop_case):
            return dataclasses.replace(sop_case, expected={{"decision": "approve 7"}})

        @pytest.fixture(scope="{scope}")
        def sop_tools():
            def lucky() -> int:
                return 7
            return [lucky]

        @pytest.fixture(scope="{scope}")
        def sop_model():
            class Parrot:
                def complete(self, messages, tools=()):
                    return Message("assistant", messages[0].text)
            return Parrot()

        @pytest.fixture(scope="{scope}")
        def sop_agent(sop_suite, sop_model):
            print("agent made")
            return lambda task: f"{{task.model.complete(task.sop).text}} {{task.tools.call('lucky', {{}})}}"
        """,
    )
    result = project.run("--sop-agent=fixture", "-s")
    assert result.statuses == {"A1": "passed", "A2": "passed"}
    assert [len(entry["calls"]) for entry in result.report["results"]] == [1, 1]
    assert result.text.count("agent made") == (2 if scope == "function" else 1)


def test_one_tool_can_be_replaced(project):
    project.suite(cases=2)
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture
        def sop_tools(sop_tools):
            def get_order(order_id: str) -> dict:
                return {"amount": 1}
            return sop_tools.with_tools(get_order)
        """,
    )
    assert project.run(MODEL).statuses == {"A1": "passed", "A2": "wrong"}


def test_an_agent_fixture_may_keep_the_model(project):
    project.suite(cases=1)
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture
        def sop_agent(sop_model):
            async def agent(task):
                return sop_model.complete([{"role": "user", "content": task.prompt}])
            return agent
        """,
    )
    project.server.script = lambda request: "approve"
    assert project.run(MODEL).calls == 1
    replayed = project.run(MODEL, "--sop-record=none")
    assert replayed.statuses == {"A1": "passed"}
    assert replayed.report["summary"][0]["agent"] == "fixture"


def test_different_agents_never_share_a_row(project):
    project.suite(cases=2)
    fixture = "import pytest\n@pytest.fixture({})\ndef sop_agent(request): return lambda task: {}\n"
    project.write("conftest.py", fixture.format("params=['approve', 'deny']", "request.param"))
    test = '@pytest.mark.sop("orders")\ndef test_it(sop_run): assert sop_run.answer == "escalate"'
    project.write("test_local.py", fixture.format("", "'escalate'") + test)
    result = project.run("--sop-agent=fixture")
    rows = {row["agent"]: row["passed"] for row in result.report["summary"]}
    assert rows == {"fixture[approve]": 1, "fixture[deny]": 0, "fixture@test_local.py": 1}
    result.assert_outcomes(passed=3, failed=3)


def test_the_fixtures_need_the_marker(project):
    project.write("test_it.py", "def test_it(sop_run): assert False")
    assert "Mark the test" in project.run().text


AGENTS = """
    import pytest

    def answering(text):
        def agent(task):
            return text
        agent.__qualname__ = "agent"
        return agent

    good, bad = answering("approve"), answering("deny")
"""


def passes_by_agent(result):
    return {row["agent"]: row["passed"] for row in result.report["summary"]}


@pytest.mark.parametrize(
    ("declared", "names"),
    [
        ("params=[good, bad]", ("agent#0", "agent#1")),
        ("params=[good, bad], ids=['v1', 'v2']", ("v1", "v2")),
        ("params=[pytest.param(good, id='v1'), bad]", ("v1", "agent")),
        ("params=[good, bad], ids=lambda each: each(None)", ("approve", "deny")),
    ],
)
def test_agents_of_one_name_keep_their_own_rows_whichever_are_selected(project, declared, names):
    project.suite(cases=1)
    fixture = f"\n    @pytest.fixture({declared})\n    def sop_agent(request): return request.param"
    project.write("conftest.py", AGENTS + fixture)
    first, second = (f"fixture[{name}]" for name in names)
    assert passes_by_agent(project.run("--sop-agent=fixture")) == {first: 1, second: 0}
    assert passes_by_agent(project.run("--sop-agent=fixture", "--lf")) == {second: 0}


def test_two_tests_cannot_give_different_agents_one_name(project):
    project.suite(cases=1)
    project.write(
        "conftest.py", "import pytest\n@pytest.fixture\ndef sop_agent(request): return request.param"
    )
    test = """
    @pytest.mark.sop("orders")
    @pytest.mark.parametrize("sop_agent", [{0}], indirect=True)
    def test_{0}(sop_run): assert sop_run.answer == "approve"
    """
    project.write("test_it.py", AGENTS + test.format("good") + test.format("bad"))
    result = project.run("--sop-agent=fixture", "test_it.py")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "different parameters of the same name" in result.text


def test_each_value_of_an_autouse_fixture_has_its_own_row(project):
    project.suite(cases=1)
    project.write("app.py", "import os\ndef agent(task): return os.environ['ANSWER']")
    project.write(
        "conftest.py",
        """
        import pytest
        @pytest.fixture(autouse=True, params=["approve", "deny"])
        def answer(request, monkeypatch): monkeypatch.setenv("ANSWER", request.param)
        """,
    )
    test = 'def test_it(sop_run): assert sop_run.answer == "approve"'
    project.write("test_it.py", f'import pytest\n@pytest.mark.sop("orders")\n{test}')
    result = project.run("--sop-agent=app:agent")
    assert passes_by_agent(result) == {"app:agent[approve]": 1, "app:agent[deny]": 0}
    result.assert_outcomes(passed=2, failed=2)


def test_a_module_that_overrides_what_the_agent_is_made_from_has_its_own_row(project):
    project.suite(cases=1)
    answer = "import pytest\n@pytest.fixture\ndef answer(): return {!r}\n"
    agent = "@pytest.fixture\ndef sop_agent(answer): return lambda task: answer"
    project.write("conftest.py", answer.format("approve") + agent)
    test = '@pytest.mark.sop("orders")\ndef test_it(sop_run): assert sop_run.answer == "deny"'
    project.write("test_it.py", answer.format("deny") + test)
    result = project.run("--sop-agent=fixture")
    assert passes_by_agent(result) == {"fixture": 1, "fixture@test_it.py": 0}
    result.assert_outcomes(passed=2)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (
            "test_it.py",
            'import pytest\n@pytest.mark.sop("orders")\n@pytest.mark.parametrize("sop_tools", [[]])\n'
            "def test_it(sop_run): assert sop_run.finished",
        ),
        (
            "conftest.py",
            "def pytest_generate_tests(metafunc):\n"
            "    if 'sop_agent' in metafunc.fixturenames: metafunc.parametrize('sop_agent', [print])",
        ),
    ],
)
def test_parametrizing_one_of_our_fixtures_directly_is_refused(project, file, text):
    project.suite(cases=1)
    project.write(file, text)
    result = project.run(MODEL)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert result.calls == 0
    assert "@pytest.fixture(params=" in result.text


def test_stacked_marks_add_up_and_replace_the_modules(project):
    for name, case in (("orders", "A1"), ("others", "B1"), ("third", "C1")):
        project.suite(name, cases=[case])
    project.write(
        "test_it.py",
        """
        import pytest
        pytestmark = pytest.mark.sop("third")
        @pytest.mark.sop("orders")
        @pytest.mark.sop("others", "orders")
        def test_it(sop_run): assert sop_run.finished
        """,
    )
    result = project.run("--sop-agent=reference", "test_it.py")
    result.assert_outcomes(passed=2)
    assert result.statuses == {"A1": "passed", "B1": "passed"}


@pytest.mark.parametrize(
    ("fixture", "mark", "arguments", "rows"),
    [
        ("", "@pytest.mark.usefixtures('down')", "", ["[down@test_it.py]"]),
        ("autouse=True", "", "", ["[down@test_it.py]"]),
        ("params=[1, 2]", "", "down, ", ["[down@test_it.py-1]", "[down@test_it.py-2]"]),
    ],
)
def test_a_test_whose_fixture_patches_something_gets_its_own_run(project, fixture, mark, arguments, rows):
    project.suite(cases=1)
    project.write("app.py", "import os\ndef agent(task): return os.environ.get('ANSWER', 'approve')")
    project.write(
        "test_it.py",
        f"""
        import pytest
        @pytest.fixture({fixture})
        def down(monkeypatch): monkeypatch.setenv("ANSWER", "deny")
        {mark}
        @pytest.mark.sop("orders")
        def test_it({arguments}sop_run): assert sop_run.answer == "deny"
        """,
    )
    result = project.run("--sop-agent=app:agent")
    result.assert_outcomes(passed=1 + len(rows))
    assert [row["agent"].removeprefix("app:agent") for row in result.report["summary"]] == ["", *rows]


def test_a_patch_that_every_test_gets_leaves_one_row(project):
    project.suite(cases=1)
    project.write("conftest.py", "import pytest\n@pytest.fixture(autouse=True)\ndef keys(monkeypatch): pass")
    test = "def test_it(sop_run, monkeypatch, tmp_path): assert sop_run.finished"
    project.write("test_it.py", f'import pytest\n@pytest.mark.sop("orders")\n{test}')
    result = project.run(MODEL)
    assert result.calls == 2
    assert [row["agent"] for row in result.report["summary"]] == ["function-calling"]


@pytest.mark.parametrize(("success", "status"), [(True, "passed"), (False, "incomplete")])
def test_a_harness_agent_may_return_its_result_as_a_dict(project, success, status):
    project.suite(cases=1)
    project.write("app.py", f"def run(sop, task, tools): return dict(success={success}, output='approve')")
    assert project.run("--sop-agent=app:run").statuses == {"A1": status}
