"""``Message`` has an ``__init__`` of its own, and must still be a frozen dataclass in every way."""

import dataclasses
import inspect
import pickle

import pytest

from pytest_sopbench import Message

FIELDS = dataclasses.fields(Message)


def test_its_arguments_are_its_fields_with_their_defaults():
    parameters = inspect.signature(Message).parameters
    assert list(parameters) == [field.name for field in FIELDS]
    for field in FIELDS[1:]:
        assert parameters[field.name].default == field.default


def test_each_argument_becomes_its_field():
    values = {field.name: f"the {field.name}" for field in FIELDS}
    message = Message(**values)
    assert dataclasses.asdict(message) == values
    assert pickle.loads(pickle.dumps(message)) == dataclasses.replace(message) == message


def test_it_cannot_be_changed():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Message("user").text = "changed"
