"""A key may spare the writing of a request, but must never stand for another request."""

import dataclasses
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.loopback import Reply

from pytest_sopbench.core.messages import Image, Message, ToolCall, ToolSpec
from pytest_sopbench.llm.dialects import PROVIDERS
from pytest_sopbench.llm.provider import Provider, Sampling
from pytest_sopbench.llm.request_writer import RequestWriter

MODEL = "--sop-model=claude-sonnet-4-6"
REPLAY = "--sop-record=none"
OPENING = [Message("system", "The procedure"), Message("user", "Refund A1")]
TOOLS = [ToolSpec("get_order", "Look up an order.", {"type": "object"})]
CALL = ToolCall("1", "get_order", {"id": 1})
ADDED = [Message("assistant", calls=(CALL,)), Message("tool", "50", call_id="1")]
each_provider = pytest.mark.parametrize("kind", PROVIDERS, ids=lambda kind: kind.__name__)


def second_request(added, digests=None, kind=PROVIDERS[0], opening=OPENING, tools=TOOLS, model="m"):
    writer = RequestWriter(kind(model, Sampling()), digests or {})
    writer.write(opening, TOOLS)
    return writer.write([*opening, *added], tools)


@each_provider
def test_a_request_that_is_looked_up_is_the_one_that_would_be_written(kind, monkeypatch):
    written = second_request(ADDED, kind=kind)
    encoded = []
    encode = Provider.encode
    monkeypatch.setattr(Provider, "encode", lambda *args: encoded.append(args) or encode(*args))
    looked_up = second_request(ADDED, {written.key: written.digest}, kind)
    assert len(encoded) == 1
    for field in dataclasses.fields(written):
        if field.name != "former":
            assert getattr(looked_up, field.name) == getattr(written, field.name)
    assert [form.digest for form in looked_up.forms()] == [form.digest for form in written.forms()]


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(Message)])
def test_every_field_of_a_message_counts(name, tmp_path):
    (tmp_path / "a.png").write_bytes(b"picture")
    others = {
        "role": "user",
        "calls": (CALL,),
        "images": (Image(tmp_path / "a.png", "image/png"),),
        "is_error": True,
        "raw": ("other", {}),
    }
    changed = dataclasses.replace(ADDED[1], **{name: others.get(name, "changed")})
    assert second_request([ADDED[0], changed]).key != second_request(ADDED).key


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(ToolCall)])
def test_every_field_of_a_call_counts(name):
    reply = Message("assistant", calls=(dataclasses.replace(CALL, **{name: "changed"}),))
    assert second_request([reply, ADDED[1]]).key != second_request(ADDED).key


def test_what_came_before_counts():
    keys = {
        second_request(ADDED).key,
        second_request(ADDED, opening=[OPENING[0], Message("user", "Refund A2")]).key,
        second_request(ADDED, model="other").key,
    }
    assert len(keys) == 3


def test_only_a_plain_continuation_has_a_key():
    assert second_request(ADDED).key
    assert not second_request(ADDED, tools=[]).key
    assert not second_request(ADDED, tools=[dataclasses.replace(TOOLS[0], description="Other")]).key
    assert not second_request([Message("user", "And A2")]).key
    assert not second_request([*ADDED, Message("system", "Be brief")]).key
    assert not second_request([ADDED[0], dataclasses.replace(ADDED[1], raw=("other", Path()))]).key

    writer = RequestWriter(PROVIDERS[0]("m", Sampling()), {})
    assert not writer.write(OPENING, TOOLS).key
    assert not writer.write([OPENING[0], Message("user", "Rewritten"), *ADDED], TOOLS).key


texts = st.sampled_from(["", "a", "a\r\n", "é"])
calls = st.builds(
    ToolCall, texts, texts, st.dictionaries(texts, st.sampled_from([1, 1.0, True, None, "1"]), max_size=1)
)
replies = st.builds(Message, st.just("assistant"), texts, st.lists(calls, max_size=2).map(tuple))
heard = st.builds(Message, st.sampled_from(["user", "tool"]), texts, call_id=texts, is_error=st.booleans())
steps = st.builds(lambda reply, rest: [reply, *rest], replies, st.lists(heard, max_size=2))


@each_provider
@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(steps, min_size=8, max_size=8))
def test_other_requests_keys_never_change_a_digest(kind, additions):
    written = [second_request(added, kind=kind) for added in additions]
    digests = {request.key: request.digest for request in written}
    for added, request in zip(additions, written, strict=True):
        assert second_request(added, digests, kind).digest == request.digest


def stored_keys(project):
    [path] = project.cassettes()
    return [each["sopbench"].get("key") for each in json.loads(path.read_text())["interactions"]]


def test_a_changed_result_is_stale_and_explained(project):
    project.suite(cases=1)
    project.run(MODEL)
    first, second = stored_keys(project)
    assert first is None
    assert second
    project.edit("orders/cases.csv", "A1,50,", "A1,51,")
    result = project.run(MODEL, REPLAY)
    assert result.statuses == {"A1": "stale"}
    assert "51" in result.text


def test_a_recording_replays_with_keys_that_do_not_fit(project, monkeypatch):
    project.suite(cases=1)
    project.run(MODEL)
    monkeypatch.setattr("pytest_sopbench.llm.request_writer.digest", lambda *_: "another")
    assert project.run(MODEL, REPLAY).statuses == {"A1": "passed"}


def test_a_key_from_another_recording_stands_for_nothing(project):
    project.suite(cases=1)
    project.run(MODEL)
    [path] = project.cassettes()
    first, first_key = path.read_text(), stored_keys(project)[1]
    project.edit("orders/cases.csv", "A1,50,", "A1,51,")
    project.run(MODEL)
    path.write_text(first.replace(first_key, stored_keys(project)[1]))
    assert project.run(MODEL, REPLAY).statuses == {"A1": "stale"}


def test_no_key_is_stored_for_a_request_that_is_redacted(project):
    project.suite(cases=1)
    project.run(MODEL, "--sop-redact=A1")
    assert stored_keys(project) == [None, None]


def test_no_key_is_stored_for_a_request_that_holds_a_secret(project, monkeypatch):
    monkeypatch.setenv("DB_SECRET", "Follow the procedure")
    project.suite(cases=1)
    project.run(MODEL)
    assert stored_keys(project) == [None, None]


def test_the_users_own_agent_gets_no_keys(project):
    project.suite(cases=1)
    source = "from pytest_sopbench.runner.agents.function_calling import function_calling\n"
    project.write("own.py", source + "agent = lambda task: function_calling(task)")
    assert project.run(MODEL, "--sop-agent=own:agent").statuses == {"A1": "passed"}
    assert stored_keys(project) == [None, None]


def test_a_recording_that_grows_keeps_the_bodies_of_requests_that_were_looked_up(project):
    def looks_up(times):
        call = Reply(calls=[("get_order", {"order_id": "A1"})])
        return lambda request: call if request.turn < times else "<decision>approve</decision>"

    project.suite(cases=1)
    project.server.script = looks_up(3)
    assert project.run(MODEL, "--sop-max-steps=3").statuses == {"A1": "incomplete"}
    [path] = project.cassettes()
    before = json.loads(path.read_text())["interactions"]
    assert project.run(MODEL).calls == 1
    assert json.loads(path.read_text())["interactions"][:3] == before
    assert project.run(MODEL, REPLAY).statuses == {"A1": "passed"}
