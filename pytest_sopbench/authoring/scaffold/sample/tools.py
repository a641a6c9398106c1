"""What the agent may call. ``ctx.data`` holds the case's columns, all but its outputs."""

from typing import Literal

from pytest_sopbench import Context, ToolError, tool

LIMITS = {"meals": 60, "travel": 300, "hotel": 180}


@tool
def get_claim(ctx: Context, claim_id: str) -> dict[str, object]:
    """Look up an expense claim."""
    if claim_id != ctx.data["claim_id"]:
        raise ToolError(f"There is no claim {claim_id}.")
    return {
        "category": ctx.data["category"],
        "amount": float(ctx.data["amount"]),
        "has_receipt": ctx.data["receipt"] == "yes",
    }


@tool
def get_limit(category: Literal["meals", "travel", "hotel"]) -> dict[str, object]:
    """Look up the most that is paid in a category without a manager."""
    return {"limit": LIMITS[category]}
