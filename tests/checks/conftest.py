import json

import pytest

from pytest_sopbench.loaders.native import load_native
from pytest_sopbench.runner.play import run_offline

HEAD = 'id = "order_id"\ninputs = ["order_id"]\noutputs = ["decision"]\n'
SOP = "1. Log in.\n2. Look the order up.\n3. Check for fraud.\n4. Refund it.\n"
STATE = {"orders": {"A": {"paid": 50, "refunded": 0}, "B": {"paid": 900, "refunded": 0}}, "user": None}
ROWS = [
    {"order_id": "A", "amount": 50, "tier": "gold", "decision": "approve"},
    {"order_id": "B", "amount": 900, "tier": "basic", "decision": "deny"},
]
TOOLS = """
from pytest_sopbench import Context, ToolError, tool

@tool(succeeded=lambda result: result["ok"])
def login(ctx: Context, password: str):
    ctx.state["user"] = "clerk" if password == "right" else None
    return {"ok": password == "right"}

@tool
def get_order(ctx: Context, order_id: str):
    return ctx.state["orders"][order_id]

@tool
def check_fraud(order_id: str):
    return {"flagged": order_id == "B"}

@tool
def ask_manager(reference: str):
    return "noted"

@tool
def issue_refund(ctx: Context, order_id: str, amount: float):
    if amount <= 0:
        raise ToolError("the amount must be positive")
    ctx.state["orders"][order_id]["refunded"] += amount
"""


class Shop:
    """A small refunds suite with more lines in its suite.toml, and ways to play it."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, toml="", rows=({}, {}), **modules):
        cases = [{**row, **more} for row, more in zip(ROWS, rows, strict=False)]
        files = {
            "suite.toml": HEAD + toml,
            "sop.md": SOP,
            "state.json": json.dumps(STATE),
            "cases.jsonl": "\n".join(map(json.dumps, cases)),
            "tools.py": TOOLS,
            **{f"{name}.py": text for name, text in modules.items()},
        }
        self.folder.mkdir(exist_ok=True)
        for name, text in files.items():
            (self.folder / name).write_text(text, encoding="utf-8")

    def load(self, *args, **kwargs):
        self.write(*args, **kwargs)
        self.suite = load_native(self.folder / "suite.toml")
        return self.suite

    def play(self, *calls, case=0, finish=True):
        """The result of making these calls and then giving the right answer."""

        def agent(task):
            for name, *values in calls:
                names = task.tools.tools[name].spec.schema["properties"]
                task.tools.call(name, dict(zip(names, values, strict=False)))
            return self.suite.cases[case].expected if finish else ""

        return run_offline(self.suite, self.suite.cases[case], agent)[1]


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "shop")
