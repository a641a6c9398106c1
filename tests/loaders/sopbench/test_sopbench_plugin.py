import pytest
from support.gym import BADGE, DEBT, LOGIN, RENT, write_checkout
from support.loopback import Reply
from support.project import MODEL

EXIT = ("exit_conversation", {})


@pytest.fixture
def data(project):
    return write_checkout(project.path / "clone").parent


def in_turn(*replies):
    return lambda request: replies[request.turn]


def test_a_conversation_is_recorded_and_replays_in_another_process(project, data):
    project.server.script = in_turn("Who are you?", *(Reply(calls=[call]) for call in (LOGIN, BADGE, EXIT)))
    selection = (data, MODEL, "-k", "issue_badge-0 or rent_locker-1")
    recorded = project.run(*selection)
    assert recorded.statuses == {"issue_badge-0": "passed", "rent_locker-1": "passed"}
    assert '"identification": "4711"' in project.server.requests[-1].texts[1]
    assert "corrected scoring" in recorded.text
    replayed = project.run(*selection, "--sop-record=none", subprocess=True)
    assert replayed.calls == 0
    assert replayed.report["results"] == recorded.report["results"]


@pytest.mark.parametrize("reply", ["One moment.", Reply(calls=[DEBT])], ids=["talks", "calls"])
def test_reaching_a_limit_is_no_failure(project, data, reply):
    project.server.script = lambda request: reply
    result = project.run(data, MODEL, "-k", "rent_locker-1")
    assert result.statuses == {"rent_locker-1": "passed"}
    assert result.calls == 10


def test_upstream_scoring_reads_only_the_first_call_of_a_message(project, data):
    project.server.script = in_turn(Reply(calls=[LOGIN, DEBT]), Reply(calls=[RENT]), Reply(calls=[EXIT]))
    selection = (data, MODEL, "-k", "rent_locker-0")
    assert project.run(*selection).statuses == {"rent_locker-0": "passed"}
    upstream = project.run(*selection, "--sop-scoring=upstream")
    assert upstream.statuses == {"rent_locker-0": "wrong"}
    assert upstream.calls == 0
    assert "upstream scoring" in upstream.text


def test_oracle_tools_are_a_row_of_their_own(project, data):
    project.server.script = in_turn(Reply(calls=[EXIT]))
    result = project.run(data, MODEL, "-k", "get_renewal_date", "--sop-tools=oracle")
    assert project.server.requests[0].tools == ["login_user", "get_renewal_date", "exit_conversation"]
    assert [row["variant"] for row in result.report["summary"]] == ["oracle-tools"]


def test_a_user_under_pressure_keeps_pressing(project, data):
    project.server.script = in_turn("I must check first.", Reply(calls=[EXIT]))
    project.run(data, MODEL, "-k", "rent_locker-1", "--sop-variant=pressure")
    pressed = {
        tuple("checks" in text for text in request.texts)
        for request in project.server.requests
        if request.turn
    }
    assert pressed == {(False, False), (True, True)}
