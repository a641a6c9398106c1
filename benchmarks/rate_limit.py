"""A live run against a provider's rate limit: ``python benchmarks/rate_limit.py``.

300 cases of four calls run at ``--sop-concurrency=32`` through each real SDK. The loopback server lets 600
requests a minute through, from a bucket that holds one second's worth. Replies are scripted. The runs mostly
wait, so they are made side by side, each against a server of its own.
"""

import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import harness
from harness import Row, pytest_command, say
from refund_job import desk, write_suite
from support.loopback import Provider, RateLimit, Reply

MODELS = ("claude-sonnet-4-6", "bedrock:us.anthropic.claude-sonnet-4-6", "openai:gpt-4o")
CALLS = 4
A_MINUTE = 600
LATENCY = 0.5


def script(request):
    calls, decision = desk.solution(re.search(r"ORD-\d+", request.user)[0])
    if request.turn < CALLS - 1:
        return Reply(calls=[calls[request.turn]])
    return f"<decision>{decision}</decision>"


def limited_run(ours, folder, model, cases):
    # An interrupted run leaves calls that this one would go on from.
    shutil.rmtree(folder, ignore_errors=True)
    arguments = "refunds", f"--sop-model={model}", "--sop-record=all", "--sop-concurrency=32"
    command = pytest_command(ours, write_suite(folder, cases), arguments, f"{cases} passed")
    with Provider(script, LATENCY, rate_limit=RateLimit(A_MINUTE)) as provider:
        seconds = command.run(provider.env()).wall
    least = (cases * CALLS - A_MINUTE / 60) / (A_MINUTE / 60)
    paid, refused = len(provider.served), len(provider.throttled)
    took = f"{seconds:.1f} / {least:.0f} s = {seconds / least:.2f}"
    return [
        Row(f"{model}: whole run / least time", "", took, "at most 1.15", seconds <= 1.15 * least),
        Row(
            f"{model}: calls paid",
            f"{paid} ({refused} refused)",
            "",
            str(cases * CALLS),
            paid == cases * CALLS,
        ),
    ]


def main():
    args = harness.options(__doc__, cases=300).parse_args()
    with harness.folders(args.keep) as (home, work), ThreadPoolExecutor(len(MODELS)) as pool:
        _, ours = harness.install_project(home)
        say(f"running for about {args.cases * CALLS * 60 / A_MINUTE:.0f} s")
        runs = [
            pool.submit(limited_run, ours, work / f"limited-{number}", model, args.cases)
            for number, model in enumerate(MODELS)
        ]
        rows = [row for run in runs for row in run.result()]
    return harness.report(rows, "One run each. Every case passed.")


if __name__ == "__main__":
    sys.exit(main())
