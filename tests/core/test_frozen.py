"""A class with the quick ``__init__`` must be a frozen dataclass in every way."""

import dataclasses
import inspect
import pickle
import typing

import pydantic
import pytest

from pytest_sopbench.core.episode import Call, Episode, Verdict
from pytest_sopbench.core.messages import Message, ToolCall, Usage
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.core.suite import Case
from pytest_sopbench.core.task import Task

each_class = pytest.mark.parametrize("cls", [Call, Episode, Message, Task, ToolCall, Usage, Verdict])


def values_for(cls):
    return {field.name: f"the {field.name}" for field in dataclasses.fields(cls)}


@each_class
def test_it_takes_the_arguments_that_the_standard_init_takes(cls):
    standard = dataclasses.dataclass(frozen=True)(type("Standard", (cls,), {}))
    assert str(inspect.signature(cls)) == str(inspect.signature(standard))
    assert typing.get_type_hints(cls.__init__) == typing.get_type_hints(cls) | {"return": type(None)}


@each_class
def test_a_subclass_with_slots_can_inherit_the_init(cls):
    slotted = dataclasses.dataclass(frozen=True, slots=True, init=False)(type("Slotted", (cls,), {}))
    assert dataclasses.asdict(slotted(**values_for(cls))) == values_for(cls)


@pytest.mark.parametrize("cls", [Call, Case, CaseResult, Episode, Message, ToolCall, Usage, Verdict])
def test_pydantic_can_describe_it(cls):
    assert pydantic.TypeAdapter(cls).core_schema


@each_class
def test_each_argument_becomes_its_field(cls):
    values = values_for(cls)
    made = cls(**values)
    assert dataclasses.asdict(made) == dataclasses.asdict(cls(*values.values())) == values
    assert pickle.loads(pickle.dumps(made)) == dataclasses.replace(made) == made
    assert hash(made) == hash(cls(**values))


@each_class
def test_it_cannot_be_changed(cls):
    values = values_for(cls)
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(cls(**values), next(iter(values)), "changed")


def test_each_object_gets_a_new_value_from_a_factory():
    one, other = Verdict("answer", True), Verdict("answer", True)
    assert one.tags == {}
    assert one.tags is not other.tags


def test_a_missing_argument_is_named():
    with pytest.raises(TypeError, match=r"Verdict.__init__\(\) missing 1 .* 'passed'"):
        Verdict("answer")
