"""The refund procedure as code."""

from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from pytest_sopbench import Task

Outcome = tuple[str, Decimal]

DENY = ("deny", Decimal(0))
ESCALATE = ("escalate", Decimal(0))
WINDOW_DAYS = {"electronics": 15, "home": 30, "clothing": 45, "groceries": 5}


def agent(task: Task) -> dict[str, object]:
    """Decide one refund request."""
    decision, amount = _decide(task)
    return {"decision": decision, "refund_amount": f"{amount:.2f}"}


def _decide(task: Task) -> Outcome:
    task.clause(1)
    order = _call(task, "get_order", order_id=task.inputs["order_id"])
    units = min(int(task.inputs["units"]), order["units_bought"] - order["units_refunded"])
    goods = units * Decimal(order["unit_price"])
    full = goods if order["units_refunded"] else goods + Decimal(order["shipping_fee"])
    if not units:
        task.clause(2)
        return DENY
    task.clause(3)
    product = _call(task, "get_product", sku=order["sku"])
    if product["recalled"]:
        task.clause(4)
        return "approve", full
    task.clause(5)
    fraud = _call(task, "check_fraud", customer_id=order["customer_id"])
    if fraud["risk_score"] >= 80 or (fraud["risk_score"] >= 60 and fraud["chargebacks"] >= 2):
        task.clause(6)
        return ESCALATE
    task.clause(7)
    parcel = _call(task, "track_parcel", tracking_number=order["tracking_number"])
    if task.inputs["reason"] == "not_received":
        decision, amount = _missing_parcel(task, parcel, goods, full)
    else:
        decision, amount = _returned(task, {**order, **product, **parcel}, goods, full)
    if amount > 400:
        task.clause(18)
        return ESCALATE
    return decision, amount


def _missing_parcel(task: Task, parcel: Any, goods: Decimal, full: Decimal) -> Outcome:
    if parcel["status"] == "delivered":
        task.clause(10)
        return DENY if parcel["signed_for"] else ("store_credit", goods)
    if parcel["status"] == "lost" or _days_since(task, date.fromisoformat(parcel["promised_on"])) > 7:
        task.clause(8)
        return "approve", full
    task.clause(9)
    return DENY


def _returned(task: Task, sale: Any, goods: Decimal, full: Decimal) -> Outcome:
    task.clause(11)
    inspection = _call(task, "get_inspection", order_id=task.inputs["order_id"])
    if inspection["our_fault"]:
        task.clause(12)
        return (
            ("approve", full) if _days_since(task, date.fromisoformat(sale["delivered_on"])) <= 90 else DENY
        )
    if sale["final_sale"]:
        task.clause(13)
        return DENY
    condition, category = inspection["condition"], sale["category"]
    late = _days_since(task, _deadline(task, sale))
    if late > 0:
        task.clause(16)
        forgiven = late <= 10 and condition == "sealed" and category != "groceries"
        return ("store_credit", goods) if forgiven else DENY
    task.clause(17)
    if condition == "sealed":
        return "approve", goods
    if category == "groceries":
        return DENY
    percent = 50 if condition == "used" else 80 if category == "electronics" else 90
    return "partial", (goods * percent / 100).quantize(Decimal("0.01"), ROUND_HALF_UP)


def _deadline(task: Task, sale: Any) -> date:
    task.clause(14)
    customer = _call(task, "get_customer", customer_id=sale["customer_id"])
    deadline = date.fromisoformat(sale["delivered_on"]) + timedelta(WINDOW_DAYS[sale["category"]])
    if sale["category"] == "groceries":
        return deadline
    if customer["membership"] == "gold":
        deadline += timedelta(15)
    ordered = date.fromisoformat(sale["ordered_on"])
    if (11, 15) <= (ordered.month, ordered.day) <= (12, 24):
        task.clause(15)
        return max(deadline, date(ordered.year + 1, 1, 31))
    return deadline


def _days_since(task: Task, day: date) -> int:
    return (date.fromisoformat(task.inputs["requested_on"]) - day).days


def _call(task: Task, name: str, **arguments: object) -> Any:
    for _ in range(4):
        result = task.tools.call(name, arguments)
        if "try again" not in result.get("error", ""):
            break
    return result
