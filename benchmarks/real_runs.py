"""Public runs of real models as results: tau-bench's airline tasks and SOPBench's trajectories."""

import json
from pathlib import Path

from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.loaders.sopbench.tasks import read_document
from pytest_sopbench.loaders.sopbench.trajectories import score_trajectories

Cases = dict[str, list[CaseResult]]
"""The trials of each case."""


def airline(checkout: Path) -> Cases:
    """Four trials of GPT-4o on each of 50 tasks. A trial passes if tau-bench rewarded it."""
    results = []
    for run in json.loads((checkout / "historical_trajectories/gpt-4o-airline.json").read_bytes()):
        calls = []
        for message in run["traj"]:
            for call in message.get("tool_calls") or ():
                function = call["function"]
                calls.append({"tool": function["name"], "arguments": json.loads(function["arguments"])})
        passed = run["reward"] == 1
        results.append(
            CaseResult(
                suite="airline",
                model="gpt-4o",
                agent="tool-calling",
                variant=None,
                case=f"{run['task_id']:02}",
                trial=run["trial"],
                status="passed" if passed else "wrong",
                calls=calls,
                failed_checks=[] if passed else ["reward"],
            )
        )
    return by_case(results)


def sopbench(checkout: Path, domain: str, model: str, mode: str) -> Cases:
    """One model's runs with all of a domain's tools, scored as ``sopbench score`` does."""
    name = f"ast_{model}-mode_{mode}-dep_full-fmt_structured-tool_full-shuffle_False.json"
    path = checkout / "output" / domain / name
    return by_case(score_trajectories(path, read_document(path), upstream=False)[1])


def by_case(results: list[CaseResult]) -> Cases:
    cases: Cases = {}
    for result in sorted(results, key=lambda result: (result.case, result.trial)):
        cases.setdefault(result.case, []).append(result)
    return cases
