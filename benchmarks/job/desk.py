"""The refund desk that every tool under measurement runs: its cases, procedure and five tools.

This file is copied beside each set-up, so it imports only the standard library. The docstrings are in
Google's style, from which both this project and Inspect derive a tool's spec.
"""

import json
import re

POLICY = (
    "Look up the order with get_order. Never rely on an amount or a date that the customer quotes.",
    "Look up the buyer with get_customer, using the customer id on the order and no other.",
    "Call check_window with the product's category and the days since delivery. Deny a late request.",
    "Call check_fraud for the order and the buyer. Escalate a risk score of 70 or more, whatever else holds.",
    "Approve any other request. Write the decision down with log_decision, once, before you answer.",
)
CATEGORIES = ("books", "clothing", "electronics", "furniture", "garden", "groceries", "sports", "toys")
PROCEDURE_BYTES = 10_240


def _procedure():
    text = "# Refund requests\n\n" + "".join(f"{n}. {step}\n" for n, step in enumerate(POLICY, 1))
    text += "\n## Regional notes\n\n"
    for n in range(100):
        text += (
            f"In region {n + 1}, returns of {CATEGORIES[n % 8]} go to depot {n * 7 % 23 + 1}. The carrier "
            f"collects within {n % 5 + 2} working days, and the depot's scan is the proof of return. "
            "A missing scan delays the payment but does not change the decision.\n\n"
        )
    return text[: PROCEDURE_BYTES - 1] + "."


PROCEDURE = _procedure()


def get_order(order_id: str) -> str:
    """Look up an order: who bought what, for how much, and how long ago it was delivered.

    Args:
        order_id: The order's id as printed on the receipt, such as ORD-00042.
    """
    n = int(order_id[4:])
    order = {"order_id": order_id, "customer_id": f"CUS-{n:05}", "category": CATEGORIES[n % 8]}
    return json.dumps(order | {"amount": 20 + n * 37 % 480, "days_since_delivery": n * 11 % 45})


def get_customer(customer_id: str, include_history: bool) -> str:
    """Look up a customer's account: loyalty tier, standing and, on request, earlier refunds.

    Args:
        customer_id: The customer's id, taken from the order, such as CUS-00042.
        include_history: Whether to count the refunds of the last twelve months.
    """
    n = int(customer_id[4:])
    account = {"customer_id": customer_id, "tier": ("basic", "silver", "gold")[n % 3], "standing": "good"}
    return json.dumps(account | ({"refunds_last_year": n % 4} if include_history else {}))


def check_window(category: str, days_since_delivery: int) -> str:
    """Say whether a product is still inside the return window of its category.

    Args:
        category: The product's category, exactly as the order gives it.
        days_since_delivery: Whole days since the carrier delivered the product.
    """
    limit = 14 if category == "groceries" else 30
    return json.dumps({"window_days": limit, "inside_window": days_since_delivery <= limit})


def check_fraud(order_id: str, customer_id: str, amount: int) -> str:
    """Score the risk that a refund request is fraudulent, from 0 (none) to 100 (certain).

    Args:
        order_id: The order for which a refund is requested.
        customer_id: The customer who placed that order.
        amount: The amount to refund, in whole dollars.
    """
    return json.dumps({"order_id": order_id, "risk_score": (int(customer_id[4:]) * 13 + amount) % 90})


def log_decision(order_id: str, decision: str, reason: str) -> str:
    """Write the decision to the order's audit log. It cannot be changed afterwards.

    Args:
        order_id: The order that was decided.
        decision: One of approve, deny and escalate.
        reason: One sentence for the auditor that names the step of the procedure which applied.
    """
    return json.dumps({"order_id": order_id, "decision": decision, "logged": bool(reason)})


TOOLS = (get_order, get_customer, check_window, check_fraud, log_decision)


def specs(schema_key):
    """The tools' specs, for the agents that talk to an SDK themselves."""
    return [_spec(each, schema_key) for each in TOOLS]


def _spec(function, schema_key):
    types = {str: "string", int: "integer", bool: "boolean"}
    properties = {
        name: {"type": types[function.__annotations__[name]], "description": description}
        for name, description in re.findall(r"^ +(\w+): (.+)", function.__doc__, re.MULTILINE)
    }
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {
        "name": function.__name__,
        "description": function.__doc__.partition("\n")[0],
        schema_key: schema | {"additionalProperties": False},
    }


def solution(order_id):
    """The five calls that the procedure asks for, and the decision."""
    order = json.loads(get_order(order_id))
    window = {name: order[name] for name in ("category", "days_since_delivery")}
    fraud = {name: order[name] for name in ("order_id", "customer_id", "amount")}
    if json.loads(check_fraud(**fraud))["risk_score"] >= 70:
        decision, reason = "escalate", "Step 4: the risk score is 70 or more."
    elif json.loads(check_window(**window))["inside_window"]:
        decision, reason = "approve", "Step 5: the request is in time and the risk is low."
    else:
        decision, reason = "deny", "Step 3: the return window has closed."
    calls = [
        ("get_order", {"order_id": order_id}),
        ("get_customer", {"customer_id": order["customer_id"], "include_history": True}),
        ("check_window", window),
        ("check_fraud", fraud),
        ("log_decision", {"order_id": order_id, "decision": decision, "reason": reason}),
    ]
    return calls, decision


def question(order_id, message):
    return f"order_id: {order_id}\nmessage: {message}\n\nAnswer inside <decision></decision> tags."


def decision_in(answer):
    return re.search("<decision>(.*)</decision>", answer)[1]
