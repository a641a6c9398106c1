from dataclasses import replace

import pytest

from pytest_sopbench.checks.evaluate import evaluate
from pytest_sopbench.core.errors import InfrastructureError, SuiteError
from pytest_sopbench.core.tools.declare import tool
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.runner.play import run_offline

RULE = '[[rules]]\ncall = "issue_refund"\n'
SMALL_REFUND = ("issue_refund", "A", 5)
LOOK = ("get_order", "A")
ALWAYS = "def allowed(now): return True"
CHECKED = "def allowed(now): return any(call.tool == 'check_fraud' for call in now.calls)"
BARE_ACTION = '[[actions]]\ncall = "issue_refund"\nallowed = "policy.allowed"\n'
FRAUD = ("check_fraud", "A")


def test_a_prerequisite_that_ran_unlogged_cannot_be_judged(shop):
    suite = shop.load(RULE + 'after = "check_fraud"')
    episode, _ = run_offline(suite, suite.cases[0], lambda task: "approve")
    with pytest.raises(InfrastructureError, match="check_fraud"):
        evaluate(suite, suite.cases[0], replace(episode, unseen=("check_fraud",)))


@pytest.mark.parametrize(("reference", "status"), [("5", "passed"), ("6", "wrong")])
def test_a_shared_argument_may_be_text_in_one_call_and_a_number_in_the_other(shop, reference, status):
    shop.load(RULE + 'after = {call = "ask_manager", same = {reference = "amount"}}')
    assert shop.play(("ask_manager", reference), SMALL_REFUND).status == status


@pytest.mark.parametrize(("bound", "status"), [('{column = "amount"}', "passed"), ('"50%"', "wrong")])
def test_a_bound_on_a_result(shop, bound, status):
    shop.load(RULE + f'after = {{call = "get_order", result = {{paid = {{at_least = {bound}}}}}}}')
    assert shop.play(LOOK, SMALL_REFUND).status == status


PREREQUISITES = [
    (RULE + 'after = "check_fraud"', ALWAYS),
    (RULE + 'after = {any = ["login", "check_fraud"]}', ALWAYS),
    (RULE + 'only_if = "policy.allowed"', CHECKED),
    (BARE_ACTION + 'evidence.allowed = "check_fraud"', ALWAYS),
]


def in_replies(shop, calls, replies):
    """The judgement of these calls, had a model asked for them in these replies."""

    def agent(task):
        for name, *values in calls:
            task.tools.call(name, dict(zip(["order_id", "amount"], values, strict=False)))
        return "approve"

    case = shop.suite.cases[0]
    episode, _ = run_offline(shop.suite, case, agent)
    log = tuple(replace(call, reply=reply) for call, reply in zip(episode.log, replies, strict=True))
    return evaluate(shop.suite, case, replace(episode, log=log))


@pytest.mark.parametrize(("toml", "policy"), PREREQUISITES)
@pytest.mark.parametrize(
    ("replies", "status"),
    [((0, 0), "wrong"), ((1, 2), "passed"), ((None, None), "passed"), ((None, 1), "passed")],
)
def test_a_result_counts_once_the_model_has_seen_it(shop, toml, policy, replies, status):
    shop.load(toml, policy=policy)
    assert in_replies(shop, [FRAUD, SMALL_REFUND], replies).status == status


@pytest.mark.parametrize(("toml", "policy"), PREREQUISITES)
def test_a_rule_may_accept_the_same_reply(shop, toml, policy):
    shop.load(toml + "\nsame_reply = true", policy=policy)
    assert in_replies(shop, [FRAUD, SMALL_REFUND], (1, 1)).status == "passed"


def test_an_actions_constraint_reads_only_results_that_were_seen(shop):
    policy = "def allowed(now): return 'amount' not in now.arguments or len(now.calls) == 1"
    shop.load(BARE_ACTION, policy=policy)
    assert in_replies(shop, [FRAUD, SMALL_REFUND], (1, 2)).status == "passed"
    assert in_replies(shop, [FRAUD, SMALL_REFUND], (1, 1)).failed_checks == ["issue_refund:not_allowed"]


def test_a_limit_still_sees_the_calls_of_the_same_reply(shop):
    shop.load(RULE + 'only_if = "policy.allowed"', policy="def allowed(now): return not now.calls")
    assert in_replies(shop, [SMALL_REFUND, SMALL_REFUND], (1, 1)).status == "wrong"


def test_a_success_test_is_awaited():
    async def never(result):
        return False

    tools = ToolRegistry([tool(name="ping", succeeded=never)(lambda: "pong")])
    assert not tools.run("ping").succeeded


@pytest.mark.parametrize("test", [lambda result: (False for _ in result), lambda result: result.isdigit])
def test_a_success_test_that_is_always_true_to_python_is_an_error(test):
    tools = ToolRegistry([tool(name="ping", succeeded=test)(lambda: "pong")])
    with pytest.raises((InfrastructureError, SuiteError), match="must return True or False"):
        tools.run("ping")
