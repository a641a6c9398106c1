"""The CPU that the proxy adds to a replayed call: ``python benchmarks/proxy.py``.

A program sends a conversation that grows by a turn with each call, on a 10 KB system prompt. It is recorded
once. It is then replayed, and also run with no call at all. The measure is the difference in the CPU time of
the pytest process during the cases, for each call. So it holds all that a replayed call costs us: HTTP,
reading the recording, matching and the transcript. The program's own CPU time is not ours, and is left out.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.loopback import Provider

TARGET_MS = 5
CALLS = 12

PROGRAM = """\
import http.client, json, os, sys
from urllib.parse import urlsplit

task = json.load(sys.stdin)
url = urlsplit(os.environ["ANTHROPIC_BASE_URL"])
connection = http.client.HTTPConnection(url.netloc)
headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
body = {"model": "claude-sonnet-4-6", "max_tokens": 999, "system": task["sop"], "messages": []}
for turn in range(int(os.environ["CALLS"])):
    body["messages"].append({"role": "user", "content": f"{task['prompt']} Turn {turn}."})
    connection.request("POST", url.path + "/v1/messages", json.dumps(body), headers)
    body["messages"].append({"role": "assistant", "content": json.load(connection.getresponse())["content"]})
print("<decision>approve</decision>")
"""
CONFTEST = """\
import pathlib, time
import pytest

spent = []


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    start = time.process_time()
    result = yield
    spent.append(time.process_time() - start)
    return result


def pytest_sessionfinish():
    # The first case pays for the imports.
    pathlib.Path("cpu").write_text(str(sum(spent[1:]) / len(spent[1:])))
"""


def write_project(folder, cases):
    rows = "".join(f"A{number},approve\n" for number in range(cases))
    files = {
        "pytest.ini": "[pytest]\n",
        "conftest.py": CONFTEST,
        "agent.py": PROGRAM,
        "orders/sop.md": "Approve each order after reading its notes with care.\n" * 190,
        "orders/suite.toml": 'id = "order_id"\ninputs = ["order_id"]\noutputs = ["decision"]\n',
        "orders/cases.csv": "order_id,decision\n" + rows,
    }
    (folder / "orders").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def cpu_of_a_case(folder, provider, calls, *options):
    """Return the mean, in milliseconds. Raise unless every case passed."""
    command = shlex.join([sys.executable, "-S", "agent.py"])
    subprocess.run(
        [sys.executable, "-m", "pytest", "orders", f"--sop-command={command}", *options],
        cwd=folder,
        env=os.environ | provider.env() | {"CALLS": str(calls)},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return float((folder / "cpu").read_text()) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=40)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    replayed, idle = [], []
    with tempfile.TemporaryDirectory() as name, Provider(lambda request: "Noted. " * 40) as provider:
        folder = Path(name)
        write_project(folder, args.cases)
        cpu_of_a_case(folder, provider, CALLS, "--sop-record=all")
        for _ in range(args.repeats):
            replayed.append(cpu_of_a_case(folder, provider, CALLS, "--sop-record=none"))
            idle.append(cpu_of_a_case(folder, provider, 0, "--sop-record=none", "--sop-cassettes=none"))
        if len(provider.requests) != args.cases * CALLS:
            sys.exit(f"The provider got {len(provider.requests)} requests, not {args.cases * CALLS}.")
    with_calls, without = statistics.median(replayed), statistics.median(idle)
    added = (with_calls - without) / CALLS
    print(f"CPU of a case: {with_calls:.1f} ms with {CALLS} replayed calls, {without:.1f} ms with none")
    print(f"A replayed call: {added:.2f} ms (target: at most {TARGET_MS} ms)")
    return int(added > TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
