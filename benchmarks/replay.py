"""What replay costs beside pytest itself: ``python benchmarks/replay.py``.

The job is 6 model calls a case, a 10 KB procedure and 5 tools, with scripted replies. Every figure is of a
whole process with bytecode cached. Each run's outcomes are checked, and so is that it sent no request.
"""

import shutil
import sys

import harness
from harness import Row, interleaved, pytest_command, ratio, say
from refund_job import ScriptedProvider, bytes_in, case_name, write_suite

MODEL = "--sop-model=openai:scripted"
SCALE = 10
UNRELATED_TESTS = 100
# A difference of 3% in a short process needs more runs to show than the other ratios do.
UNRELATED_REPEATS = 5
EMPTY_TESTS = """import pytest


@pytest.mark.parametrize("number", range({}))
def test_empty(number):
    pass
"""


def replay_command(environment, folder, cassettes, outcome, *more, status=0):
    arguments = "refunds", MODEL, f"--sop-cassettes={cassettes}", "--sop-record=none", *more
    return pytest_command(environment, folder, arguments, outcome, status)


def empty_tests(environment, folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "test_empty.py").write_text(EMPTY_TESTS.format(count))
    return pytest_command(environment, folder, ["test_empty.py"], f"{count} passed")


def record(provider, ours, work, cases):
    """Record whatever is missing, and return the folder of recordings."""
    say(f"recording {cases:,} cases")
    folder, cassettes = write_suite(work / "passing", cases), work / "cassettes"
    arguments = "refunds", MODEL, f"--sop-cassettes={cassettes}", "--sop-record=missing"
    provider.serve(pytest_command(ours, folder, arguments, f"{cases} passed"))
    return cassettes


def multiplied(ours, work, cassettes, cases):
    """Ten times the cases. Recording them would take too long, so each order's file is there ten times."""
    folder, copies = write_suite(work / "large", cases * SCALE, orders=cases), work / "large-cassettes"
    shutil.rmtree(copies, ignore_errors=True)
    shutil.copytree(cassettes, copies)
    (first,) = copies.rglob(f"{case_name(0)}.json")
    for number in range(cases, cases * SCALE):
        original, copy = case_name(number % cases), case_name(number)
        first.with_stem(copy).write_text(first.with_stem(original).read_text().replace(original, copy))
    return replay_command(ours, folder, copies, f"{cases * SCALE} passed")


def replay_rows(provider, without, ours, work, cases, repeats):
    """The rows that need no peer, and the costs behind them."""
    cassettes, missed = work / "cassettes", cases // 4
    missing, passed = write_suite(work / "missing", cases, missed=missed), f"{cases - missed} passed"
    gate = "--sop-min-tsr=0.7"
    commands = {
        "empty": empty_tests(without, work / "empty", cases),
        "passing": replay_command(ours, work / "passing", cassettes, f"{cases} passed"),
        "gated": replay_command(ours, missing, cassettes, f"{passed}, {missed} missed", gate),
        "failing": replay_command(ours, missing, cassettes, f"{missed} failed, {passed}", status=1),
    }
    say(f"replaying {cases:,} cases")
    provider.replay(commands["empty"])
    costs = interleaved(provider.replay, commands, repeats)
    say(f"replaying {cases * SCALE:,} cases")
    large, passing = provider.replay(multiplied(ours, work, cassettes, cases)), costs["passing"]
    size, peak = bytes_in(cassettes) / cases, large.megabytes
    few_more = "at most 1.25", lambda *both: max(both) <= 1.25
    return costs, [
        ratio(
            f"{cases:,} cases / empty tests",
            passing,
            costs["empty"],
            "at most 2.2, CPU",
            lambda c, _: c <= 2.2,
        ),
        ratio("A quarter missed, under a gate / all passed", costs["gated"], passing, *few_more),
        ratio("A quarter missed, no gate / all passed", costs["failing"], passing, *few_more),
        Row("Recording size", f"{size:,.0f} bytes a case", "", "at most 8,000", size <= 8000),
        ratio(f"{cases * SCALE:,} cases / {cases:,}", large, passing, "at most 11", lambda *r: max(r) <= 11),
        Row(f"{cases * SCALE:,} cases, peak memory", f"{peak:.0f} MB", "", "under 400 MB", peak < 400),
    ]


def unrelated_rows(provider, without, ours, home, work, repeats):
    """Our dependencies bring the plugins of xdist and anyio, so the cost is shown with and without theirs."""
    environments = {"ours": ours, "without": without, "alone": harness.install(home / "pytest", "pytest")}
    commands = {
        name: empty_tests(environment, work / f"unrelated-{name}", UNRELATED_TESTS)
        for name, environment in environments.items()
    }
    say("running unrelated tests")
    interleaved(provider.replay, commands, 1)
    costs = interleaved(provider.replay, commands, repeats * UNRELATED_REPEATS)
    measure = f"{UNRELATED_TESTS} unrelated tests, installed / "
    target = "under 1.03", lambda *both: max(both) < 1.03
    return [
        ratio(measure + "only its dependencies", costs["ours"], costs["without"], *target),
        ratio(measure + "only pytest", costs["ours"], costs["alone"]),
    ]


def parse_arguments(parser):
    parser.add_argument("--repeats", type=harness.positive, default=3, help="runs for each median")
    args = parser.parse_args()
    if args.cases < 4:
        parser.error("--cases must be 4 or more, so that a quarter can be missed")
    return args


def main():
    args = parse_arguments(harness.options(__doc__, cases=2000))
    with harness.folders(args.keep) as (home, work), ScriptedProvider() as provider:
        without, ours = harness.install_project(home)
        work /= f"sopbench-{args.cases}"
        record(provider, ours, work, args.cases)
        _, rows = replay_rows(provider, without, ours, work, args.cases, args.repeats)
        rows += unrelated_rows(provider, without, ours, home, work, args.repeats)
    return harness.report(rows, f"Medians of {args.repeats} runs; the largest suite ran once.")


if __name__ == "__main__":
    sys.exit(main())
