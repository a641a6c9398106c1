"""Whatever fits the schema that we publish reaches the function."""

import dataclasses
import datetime
import enum
import typing
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Literal, NotRequired, TypedDict

import jsonschema
import pydantic
import pytest
import typing_extensions
from freezegun import freeze_time
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_sopbench import ToolRegistry
from pytest_sopbench.core.json_data import plain


class Speed(enum.Enum):
    FAST = "fast"
    SLOW = "slow"


class Size(enum.Enum):
    A4 = (210, 297)


class OrderId(str):
    pass


def taking(annotation):
    """A registry with one tool, and the list of the values that reach it."""
    received = []

    def take(value):
        received.append(value)

    take.__annotations__ = {"value": annotation}
    return ToolRegistry([take]), received


def model(inner, config=None, **field):
    definition = (inner, pydantic.Field(**field))
    return pydantic.create_model("Model", __config__=config, item=definition)


SCALARS = [
    *(str, int, float, bool, Decimal, datetime.date, datetime.datetime, datetime.time),
    *(Speed, Size, Literal["a", 1], Literal[Speed.FAST], pydantic.StrictInt, typing.NewType("Count", int)),
]
CONTAINERS = [
    lambda inner: list[inner],
    lambda inner: Sequence[inner],
    lambda inner: tuple[inner, ...],
    lambda inner: dict[str, inner],
    lambda inner: inner | None,
    lambda inner: Annotated[inner, "a note"],
    lambda inner: dataclasses.make_dataclass("Record", [("item", inner)]),
    lambda inner: typing_extensions.TypedDict("Record", {"item": inner}),
]
MODELS = [
    model,
    lambda inner: model(inner, alias="Item"),
    lambda inner: model(inner, validation_alias="other"),
    lambda inner: model(inner, validation_alias="other", default=None),
    lambda inner: model(inner, alias="Item", validation_alias=pydantic.AliasPath("items", 0)),
    lambda inner: model(inner, {"strict": True, "extra": "forbid"}),
    lambda inner: pydantic.RootModel[inner],
]
# Before Python 3.12, pydantic itself refuses to define a model that holds one of these.
OUTSIDE_MODELS = [
    lambda inner: TypedDict("Record", {"item": inner}),
    lambda inner: TypedDict("Record", {"item": NotRequired[inner]}),
]
FORMATS = {"date": st.dates(), "date-time": st.datetimes(), "time": st.times()}
TYPES = {
    "string": st.text("ab 1", max_size=3),
    "integer": st.integers(-9, 9),
    "number": st.sampled_from([0, 2.5, -7]),
    "boolean": st.booleans(),
    "null": st.none(),
}


@st.composite
def annotations(draw):
    annotation = draw(st.sampled_from(SCALARS))
    for choices in (CONTAINERS + MODELS, CONTAINERS + OUTSIDE_MODELS):
        for wrap in draw(st.lists(st.sampled_from(choices), max_size=2)):
            annotation = wrap(annotation)
    return annotation


def fitting(schema):
    """Values that fit a schema. This reads the schema alone, as a model does."""
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    if "anyOf" in schema:
        return st.one_of(*map(fitting, schema["anyOf"]))
    if "format" in schema:
        return FORMATS[schema["format"]].map(plain)
    if "items" in schema:
        return st.lists(fitting(schema["items"]), min_size=1, max_size=2)
    if "additionalProperties" in schema:
        return st.dictionaries(st.sampled_from("xy"), fitting(schema["additionalProperties"]), min_size=1)
    if "properties" in schema:
        return st.fixed_dictionaries({name: fitting(part) for name, part in schema["properties"].items()})
    return TYPES[schema["type"]]


def leaves(value):
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in leaves(item)]
    return [value]


@settings(derandomize=True, database=None, deadline=None, max_examples=250)
@given(annotations(), st.data())
def test_whatever_fits_the_schema_reaches_the_function(annotation, data):
    registry, received = taking(annotation)
    schema = registry.specs[0].schema
    arguments = data.draw(fitting(schema))
    jsonschema.validate(arguments, schema)
    assert registry.call("take", arguments) is None
    for got, sent in zip(leaves(plain(received)), leaves(arguments), strict=True):
        assert got in (sent, str(sent))  # A Decimal is shown as text.


class Node(TypedDict):
    day: datetime.date
    children: "list[Node]"


class Tags(pydantic.RootModel[list[str]]):
    pass


@pytest.mark.parametrize(
    ("annotation", "sent", "expected"),
    [
        (
            Node,
            {"day": "2025-01-31", "children": [{"day": "2025-02-01", "children": []}]},
            {
                "day": datetime.date(2025, 1, 31),
                "children": [{"day": datetime.date(2025, 2, 1), "children": []}],
            },
        ),
        (Tags, {"root": ["a"]}, Tags(["a"])),
        (Tags, ["a"], Tags(["a"])),
        (int | Tags, {"root": ["a"]}, Tags(["a"])),
        (list[OrderId], ["A1"], [OrderId("A1")]),
        (datetime.date | str, "2025-01-31", "2025-01-31"),
    ],
)
def test_a_value_arrives_in_its_declared_type(annotation, sent, expected):
    registry, received = taking(annotation)
    registry.call("take", {"value": sent})
    assert received == [expected]
    assert type(received[0]) is type(expected)


@pytest.mark.parametrize(
    ("annotation", "sent"),
    [
        (Node, {"day": "soon", "children": []}),
        (Node, {"day": "2025-01-31"}),
        (Tags, {"root": [1]}),
        (OrderId, 5),
        (model(int, alias="Item"), {"item": 5}),
        (pydantic.StrictInt, "5"),
        (Annotated[int, pydantic.Field(multiple_of=5)], 7),
        (tuple[int, int], [1, 2, 3]),
    ],
)
def test_what_the_type_itself_forbids_is_refused(annotation, sent):
    registry, received = taking(annotation)
    assert registry.call("take", {"value": sent})["error"].startswith("Invalid arguments: value must match {")
    assert received == []


def test_a_root_models_schema_is_the_one_that_recordings_hold():
    assert taking(Tags)[0].specs[0].schema["properties"]["value"] == {
        "type": "object",
        "properties": {"root": {"type": "array", "items": {"type": "string"}}},
        "required": ["root"],
    }


@pytest.mark.parametrize("declared_frozen", [False, True])
@pytest.mark.parametrize(
    ("name", "form", "text"),
    [("date", "date", "2025-01-31"), ("datetime", "date-time", "2025-01-31T09:30:00")],
)
def test_dates_under_freezegun(declared_frozen, name, form, text):
    real = getattr(datetime, name)
    with freeze_time("2020-01-01"):
        kind = getattr(datetime, name) if declared_frozen else real
        registry, received = taking(kind | None)
        registry.call("take", {"value": text})
        assert "error" in registry.call("take", {"value": "soon"})
    registry.call("take", {"value": text})
    assert registry.specs[0].schema["properties"]["value"]["anyOf"][0] == {"type": "string", "format": form}
    assert received == [real.fromisoformat(text)] * 2
