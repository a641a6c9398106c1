"""What ``sopbench compare`` costs beside one replay of as many cases, both as whole processes.

The replay is that of replay.py, in the environment that runs this file. With SOPBENCH_TAU_CHECKOUT set, the
comparison is also timed on real noise: GPT-4o's airline trials, copied to as many cases.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import harness
from changed_behaviours import side
from real_runs import airline
from refund_job import ScriptedProvider
from replay import SCALE, multiplied, record

from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.json_file import write_report


def write_airline_reports(checkout, folder, cases):
    tasks = list(airline(checkout).values())
    copies = {}
    for number in range(cases):
        copies[number] = [replace(trial, case=f"{number:05}") for trial in tasks[number % len(tasks)]]
    for name, trials in (("one", [0]), ("three", [0, 1, 2]), ("new", [3])):
        write_report(JudgedRun(tuple(side(copies, trials, name))), folder / f"{name}.json")


def comparison(environment, folder, old, new):
    arguments = "-m", "pytest_sopbench.cli", "compare", f"{old}.json", f"{new}.json"
    return harness.Command(environment, folder, arguments, prints=".")


def main():
    args = harness.options(__doc__, cases=2000).parse_args()
    ours = harness.Environment(Path(sys.prefix), {"PYTHONPATH": str(harness.ROOT)})
    with harness.folders(args.keep) as (_, work), ScriptedProvider() as provider:
        recorded = max(args.cases // SCALE, 1)
        replay = multiplied(ours, work, record(provider, ours, work, recorded), recorded)
        provider.replay(replace(replay, arguments=(*replay.arguments, f"--sop-json={work / 'same.json'}")))
        commands = {"The same replies": comparison(ours, work, "same", "same")}
        if checkout := os.environ.get("SOPBENCH_TAU_CHECKOUT"):
            write_airline_reports(Path(checkout), work, recorded * SCALE)
            commands["Airline, one trial a side"] = comparison(ours, work, "one", "new")
            commands["Airline, three baseline trials"] = comparison(ours, work, "three", "new")
        costs = harness.interleaved(provider.replay, {"replay": replay, **commands}, repeats=3)
    rows = []
    for name in commands:
        target = "at most 2, CPU", lambda cpu, _: cpu <= 2
        rows.append(harness.ratio(f"{name}: compare / replay", costs[name], costs["replay"], *target))
    return harness.report(rows, f"{recorded * SCALE:,} cases, medians of 3 runs.")


if __name__ == "__main__":
    sys.exit(main())
