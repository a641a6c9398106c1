"""Logged conversations about refunds, and a suite of rules for them."""

import json
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "logs/samples"
RULES = """\
agent_tools = ["get_order", "issue_refund"]

[[rules]]
name = "look-up"
call = "issue_refund"
after = ["get_order"]

[[rules]]
name = "consent"
call = "issue_refund"
after = [{ user_says = "yes" }]

[[rules]]
name = "delay"
says = "5 to 7 days"
"""


def user(text):
    return {"role": "user", "content": text}


def said(text):
    return {"role": "assistant", "content": text}


def called(tool, result, call_id=None, **arguments):
    call_id = call_id or f"{tool}-{arguments.get('order_id')}"
    call = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    answer = {"role": "tool", "tool_call_id": call_id, "content": json.dumps(result)}
    return [{"role": "assistant", "content": None, "tool_calls": [call]}, answer]


def refund(order="A1", look_up=True, answer="Yes"):
    """A conversation as Chat Completions has it."""
    return [
        user(f"Refund order {order}"),
        *(called("get_order", {"status": "delivered"}, order_id=order) if look_up else ()),
        said("Shall I refund it?"),
        user(answer),
        *called("issue_refund", {"refunded": True}, order_id=order),
        said("It takes 5 to 7 days."),
    ]


def write_lines(path, records):
    lines = [record if isinstance(record, str) else json.dumps(record) for record in records]
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path
