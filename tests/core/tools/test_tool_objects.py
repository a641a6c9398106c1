"""``wrap`` on the tool objects of LangChain and Pydantic AI. ``tests/examples`` has the other frameworks."""

import asyncio

import pytest

from pytest_sopbench.core.errors import InfrastructureError
from pytest_sopbench.core.tools.registry import ToolRegistry


def refund(order_id: str, amount: int = 5) -> dict:
    """Refund an order."""
    return {"paid": amount}


async def refund_later(order_id: str, amount: int = 5) -> dict:
    """Refund an order."""
    return {"paid": amount}


@pytest.mark.parametrize("function", [refund, refund_later])
def test_a_langchain_tool(function):
    from langchain_core.tools import tool

    registry, original = ToolRegistry(), tool("pay_back")(function)
    wrapped = registry.wrap(original)
    assert wrapped.args == original.args
    assert asyncio.run(original.ainvoke({"order_id": "A0"})) == {"paid": 5}
    assert asyncio.run(wrapped.ainvoke({"order_id": "A1"})) == {"paid": 5}
    [call] = registry.log
    assert call.tool == "pay_back"
    assert call.as_run == {"order_id": "A1", "amount": 5}


def test_a_pydantic_ai_tool():
    from pydantic_ai import Agent, Tool
    from pydantic_ai.models.test import TestModel

    registry, original = ToolRegistry(), Tool(refund, name="pay_back")
    wrapped = registry.wrap(original, succeeded=lambda result: result["paid"] > 5)
    for tool in (original, wrapped):
        asyncio.run(Agent(TestModel(), tools=[tool]).run("Refund it."))
    [call] = registry.log
    assert call.tool == "pay_back"
    assert call.result == {"paid": 5}
    assert not call.succeeded


def test_an_object_with_no_function_gets_advice():
    from langchain_core.tools import BaseTool

    class Refund(BaseTool):
        def _run(self, order_id):
            return "paid"

    with pytest.raises(InfrastructureError, match=r"no function in pay_back, a Refund.*in agent_tools"):
        ToolRegistry().wrap(Refund(name="pay_back", description="Refund an order."))
