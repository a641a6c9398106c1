"""The tools of a small bank, as the text of a suite's ``tools.py``."""

BANK_TOOLS = """
from typing import Literal
from pytest_sopbench import Context, tool

@tool
def balance(account: str = "checking"): return 5

@tool
def pay(account: str, method: Literal["cash", "card"] = "cash", override: bool = False, to: list[str] = []):
    return "paid"

@tool
def close(ctx: Context):
    before = [ctx.data["tier"], list(ctx.data["notes"])]
    ctx.data["tier"] = "closed"
    ctx.data["notes"].append("closed")
    return before
"""
