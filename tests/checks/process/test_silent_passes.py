"""Checks that a user wrote, and that an ordinary call or a slip could have left with nothing to judge."""

import pytest

from pytest_sopbench.core.errors import InfrastructureError, SuiteError

TOOLS = """
from typing import Literal
from pytest_sopbench import Context, tool

@tool
def balance(account: str = "checking"): return 5

@tool
def pay(account: str, method: Literal["cash", "card"] = "cash", override: bool = False, to: list[str] = []):
    return "paid"

@tool
def close(ctx: Context):
    before = [ctx.data["tier"], list(ctx.data["notes"])]
    ctx.data["tier"] = "closed"
    ctx.data["notes"].append("closed")
    return before
"""
FORBIDDEN = '[[rules]]\ncall = "pay"\nforbidden = true\narguments = {}'


@pytest.mark.parametrize(
    ("condition", "broken", "kept"),
    [
        ('{method = "cash"}', ["x"], ["x", "card"]),
        ("{override = true}", ["x", "card", 1], ["x", "card", 0]),
        ('{override = {column = "flag"}}', ["x", "card", True], ["x", "card", False]),
    ],
)
def test_rules_judge_the_arguments_that_the_tool_got(shop, condition, broken, kept):
    shop.load(FORBIDDEN.format(condition), rows=[{"flag": "1"}], tools=TOOLS)
    assert [shop.play(("pay", *values)).status for values in (broken, kept)] == ["wrong", "passed"]


def test_a_default_counts_among_a_prerequisites_arguments(shop):
    shop.load('[[rules]]\ncall = "pay"\nafter = "balance"', tools=TOOLS)
    assert shop.play(("balance",), ("pay", "checking")).status == "passed"
    assert "it was called with account='checking'" in shop.play(("balance",), ("pay", "savings")).reason


def test_a_wrapped_tool_is_judged_with_its_defaults(shop):
    tools = shop.load().tools(shop.suite.cases[0])
    tools.wrap(lambda to, urgent=True: None, "send")("ann")
    assert (tools.log[0].arguments, tools.log[0].as_run) == ({"to": "ann"}, {"to": "ann", "urgent": True})


@pytest.mark.parametrize(
    ("toml", "fault"),
    [
        (FORBIDDEN.format('{method = "csah"}'), "method of pay is never 'csah'"),
        (FORBIDDEN.format('{to = "ann"}'), "to of pay is a list"),
        ("[compare.decision]\nrelative_tolerance = 5", "write 0.05 for 5%"),
        ('[output_schema]\ntype = "object"\nchecks = ["checks.py"]', "checks stands inside this table"),
        ("[state.orders]\nA = 1\nmin_tsr = 0.9", "min_tsr stands inside this table"),
    ],
)
def test_a_slip_that_would_check_nothing_is_refused(shop, toml, fault):
    with pytest.raises(SuiteError, match=fault):
        shop.load(toml, tools=TOOLS)


def test_a_state_may_hold_checks_of_its_own(shop):
    suite = shop.load('[state]\nchecks = ["1001", "No. 7"]')
    assert suite.tools(suite.cases[0]).context.state == {"checks": ["1001", "No. 7"]}


def test_a_value_of_when_that_no_case_has_gets_a_note(shop):
    suite = shop.load('[[rules]]\ncall = "login"\nrequired = true\nwhen = {tier = ["gold", "basc"]}')
    assert suite.notes == ("The rule on login names tier = 'basc', which no case has.",)


def test_what_a_tool_changes_in_its_data_reaches_no_other_run(shop):
    suite = shop.load(rows=[{"notes": []}], tools=TOOLS)
    assert [suite.tools(suite.cases[0]).call("close") for _ in range(2)] == [["gold", []]] * 2


def test_a_reference_whose_call_is_refused_gives_no_expected_state(shop):
    reference = "def agent(task):\n    task.tools.call('issue_refund', {'order': 'A'})\n    return 'approve'"
    shop.load('expected_state = "reference"', reference=reference)
    with pytest.raises(InfrastructureError, match="its call of issue_refund failed"):
        shop.play()


@pytest.mark.parametrize(("replies", "warned"), [(1, True), (2, False)])
def test_an_agent_that_leaves_a_script_unfinished_gets_a_warning(project, replies, warned):
    project.suite(toml='user = "turns"')
    project.write("orders/cases.csv", 'order_id,amount,decision,turns\nA1,5,approve,"Hi\nPlease\nNow"')
    project.write(
        "app.py", f"def agent(task): return [task.reply('?') for _ in range({replies})] and 'approve'"
    )
    assert ("before the user had said every" in project.run("--sop-agent=app:agent").text) == warned


def test_a_check_may_be_an_object_that_cannot_be_hashed(shop):
    check = "class Quiet(list):\n    def __call__(self, case, episode): return None\nquiet = Quiet()"
    shop.load('checks = ["checks.quiet"]', checks=check)
    assert shop.play().status == "passed"
