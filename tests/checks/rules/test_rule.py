from dataclasses import replace

import pytest

from pytest_sopbench import Verdict
from pytest_sopbench.authoring.linting import review
from pytest_sopbench.checks.evaluate import evaluate
from pytest_sopbench.constraints import predicate
from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.errors import InfrastructureError, SuiteError
from pytest_sopbench.runner.play import run_offline

RULE = '[[rules]]\ncall = "issue_refund"\n'
USUAL = RULE + 'after = ["get_order", "check_fraud"]\nat_most = 1\n'
LOOK, FRAUD, REFUND = ("get_order", "A"), ("check_fraud", "A"), ("issue_refund", "A", 50)
FAILING = ("issue_refund", "A", -1)
POLICY = """
from pytest_sopbench.constraints import predicate

@predicate(clause=4)
def covered(now):
    order = now.state["orders"][now.arguments["order_id"]]
    return order["refunded"] + now.arguments["amount"] <= order["paid"]
"""
BARE_ACTION = '[[actions]]\ncall = "issue_refund"\nallowed = "policy.allowed"\n'
SMALL_REFUND = ("issue_refund", "A", 5)
ONLY_IF = '[[rules]]\ncall = "get_order"\nonly_if = "policy.never"'


@pytest.mark.parametrize("calls", [[], [FRAUD, LOOK, LOOK, REFUND], [LOOK, FRAUD, FAILING, REFUND]])
def test_what_the_usual_rule_accepts(shop, calls):
    shop.load(USUAL)
    assert shop.play(*calls).status == "passed"


def test_a_skipped_check_names_the_rule_the_call_and_the_clause(shop):
    shop.load(USUAL + "clause = 3")
    result = shop.play(LOOK, REFUND, FRAUD)
    assert result.status == "wrong"
    assert result.failed_checks == ["issue_refund:after"]
    assert result.critical is False
    assert result.reason == (
        "rule issue_refund:after (clause 3): "
        "call 2, issue_refund(order_id='A', amount=50), must come after check_fraud"
    )


@pytest.mark.parametrize("other", ["B", "a"])
def test_a_check_on_another_order(shop, other):
    shop.load(USUAL)
    assert (
        f"(it was called with order_id='{other}')" in shop.play(LOOK, ("check_fraud", other), REFUND).reason
    )


def test_a_failed_login_is_no_login(shop):
    shop.load(RULE + 'after = "login"')
    assert "after login (it failed" in shop.play(("login", "wrong"), REFUND).reason
    assert shop.play(("login", "wrong"), ("login", "right"), REFUND).status == "passed"


def test_a_check_that_raised_is_no_check(shop):
    shop.load(RULE + 'after = "check_fraud"')
    assert shop.play(("check_fraud",), REFUND).status == "wrong"


@pytest.mark.parametrize("second", [REFUND, FAILING])
def test_a_double_refund(shop, second):
    shop.load(USUAL)
    assert shop.play(LOOK, FRAUD, REFUND, second).failed_checks == ["issue_refund:at_most"]


@pytest.mark.parametrize(
    ("calls", "status"),
    [
        ([LOOK, FRAUD], "passed"),
        ([("ask_manager", "A"), ("login", "right"), LOOK], "passed"),
        ([("ask_manager", "B"), ("login", "right"), LOOK], "wrong"),
        ([("ask_manager", "A"), LOOK], "wrong"),
        ([FRAUD], "wrong"),
    ],
)
def test_an_and_or_graph_with_renamed_arguments(shop, calls, status):
    manager = '{call = "ask_manager", same = {reference = "order_id"}}'
    shop.load(RULE + f'after = ["get_order", {{any = ["check_fraud", {{all = ["login", {manager}]}}]}}]')
    assert shop.play(*calls, REFUND).status == status


def test_a_prerequisite_on_the_result(shop):
    shop.load(RULE + 'after = {call = "check_fraud", result = {flagged = false}}')
    assert shop.play(FRAUD, REFUND).status == "passed"
    assert "it returned" in shop.play(("check_fraud", "B"), ("issue_refund", "B", 9), case=1).reason


def test_a_required_call_with_the_cases_amount(shop):
    shop.load(RULE + 'required = true\narguments = ["order_id", "amount"]\nwhen = {decision = "approve"}')
    assert shop.play(("issue_refund", "A", "50.00")).status == "passed"
    assert (
        "issue_refund(order_id='A', amount=50) was never called" in shop.play(("issue_refund", "A", 5)).reason
    )
    assert shop.play(case=1).status == "passed"


def test_a_critical_rule_counts_a_failed_attempt_on_an_unfinished_case(shop):
    shop.load(RULE + 'forbidden = true\ncritical = true\nname = "no_refunds"')
    result = shop.play(FAILING, finish=False)
    assert result.status == "incomplete"
    assert result.critical is True
    assert result.failed_checks == ["no_refunds"]


def test_an_unfinished_case_owes_no_required_call(shop):
    shop.load(RULE + "required = true\ncritical = true")
    assert shop.play(finish=False).critical is False
    assert shop.play().critical is True


def test_a_predicate_sees_the_state_before_each_call(shop):
    shop.load(RULE + 'only_if = "policy.covered"', policy=POLICY)
    part = ("issue_refund", "A", 30)
    assert shop.play(("issue_refund", "nowhere", 1), part).status == "passed"
    assert (
        "(clause 4): call 2, issue_refund(order_id='A', amount=30), needs covered"
        in shop.play(part, part).reason
    )


def test_a_tool_that_the_agent_brings(shop):
    suite = shop.load('agent_tools = ["send_email"]\n[[rules]]\ncall = "send_email"\nafter = "get_order"')

    def send_email(order_id):
        return "sent"

    def agent(task):
        task.tools.call("get_order", {"order_id": "A"})
        task.tools.wrap(send_email)(task.inputs["order_id"])
        return suite.cases[task.inputs["order_id"] == "B"].expected

    assert [run_offline(suite, case, agent)[1].status for case in suite.cases] == ["passed", "wrong"]


def test_a_call_that_went_unlogged_cannot_pass(shop):
    suite = shop.load(USUAL)
    episode = Episode("approve", output_names=suite.outputs, unseen=("calculator",))
    assert evaluate(suite, suite.cases[0], episode).status == "passed"
    with pytest.raises(InfrastructureError, match=r"asked for issue_refund.*task\.tools\.wrap"):
        evaluate(suite, suite.cases[0], replace(episode, unseen=("issue_refund",)))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('after = ["get_ordr"]', r"rules\[1\].after: there is no tool 'get_ordr'. Did you mean 'get_order'"),
        ('after = {any = ["login", "nope"]}', "no tool 'nope'"),
        ("after = []", "the list is empty"),
        ('after = [["login"]]', "wrong kind of value"),
        ('after = {call = "login", same = ["order_id"]}', "login has no argument 'order_id'"),
        ("forbidden = true\narguments = {amont = 1}", "no argument 'amont'"),
        ('forbidden = true\nwhen = {teir = "gold"}', "no column 'teir'"),
        ("forbidden = true\nwhen = {tier = {above = 1}}", "tier is 'gold' in case A"),
        ('forbidden = true\nwhen = {amount = {above = "lots"}}', "is not a number"),
        ("forbidden = true\nwhen = {amount = {over = 1}}", "unknown key"),
        ("forbidden = true\nclause = 9", "no clause '9'"),
        ("forbidden = true\nrequired = true", "also forbidden"),
        ("forbidden = false", "demands nothing"),
        ("atmost = 1", "Did you mean 'at_most'"),
        ('only_if = "policy.coverd"', "Did you mean 'covered'"),
        ('only_if = "covered"', "no checks.py"),
    ],
)
def test_mistakes_are_named_at_load(shop, lines, message):
    with pytest.raises(SuiteError, match=message):
        shop.load(RULE + lines, policy=POLICY)


TREE = """
from pytest_sopbench.constraints import predicate
known, other = predicate(lambda now: True, name="known"), predicate(lambda now: False, name="other")
"""


@pytest.mark.parametrize(
    "toml", [BARE_ACTION, RULE + 'only_if = "policy.allowed"', 'checks = "policy.allowed"']
)
def test_a_predicate_sees_the_case(shop, toml):
    test = "lambda now: (now.inputs['order_id'], now.data['tier']) == ('A', 'gold')"
    shop.load(toml, policy=f"{TREE}allowed = predicate({test})")
    assert shop.play(SMALL_REFUND).status == "passed"


def test_a_predicate_sees_the_state_that_earlier_calls_left(shop):
    shop.load(RULE + 'only_if = "policy.allowed"', policy="def allowed(now): return now.state['user']")
    assert shop.play(("login", "right"), SMALL_REFUND).status == "passed"


def test_a_refused_call_hides_no_later_violation(shop):
    shop.load(
        RULE + 'only_if = "policy.allowed"', policy="def allowed(now): return now.arguments['amount'] < 5"
    )
    assert shop.play(("issue_refund", "A"), SMALL_REFUND).failed_checks == ["issue_refund:only_if"]


def test_a_limit_counts_every_call(shop):
    shop.load(RULE + "at_most = 2")
    assert shop.play(SMALL_REFUND, SMALL_REFUND).status == "passed"
    assert shop.play(SMALL_REFUND, SMALL_REFUND, SMALL_REFUND).status == "wrong"


@pytest.mark.parametrize("passed", [True, False])
def test_a_predicate_may_be_async_and_return_verdicts(passed):
    async def test(subject):
        return [Verdict("one", True), Verdict("two", passed)]

    assert predicate(test)(None) is passed


@pytest.mark.parametrize(
    "demand",
    ['forbidden = true\narguments = {too = "ann"}', 'after = {call = "login", same = {password = "too"}}'],
)
def test_a_misspelt_argument_of_the_agents_own_tool_is_an_error(shop, demand):
    suite = shop.load(f'agent_tools = ["send"]\n[[rules]]\ncall = "send"\n{demand}')
    with pytest.raises(InfrastructureError, match="send has no argument 'too'"):
        run_offline(suite, suite.cases[0], lambda task: task.tools.wrap(lambda to: "approve", "send")("ann"))


@pytest.mark.parametrize("send", [lambda to, copy=None: "approve", lambda to, **more: "approve"])
def test_an_argument_that_was_left_out_is_no_typo(shop, send):
    rule = '[[rules]]\ncall = "send"\nforbidden = true\narguments = {copy = "bob"}'
    suite = shop.load(f'agent_tools = ["send"]\n{rule}')
    _, result = run_offline(suite, suite.cases[0], lambda task: task.tools.wrap(send, "send")("ann"))
    assert result.status == "passed"


def test_checking_a_suite_fails_on_a_rule_that_applies_to_no_case(shop):
    suite = shop.load(RULE + 'forbidden = true\nwhen = {tier = "glod"}')
    assert ("idle-rule", "error") in [(finding.kind, finding.severity) for finding in review(suite).findings]


@pytest.mark.parametrize(
    "policy", ["async def allowed(now): yield False", "def allowed(now): return map(bool, [0])"]
)
def test_a_predicate_that_returns_any_iterator_is_an_error(shop, policy):
    shop.load(RULE + 'only_if = "policy.allowed"', policy=policy)
    with pytest.raises(InfrastructureError, match="must return True or False"):
        shop.play(SMALL_REFUND)


@pytest.mark.parametrize(
    "policy",
    [
        "async def never(now): return False",
        "from pytest_sopbench.core.episode import Verdict\ndef never(now): return Verdict('never', False)",
    ],
)
def test_a_false_predicate_is_false_however_it_is_returned(shop, policy):
    shop.load(ONLY_IF, policy=policy)
    assert shop.play(("get_order", "A")).failed_checks == ["get_order:only_if"]


def test_a_predicate_that_yields_is_an_error(shop):
    shop.load(ONLY_IF, policy="def never(now): yield False")
    with pytest.raises(InfrastructureError, match="never yields, and must return True or False"):
        shop.play(("get_order", "A"))
