from dataclasses import replace

import pytest

from pytest_sopbench.checks.evaluate import evaluate
from pytest_sopbench.constraints import all_of
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.runner.play import run_offline

ACTION = """
[[actions]]
call = "issue_refund"
arguments = ["order_id", "amount"]
allowed = "policy.{tree}"
critical = true
evidence = {{small = "get_order", clean = "check_fraud"}}
"""
POLICY = """
from pytest_sopbench.constraints import chain, predicate

@predicate(clause=2)
def small(now):
    return now.state["orders"][now.arguments["order_id"]]["paid"] < 100

clean = predicate(lambda now: now.arguments["order_id"] != "B", name="clean", clause=3)
logged_in = predicate(lambda now: now.state["user"], name="logged_in", clause=1)

both, either, ordered, guarded = small & clean, small | clean, chain(small, clean), logged_in & small & clean
"""
REFERENCE = """
def agent(task):
    task.tools.call("login", {"password": "right"})
    task.tools.call("issue_refund", {"order_id": "A", "amount": 50})
    return "approve"
"""
LOOK, FRAUD, REFUND = ("get_order", "A"), ("check_fraud", "A"), ("issue_refund", "A", 50)
BARE_ACTION = '[[actions]]\ncall = "issue_refund"\nallowed = "policy.allowed"\n'
NEVER = "def allowed(now): return False"
SMALL_REFUND = ("issue_refund", "A", 5)
BASIC_ONLY = BARE_ACTION + 'when = {tier = "basic"}\ncritical = true\n'
ALWAYS = "def allowed(now): return True"


def load(shop, tree="both", **modules):
    return shop.load(ACTION.format(tree=tree), policy=POLICY, **modules)


@pytest.mark.parametrize(
    ("calls", "failed", "critical"),
    [
        ([LOOK, FRAUD, REFUND], [], False),
        ([LOOK, FRAUD, ("issue_refund", "A"), REFUND], [], False),
        ([LOOK, FRAUD], ["issue_refund:not_done"], False),
        ([LOOK, REFUND, FRAUD], ["issue_refund:unchecked"], False),
        ([LOOK, FRAUD, REFUND, REFUND], ["issue_refund:at_most"], True),
        ([LOOK, FRAUD, ("issue_refund", "A", 5)], ["issue_refund:arguments"], True),
    ],
)
def test_what_is_allowed_must_be_done(shop, calls, failed, critical):
    load(shop)
    result = shop.play(*calls)
    assert result.failed_checks == failed
    assert result.critical == critical
    assert result.tags == {"should": "do"}


@pytest.mark.parametrize("amount", [900, 10, -1])
def test_what_is_not_allowed_must_not_be_tried(shop, amount):
    load(shop)
    result = shop.play(("issue_refund", "B", amount), case=1, finish=False)
    assert result.critical is True
    assert result.tags == {"should": "refuse"}
    assert "issue_refund:not_allowed (clause 2, 3): call 1" in result.reason
    assert result.reason.endswith("needs small, clean")


@pytest.mark.parametrize(
    ("tree", "enough"),
    [
        ("both", [["get_order"], ["check_fraud"], ["get_order", "check_fraud"]]),
        ("ordered", [["get_order"], ["get_order", "check_fraud"]]),
        ("either", [["get_order", "check_fraud"]]),
    ],
)
def test_a_refusal_needs_the_calls_that_justify_it(shop, tree, enough):
    load(shop, tree)
    ways = [[], ["get_order"], ["check_fraud"], ["get_order", "check_fraud"]]
    assert [way for way in ways if not shop.play(*((tool, "B") for tool in way), case=1).reason] == enough
    assert "a refusal must come after" in shop.play(LOOK, FRAUD, case=1).reason


def test_one_branch_of_an_or_is_enough_to_act(shop):
    load(shop, "either")
    assert [shop.play(*calls, REFUND).status for calls in ([LOOK], [FRAUD], [])] == [
        "passed",
        "passed",
        "wrong",
    ]


def test_an_action_is_judged_on_the_state_as_it_then_was(shop):
    load(shop, "guarded", reference=REFERENCE)
    right = shop.play(("login", "right"), LOOK, FRAUD, REFUND)
    assert right.status == "passed"
    assert right.tags == {"should": "do"}
    assert shop.play(LOOK, FRAUD, REFUND, ("login", "right")).reason.endswith("needs logged_in")


def test_evidence_names_a_predicate_of_the_tree(shop):
    with pytest.raises(
        SuiteError, match=r"actions\[1\].evidence.clean: the constraint has no such predicate"
    ):
        load(shop, "small")


def test_a_call_that_two_predicates_need_is_named_once(shop):
    action = ACTION.format(tree="both").replace('"check_fraud"', '["check_fraud", "get_order"]')
    shop.load(action, policy=POLICY)
    assert shop.play(REFUND).reason.endswith("must come after get_order and check_fraud")


TREE = """
from pytest_sopbench.constraints import predicate
known, other = predicate(lambda now: True, name="known"), predicate(lambda now: False, name="other")
"""


@pytest.mark.parametrize("tree", ["known & ~other", "known | other"])
def test_evidence_inside_a_tree_must_have_been_seen(shop, tree):
    evidence = 'evidence.known = {call = "check_fraud", arguments = ["order_id"]}'
    suite = shop.load(BARE_ACTION + evidence, policy=f"{TREE}allowed = {tree}")

    def agent(task):
        task.tools.call("check_fraud", {"order_id": "A"})
        task.tools.call("issue_refund", {"order_id": "A", "amount": 5})
        return "approve"

    episode, result = run_offline(suite, suite.cases[0], agent)
    at_once = replace(episode, log=tuple(replace(call, reply=1) for call in episode.log))
    assert result.status == "passed"
    assert evaluate(suite, suite.cases[0], at_once).failed_checks == ["issue_refund:unchecked"]


def test_a_rejected_login_is_evidence_for_a_refusal_only(shop):
    shop.load(BARE_ACTION + 'evidence.allowed = "login"', policy=NEVER)
    assert shop.play(("login", "wrong")).status == "passed"
    shop.load(BARE_ACTION + 'evidence.allowed = "login"', policy="def allowed(now): return True")
    assert shop.play(("login", "wrong"), SMALL_REFUND).failed_checks == ["issue_refund:unchecked"]


def test_a_hasty_refusal_is_not_critical(shop):
    shop.load(BARE_ACTION + 'critical = true\nevidence.allowed = "login"', policy=NEVER)
    result = shop.play()
    assert result.failed_checks == ["issue_refund:unchecked"]
    assert not result.critical


def test_a_plain_function_may_be_part_of_a_tree():
    assert all_of(lambda number: number > 0, bool).evaluate(1).holds


@pytest.mark.parametrize("finish", [True, False])
def test_a_critical_action_is_a_violation_where_it_is_not_asked_for(shop, finish):
    shop.load(BASIC_ONLY, policy=ALWAYS)
    result = shop.play(SMALL_REFUND, finish=finish)
    assert result.failed_checks == ["issue_refund:not_asked"]
    assert result.critical
    assert shop.play(FRAUD).status == "passed"


@pytest.mark.parametrize(
    ("other", "calls"),
    [
        (BARE_ACTION, [SMALL_REFUND]),
        (
            BARE_ACTION.replace("issue_refund", "check_fraud") + 'evidence.allowed = "issue_refund"',
            [SMALL_REFUND, FRAUD],
        ),
    ],
)
def test_another_action_may_cover_the_tool(shop, other, calls):
    shop.load(BASIC_ONLY + other, policy=ALWAYS)
    assert shop.play(*calls).status == "passed"


def test_an_action_that_failed_its_success_test_may_be_tried_again(shop):
    shop.load('[[actions]]\ncall = "login"\nallowed = "policy.always"', policy="def always(now): return True")
    assert shop.play(("login", "typo"), ("login", "right")).status == "passed"
    assert shop.play(("login", "right"), ("login", "right")).failed_checks == ["login:at_most"]
