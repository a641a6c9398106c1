"""Programs written against release 0.1.0 keep working. The lists are that release's: add, never edit."""

import inspect
import pkgutil
import shlex
import shutil
from pathlib import Path

import pytest
from support.project import MODEL

# Parameters as in a signature; "name=" has a default.
SIGNATURES = {
    "pytest_sopbench:tool": "function= / * name= volatile= succeeded=",
    "pytest_sopbench:Context": "inputs= data= state=",
    "pytest_sopbench:ToolRegistry": "tools= context=",
    "pytest_sopbench:ToolRegistry.with_tools": "self *tools",
    "pytest_sopbench:ToolRegistry.wrap": "self function name=",
    "pytest_sopbench:ToolRegistry.call": "self name arguments=",
    "pytest_sopbench:ToolRegistry.run": "self name arguments=",
    "pytest_sopbench:Task": "sop inputs outputs tools model prompt= message= examples= reply=",
    "pytest_sopbench:Task.clause": "self *clauses",
    "pytest_sopbench:Message": "role text= calls= images= call_id= is_error= stop= raw=",
    "pytest_sopbench:ToolCall": "id name arguments",
    "pytest_sopbench:ToolSpec": "name description schema",
    "pytest_sopbench:Image": "path media_type",
    "pytest_sopbench:Episode": (
        "answer= log= state= unfinished= output_names= messages= dialogue= clauses= unseen= model_calls= "
        "tool_names= reference="
    ),
    "pytest_sopbench:Episode.calls": "self tool=",
    "pytest_sopbench:Call": (
        "tool arguments text is_json= error= succeeded= clause= state_before= crash= completing="
    ),
    "pytest_sopbench:Verdict": "check passed reason= score= critical= measures= tags=",
    "pytest_sopbench:Suite": (
        "name path sop cases outputs= checks= tools= reference= user= scripted_turns= examples= procedures= "
        "instruction= answer_required= is_over= constant= tools_version= sop_name= shares_folder= min_tsr= "
        "min_ecr= variant= scoring= notes="
    ),
    "pytest_sopbench:Case": "id inputs expected= data= tags= clauses= message= sop= private= place=",
    "pytest_sopbench:Run": (
        "results rows= suites= shard= selection= uncollected= baseline= comparisons= gates= failures= "
        "deferred="
    ),
    "pytest_sopbench:CaseResult": (
        "suite model agent variant case trial status score= reason= calls= replies_digest= recording_digest= "
        "constant= failed_checks= critical= tags= measures= clauses= left_at= reference_calls= usage= "
        "user_usage= detail= warnings= live_calls= rerun= transcript="
    ),
    "pytest_sopbench:before_record_request": "request",
    "pytest_sopbench.answers:read_answer": "reply outputs",
    "pytest_sopbench.answers:matches": "expected actual * tolerance= relative_tolerance= ordered=",
    "pytest_sopbench.constraints:predicate": "test= / * name= clause=",
    "pytest_sopbench.constraints:all_of": "*parts",
    "pytest_sopbench.constraints:any_of": "*parts",
    "pytest_sopbench.constraints:chain": "*parts",
    "pytest_sopbench.rules:Situation": "inputs= data= state= arguments= calls=",
    "pytest_sopbench.deliverables:Workspace": "inputs=",
    "pytest_sopbench.deliverables:Workspace.text": "self path",
    "pytest_sopbench.deliverables:Workspace.json": "self path",
    "pytest_sopbench.deliverables:Workspace.rows": "self path sheet=",
    "pytest_sopbench.deliverables:Workspace.save": "self folder",
    "pytest_sopbench.risks:Work": "case episode sop= policy=",
}
PROPERTIES = {
    "pytest_sopbench:ToolRegistry": "specs anthropic_specs openai_specs bedrock_specs functions",
    "pytest_sopbench:Image": "data",
    "pytest_sopbench:Episode": "finished outputs",
    "pytest_sopbench:Call": "result",
    "pytest_sopbench.deliverables:Workspace": "written",
    "pytest_sopbench.risks:Work": "produced data request workspace",
}
EXCEPTIONS = [
    "pytest_sopbench:ToolError",
    "pytest_sopbench:SuiteError",
    "pytest_sopbench.deliverables:Unreadable",
]

# Each is passed as --sop-NAME=VALUE, and as the ini key sop_NAME.
OPTIONS = {
    "model": "claude-sonnet-4-6",
    "agent": "function-calling",
    "suite": "refunds",
    "record": "missing",
    "cassettes": "kept",
    "min-tsr": "orders=80%",
    "min-ecr": "0.8",
    "baseline": "baseline.json",
    "margin": "10%",
    "fail-inconclusive": None,
    "repeat": "2",
    "sample": "2",
    "shard": "1/1",
    "variant": "padding=20",
    "concurrency": "2",
    "budget": "5",
    "price": "claude-sonnet-4-6=3,15",
    "max-steps": "5",
    "timeout": "60",
    "temperature": "1",
    "max-tokens": "4000",
    "thinking": "2000",
    "user-model": "claude-haiku-4-5",
    "mask": r"t-\d+",
    "redact": r"\w+@example\.com",
    "unrecorded-host": "127.0.0.1:9",
    "skip-patcher": "tornado",
    "scoring": "upstream",
    "tools": "oracle",
    "json": "out.json",
    "markdown": "out.md",
    "html": "out.html",
}

# Each line runs in a copy of format_1_matrix, and exits with 0.
COMMANDS = """
--version
list orders talk
show orders A1 --model claude-sonnet-4-6 --agent function-calling --cassettes cassettes/thinking
show orders A1 --sop-model claude-sonnet-4-6 --sop-agent function-calling --sop-cassettes cassettes/thinking
init sample --min-tsr 90%
init new orders/sop.md orders/cases.csv --id order_id --inputs order_id amount --outputs decision
init new --sop orders/sop.md --cases orders/cases.csv --decimal , --dates dmy
init new --procedure orders/sop.md --cases orders/cases.csv --dates mdy
check orders --json findings.json
prune orders -y --cassettes cassettes/thinking
prune orders --yes --sop-cassettes cassettes/thinking
prune --dry-run
compare {whole} {whole} --json o.json --margin 10% --fail-inconclusive --markdown o.md --html o.html
compare {whole} {whole} --sop-json o.json --sop-margin 10% --sop-fail-inconclusive
compare {whole} {whole} --sop-markdown o.md --sop-html o.html
merge {shards} -o o.json --min-tsr 0.5 --min-ecr 0.5 --baseline {whole} --margin 10% --fail-inconclusive
merge {shards} --output o.json --min-tsr 0.5 --markdown o.md --html o.html
merge {shards} --json o.json --sop-min-tsr 0.5 --sop-min-ecr 0.5 --sop-baseline {whole} --sop-margin 10%
merge {shards} --sop-json o.json --min-tsr 0.5 --sop-fail-inconclusive --sop-markdown o.md --sop-html o.html
report {whole} --html o.html --markdown o.md --annotations --baseline {whole}
""".strip().splitlines()

# These need inputs that are slow to make, so each line gets as far as opening one that is absent.
COMMANDS_WITHOUT_INPUT = """
init new --sop orders/sop.md --cases absent.xlsx --sheet Cases
generate absent --seed 3 --dry-run
draft absent.md --model scripted --out new --run-code --cases 2 --attempts 1 --max-tokens 900
score absent.json --json o.json --scoring upstream --checkout orders
score absent.json --scoring corrected
""".strip().splitlines()


def ways_to_call(parameters):
    """The (positional, keyword) names of calls that the released signature accepted."""
    positional, keyword_only, required = [], [], []
    positional_only = 0
    group = positional
    for word in parameters.split():
        if word == "/":
            positional_only = len(positional)
        elif word == "*":
            group = keyword_only
        elif word.startswith("*"):
            return [([*positional, "first", "second", "third"], []), (positional, [])]
        else:
            group.append(word.rstrip("="))
            if not word.endswith("="):
                required.append(word)
    by_name = positional[positional_only:] + keyword_only
    return [(positional, keyword_only), (positional[:positional_only], by_name), (required, [])]


@pytest.mark.parametrize(("name", "parameters"), SIGNATURES.items(), ids=SIGNATURES)
def test_a_callable_takes_its_arguments_by_the_same_names_and_positions(name, parameters):
    signature = inspect.signature(pkgutil.resolve_name(name))
    for positional, keywords in ways_to_call(parameters):
        bound = signature.bind(*positional, **dict(zip(keywords, keywords, strict=True)))
        for parameter, given in bound.arguments.items():
            if signature.parameters[parameter].kind is inspect.Parameter.POSITIONAL_OR_KEYWORD:
                assert given == parameter


@pytest.mark.parametrize(("name", "properties"), PROPERTIES.items(), ids=PROPERTIES)
def test_a_class_keeps_its_properties(name, properties):
    cls = pkgutil.resolve_name(name)
    known = {*dir(cls), *getattr(cls, "__dataclass_fields__", ())}
    assert set(properties.split()) <= known


@pytest.mark.parametrize("name", EXCEPTIONS)
def test_an_exception_takes_a_message(name):
    error = pkgutil.resolve_name(name)("no such order")
    assert isinstance(error, Exception)
    assert str(error) == "no such order"


@pytest.mark.parametrize("place", ["command line", "ini"])
def test_every_option_is_accepted(project, place):
    project.suite(cases=2)
    given = ["orders", "-k", "orders", "--strict-config"]
    lines = ["[pytest]"]
    for name, value in OPTIONS.items():
        if place == "ini":
            lines.append(f"sop_{name.replace('-', '_')} = {value or 'true'}")
        elif value is None:
            given.append(f"--sop-{name}")
        else:
            given.append(f"--sop-{name}={value}")
    project.run(MODEL, "--sop-scoring=upstream", "--sop-json=baseline.json")
    project.write("pytest.ini", "\n".join(lines))
    result = project.run(*given)
    assert result.ret == 0, result.text
    assert project.server.requests[-1].body["thinking"]["budget_tokens"] == 2000
    for written in ("kept", "out.json", "out.md", "out.html"):
        assert (project.path / written).exists()


def test_every_hook_is_called_with_its_arguments(project):
    project.write("sums.quiz", "1+1=2")
    project.write(
        "conftest.py",
        """
        from pytest_sopbench import Case, Message, Suite, Verdict

        class Model:
            def complete(self, messages, tools=()):
                return Message("assistant", "2")

        def same_text(case, episode):
            return Verdict("answer", episode.answer == case.expected["answer"], "another answer")

        def pytest_sop_load_suite(path, config):
            if path.suffix == ".quiz":
                case = Case("one", {"question": "1+1"}, {"answer": "2"})
                return Suite(path.stem, path, "Answer.", (case,), checks=(same_text,), shares_folder=True)

        def pytest_sop_model(name, config):
            return Model() if name == "own" else None

        def pytest_sop_checks(suite, config):
            return [lambda case, episode: Verdict(f"{suite.name} check", False, "never content")]

        def pytest_sop_report(run, config):
            (result,) = run.results
            print("reported:", result.case, result.status, *result.failed_checks, len(run.failures))
        """,
    )
    result = project.run("--sop-model=own", "--sop-min-tsr=1")
    assert "reported: one wrong sums check 1" in result.text


def test_every_fixture_has_its_attributes(project):
    project.suite(cases=1)
    project.write(
        "test_own.py",
        """
        import pytest

        @pytest.mark.sop("orders")
        def test_it(sop_suite, sop_case, sop_tools, sop_model, sop_agent, sop_run):
            assert (sop_suite.name, list(sop_suite.outputs)) == ("orders", ["decision"])
            assert sop_suite.sop.startswith("# Small refunds")
            assert list(sop_suite.cases) == [sop_case]
            assert (sop_case.id, sop_case.inputs) == ("A1", {"order_id": "A1"})
            assert sop_case.expected == {"decision": "approve"}
            assert (sop_case.data["amount"], len(sop_case.tags)) == ("50", 0)
            assert [spec.name for spec in sop_tools.specs] == ["get_order"]
            assert sop_model.name == "claude-sonnet-4-6"
            assert callable(sop_model.complete) and callable(sop_agent)
            assert sop_run.finished
            assert sop_run.answer == "<decision>approve</decision>"
            assert sop_run.outputs == {"decision": "approve"}
            assert not sop_run.state
            assert list(sop_run.dialogue) == []
            (call,) = sop_run.calls(tool="get_order")
            assert list(sop_run.log) == [call]
            assert (call.tool, call.arguments) == ("get_order", {"order_id": "A1"})
            assert (call.result, call.error, call.succeeded) == ({"amount": 50}, False, True)
        """,
    )
    project.run("test_own.py", MODEL).assert_outcomes(passed=1)


def test_every_fixture_but_the_run_can_be_overridden(project):
    project.suite(cases=1)
    project.write(
        "conftest.py",
        """
        import dataclasses
        import pytest
        from pytest_sopbench import Message, tool

        @tool
        def get_order(order_id: str) -> str:
            "Look up an order."
            return f"tool for {order_id}"

        class Model:
            def complete(self, messages, tools=()):
                return Message("assistant", "model")

        @pytest.fixture
        def sop_suite(sop_suite):
            return dataclasses.replace(sop_suite, sop="suite")

        @pytest.fixture
        def sop_case(sop_case):
            return dataclasses.replace(sop_case, inputs={"order_id": "case"})

        @pytest.fixture
        def sop_tools(sop_tools):
            return sop_tools.with_tools(get_order)

        @pytest.fixture
        def sop_model():
            return Model()

        @pytest.fixture
        def sop_agent():
            def agent(task):
                reply = task.model.complete([Message("user", task.prompt)])
                return f"{task.sop}, {task.tools.call('get_order', task.inputs)}, {reply.text}"

            return agent
        """,
    )
    project.write(
        "test_own.py",
        """
        import pytest

        @pytest.mark.sop("orders")
        def test_it(sop_run):
            assert sop_run.answer == "suite, tool for case, model"
        """,
    )
    project.run("test_own.py", "--sop-agent=fixture").assert_outcomes(passed=1)


def run_command(project, line):
    shutil.copytree(Path(__file__).with_name("format_1_matrix"), project.path, dirs_exist_ok=True)
    line = line.format(whole="reports/whole.json", shards="reports/shard-1.json reports/shard-2.json")
    try:
        return project.sopbench(*shlex.split(line))
    except SystemExit as ending:
        return ending.code, ""


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_runs_with_its_flags(project, line):
    status, text = run_command(project, line)
    assert status == 0, text


@pytest.mark.parametrize("line", COMMANDS_WITHOUT_INPUT)
def test_a_command_takes_its_flags(project, line):
    status, text = run_command(project, line)
    assert status == 2
    assert "absent" in text
    assert "usage:" not in text
