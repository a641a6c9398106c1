import dataclasses
import datetime
import decimal
import enum
import functools
import sqlite3
from typing import Annotated, Literal

import jsonschema
import numpy
import pandas
import pydantic
import pytest

from pytest_sopbench import Context, SuiteError, ToolRegistry, tool
from pytest_sopbench.core.errors import InfrastructureError


class Speed(enum.Enum):
    FAST = "fast"
    SLOW = "slow"


@dataclasses.dataclass
class Box:
    width: float
    label: str = ""


class Address(pydantic.BaseModel):
    zip: str = pydantic.Field(pattern=r"^\d{5}$", description="Postal code")


@tool
def ship(
    ctx: Context,
    count: Annotated[int, pydantic.Field(ge=1)],
    day: datetime.date,
    speed: Speed,
    boxes: list[Box],
    to: Address,
    kind: Literal["gift", "sale"] = "sale",
    note: Annotated[str | None, "Free text"] = None,
) -> dict:
    """Ship an order.

    Args:
        count: How many,
            in all.
    """
    return {
        "types": [type(each).__name__ for each in (count, day, speed, boxes[0], to)],
        "for": ctx.data["who"],
    }


GOOD = {"count": "2", "day": "2031-01-02", "speed": "fast", "boxes": [{"width": 1}], "to": {"zip": "02134"}}


def test_the_derived_schema_never_changes():
    """It is in users' recordings."""
    jsonschema.Draft202012Validator.check_schema(ship.spec.schema)
    assert ship.spec.description == "Ship an order."
    box = {
        "type": "object",
        "properties": {"width": {"type": "number"}, "label": {"type": "string"}},
        "required": ["width"],
    }
    zip_code = {"type": "string", "pattern": r"^\d{5}$", "description": "Postal code"}
    assert ship.spec.schema == {
        "type": "object",
        "properties": {
            "count": {"type": "integer", "minimum": 1, "description": "How many, in all."},
            "day": {"type": "string", "format": "date"},
            "speed": {"type": "string", "enum": ["fast", "slow"]},
            "boxes": {"type": "array", "items": box},
            "to": {"type": "object", "properties": {"zip": zip_code}, "required": ["zip"]},
            "kind": {"type": "string", "enum": ["gift", "sale"], "default": "sale"},
            "note": {"anyOf": [{"type": "string"}, {"type": "null"}], "description": "Free text"},
        },
        "required": ["count", "day", "speed", "boxes", "to"],
    }


def test_arguments_arrive_in_their_declared_types():
    registry = ToolRegistry([ship], Context(data={"who": "me"}))
    assert registry.call("ship", GOOD) == {"types": ["int", "date", "Speed", "Box", "Address"], "for": "me"}


@pytest.mark.parametrize(
    "change",
    [{"count": 0}, {"day": "soon"}, {"speed": "warp"}, {"to": {"zip": 2134}}, {"kind": "loan"}, {"ctx": {}}],
)
def test_a_bad_argument_is_named_and_the_tool_does_not_run(change):
    call = ToolRegistry([ship]).run("ship", {**GOOD, **change})
    assert call.error
    assert call.result["error"].startswith("Invalid arguments")
    assert next(iter(change)) in call.text


def test_any_result_becomes_valid_and_stable_json():
    def odd() -> object:
        row = pandas.DataFrame({"n": [numpy.int64(3)], "gap": [float("nan")]}).iloc[0]
        return {
            "row": row,
            "set": {"b", "a"},
            "day": datetime.date(2031, 1, 2),
            "sum": decimal.Decimal("1.10"),
            7: pandas.NA,
        }

    expected = (
        '{"row": {"n": 3.0, "gap": null}, "set": ["a", "b"], "day": "2031-01-02", "sum": "1.10", "7": null}'
    )
    assert ToolRegistry([odd]).run("odd").text == expected


def test_the_log_is_a_snapshot_and_knows_failure():
    @tool(succeeded=lambda result: len(result) < 2)
    async def append(ctx: Context, items: list[int]) -> list:
        items.append(0)
        ctx.state.append(1)
        return ctx.state

    registry, arguments = ToolRegistry([append], Context(state=[])), {"items": []}
    registry.call("append", arguments)
    registry.call("append", arguments)
    assert [(call.arguments, call.result, call.succeeded) for call in registry.log] == [
        ({"items": []}, [1], True),
        ({"items": []}, [1, 1], False),
    ]


def test_a_name_that_providers_refuse_is_refused():
    with pytest.raises(SuiteError, match="1 to 64"):
        tool(name="look up")(lambda: None)


def look_up(database: sqlite3.Connection, table: str, order_id: int, region: str = "eu"):
    """Look an order up."""
    return [database, table, order_id, region]


@pytest.mark.parametrize("declare", [lambda function: function, tool], ids=["given", "declared"])
def test_a_partial_is_a_tool_without_what_it_binds(declare):
    registry = ToolRegistry([declare(functools.partial(look_up, "db", table="orders"))])
    (spec,) = registry.specs
    assert spec.name == "look_up"
    assert spec.description == "Look an order up."
    assert registry.functions[0].__doc__ == "Look an order up."
    assert list(spec.schema["properties"]) == ["order_id", "region"]
    assert registry.call("look_up", {"order_id": "7"}) == ["db", "orders", 7, "eu"]
    assert "unknown argument table" in registry.call("look_up", {"order_id": 7, "table": "staff"})["error"]


def test_a_partial_of_a_tool_and_a_callable_object_are_tools():
    @tool(name="fee")
    def charge(ctx: Context, rate: float, amount: int):
        return rate * amount

    class Doubler:
        """Double a number."""

        def __call__(self, number: int):
            return 2 * number

    registry = ToolRegistry([functools.partial(charge, rate=0.5), Doubler()])
    assert registry.call("fee", {"amount": "4"}) == 2
    assert registry.call("Doubler", {"number": "4"}) == 8
    assert registry.specs[1].description == "Double a number."


def test_a_partial_can_be_wrapped():
    registry = ToolRegistry()
    registry.wrap(functools.partial(look_up, "db", "orders"))(7)
    assert registry.log[0].tool == "look_up"
    assert registry.log[0].arguments == {"order_id": 7}


def test_parameters_may_be_positional_only():
    def add(ctx: Context, first: int, second: int = 2, /, third: int = 3):
        return [first, second, third]

    assert ToolRegistry([add]).call("add", {"first": 1, "third": 4}) == [1, 2, 4]


@pytest.mark.parametrize("fetch", [sqlite3.Cursor.fetchall, iter])
def test_database_rows_are_given_as_objects(fetch):
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row

    def orders():
        return {"found": fetch(database.execute("select 7 as id, 'paid' as status"))}

    assert ToolRegistry([orders]).call("orders") == {"found": [{"id": 7, "status": "paid"}]}
    database.close()


class Order:
    pass


@pytest.mark.parametrize("result", [Order(), {"orders": [Order()]}, Box(1, Order())])
def test_a_result_that_would_show_only_an_address_is_an_error(result):
    registry = ToolRegistry([tool(name="find")(lambda: result)])
    with pytest.raises(InfrastructureError, match="the tool find returned an object of the type Order"):
        registry.call("find")
    # The agent words the result of a tool of its own, so that may be anything.
    assert registry.wrap(lambda: result)() is result
