"""How often the baseline gate fails a run with no change, and how often it finds a real drop.

Simulated noise is an assumption: 85% of cases miss 2% of the time, 10% miss 30% of the time and 5% miss
90% of the time. A drop lowers every case's chance in proportion.

Real noise is the four GPT-4o trials of each airline task in a clone of sierra-research/tau-bench, whose
path is in SOPBENCH_TAU_CHECKOUT. Each task's trials are dealt to the two sides at random.
"""

import argparse
import json
import os
import random
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from pytest_sopbench.core.results import CaseResult, Run
from pytest_sopbench.gates.policy import Policy

Outcomes = list[list[bool]]
"""Whether each trial of each case passed."""
Draw = Callable[[random.Random], tuple[Outcomes, Outcomes]]

# Cases in a row, rows, and trials of a case.
SIMULATED = [(300, 1, 1), (50, 1, 1), (24, 1, 1), (24, 1, 3), (24, 4, 1), (50, 4, 1)]
REAL = [(50, 1, 1), (50, 1, 2), (24, 1, 1), (24, 1, 2), (25, 2, 1), (25, 2, 2)]


@cache
def result(side: str, row: int, case: int, trial: int, passed: bool) -> CaseResult:
    status = "passed" if passed else "wrong"
    return CaseResult(f"suite{row}", "model", "agent", None, f"{case:03}", trial, status, replies_digest=side)


def run_of(side: str, outcomes: Outcomes, cases: int) -> Run:
    results = []
    for number, trials in enumerate(outcomes):
        for trial, passed in enumerate(trials):
            results.append(result(side, number // cases, number % cases, trial, passed))
    return Run(tuple(results))


def simulate(
    cases: int, rows: int, trials: int, drop: float, dice: random.Random
) -> tuple[Outcomes, Outcomes]:
    unsteady, hard = round(cases * 0.1), round(cases * 0.05)
    chances = ([0.98] * (cases - unsteady - hard) + [0.7] * unsteady + [0.1] * hard) * rows
    kept = 1 - drop * len(chances) / sum(chances)
    old, new = [], []
    for chance in chances:
        old.append([dice.random() < chance for _ in range(trials)])
        new.append([dice.random() < chance * kept for _ in range(trials)])
    return old, new


def deal(tasks: Outcomes, cases: int, trials: int, dice: random.Random) -> tuple[Outcomes, Outcomes]:
    old, new = [], []
    for task in dice.sample(tasks, cases):
        dealt = dice.sample(task, 2 * trials)
        old.append(dealt[:trials])
        new.append(dealt[trials:])
    return old, new


def airline_tasks(checkout: Path) -> Outcomes:
    tasks: dict[int, list[bool]] = {}
    for trial in json.loads((checkout / "historical_trajectories/gpt-4o-airline.json").read_bytes()):
        tasks.setdefault(trial["task_id"], []).append(trial["reward"] == 1)
    return list(tasks.values())


def share_failed(draw: Draw, cases: int, runs: int, seed: int) -> float:
    """The share of runs that exit with 1: the gate fails them, or leaves a miss unforgiven."""
    dice = random.Random(seed)
    failed = 0
    for _ in range(runs):
        old, new = draw(dice)
        policy = Policy(baseline=run_of("old", old, cases))
        run = run_of("new", new, cases)
        failed += bool(policy.judge(run).failures or policy.uncovered(run))
    return failed / runs


def show(noise: str, cases: int, rows: int, trials: int, shares: Sequence[float]) -> None:
    figures = "".join(f"{share:11.1%}" for share in shares)
    print(f"{noise:10}{cases:6}{rows:6}{trials:7}{figures}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="pairs of runs for each simulated figure")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print("noise      cases  rows trials    no drop   5 points  10 points")
    holds = True
    for cases, rows, trials in SIMULATED:
        shares = []
        for drop in (0, 0.05, 0.1):
            shares.append(
                share_failed(partial(simulate, cases, rows, trials, drop), cases, args.runs, args.seed)
            )
        show("simulated", cases, rows, trials, shares)
        holds &= shares[0] <= 0.05 and (cases < 300 or shares[2] >= 0.95)
    if checkout := os.environ.get("SOPBENCH_TAU_CHECKOUT"):
        tasks = airline_tasks(Path(checkout))
        # These figures lie close to 5%, where 1,000 runs are uncertain by more than a point.
        runs = 5 * args.runs
        for cases, rows, trials in REAL:
            share = share_failed(partial(deal, tasks, cases * rows, trials), cases, runs, args.seed)
            show("GPT-4o", cases, rows, trials, [share])
            holds &= share <= 0.05
    else:
        print("Real noise is left out. Set SOPBENCH_TAU_CHECKOUT to a clone of sierra-research/tau-bench.")
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
