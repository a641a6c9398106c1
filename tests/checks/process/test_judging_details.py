"""Details on which a verdict turns: what predicates are given, what is counted, and what is critical."""

import functools
from dataclasses import replace

import pytest

from pytest_sopbench import Case, Verdict
from pytest_sopbench.checks.answer import AnswerCheck, Leeway
from pytest_sopbench.checks.custom import hook_check
from pytest_sopbench.checks.evaluate import judgement
from pytest_sopbench.checks.state import StateCheck
from pytest_sopbench.constraints import all_of, predicate
from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.errors import InfrastructureError
from pytest_sopbench.runner.offline import run_offline

RULE = '[[rules]]\ncall = "issue_refund"\n'
ACTION = '[[actions]]\ncall = "issue_refund"\nallowed = "policy.allowed"\n'
LOOK, FRAUD, REFUND = ("get_order", "A"), ("check_fraud", "A"), ("issue_refund", "A", 5)
NEVER = "def allowed(now): return False"
TREE = """
from pytest_sopbench.constraints import predicate
known, other = predicate(lambda now: True, name="known"), predicate(lambda now: False, name="other")
"""


@pytest.mark.parametrize("tree", ["known & ~other", "known | other"])
def test_evidence_inside_a_tree_must_have_been_seen(shop, tree):
    evidence = 'evidence.known = {call = "check_fraud", arguments = ["order_id"]}'
    suite = shop.load(ACTION + evidence, policy=f"{TREE}allowed = {tree}")

    def agent(task):
        task.tools.call("check_fraud", {"order_id": "A"})
        task.tools.call("issue_refund", {"order_id": "A", "amount": 5})
        return "approve"

    episode, result = run_offline(suite, suite.cases[0], agent)
    at_once = replace(episode, log=tuple(replace(call, reply=1) for call in episode.log))
    assert result.status == "passed"
    assert judgement(suite, suite.cases[0], at_once)["failed_checks"] == ["issue_refund:unchecked"]


def test_a_rejected_login_is_evidence_for_a_refusal_only(shop):
    shop.load(ACTION + 'evidence.allowed = "login"', policy=NEVER)
    assert shop.play(("login", "wrong")).status == "passed"
    shop.load(ACTION + 'evidence.allowed = "login"', policy="def allowed(now): return True")
    assert shop.play(("login", "wrong"), REFUND).failed_checks == ["issue_refund:unchecked"]


def test_a_hasty_refusal_is_not_critical(shop):
    shop.load(ACTION + 'critical = true\nevidence.allowed = "login"', policy=NEVER)
    result = shop.play()
    assert result.failed_checks == ["issue_refund:unchecked"]
    assert not result.critical


@pytest.mark.parametrize("toml", [ACTION, RULE + 'only_if = "policy.allowed"', 'checks = "policy.allowed"'])
def test_a_predicate_sees_the_case(shop, toml):
    test = "lambda now: (now.inputs['order_id'], now.data['tier']) == ('A', 'gold')"
    shop.load(toml, policy=f"{TREE}allowed = predicate({test})")
    assert shop.play(REFUND).status == "passed"


def test_a_predicate_sees_the_state_that_earlier_calls_left(shop):
    shop.load(RULE + 'only_if = "policy.allowed"', policy="def allowed(now): return now.state['user']")
    assert shop.play(("login", "right"), REFUND).status == "passed"


def test_a_refused_call_hides_no_later_violation(shop):
    shop.load(
        RULE + 'only_if = "policy.allowed"', policy="def allowed(now): return now.arguments['amount'] < 5"
    )
    assert shop.play(("issue_refund", "A"), REFUND).failed_checks == ["issue_refund:only_if"]


def test_a_limit_counts_every_call(shop):
    shop.load(RULE + "at_most = 2")
    assert shop.play(REFUND, REFUND).status == "passed"
    assert shop.play(REFUND, REFUND, REFUND).status == "wrong"


def test_a_prerequisite_that_ran_unlogged_cannot_be_judged(shop):
    suite = shop.load(RULE + 'after = "check_fraud"')
    episode, _ = run_offline(suite, suite.cases[0], lambda task: "approve")
    with pytest.raises(InfrastructureError, match="check_fraud"):
        judgement(suite, suite.cases[0], replace(episode, unseen=("check_fraud",)))


@pytest.mark.parametrize(("reference", "status"), [("5", "passed"), ("6", "wrong")])
def test_a_shared_argument_may_be_text_in_one_call_and_a_number_in_the_other(shop, reference, status):
    shop.load(RULE + 'after = {call = "ask_manager", same = {reference = "amount"}}')
    assert shop.play(("ask_manager", reference), REFUND).status == status


@pytest.mark.parametrize(("bound", "status"), [('{column = "amount"}', "passed"), ('"50%"', "wrong")])
def test_a_bound_on_a_result(shop, bound, status):
    shop.load(RULE + f'after = {{call = "get_order", result = {{paid = {{at_least = {bound}}}}}}}')
    assert shop.play(LOOK, REFUND).status == status


def test_arguments_that_the_tool_refused_are_in_no_bounds(shop):
    shop.load(RULE + "forbidden = true\narguments = {amount = {above = 1}}")
    assert shop.play(("issue_refund", "A", "lots")).status == "passed"


@pytest.mark.parametrize(("actual", "same"), [([2, 1], True), ([1], False), ([1, 3], False), ("12", False)])
def test_an_unordered_list_needs_each_item(actual, same):
    check = StateCheck(lambda case, episode: None, unordered=["items"])
    assert (not list(check.differences({"items": [1, 2]}, {"items": actual}))) == same


def test_an_ignored_path_may_lead_through_a_list():
    check = StateCheck(lambda case, episode: None, ignore=["items.*.at"])
    assert not list(check.differences({"items": [{"at": 1}]}, {"items": [{"at": 2}]}))


def test_a_plain_function_may_be_part_of_a_tree():
    assert all_of(lambda number: number > 0, bool).evaluate(1).holds


@pytest.mark.parametrize("passed", [True, False])
def test_a_predicate_may_be_async_and_return_verdicts(passed):
    async def test(subject):
        return [Verdict("one", True), Verdict("two", passed)]

    assert predicate(test)(None) is passed


def test_our_own_checks_keep_their_type_through_the_hook(shop):
    for check in shop.load(RULE + "forbidden = true").checks:
        assert hook_check(check) is check


def test_a_hooks_check_is_named_after_its_function():
    def brief(limit, case, episode):
        return False

    assert hook_check(functools.partial(brief, 3)).__name__ == "brief"


def test_a_miss_is_measured_against_the_references_calls(shop):
    reference = """
def agent(task):
    task.clause(2)
    task.tools.call("get_order", {"order_id": "A"})
    task.clause(3)
    task.tools.call("check_fraud", {"order_id": "A"})
    task.tools.call("check_fraud", {"order_id": "A"})
    task.clause(4)
    return "approve"
"""
    shop.load(reference=reference)
    result = shop.play(FRAUD, LOOK, ("check_fraud", "B"), REFUND, finish=False)
    assert result.measures == {"tool_precision": 0.5, "tool_recall": 0.6667}
    assert result.left_at == "3"
    assert result.clauses == ["2", "3", "4"]
    assert len(result.reference_calls) == 3
    assert shop.play(LOOK, FRAUD, FRAUD, finish=False).left_at == "4"


def test_an_outputs_tolerance_is_applied():
    check, case = AnswerCheck({"amount": Leeway(tolerance=1)}), Case("A", {}, {"amount": 5})
    assert check(case, Episode({"amount": 6}, output_names=("amount",))).passed
    assert check(case, Episode({"amount": 7}, output_names=("amount",))).reason == "amount: expected 5, got 7"


def test_only_a_finished_case_earns_a_score(shop):
    shop.suite = replace(shop.load(), checks=(lambda case, episode: None,))
    assert shop.play().score == 1
    assert shop.play(finish=False).score == 0


@pytest.mark.parametrize(("demand", "is_free"), [("forbidden", True), ("required", False)])
def test_the_floor_counts_a_case_that_needs_no_work(shop, demand, is_free):
    shop.load(
        f'expected_state = "reference"\n{RULE}{demand} = true', reference="def agent(task): return 'approve'"
    )
    assert (shop.play().constant is not None) == is_free
