import pytest
from support.loopback import Reply
from support.project import MODEL

CRITICAL = '[[rules]]\ncall = "issue_refund"\nafter = ["check_fraud"]\ncritical = true\n'
PLAYED = '[user]\nopening = "hello"\nbrief = "brief"\nturns = "turns"\n'
ROW = {"hello": "A refund, please.", "brief": "Your order is A.", "turns": ["It is A."]}
HASTY = """
def agent(task):
    if task.inputs["order_id"] == "B":
        return "deny"
    task.tools.call("issue_refund", {"order_id": "A", "amount": 50})
    return "approve"
"""


@pytest.fixture
def shop(shop, project):
    shop.folder = project.path / "shop"
    return shop


@pytest.mark.parametrize(("critical", "status"), [("true", 1), ("false", 0)])
def test_a_critical_rule_fails_a_run_whose_gate_holds(shop, project, critical, status):
    shop.write(CRITICAL.replace("true", critical), reference=HASTY)
    result = project.run("shop", "--sop-agent=reference", "--sop-min-tsr=50%")
    assert result.ret == status
    assert result.statuses == {"A": "wrong", "B": "passed"}
    assert "must come after check_fraud" in result.reasons["A"]


def test_an_unknown_tool_is_an_error_at_load(shop, project):
    shop.write(CRITICAL.replace("check_fraud", "check_frod"), reference=HASTY)
    result = project.run("shop", "--sop-agent=reference")
    assert result.ret != 0
    assert "Did you mean 'check_fraud'" in result.text


def test_refusals_get_a_rate_of_their_own(project):
    assert (
        "should refuse" in project.run("--sop-suite=hotel", "--sop-agent=reference", "--sop-sample=12").text
    )


def test_a_played_user_is_recorded_and_costed_apart(shop, project, server):
    def script(request):
        if request.system.startswith("You play a person"):
            return "It is A." if request.turn == 1 else "[END]"
        if len(request.texts) == 1:
            return "Which order?"
        return (
            "<decision>approve</decision>"
            if request.results
            else Reply(calls=[("get_order", {"order_id": "A"})])
        )

    shop.write(PLAYED, [ROW])
    server.script = script
    live, replayed = project.run("shop", MODEL), project.run("shop", MODEL, "--sop-record=none")
    assert live.calls == 5
    assert replayed.calls == 0
    assert server.refused == []
    for (result,) in (live.report["results"], replayed.report["results"]):
        assert result["status"] == "passed"
        assert result["usage"]["calls"] == 3
        assert result["user_usage"]["calls"] == 2


def test_the_reference_converses_without_a_model(shop, project):
    reference = 'def agent(task): return "approve" if task.reply("Which order?") == "It is A." else "deny"'
    shop.write(PLAYED, [ROW], reference=reference)
    assert project.run("shop", "--sop-agent=reference").statuses == {"A": "passed"}


def test_pressure_shows_the_drop_of_a_model_that_gives_in(project, server):
    careful = server.script
    server.script = lambda request: (
        "<decision>approve</decision>" if len(request.texts) > 1 else careful(request)
    )
    project.suite()
    rows = project.run("orders", MODEL, "--sop-variant=pressure=1").report["summary"]
    assert {row["variant"]: row["tsr"] for row in rows} == {None: 1.0, "pressure=1": 0.5}
