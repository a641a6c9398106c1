from pytest_sopbench import Context, ToolError, tool


@tool
def get_order(ctx: Context, order_id: str) -> dict[str, object]:
    """Look up an order.

    Args:
        order_id: The order's number.
    """
    if order_id != ctx.data["order_id"]:
        raise ToolError("There is no such order.")
    return {"amount": int(ctx.data["amount"])}


@tool
def add_note(text: str, urgent: bool = False) -> str:
    """Leave a note for the team."""
    return "Noted."
