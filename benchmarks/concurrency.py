"""What ``--sop-concurrency=32`` saves when each call takes 1 s: ``python benchmarks/concurrency.py``.

The job is that of ``replay.py``, recorded afresh through the ``anthropic`` SDK. A full suite in sequence
takes over half an hour, so that run is not made. The full suite is instead set against the time that a
sequential run would spend only waiting, which understates the gain. A small suite is run both ways; there
start-up weighs more. Its sequential run mostly waits, so the other runs are made meanwhile.
"""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import harness
from harness import Row, pytest_command, ratio, say
from refund_job import CALLS, ScriptedProvider, write_suite

CONCURRENCY = 32
LATENCY = 1.0


def live_run(ours, work, cases, concurrency, latency=LATENCY):
    """Record a suite against a provider of its own. Returns the cost, and the most calls seen at once."""
    folder = work / f"live-{cases}-by-{concurrency}"
    shutil.rmtree(folder, ignore_errors=True)
    arguments = "refunds", "--sop-model=claude-4-opus", "--sop-record=all", f"--sop-concurrency={concurrency}"
    command = pytest_command(ours, write_suite(folder, cases), arguments, f"{cases} passed")
    with ScriptedProvider(latency) as provider:
        return provider.expect(cases * CALLS, command), provider.most_at_once


def main():
    parser = harness.options(__doc__, cases=320)
    parser.add_argument("--small", type=harness.positive, default=32, help="cases to run both ways")
    args = parser.parse_args()
    with harness.folders(args.keep) as (home, work), ThreadPoolExecutor(1) as pool:
        _, ours = harness.install_project(home)
        say("caching bytecode")
        live_run(ours, work, 1, CONCURRENCY, latency=0)
        say(f"running for about {args.small * CALLS * LATENCY:.0f} s")
        waiting = pool.submit(live_run, ours, work, args.small, 1)
        full, at_once = live_run(ours, work, args.cases, CONCURRENCY)
        small, _ = live_run(ours, work, args.small, CONCURRENCY)
        sequential, _ = waiting.result()
    floor = args.cases * CALLS * LATENCY
    gain, peak, label = floor / full.wall, full.megabytes, f"{args.cases} cases"
    seconds = f"{floor:.0f} / {full.wall:.2f} s = {gain:.2f}"
    rows = [
        Row(f"{label}: waiting in sequence (computed) / at once", "", seconds, "at least 28", gain >= 28),
        Row(f"{label} at once, peak memory", f"{peak:.0f} MB", "", "under 400 MB", peak < 400),
        ratio(f"{args.small} cases: in sequence (measured) / at once", sequential, small),
    ]
    return harness.report(rows, f"One run each. The provider saw up to {at_once} calls at once.")


if __name__ == "__main__":
    sys.exit(main())
