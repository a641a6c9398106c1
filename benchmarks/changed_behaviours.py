"""Whether the baseline comparison names what really changed, on public runs of real models.

It needs clones of sierra-research/tau-bench and Leezekun/SOPBench, whose paths are in SOPBENCH_TAU_CHECKOUT
and SOPBENCH_SOPBENCH_CHECKOUT. A finding is a change that is shown as significant.
"""

import argparse
import os
import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from pathlib import Path
from statistics import fmean, median

from real_runs import Cases, airline, sopbench

from pytest_sopbench.core.results import CaseResult, Run
from pytest_sopbench.gates.changes import Change
from pytest_sopbench.gates.comparison import Comparison, compare

REPEATED = [
    ("gemini-2.0-flash-001", "fc"),
    ("gpt-4.1-mini", "fc"),
    ("llama3.1-70b-instruct", "react"),
    *((f"qwen2.5-{size}b-instruct", "react") for size in (7, 14, 32, 72)),
]
"""The files of the university domain that have three runs of each case."""
DOMAINS = ["dmv", "healthcare", "library", "university"]
MODELS = ["claude-3-5-sonnet-20241022", "gemini-1.5-pro", "gpt-4o", "gpt-4.1", "o4-mini-high"]
ARGUMENTS = [
    ("get_reservation_details", "reservation_id"),
    ("get_user_details", "user_id"),
    ("search_direct_flight", "date"),
    ("update_reservation_flights", "payment_id"),
    ("cancel_reservation", "reservation_id"),
]
"""One argument of each of the five tools that most tasks use, leaving out those that take free text."""
LOOK_UPS = ["get_reservation_details", "get_user_details", "search_direct_flight"]
FAULTY_SHARE = 0.12


def side(cases: Cases, trials: Sequence[int], name: str) -> list[CaseResult]:
    """These trials of each case as a run of its own, with replies that no other run has."""
    results = []
    for case in cases.values():
        for number, trial in enumerate(trials):
            results.append(replace(case[trial], trial=number, replies_digest=name))
    return results


def compared(old: Sequence[CaseResult], new: Sequence[CaseResult]) -> Comparison:
    (comparison,) = compare(Run(tuple(old)), Run(tuple(new)))
    return comparison


def findings(comparison: Comparison) -> int:
    return sum(change.significant for change in comparison.changes)


def same_model_pairs(cases: Cases, shapes: Sequence[tuple[int, int]]) -> Iterator[Comparison]:
    """Every way to make a baseline and a new run of these sizes from the trials, as they were numbered."""
    trials = range(len(next(iter(cases.values()))))
    for old_size, new_size in shapes:
        for old in combinations(trials, old_size):
            for new in combinations([trial for trial in trials if trial not in old], new_size):
                yield compared(side(cases, old, "old"), side(cases, new, "new"))


def shuffled_pair(cases: Cases, old_size: int, new_size: int, dice: random.Random) -> Comparison:
    """Each case's trials go to the two sides at random."""
    shuffled = {name: dice.sample(trials, len(trials)) for name, trials in cases.items()}
    new = range(old_size, old_size + new_size)
    return compared(side(shuffled, range(old_size), "old"), side(shuffled, new, "new"))


def planted(cases: Cases, tool: str, argument: str | None, new_trial: int, dice: random.Random) -> Comparison:
    """Three trials against the fourth, in which some cases get a fault and then miss.

    The tool's last call gets a value that the argument has elsewhere. With no argument, its calls go.
    """
    old = side(cases, [trial for trial in range(4) if trial != new_trial], "old")
    new = side(cases, [new_trial], "new")
    callers = [index for index, result in enumerate(new) if calls_to(tool, [result])]
    for index in dice.sample(callers, round(FAULTY_SHARE * len(new))):
        calls = [call for call in new[index].calls if call["tool"] != tool]
        if argument:
            calls = list(new[index].calls)
            last = max(position for position, call in enumerate(calls) if call["tool"] == tool)
            right = calls[last]["arguments"]
            others = {call["arguments"][argument] for call in calls_to(tool, old)} - {right[argument]}
            calls[last] = {"tool": tool, "arguments": {**right, argument: dice.choice(sorted(others))}}
        new[index] = replace(new[index], calls=calls, status="wrong", failed_checks=["reward"])
    return compared(old, new)


def calls_to(tool: str, results: Sequence[CaseResult]) -> list[dict]:
    return [call for result in results for call in result.calls if call["tool"] == tool]


def naming(changes: Sequence[Change], tool: str, argument: str | None) -> Change | None:
    """The line that names a fault: the first for an argument, one of the first three for a look-up."""
    for change in changes[: 1 if argument else 3]:
        dropped = change.kind in ("omitted", "order")
        if change.tool == tool and change.argument == argument and (argument or dropped):
            return change
    return None


def show(measure: str, figure: str, target: str = "", met: bool = True) -> bool:
    result = "met" if met else "MISSED"
    print(f"{measure:76}{figure:>18}  {f'{target}: {result}' if target else ''}".rstrip(), flush=True)
    return met


def false_alarms(tasks: Cases, checkout: Path, runs: int, dice: random.Random) -> Iterator[bool]:
    university = [sopbench(checkout, "university", model, mode) for model, mode in REPEATED]
    shapes = [(1, 1), (3, 1), (2, 2)]
    real = list(same_model_pairs(tasks, shapes))
    for cases in university:
        real += same_model_pairs(cases, [(1, 1), (2, 1)])
    shuffled = []
    for number in range(runs):
        shuffled.append(shuffled_pair(tasks, *shapes[number % 3], dice))
        shuffled.append(shuffled_pair(university[number % 7], 1 + number % 2, 1, dice))
    for name, pairs in (("as run", real), ("with each case's trials shuffled", shuffled)):
        alarms = sum(findings(pair) > 0 for pair in pairs)
        figure = f"{alarms} of {len(pairs)}, {alarms / len(pairs):.1%}"
        yield show(
            f"Same model, {name}: pairs with a finding", figure, "at most 5%", alarms <= 0.05 * len(pairs)
        )


def faults(tasks: Cases, runs: int, dice: random.Random) -> Iterator[bool]:
    groups = {
        "A wrong argument: named first": ARGUMENTS,
        "A dropped look-up: among the first three lines": [(tool, None) for tool in LOOK_UPS],
    }
    for measure, group in groups.items():
        lines = []
        for tool, argument in group:
            for number in range(runs):
                lines.append(naming(planted(tasks, tool, argument, number % 4, dice).changes, tool, argument))
            show(f"  {tool}({argument or ''})", f"{fmean(map(bool, lines[-runs:])):.0%}")
        named = fmean(map(bool, lines))
        yield show(measure, f"{named:.0%} of {len(lines)}", "at least 80%", named >= 0.8)
        show("  and significant", f"{fmean(bool(line and line.significant) for line in lines):.0%}")
        unharmed = [pair.changes for pair in same_model_pairs(tasks, [(3, 1)])]
        by_luck = [bool(naming(changes, *fault)) for changes in unharmed for fault in group]
        show("  named although nothing was planted", f"{sum(by_luck)} of {len(by_luck)}")


def model_changes(checkout: Path) -> Iterator[bool]:
    regressed = []
    for domain in DOMAINS:
        runs = [side(sopbench(checkout, domain, model, "fc"), [0], model) for model in MODELS]
        for old, new in permutations(runs, 2):
            if (comparison := compared(old, new)).verdict == "regressed":
                regressed.append(comparison)
    middle = median(map(findings, regressed))
    measure = f"Model changes that regressed, {len(regressed)} pairs: median number of findings"
    yield show(measure, f"{middle:g}", "at most 6", middle <= 6)
    show("  with the lines that may be noise", f"{median(len(pair.changes) for pair in regressed):g}")
    show("  pairs with no finding", str(sum(not findings(pair) for pair in regressed)))
    lost = sum(len(pair.lost) for pair in regressed)
    first = sum(len(pair.changes[0].lost) for pair in regressed if pair.changes)
    show("  lost cases under the first line", f"{first / lost:.0%} of {lost}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--shuffles", type=int, default=210, help="shuffled pairs from each of the two sources"
    )
    parser.add_argument("--faults", type=int, default=32, help="pairs of runs for each fault")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    tau, checkout = os.environ.get("SOPBENCH_TAU_CHECKOUT"), os.environ.get("SOPBENCH_SOPBENCH_CHECKOUT")
    if not tau or not checkout:
        parser.error("set SOPBENCH_TAU_CHECKOUT and SOPBENCH_SOPBENCH_CHECKOUT to the two clones")
    tasks, dice = airline(Path(tau)), random.Random(args.seed)
    met = [
        *false_alarms(tasks, Path(checkout), args.shuffles, dice),
        *faults(tasks, args.faults, dice),
        *model_changes(Path(checkout)),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
