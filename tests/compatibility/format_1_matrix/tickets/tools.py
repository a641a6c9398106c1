import uuid

from pytest_sopbench import Context, tool


@tool
def get_order(ctx: Context, order_id: str) -> dict[str, object]:
    """Look up an order."""
    return {"amount": int(ctx.data["amount"])}


@tool(volatile=True)
def open_ticket(email: str) -> dict[str, object]:
    """Open a ticket."""
    return {"ticket": uuid.uuid4().hex, "for": email}
