"""A user's project in a temporary folder, with a small suite and scripted replies for it."""

import json
import re
import sys
import textwrap

from support.loopback import Reply

from pytest_sopbench.cli import main

MODEL = "--sop-model=claude-sonnet-4-6"

SUITE_TOML = 'id = "order_id"\ninputs = ["order_id"]\noutputs = ["decision"]\n'
SOP = """\
# Small refunds

This procedure is for refund requests that arrive with an order number and nothing else.

1. Look up the order.
2. Approve an amount of 100 or less.
3. Escalate any larger amount.
"""
TOOLS = '''\
from pytest_sopbench import Context, ToolError, tool


@tool
def get_order(ctx: Context, order_id: str) -> dict:
    """Look up an order."""
    if order_id != ctx.data["order_id"]:
        raise ToolError("no such order")
    return {"amount": int(ctx.data["amount"])}
'''
REFERENCE = """\
def agent(task):
    task.clause(1)
    small = task.tools.call("get_order", {"order_id": task.inputs["order_id"]})["amount"] <= 100
    task.clause(2 if small else 3)
    return {"decision": "approve" if small else "escalate"}
"""


def order_of(request):
    return re.search(r"order_id: (.*)", request.user)[1]


def careful(request):
    if not request.results:
        return Reply(calls=[("get_order", {"order_id": order_of(request)})])
    small = json.loads(request.results[-1])["amount"] <= 100
    return f"<decision>{'approve' if small else 'escalate'}</decision>"


def unless(cases, otherwise):
    """The careful script, but for these cases the given reply or fault."""
    return lambda request: otherwise if order_of(request) in cases else careful(request)


def wrong_on(*cases):
    return unless(cases, "<decision>deny</decision>")


class Project:
    def __init__(self, pytester, monkeypatch, server, capsys):
        self.pytester, self.server, self.path = pytester, server, pytester.path
        self._monkeypatch, self._capsys = monkeypatch, capsys
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        monkeypatch.setenv("PYTEST_PLUGINS", "pytest_sopbench.plugin,xdist.plugin")
        for name, value in server.env().items():
            monkeypatch.setenv(name, value)
        self.write("pytest.ini", "[pytest]\n")

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def edit(self, name, old, new):
        text = (self.path / name).read_text(encoding="utf-8")
        assert old in text
        (self.path / name).write_text(text.replace(old, new), encoding="utf-8")

    def suite(self, name="orders", cases=4, toml=""):
        """Cases A1, A2, ...: the odd ones are to be approved and the even ones escalated."""
        ids = [f"A{number}" for number in range(1, cases + 1)] if isinstance(cases, int) else cases
        rows = [
            f"{each},{500 if index % 2 else 50},{'escalate' if index % 2 else 'approve'}"
            for index, each in enumerate(ids)
        ]
        self.write(f"{name}/cases.csv", "\n".join(["order_id,amount,decision", *rows, ""]))
        self.write(f"{name}/suite.toml", SUITE_TOML + textwrap.dedent(toml))
        for file, text in {"sop.md": SOP, "tools.py": TOOLS, "reference.py": REFERENCE}.items():
            self.write(f"{name}/{file}", text)
        return self.path / name

    def without_keys(self):
        """The base URLs stay on loopback, so a call that escapes is seen by the server."""
        for name in self.server.env():
            if "KEY" in name or "REGION" in name:
                self._monkeypatch.delenv(name, raising=False)

    def run(self, *args, subprocess=False):
        """Run pytest. The result gains ``text``, ``calls`` (to the server), ``report`` and ``statuses``."""
        report = self.path / "last-run.json"
        report.unlink(missing_ok=True)
        selects = any(str(arg).startswith(("--sop-model", "--sop-agent", "--sop-command")) for arg in args)
        own_report = selects and not any(str(arg).startswith("--sop-json") for arg in args)
        before = len(self.server.requests)
        runner = self.pytester.runpytest_subprocess if subprocess else self._in_process
        result = runner(*map(str, args), *([f"--sop-json={report}"] if own_report else []))
        result.text = "\n".join([*result.outlines, *result.errlines])
        result.calls = len(self.server.requests) - before
        result.report = json.loads(report.read_text(encoding="utf-8")) if report.exists() else None
        results = result.report["results"] if result.report else []
        result.statuses = {each["case"]: each["status"] for each in results}
        result.reasons = {each["case"]: each["reason"] for each in results}
        return result

    def _in_process(self, *args):
        # pytester would forget every module that the run imported, and importing an SDK takes seconds.
        imported = {}

        class KeepLibraries:
            def pytest_unconfigure(_):
                imported.update(sys.modules)

        try:
            # That plugin collects garbage after each run, which is slow in a process this large.
            quick = "--assert=plain", "-p", "no:unraisableexception"
            return self.pytester.runpytest_inprocess(*quick, *args, plugins=[KeepLibraries()])
        finally:
            sys.modules.update(self.libraries(imported))

    def libraries(self, modules):
        """The modules that are not this project's own."""
        temporary = str(self.path.parent)
        files = {
            name: str(getattr(each, "__dict__", {}).get("__file__")) for name, each in [*modules.items()]
        }
        own = {name for name, file in files.items() if name.startswith("sop_suite_") or temporary in file}
        return {
            name: modules[name] for name in files if name.partition(".")[0] not in own and name not in own
        }

    def sopbench(self, *args):
        """Run the command in this process; returns its exit status and all that it printed."""
        self._capsys.readouterr()
        try:
            status = main([*map(str, args)])
        finally:
            sys.modules.pop("conftest", None)
        captured = self._capsys.readouterr()
        return status, captured.out + captured.err

    def cassettes(self):
        return sorted(
            path for path in self.path.rglob("*.json") if "cassettes" in str(path.relative_to(self.path))
        )

    def stored(self):
        """Every recorded file's bytes, by path."""
        files = (path for path in self.path.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files if "cassettes" in str(path.relative_to(self.path))}
