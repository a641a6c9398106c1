from pytest_sopbench import Context, ToolError, tool


@tool
def get_order(ctx: Context, order_id: str) -> dict[str, str]:
    """Look up an order."""
    if order_id != ctx.data["order_id"]:
        raise ToolError(f"There is no order {order_id}")
    return {"status": ctx.data["status"]}
