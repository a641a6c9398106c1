import re
import shlex
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from support.project import MODEL, wrong_on

REFERENCE = "--sop-agent=reference"


def test_each_case_is_an_item_that_pytest_can_select(project):
    project.suite()
    project.suite("others", cases=2)
    listed = project.run(REFERENCE, "--collect-only", "-q").outlines
    assert listed[:2] == ["orders/suite.toml::test_sop[A1]", "orders/suite.toml::test_sop[A2]"]
    assert project.run(REFERENCE, listed[1]).statuses == {"A2": "passed"}
    project.run(REFERENCE, "-k", "others and A1").assert_outcomes(passed=1, deselected=5)
    project.run(REFERENCE, "-m", "sop", "orders").assert_outcomes(passed=4)


def test_a_miss_shows_why_and_its_command_reruns_it(project, server):
    project.suite(cases=["A1", "it's 2"])
    server.script = wrong_on("it's 2")
    result = project.run(MODEL, "--junitxml=out.xml")
    result.assert_outcomes(passed=1, failed=1)
    assert "decision: expected 'escalate', got 'deny'" in result.text
    command = shlex.split(re.search(r"pytest '.*", result.text)[0])
    assert project.run(*command[1:]).statuses == {"it's 2": "wrong"}
    suite = ElementTree.parse(project.path / "out.xml").find("testsuite")
    assert suite.get("tests") == "2"
    assert suite.get("failures") == "1"


def test_last_failed_and_exit_first(project, server):
    project.suite()
    server.script = wrong_on("A2")
    stopped = project.run(MODEL, "-x", "--sop-min-tsr=0.1")
    assert stopped.ret == 1
    assert stopped.statuses == {"A1": "passed", "A2": "wrong"}
    assert project.run(MODEL, "--lf").statuses == {"A2": "wrong"}


def test_nothing_selected_collects_no_suite_and_skips_marked_tests(project):
    project.suite()
    project.write(
        "test_it.py", 'import pytest\n@pytest.mark.sop("orders")\ndef test_it(sop_run): assert False'
    )
    result = project.run("-rs")
    result.assert_outcomes(skipped=1)
    assert "--sop-model" in result.text


@pytest.mark.parametrize(
    "args", [["group/orders"], ["group"], ["group/orders/suite.toml::test_sop[A1]"], ["--sop-min-tsr=0.9"]]
)
def test_naming_a_suite_or_a_gate_with_nothing_selected_says_what_to_select(project, args):
    project.suite("group/orders")
    result = project.run(*args)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "--sop-agent=reference" in result.text


@pytest.mark.parametrize("workers", [[], ["-n2"]])
def test_selecting_a_model_and_running_no_case_is_an_error(project, workers):
    project.suite()
    project.write("pytest.ini", "[pytest]\ntestpaths = tests")
    project.write("tests/test_other.py", "def test_other(): assert True")
    result = project.run(MODEL, *workers)
    assert result.ret != 0
    assert result.text.count("no SOP case") >= 1


def test_a_configured_agent_lets_other_tests_run_alone(project):
    project.suite()
    project.write("pytest.ini", "[pytest]\nsop_agent = reference\nsop_min_tsr = orders=0.9")
    project.write("tests/test_other.py", "def test_other(): assert True")
    assert project.run("tests").ret == 0
    project.run().assert_outcomes(passed=5)


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="pytest 9 brought the [tool.pytest] table")
def test_native_toml_options_may_be_plain_values(project, server):
    project.suite()
    (project.path / "pytest.ini").unlink()
    project.write(
        "pyproject.toml",
        '[tool.pytest]\nsop_model = "claude-sonnet-4-6"\nsop_min_tsr = 0.75\nsop_max_steps = 5',
    )
    server.script = wrong_on("A1")
    result = project.run()
    assert result.ret == 0
    assert result.calls == 7


def test_bundled_suites_run_by_name_and_by_pasted_id_with_the_projects_fixtures(project):
    project.write("test_other.py", "def test_other(): assert False")
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef sop_agent(): return lambda task: 'no'")
    listed = project.run(
        "--sop-agent=fixture", "--sop-suite=refunds", "--sop-sample=2", "--co", "-q"
    ).outlines
    assert listed[0].startswith("sop_suites/refunds/suite.toml::test_sop[")
    assert list(project.run("--sop-agent=fixture", listed[0]).statuses.values()) == ["wrong"]
    project.run(REFERENCE, "--sop-suite=refunds", "--sop-sample=2").assert_outcomes(passed=2)


def test_installed_suites_record_in_the_project(project, server):
    server.script = lambda request: "no idea"
    project.run(MODEL, "--sop-suite=refunds", "--sop-sample=1")
    assert [path.relative_to(project.path).parts[:2] for path in project.cassettes()] == [
        ("sop_cassettes", "refunds")
    ]


def test_suites_outside_the_root_have_distinct_ids(project):
    project.suite()
    project.suite("others")
    project.write("root/pytest.ini", "[pytest]")
    result = project.run(REFERENCE, "-c", "root/pytest.ini", "--rootdir=root", "orders", "others")
    assert len(result.report["results"]) == 8


def test_two_suites_of_one_name_are_refused(project):
    project.suite("a/orders")
    project.suite("b/orders")
    assert "are both named orders" in project.run(REFERENCE).text


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("cases.csv", "decision", "verdict", ["cases.csv", "decision"]),
        ("cases.csv", "A2", "A1", ["cases.csv, line 3", "repeated from line 2"]),
        ("suite.toml", "outputs", "min_trs = 1\noutputs", ["suite.toml, min_trs", "Did you mean 'min_tsr'?"]),
        ("suite.toml", "outputs", "min_tsr = 80\noutputs", ["suite.toml, min_tsr", "80%"]),
        ("suite.toml", "outputs", "format = 2\noutputs", ["suite.toml, format", "Upgrade"]),
        ("suite.toml", '["order_id"]', '["decision"]', ["suite.toml, inputs", "gives the answer away"]),
        ("suite.toml", 'outputs = ["decision"]', "", ["suite.toml, outputs", "nothing would be checked"]),
        (
            "tools.py",
            "from pytest",
            "import nowhere\nfrom pytest",
            ["tools.py, line 1", "nowhere", "Install"],
        ),
        ("tools.py", "-> dict:", "-> dict", ["tools.py, line 5", "syntax"]),
        ("tools.py", "order_id: str", "order_id: complex", ["tools.py", "parameter order_id", "Use str"]),
        ("tools.py", "@tool\n", "", ["tools.py declares no tool"]),
        (
            "reference.py",
            "def agent(task):",
            "def one(a): pass\ndef two(b):",
            ["reference.py", "def agent(task)"],
        ),
    ],
)
def test_a_broken_suite_names_the_file_the_place_and_the_fix(project, file, old, new, words):
    project.suite()
    project.edit(f"orders/{file}", old, new)
    result = project.run(REFERENCE, "--sop-min-tsr=0")
    assert result.ret != 0
    assert [word for word in words if word not in result.text] == []
    assert "pytest_sopbench/" not in result.text
    assert len(result.outlines) < 30


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--sop-min-tsr=80", "80%"),
        ("--sop-min-tsr=ordres=0.5", "'ordres'"),
        ("--sop-record=once", "choose from missing"),
        ("--sop-shard=3/2", "1/4"),
        ("--sop-repeat=0", "from 1 up"),
        ("--sop-agent=reakt", "names no agent"),
        ("--sop-agent=nowhere:agent", "No module named 'nowhere'"),
        ("--sop-agent=fixture", "sees no sop_agent fixture"),
        ("--sop-model=cohere:pro", "openai:ID"),
        ("--sop-variant=chaos", "Choose from"),
        ("--sop-suite=nothing", "refunds"),
        ("--sop-mask=(", "not a regular expression"),
        ("--sop-baseline=gone.json", "gone.json"),
    ],
)
def test_a_bad_option_is_a_usage_error(project, option, words):
    project.suite()
    result = project.run(MODEL, option)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert result.calls == 0
    assert words in result.text


def test_hooks_add_a_format_a_model_a_check_and_a_reporter(project):
    project.write("greeting.words", "hello\nbye")
    project.write(
        "conftest.py",
        """
        from pytest_sopbench import Case, Message, Suite, Verdict

        class Echo:
            def complete(self, messages, tools=()):
                print("the model was called")
                return Message("assistant", messages[-1].text.split()[1])

        def pytest_sop_load_suite(path):
            if path.suffix == ".words":
                cases = tuple(Case(word, {"word": word}) for word in path.read_text().split())
                return Suite(path.stem, path, "Repeat.", cases)

        def pytest_sop_model(name):
            return Echo() if name == "echo" else None

        def pytest_sop_checks():
            return [lambda case, episode: Verdict("polite", episode.answer == "hello", "rude")]

        def pytest_sop_report(run):
            print("reported", len(run.results))
        """,
    )
    live = project.run("--sop-model=echo", "-s")
    replayed = project.run("--sop-model=echo", "-s", "--sop-record=none")
    assert live.reasons == replayed.reasons == {"hello": "", "bye": "rude"}
    assert live.text.count("the model was called") == 2
    assert replayed.text.count("the model was called") == 0
    assert live.text.count("reported 2") == 1


def test_a_check_that_breaks_never_passes_a_case(project):
    project.suite(cases=1)
    project.write("conftest.py", "def pytest_sop_checks(): return [lambda case, episode: 1 / 0]")
    assert project.run(REFERENCE).statuses == {"A1": "error"}


def test_a_matrix_runs_each_pair_and_the_reference_once(project):
    project.suite(cases=2)
    result = project.run(MODEL, "--sop-model=openai:gpt-4o", "--sop-agent=function-calling", REFERENCE, "-v")
    rows = [(row["model"], row["agent"], row["passed"]) for row in result.report["summary"]]
    assert rows == [
        (None, "reference", 2),
        ("claude-sonnet-4-6", "function-calling", 2),
        ("openai:gpt-4o", "function-calling", 2),
    ]
    assert "test_sop[openai:gpt-4o-function-calling-A1]" in result.text


def test_a_sample_is_stratified_and_ignores_the_order_of_rows(project):
    project.suite(cases=40)
    chosen = project.run(REFERENCE, "--sop-sample=10").statuses
    assert sum(int(case[1:]) % 2 for case in chosen) == 5
    header, *rows = (project.path / "orders/cases.csv").read_text().splitlines()
    project.write("orders/cases.csv", "\n".join([header, *reversed(rows)]))
    assert project.run(REFERENCE, "--sop-sample=10").statuses == chosen


def test_from_a_subfolder_the_rerun_command_still_works(project, server, monkeypatch):
    project.suite("service/orders")
    server.script = wrong_on("A2")
    monkeypatch.chdir(project.path / "service")
    command = shlex.split(re.search(r"pytest '.*", project.run(MODEL).text)[0])
    assert project.run(*command[1:]).statuses == {"A2": "wrong"}


def test_a_case_is_located_in_its_suite_and_sets_up_no_fixture(project):
    project.suite(cases=1)
    result = project.run(REFERENCE, "-vv", "--setup-show", "--junitxml=out.xml", "-o", "junit_family=legacy")
    case = ElementTree.parse(project.path / "out.xml").find("testsuite/testcase")
    assert case.get("file") == str(Path("orders/suite.toml"))
    assert "collection.py" not in result.text
    assert "SETUP" not in result.text


def test_a_fixture_of_every_test_still_gets_the_request_and_the_configuration(project):
    project.suite(cases=1)
    project.write(
        "conftest.py",
        """
        import pytest
        @pytest.fixture(autouse=True)
        def seen(request, pytestconfig):
            print("seen", request.getfixturevalue("sop_case").id, pytestconfig is request.config)
        """,
    )
    assert "seen A1 True" in project.run(REFERENCE, "-s").text


def test_a_run_that_selects_nothing_imports_next_to_nothing(project):
    project.write("test_it.py", "def test_it(): pass")
    project.write("conftest.py", "import sys\ndef pytest_unconfigure(): print('\\n', *sys.modules)")
    result = project.run(subprocess=True)
    result.assert_outcomes(passed=1)
    ours = set(re.findall(r"pytest_sopbench\.(\S+)", result.text))
    small = "fixtures", "hookspecs", "idle", "options", "pytest_adapter", "startup", "xdist_adapter"
    assert ours == {"plugin", *(f"plugin.{name}" for name in small)}
