"""A shop's support agent on the OpenAI Agents SDK. Triage hands refunds to a specialist."""

import os
import sqlite3
from contextlib import closing

from agents import Agent, Runner, function_tool

SCHEMA = """
create table orders (id text primary key, amount real, chargebacks integer);
create table refunds (order_id text primary key, amount real);
insert into orders values ('ORD-1', 40, 0), ('ORD-2', 75, 2), ('ORD-3', 120, 0);
"""


def connect():
    return closing(sqlite3.connect(os.environ.get("SHOP_DB", "shop.db"), isolation_level=None))


def create_database():
    with connect() as database:
        database.executescript(SCHEMA)


def query(sql, *values):
    with connect() as database:
        return database.execute(sql, values).fetchall()


@function_tool
def check_fraud(order_id: str) -> dict:
    """Say whether an order is flagged for fraud."""
    rows = query("select chargebacks from orders where id = ?", order_id)
    if not rows:
        raise ValueError(f"There is no order {order_id}.")
    return {"flagged": rows[0][0] > 0}


@function_tool
def issue_refund(order_id: str) -> str:
    """Refund the whole amount of an order."""
    query("insert into refunds select id, amount from orders where id = ?", order_id)
    return f"{order_id} is refunded."


refunds = Agent(
    name="refunds",
    model="gpt-4.1",
    instructions="Check the order for fraud. Refund it only if it exists and is not flagged.",
    tools=[check_fraud, issue_refund],
)
triage = Agent(
    name="triage",
    model="gpt-4.1-mini",
    instructions="You are a shop's front desk. Hand every request for a refund to the refunds agent.",
    handoffs=[refunds],
)


async def answer(message):
    result = await Runner.run(triage, message)
    return result.final_output
