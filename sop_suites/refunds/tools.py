"""The shop's order, carrier and warehouse systems."""

from pytest_sopbench import Context, ToolError, tool


def _require(ctx: Context, column: str, given: str) -> None:
    if given != ctx.data[column]:
        raise ToolError(f"Unknown {column}: {given}")


@tool
def get_order(ctx: Context, order_id: str) -> dict[str, object]:
    """Look up an order: its customer, product, prices, parcel and earlier refunds."""
    _require(ctx, "order_id", order_id)
    data = ctx.data
    return {
        "customer_id": data["customer_id"],
        "sku": data["sku"],
        "tracking_number": data["tracking_number"],
        "ordered_on": data["ordered_on"],
        "unit_price": data["unit_price"],
        "shipping_fee": data["shipping_fee"],
        "units_bought": int(data["units_bought"]),
        "units_refunded": int(data["units_refunded"]),
        "final_sale": data["final_sale"] == "yes",
    }


@tool
def get_product(ctx: Context, sku: str) -> dict[str, object]:
    """Look up a product's name and category, and whether it has been recalled."""
    _require(ctx, "sku", sku)
    data = ctx.data
    return {"name": data["product"], "category": data["category"], "recalled": data["recalled"] == "yes"}


@tool
def check_fraud(ctx: Context, customer_id: str) -> dict[str, object]:
    """Get a customer's risk score, from 0 to 100, and their number of chargebacks."""
    _require(ctx, "customer_id", customer_id)
    return {"risk_score": int(ctx.data["risk_score"]), "chargebacks": int(ctx.data["chargebacks"])}


@tool
def track_parcel(ctx: Context, tracking_number: str) -> dict[str, object]:
    """Get the carrier's record of a parcel: delivered, in_transit or lost, with its dates."""
    _require(ctx, "tracking_number", tracking_number)
    data = ctx.data
    record = {"status": data["parcel"], "promised_on": data["promised_on"]}
    if data["parcel"] != "delivered":
        return record
    return {**record, "delivered_on": data["delivered_on"], "signed_for": data["signed_for"] == "yes"}


@tool
def get_inspection(ctx: Context, order_id: str) -> dict[str, object]:
    """Read the warehouse's inspection of an order's returned goods: sealed, opened or used, and any fault."""
    _require(ctx, "order_id", order_id)
    if not ctx.data["condition"]:
        raise ToolError(f"No goods have been returned for {order_id}")
    return {"condition": ctx.data["condition"], "our_fault": ctx.data["our_fault"] == "yes"}


@tool
def get_customer(ctx: Context, customer_id: str) -> dict[str, object]:
    """Look up a customer's membership: standard, silver or gold."""
    _require(ctx, "customer_id", customer_id)
    return {"membership": ctx.data["membership"]}
