"""An API that is added to the list of dialects needs nothing else."""

import os
import re

import pytest

from pytest_sopbench import LogEntry, Message, ToolSpec
from pytest_sopbench.llm import credentials, dialects
from pytest_sopbench.llm.dialect import Dialect, Reply, Tokens
from pytest_sopbench.llm.endpoint import Endpoint
from pytest_sopbench.loaders.logs import bodies


class TalkDialect(Dialect):
    name = "talk"
    path_pattern = re.compile(r"/talk$")
    history_key = "lines"
    endpoints = (Endpoint("TALK_URL", "https://talk.invalid", keys=("TALK_API_KEY",)),)

    def read_turn(self, turn):
        yield Message(turn["who"], turn["says"])

    def read_tools(self, body):
        return [ToolSpec(name, "", {}) for name in body["kit"]]

    def is_result(self, item):
        return False

    def read_reply(self, body):
        return Reply(Message("assistant", body["says"]), Tokens())

    def assemble(self, events):
        return None


@pytest.fixture(autouse=True)
def listed(monkeypatch):
    every = (TalkDialect(), *dialects.DIALECTS)
    for module in (dialects, credentials, bodies):
        monkeypatch.setattr(module, "DIALECTS", every)


def test_its_key_has_a_stand_in_in_replay():
    stand_ins = credentials.StandInCredentials()
    stand_ins.lend()
    key = os.environ.get("TALK_API_KEY")
    stand_ins.withdraw()
    assert key == credentials.STAND_IN
    assert "TALK_API_KEY" not in os.environ


def test_its_logs_are_read():
    request = {"lines": [{"who": "user", "says": "Hello"}], "kit": ["refund"]}
    read = bodies.read_bodies(LogEntry(request=request, response={"says": "Hi"}))
    assert read.gap == ""
    assert read.history == [Message("user", "Hello")]
    assert read.reply == Message("assistant", "Hi")
    assert list(read.tools) == ["refund"]
