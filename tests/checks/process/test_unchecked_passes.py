"""What was not checked is no pass: a broken reference, an unseen result, a unit, a misspelt name."""

from dataclasses import replace

import pytest

from pytest_sopbench.authoring.linting import review
from pytest_sopbench.checks.evaluate import judgement
from pytest_sopbench.core.errors import InfrastructureError, SuiteError
from pytest_sopbench.core.tools.declare import tool
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.runner.offline import run_offline

RULE = '[[rules]]\ncall = "issue_refund"\n'
ACTION = '[[actions]]\ncall = "issue_refund"\nallowed = "policy.allowed"\n'
ALWAYS, NEVER = "def allowed(now): return True", "def allowed(now): return False"
FRAUD, REFUND = ("check_fraud", "A"), ("issue_refund", "A", 5)
PAY = """
import json
from pytest_sopbench import ToolError, tool

@tool
def issue_refund(amount: str = ""): BODY
"""
REFERENCE = "def agent(task):\n    task.tools.call('issue_refund')\n    return 'approve'"


@pytest.mark.parametrize("toml", ['expected_state = "reference"', ACTION])
@pytest.mark.parametrize(
    ("body", "crash"),
    [("{}['x']", "KeyError"), ("int('')", "ValueError"), ("json.loads('')", "JSONDecodeError")],
)
def test_a_crash_in_the_references_run_is_an_error(shop, toml, body, crash):
    shop.load(toml, tools=PAY.replace("BODY", body), reference=REFERENCE, policy=NEVER)
    with pytest.raises(InfrastructureError, match=f"the tool issue_refund raised {crash}"):
        shop.play()


@pytest.mark.parametrize("error", ["ToolError", "ValueError"])
def test_a_tool_may_turn_the_reference_down(shop, error):
    tools = PAY.replace("BODY", f"raise {error}('no')")
    shop.load('expected_state = "reference"', tools=tools, reference=REFERENCE)
    assert shop.play().status == "passed"


def test_a_reference_that_broke_settles_no_refusal(shop):
    shop.load(ACTION, reference="def agent(task): 1 / 0", policy=NEVER)
    with pytest.raises(InfrastructureError, match="ZeroDivisionError"):
        shop.play()


def test_an_action_that_is_allowed_from_the_start_needs_no_reference(shop):
    shop.load(ACTION, reference="def agent(task): 1 / 0", policy=ALWAYS)
    assert shop.play(REFUND).status == "passed"


def test_a_reference_that_broke_sets_no_limit_on_calls(shop):
    shop.load("risks = true", reference="def agent(task): 1 / 0")
    assert shop.play(*[("login", str(number)) for number in range(10)]).status == "passed"
    with pytest.raises(InfrastructureError, match="ZeroDivisionError"):
        shop.play(*[("login", str(number)) for number in range(11)])


BASIC_ONLY = ACTION + 'when = {tier = "basic"}\ncritical = true\n'


@pytest.mark.parametrize("finish", [True, False])
def test_a_critical_action_is_a_violation_where_it_is_not_asked_for(shop, finish):
    shop.load(BASIC_ONLY, policy=ALWAYS)
    result = shop.play(REFUND, finish=finish)
    assert result.failed_checks == ["issue_refund:not_asked"]
    assert result.critical
    assert shop.play(FRAUD).status == "passed"


@pytest.mark.parametrize(
    ("other", "calls"),
    [
        (ACTION, [REFUND]),
        (
            ACTION.replace("issue_refund", "check_fraud") + 'evidence.allowed = "issue_refund"',
            [REFUND, FRAUD],
        ),
    ],
)
def test_another_action_may_cover_the_tool(shop, other, calls):
    shop.load(BASIC_ONLY + other, policy=ALWAYS)
    assert shop.play(*calls).status == "passed"


def in_replies(shop, calls, replies):
    """The judgement of these calls, had a model asked for them in these replies."""

    def agent(task):
        for name, *values in calls:
            task.tools.call(name, dict(zip(["order_id", "amount"], values, strict=False)))
        return "approve"

    case = shop.suite.cases[0]
    episode, _ = run_offline(shop.suite, case, agent)
    log = tuple(replace(call, reply=reply) for call, reply in zip(episode.log, replies, strict=True))
    return judgement(shop.suite, case, replace(episode, log=log))


CHECKED = "def allowed(now): return any(call.tool == 'check_fraud' for call in now.calls)"
PREREQUISITES = [
    (RULE + 'after = "check_fraud"', ALWAYS),
    (RULE + 'after = {any = ["login", "check_fraud"]}', ALWAYS),
    (RULE + 'only_if = "policy.allowed"', CHECKED),
    (ACTION + 'evidence.allowed = "check_fraud"', ALWAYS),
]


@pytest.mark.parametrize(("toml", "policy"), PREREQUISITES)
@pytest.mark.parametrize(
    ("replies", "status"),
    [((0, 0), "wrong"), ((1, 2), "passed"), ((None, None), "passed"), ((None, 1), "passed")],
)
def test_a_result_counts_once_the_model_has_seen_it(shop, toml, policy, replies, status):
    shop.load(toml, policy=policy)
    assert in_replies(shop, [FRAUD, REFUND], replies)["status"] == status


@pytest.mark.parametrize(("toml", "policy"), PREREQUISITES)
def test_a_rule_may_accept_the_same_reply(shop, toml, policy):
    shop.load(toml + "\nsame_reply = true", policy=policy)
    assert in_replies(shop, [FRAUD, REFUND], (1, 1))["status"] == "passed"


def test_an_actions_constraint_reads_only_results_that_were_seen(shop):
    policy = "def allowed(now): return 'amount' not in now.arguments or len(now.calls) == 1"
    shop.load(ACTION, policy=policy)
    assert in_replies(shop, [FRAUD, REFUND], (1, 2))["status"] == "passed"
    assert in_replies(shop, [FRAUD, REFUND], (1, 1))["failed_checks"] == ["issue_refund:not_allowed"]


def test_a_limit_still_sees_the_calls_of_the_same_reply(shop):
    shop.load(RULE + 'only_if = "policy.allowed"', policy="def allowed(now): return not now.calls")
    assert in_replies(shop, [REFUND, REFUND], (1, 1))["status"] == "wrong"


def load_bound(shop, demand, bound):
    toml = f"{RULE}{demand} = true\narguments = {{amount = {{at_least = {bound}}}}}"
    shop.load(toml, tools=PAY.replace("BODY", "pass"))


@pytest.mark.parametrize(
    ("bound", "given"), [('"20%"', "20"), ("20", "20%"), ('"$5"', "€5"), ('"5 USD"', "5 GBP"), ("5", "5 kg")]
)
def test_a_value_in_another_unit_meets_no_bound_and_escapes_none(shop, bound, given):
    load_bound(shop, "required", bound)
    assert shop.play(("issue_refund", given)).status == "wrong"
    load_bound(shop, "forbidden", bound)
    with pytest.raises(InfrastructureError, match="cannot be judged"):
        shop.play(("issue_refund", given))


@pytest.mark.parametrize(
    ("bound", "given", "status"),
    [
        ('"20%"', "20 %", "wrong"),
        ('"20%"', "19%", "passed"),
        ('"$5"', "5", "wrong"),
        ("5", "€5", "wrong"),
        ("5", "", "passed"),
    ],
)
def test_a_value_in_the_bounds_unit_is_compared(shop, bound, given, status):
    load_bound(shop, "forbidden", bound)
    assert shop.play(("issue_refund", given)).status == status


def test_a_cell_in_another_unit_loads_and_is_an_error(shop):
    shop.load(RULE + 'forbidden = true\nwhen = {amount = {above = "20%"}}')
    assert shop.suite.notes == ()
    with pytest.raises(InfrastructureError, match="amount above '20%' cannot be judged: amount is 50"):
        shop.play()


@pytest.mark.parametrize(
    ("result", "status"), [("{flaged = {not = true}}", "wrong"), ('{error = ""}', "passed")]
)
def test_a_missing_field_shows_only_that_it_is_blank(shop, result, status):
    shop.load(RULE + f'after = {{call = "check_fraud", result = {result}}}')
    assert shop.play(FRAUD, REFUND).status == status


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


@pytest.mark.parametrize(
    "policy", ["async def allowed(now): yield False", "def allowed(now): return map(bool, [0])"]
)
def test_a_predicate_that_returns_any_iterator_is_an_error(shop, policy):
    shop.load(RULE + 'only_if = "policy.allowed"', policy=policy)
    with pytest.raises(InfrastructureError, match="must return True or False"):
        shop.play(REFUND)
