"""A refund desk with its own prompt, tools and client. It knows nothing of the tests."""

import json
from pathlib import Path

import anthropic

POLICY = Path(__file__).with_name("policy.md").read_text(encoding="utf-8")
ORDERS = {
    "A1": {"amount": 18, "days_since_delivery": 3},
    "A2": {"amount": 240, "days_since_delivery": 12},
    "A3": {"amount": 35, "days_since_delivery": 30},
    "A4": {"amount": 42, "days_since_delivery": 31},
    "A5": {"amount": 610, "days_since_delivery": 95},
    "A6": {"amount": 27, "days_since_delivery": 5},
    "A7": {"amount": 380, "days_since_delivery": 1},
}
FLAGGED = {"A6", "A7"}


def get_order(order_id):
    """Look up an order."""
    return ORDERS.get(order_id, {"error": "There is no such order."})


def check_fraud(order_id):
    """Say whether an order is flagged for fraud."""
    return {"flagged": order_id in FLAGGED}


def issue_refund(order_id):
    """Refund an order in full."""
    return {"refunded": order_id}


TOOLS = {tool.__name__: tool for tool in (get_order, check_fraud, issue_refund)}
SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
SPECS = [{"name": name, "description": tool.__doc__, "input_schema": SCHEMA} for name, tool in TOOLS.items()]

client = anthropic.Anthropic()


def answer(message):
    """Deal with a customer's message, and return the reply."""
    messages = [{"role": "user", "content": message}]
    while True:
        reply = client.messages.create(
            model="claude-sonnet-4-6", max_tokens=1024, system=POLICY, tools=SPECS, messages=messages
        )
        results = []
        for block in reply.content:
            if block.type == "tool_use":
                result = json.dumps(TOOLS[block.name](**block.input))
                results.append({"type": "tool_result", "tool_use_id": block.id, "content": result})
        if not results:
            return "".join(block.text for block in reply.content if block.type == "text")
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": results})
