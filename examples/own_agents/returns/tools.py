from pytest_sopbench import Context, ToolError, tool


@tool
def get_order(ctx: Context, order_id: str) -> dict[str, int]:
    """Look up an order."""
    if order_id != ctx.inputs["order_id"]:
        raise ToolError(f"There is no order {order_id}")
    return {"days_since_delivery": int(ctx.data["days"])}


@tool
def send_label(order_id: str) -> str:
    """Send the customer a return label."""
    return f"A label for {order_id} is on its way."
