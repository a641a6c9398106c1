"""What --sop-stop-early saves, and how often its test and the final one together raise a false alarm.

The noise is that of false_alarms.py, and the real part of it needs SOPBENCH_TAU_CHECKOUT too. Every trial is
taken to make as many calls as any other. Each simulated run meets its cases in a new random order.
"""

import argparse
import os
import random
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

from false_alarms import REAL, SIMULATED, Draw, airline_tasks, deal, run_of, simulate

from pytest_sopbench.core.results import CaseResult, RowPlan, Run
from pytest_sopbench.gates.early_stop import EarlyStop
from pytest_sopbench.gates.policy import Policy


class Shares(NamedTuple):
    """Of the runs, those that stop and those that fail; and of the trials, those that ran."""

    stopped: float
    failed: float
    ran: float


def shuffled(run: Run, dice: random.Random) -> list[CaseResult]:
    """Row by row, with the trials of a case together, as the plugin runs them."""
    ordered = []
    for results in run.by_row.values():
        places = {result.case: dice.random() for result in results}
        ordered += sorted(results, key=lambda result: places[result.case])
    return ordered


def measure(draw: Draw, cases: int, runs: int, seed: int) -> Shares:
    # The orders have dice of their own, so that the pairs of runs are those of false_alarms.py.
    dice, order_dice = random.Random(seed), random.Random(seed + 1)
    stopped = failed = 0
    ran = 0.0
    for _ in range(runs):
        old, new = draw(dice)
        policy = Policy(baseline=run_of("old", old, cases), stops_early=True)
        run = run_of("new", new, cases)
        results = shuffled(run, order_dice)
        rows = {row: RowPlan(len(found)) for row, found in run.by_row.items()}
        early_stop = EarlyStop(policy, rows, [(result.row, result.case, result.trial) for result in results])
        for result in results:
            early_stop.add(result)
            ran += 1 / len(results)
            if early_stop.reason:
                break
        stopped += bool(early_stop.reason)
        failed += bool(early_stop.reason or policy.judge(run).failures or policy.uncovered(run))
    return Shares(stopped / runs, failed / runs, ran / runs)


def show(noise: str, shape: tuple[int, int, int], drop: float, shares: Shares) -> None:
    sizes = "".join(f"{size:7}" for size in shape)
    figures = "".join(f"{share:9.1%}" for share in shares)
    print(f"{noise:10}{sizes}{drop * 100:6.0f}{figures}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="pairs of runs for each simulated figure")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print("noise       cases   rows trials  drop  stopped   failed    calls")
    holds = True
    for drop in (0.2, 0.1, 0.05):
        shares = measure(partial(simulate, 300, 1, 1, drop), 300, args.runs, args.seed)
        show("simulated", (300, 1, 1), drop, shares)
        holds &= drop < 0.2 or shares.ran <= 0.25
    for shape in SIMULATED:
        shares = measure(partial(simulate, *shape, 0), shape[0], args.runs, args.seed)
        show("simulated", shape, 0, shares)
        holds &= shares.failed <= 0.05
    if checkout := os.environ.get("SOPBENCH_TAU_CHECKOUT"):
        tasks = airline_tasks(Path(checkout))
        for cases, rows, trials in REAL:
            shares = measure(partial(deal, tasks, cases * rows, trials), cases, 5 * args.runs, args.seed)
            show("GPT-4o", (cases, rows, trials), 0, shares)
            holds &= shares.failed <= 0.05
    else:
        print("Real noise is left out. Set SOPBENCH_TAU_CHECKOUT to a clone of sierra-research/tau-bench.")
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
