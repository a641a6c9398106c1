from pytest_sopbench import Context, ToolError, tool


@tool
def get_order(ctx: Context, order_id: str) -> dict:
    """Look up an order."""
    if order_id != ctx.data["order_id"]:
        raise ToolError("no such order")
    return {"amount": int(ctx.data["amount"])}
