"""The one job of the speed benchmarks: its files, and the scripted provider that answers it."""

import csv
import re
import shutil
import sys
import threading
from pathlib import Path

from harness import ROOT
from job import desk

sys.path.insert(0, str(ROOT / "tests"))
from support.loopback import Provider, Reply

JOB = Path(__file__).parent / "job"
CALLS = len(desk.TOOLS) + 1
SUITE_TOML = 'id = "case"\ninputs = ["order_id", "message"]\noutputs = ["decision"]\n'
TOOLS_PY = """
from pytest_sopbench import tool

get_order, get_customer, check_window, check_fraud, log_decision = map(tool, TOOLS)
"""


class ScriptedProvider(Provider):
    """Asks for the five tools, one a turn, and then gives the right decision."""

    def __init__(self, latency=0.0):
        super().__init__(self._reply, latency)
        self.answered = 0
        self._counting = threading.Lock()

    def _reply(self, request):
        with self._counting:
            self.answered += 1
        # Linux counts a parent's memory into the peak of the process it starts, so this one must stay small.
        self.requests.clear()
        self.served.clear()
        calls, decision = desk.solution(re.search(r"ORD-\d+", request.user)[0])
        if request.turn < len(calls):
            return Reply(calls=[calls[request.turn]])
        return f"{calls[-1][1]['reason']}\n<decision>{decision}</decision>"

    def serve(self, command):
        """Run a command that may call the model."""
        return command.run(self.env())

    def expect(self, requests, command):
        """Run a command, and stop the benchmark unless exactly this many requests arrive meanwhile."""
        before = self.answered + len(self.refused)
        cost = self.serve(command)
        if (seen := self.answered + len(self.refused) - before) != requests:
            raise SystemExit(f"{seen} requests instead of {requests} came from the run in {command.folder}")
        return cost

    def replay(self, command):
        return self.expect(0, command)


def case_name(number):
    return f"case-{number:05}"


def write_cases(folder, cases, orders=None, missed=0):
    """Write ``cases.csv``. Past ``orders`` the orders repeat. The first ``missed`` cases are mislabelled."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "cases.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["case", "order_id", "message", "decision"])
        for number in range(cases):
            order_id = f"ORD-{number % (orders or cases):05}"
            decision = desk.solution(order_id)[1]
            if number < missed:
                decision = "deny" if decision == "approve" else "approve"
            message = f"Order {order_id} is not what I expected. I have sent it back and would like a refund."
            table.writerow([case_name(number), order_id, message, decision])


def write_suite(folder, cases, orders=None, missed=0):
    """Write the job as the suite ``refunds`` inside ``folder``."""
    suite = folder / "refunds"
    write_cases(suite, cases, orders, missed)
    (suite / "suite.toml").write_text(SUITE_TOML)
    (suite / "sop.md").write_text(desk.PROCEDURE)
    (suite / "tools.py").write_text((JOB / "desk.py").read_text() + TOOLS_PY)
    return folder


def copy_files(folder, *names):
    for name in names:
        shutil.copy2(JOB / name, folder)


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
