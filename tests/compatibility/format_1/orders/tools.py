import uuid
from typing import Literal

from pytest_sopbench import Context, tool


@tool
def get_order(ctx: Context, order_id: str) -> dict[str, object]:
    """Look up an order."""
    return {"amount": int(ctx.data["amount"])}


@tool(volatile=True)
def open_ticket(order_id: str, queue: Literal["normal", "urgent"] = "normal") -> dict[str, object]:
    """Open a ticket."""
    return {"ticket": uuid.uuid4()}
