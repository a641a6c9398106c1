"""A volatile tool's recorded result serves only while nothing else about it has changed."""

import re

import pytest
from support.own_agents import NONE
from support.project import MODEL

from pytest_sopbench.llm.cassettes.volatile import same_shape

RESULT = '{"amount": int(ctx.data["amount"]), "id": __import__("uuid").uuid4().hex}'


@pytest.fixture
def recorded(project):
    project.suite(cases=1)
    project.edit("orders/tools.py", "@tool", "@tool(volatile=True)")
    project.edit("orders/tools.py", '{"amount": int(ctx.data["amount"])}', RESULT)
    (project.path / "orders/reference.py").unlink()
    assert project.run(MODEL).statuses == {"A1": "passed"}
    assert project.run(MODEL, NONE).statuses == {"A1": "passed"}
    return project


def test_changed_data_is_stale_and_is_recorded_again(recorded):
    recorded.edit("orders/cases.csv", "A1,50,", "A1,5000,")
    stale = recorded.run(MODEL, NONE)
    assert stale.statuses == {"A1": "stale"}
    assert "the case's data changed" in stale.reasons["A1"]
    again = recorded.run(MODEL)
    assert again.statuses == {"A1": "wrong"}
    assert again.calls == 1
    assert recorded.run(MODEL, NONE).statuses == {"A1": "wrong"}


@pytest.mark.parametrize(
    ("now", "cause"),
    [("{}", "changed its shape"), ("None", "changed its shape"), ('ctx.data["gone"]', "now fails")],
)
def test_a_changed_result_is_stale(recorded, now, cause):
    recorded.edit("orders/tools.py", RESULT, now)
    stale = recorded.run(MODEL, NONE)
    assert stale.statuses == {"A1": "stale"}
    assert cause in stale.reasons["A1"]


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ({"id": "a", "at": 1}, {"at": 2.5, "id": "b"}, True),
        ({"id": "a", "note": None}, {"id": "b", "note": "late"}, True),
        ({"items": [{"id": 1}]}, {"items": []}, True),
        ({"f3a9": {"id": 1}}, {"07bc": {"id": 2}}, True),
        ("made A1", "made B2", True),
        ({"id": "a"}, {"ticket": "a"}, False),
        ({"id": "a"}, {"id": "a", "more": 1}, False),
        ({"amount": 5}, {"amount": "5"}, False),
        ({"ok": True}, {"ok": 1}, False),
        ({"items": [{"id": 1}]}, {"items": [{"name": 1}]}, False),
        ([1], [], False),
        ("made A1", "", False),
    ],
)
def test_shapes(old, new, same):
    assert same_shape(old, new) is same


@pytest.mark.parametrize("has_checksum", [True, False], ids=["new", "first release"])
def test_an_edited_recording_gets_a_warning(recorded, has_checksum):
    [path] = recorded.cassettes()
    if not has_checksum:
        path.write_text(re.sub(r'"(checksum|data)":"\w+",', "", path.read_text()))
    intact = recorded.run(MODEL, NONE)
    assert "was edited" not in intact.text
    path.write_text(path.read_text().replace("approve</decision>", "approve</decision> Thanks."))
    edited = recorded.run(MODEL, NONE)
    assert "the recording was edited" in edited.text
    assert edited.report["results"][0]["replies_digest"] != intact.report["results"][0]["replies_digest"]
