from dataclasses import replace

import pytest

from pytest_sopbench.checks.evaluate import evaluate
from pytest_sopbench.core.errors import InfrastructureError
from pytest_sopbench.runner.play import run_offline

POLICY = """
from pytest_sopbench.constraints import predicate
gold = predicate(lambda now: now.data["tier"] == "gold", name="gold")
flagged = predicate(lambda now: any(call.tool == "check_fraud" for call in now.calls), name="flagged")
"""
USES = [
    '[[actions]]\ncall = "issue_refund"\nallowed = "policy.allowed"\n',
    '[[rules]]\ncall = "issue_refund"\nonly_if = "policy.allowed"\n',
    'checks = "policy.allowed"',
]


def status(shop, use, tree, unseen, amount=5):
    suite = shop.load(use, policy=f"{POLICY}allowed = {tree}")
    case = suite.cases[0]

    def agent(task):
        task.tools.call("issue_refund", {"order_id": "A", "amount": amount})
        return case.expected

    episode, _ = run_offline(suite, case, agent)
    return evaluate(suite, case, replace(episode, unseen=unseen)).status


@pytest.mark.parametrize("use", USES)
def test_a_predicate_cannot_read_calls_of_which_some_are_unseen(shop, use):
    with pytest.raises(InfrastructureError, match=r"a predicate cannot read the calls.*check_fraud"):
        status(shop, use, "gold & ~flagged", ("check_fraud",))


def test_nor_about_a_call_that_failed(shop):
    with pytest.raises(InfrastructureError, match="a predicate cannot read the calls"):
        status(shop, USES[1], "~flagged", ("check_fraud",), amount=-1)


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    ("tree", "unseen"), [("gold", "check_fraud"), ("gold & ~flagged", "no_tool_of_ours")]
)
def test_other_predicates_are_judged(shop, use, tree, unseen):
    assert status(shop, use, tree, (unseen,)) == "passed"
