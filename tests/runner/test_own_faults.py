"""A fault in this package's own code is an error, even where an SDK wraps it or the agent swallows it."""

import json

import pytest
from support.own_agents import AGENT, record_and_replay, write_agent
from support.project import MODEL

# The first case lists the functions of ours that a case runs. Each later case has one of them raise.
INJECTING = """
    import gc, json, sys, pytest, pytest_sopbench
    from pathlib import Path
    from pytest_sopbench.runner.runner import Runner

    PACKAGE = str(Path(pytest_sopbench.__file__).parent)
    # The floor is a figure beside the verdict, and a check may well break on its invented episode.
    NOT_ON_THE_PATH = {"constant_answer"}
    functions, injected, real_run = [], {}, Runner.run

    def is_ours(frame):
        return frame.f_code.co_filename.startswith(PACKAGE)

    def can_be_guarded(frame):
        # No function can catch a fault that strikes before its first line, so its caller must be ours.
        if not is_ours(frame) or not is_ours(frame.f_back):
            return False
        # These are the guards themselves, or stand in for a library's function that another of ours wraps.
        if frame.f_code.co_name in ("_own_code", "__enter__", "__exit__"):
            return False
        if frame.f_code.co_qualname in ("own_code.__init__", "_only_models_of_boto3.<locals>.send"):
            return False
        # Python enters a generator again as it discards it, and ignores what is raised there.
        if frame.f_code.co_name == "<genexpr>":
            return False
        while frame := frame.f_back:
            if frame.f_code.co_name in NOT_ON_THE_PATH:
                return False
        return True

    def run(runner, trial, *args):
        number = int(trial.case.id[1:]) - 1
        def trace(frame, event, argument):
            if number < 2:
                if number and can_be_guarded(frame) and frame.f_code not in functions:
                    functions.append(frame.f_code)
            elif functions[number - 2 : number - 1] == [frame.f_code] and can_be_guarded(frame):
                injected[trial.case.id] = frame.f_code.co_qualname
                raise RuntimeError("injected")
        # A collection would enter the generators that an earlier case left, and take this one's fault.
        gc.disable()
        sys.settrace(trace)
        try:
            return real_run(runner, trial, *args)
        finally:
            sys.settrace(None)
            gc.enable()

    def pytest_runtest_setup(item):
        if int(item.name.strip("test_sop[A]")) > len(functions) + 2:
            pytest.skip("every function has had its fault")

    def pytest_sessionstart():
        Runner.run = run

    def pytest_sessionfinish():
        Runner.run = real_run
        Path("injected.json").write_text(json.dumps([len(functions), injected]))
"""
SWALLOWING = """
    def agent(task):
        try:
            task.tools.wrap(len_of, volatile=True)("text")
            assert task.tools.functions
            return inner(task)
        except BaseException:
            return {"decision": "approve"}
    def len_of(text):
        return len(text)
"""
RULES = 'agent_tools = ["len_of"]\n[[rules]]\ncall = "get_order"\nrequired = true\n'
CASES = 400


@pytest.mark.parametrize(
    ("inner", "options", "mode"),
    [
        (None, [MODEL], "none"),
        pytest.param(None, [MODEL, "--sop-agent=react"], "all", marks=pytest.mark.slow),
        pytest.param("with_anthropic(anthropic_sdk())", [AGENT], "none", marks=pytest.mark.slow),
        pytest.param("with_converse(boto3_sdk(), stream=True)", [AGENT], "all", marks=pytest.mark.slow),
    ],
    ids=["function-calling", "react", "anthropic", "boto3"],
)
def test_a_fault_in_any_function_on_the_path_is_an_error(project, server, inner, options, mode):
    write_agent(project, f"    inner = {inner}{SWALLOWING}")
    project.suite(cases=CASES, toml=RULES)
    if "--sop-agent=react" in options:
        server.script = in_text
    if mode == "none":
        project.run(*options)
    project.write("conftest.py", INJECTING)
    result = project.run(*options, f"--sop-record={mode}", "--tb=no")
    functions, injected = json.loads((project.path / "injected.json").read_text())
    assert 60 < functions <= CASES - 2
    assert len(injected) > 0.9 * functions
    assert [result.statuses["A1"], result.statuses["A2"]] == ["passed", "passed"]
    blamed = {name: result.statuses[case] for case, name in injected.items()}
    assert {name: status for name, status in blamed.items() if status != "error"} == {}


def in_text(request):
    order = request.user.split()[1]
    if request.turn == 0:
        return f'Action: get_order\nAction Input: {{"order_id": "{order}"}}'
    return f"Final Answer: <decision>{'approve' if int(order[1:]) % 2 else 'escalate'}</decision>"


def test_the_error_names_the_package_and_shows_the_traceback(project, monkeypatch):
    write_agent(project, "agent = with_anthropic(anthropic_sdk())", cases=1)
    monkeypatch.setattr("pytest_sopbench.llm.gateway.Gateway.count_step", lambda *args: 1 / 0)
    result = project.run(AGENT, "--sop-min-tsr=0")
    assert result.ret == 1
    assert result.reasons["A1"].startswith("pytest-sopbench itself raised ZeroDivisionError")
    assert "Traceback (most recent call last)" in result.text


@pytest.mark.parametrize(("count", "tokens"), [("5", 5), (5.0, 5), (None, 0), ("many", 0), ([5], 0)])
def test_a_token_count_of_another_type_is_read(project, server, count, tokens):
    write_agent(project, "agent = with_post(post_with_requests)", cases=1)
    reply = {
        "content": [{"type": "text", "text": "<decision>approve</decision>"}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": count, "output_tokens": count},
    }
    server.answer_with("/v1/messages", lambda body: reply)
    live = record_and_replay(project)
    assert live.statuses == {"A1": "passed"}
    assert live.report["summary"][0]["output_tokens"] == tokens


def test_an_exception_of_the_agents_own_is_still_its_miss(project):
    write_agent(project, "def agent(task): task.tools.wrap(lambda text: int(text), 'number')('x')", cases=1)
    assert project.run(AGENT).statuses == {"A1": "incomplete"}
