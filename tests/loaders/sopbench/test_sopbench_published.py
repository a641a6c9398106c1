"""Figures of the real benchmark. Set SOPBENCH_SOPBENCH_CHECKOUT to a clone at commit 8cd4327."""

import json
import os
from collections import Counter
from pathlib import Path

import pytest

from pytest_sopbench.loaders.sopbench import load_sopbench
from pytest_sopbench.loaders.sopbench.trajectories import score_trajectories
from pytest_sopbench.runner.play import run_offline

CHECKOUT = Path(os.environ.get("SOPBENCH_SOPBENCH_CHECKOUT", ""))
pytestmark = pytest.mark.skipif(Path() == CHECKOUT, reason="SOPBENCH_SOPBENCH_CHECKOUT is not set")


@pytest.mark.parametrize(
    ("name", "passes"),
    [
        ("university/ast_o4-mini-high-mode_fc", [42]),
        ("library/ast_gpt-4o-mode_fc", [51]),
        ("dmv/ast_o4-mini-high-mode_fc", [94]),
        ("healthcare/ast_claude-3-5-sonnet-20241022-mode_fc", [51]),
        ("bank/ast_gemini-2.0-flash-thinking-exp-mode_react", [112]),
        ("university/ast_gpt-4.1-mini-mode_fc", [17, 22, 23]),
    ],
)
def test_upstream_scoring_gives_the_stored_verdicts(name, passes):
    path = CHECKOUT / "output" / f"{name}-dep_full-fmt_structured-tool_full-shuffle_False.json"
    entries = json.loads(path.read_bytes())
    suite, results = score_trajectories(path, entries, upstream=True)
    by_trial = Counter(result.trial for result in results if result.status == "passed")
    assert [by_trial[trial] for trial in sorted(by_trial)] == passes
    first_runs = [result for result in results if result.trial == 0]
    assert [result.case for result in first_runs] == [case.id for case in suite.cases]
    for result, stored in zip(first_runs, (each["evaluations"][0] for each in entries), strict=True):
        assert bool(stored["success"]) == (result.status == "passed")
        assert not any(stored[check] for check in result.failed_checks)


def follows_the_graph(case):
    """Calls what the case's graph asks for, with what the user knows."""
    graph, known = case.private["task"].graph, case.private["task"].stored["user_known"]

    def visit(task, at):
        node, children = graph.nodes[at], graph.needs.get(at, ())
        if node == "or":
            children = [
                each for each in children if graph.can_be_met(lambda tool, _: tool in task.tools.tools, each)
            ]
            children = children[:1]
        for child in children:
            visit(task, child)
        if not isinstance(node, str):
            task.tools.call(node[0], {name: known[each] for name, each in node[1].items() if each in known})

    return lambda task: visit(task, 0)


def test_doing_nothing_passes_582_and_only_flagged_cases_cannot_be_passed():
    idle, followed = Counter(), Counter()
    for suite in map(load_sopbench, sorted((CHECKOUT / "data").glob("*_tasks.json"))):
        for case in suite.cases:
            idle[run_offline(suite, case, lambda task: task.tools.call("exit_conversation"))[1].status] += 1
            if case.tags["should"] == "do":
                _, result = run_offline(suite, case, follows_the_graph(case))
                followed[result.status, "unpassable" in case.tags] += 1
    assert idle == {"passed": 582, "wrong": 321}
    assert followed == {("passed", False): 303, ("wrong", True): 18}
