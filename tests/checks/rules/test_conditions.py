import pytest
from support.bank import BANK_TOOLS

from pytest_sopbench.core.errors import InfrastructureError, SuiteError

RULE = '[[rules]]\ncall = "issue_refund"\n'
FRAUD = ("check_fraud", "A")
SMALL_REFUND = ("issue_refund", "A", 5)
FORBIDDEN = '[[rules]]\ncall = "pay"\nforbidden = true\narguments = {}'
REFUND = ("issue_refund", "A", 50)


def test_arguments_that_the_tool_refused_are_in_no_bounds(shop):
    shop.load(RULE + "forbidden = true\narguments = {amount = {above = 1}}")
    assert shop.play(("issue_refund", "A", "lots")).status == "passed"


PAY = """
import json
from pytest_sopbench import ToolError, tool

@tool
def issue_refund(amount: str = ""): BODY
"""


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
    assert shop.play(FRAUD, SMALL_REFUND).status == status


@pytest.mark.parametrize(
    ("condition", "broken", "kept"),
    [
        ('{method = "cash"}', ["x"], ["x", "card"]),
        ("{override = true}", ["x", "card", 1], ["x", "card", 0]),
        ('{override = {column = "flag"}}', ["x", "card", True], ["x", "card", False]),
    ],
)
def test_rules_judge_the_arguments_that_the_tool_got(shop, condition, broken, kept):
    shop.load(FORBIDDEN.format(condition), rows=[{"flag": "1"}], tools=BANK_TOOLS)
    assert [shop.play(("pay", *values)).status for values in (broken, kept)] == ["wrong", "passed"]


def test_a_default_counts_among_a_prerequisites_arguments(shop):
    shop.load('[[rules]]\ncall = "pay"\nafter = "balance"', tools=BANK_TOOLS)
    assert shop.play(("balance",), ("pay", "checking")).status == "passed"
    assert "it was called with account='checking'" in shop.play(("balance",), ("pay", "savings")).reason


def test_a_wrapped_tool_is_judged_with_its_defaults(shop):
    tools = shop.load().tools(shop.suite.cases[0])
    tools.wrap(lambda to, urgent=True: None, "send")("ann")
    assert tools.log[0].arguments == {"to": "ann"}
    assert tools.log[0].as_run == {"to": "ann", "urgent": True}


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
        shop.load(toml, tools=BANK_TOOLS)


def test_a_value_of_when_that_no_case_has_gets_a_note(shop):
    suite = shop.load('[[rules]]\ncall = "login"\nrequired = true\nwhen = {tier = ["gold", "basc"]}')
    assert suite.notes == ("The rule on login names tier = 'basc', which no case has.",)


@pytest.mark.parametrize(
    ("scope", "statuses"),
    [
        ("when = {amount = {above = 50}}", ["passed", "wrong"]),
        ("when = {amount = {at_least = 50, below = 900}}", ["wrong", "passed"]),
        ('when = {tier = ["Gold", "silver"]}', ["wrong", "passed"]),
        ('when = {tier = {not = "gold"}}', ["passed", "wrong"]),
        ('unless = {tier = "gold", amount = 50}', ["passed", "wrong"]),
        ('arguments = {amount = {below = {column = "amount"}}}', ["passed", "wrong"]),
    ],
)
def test_conditions(shop, scope, statuses):
    shop.load(RULE + f"forbidden = true\n{scope}")
    assert [shop.play(REFUND, case=case).status for case in (0, 1)] == statuses


def test_a_rule_that_applies_to_no_case_is_noted(shop):
    assert "applies to no case" in shop.load(RULE + 'forbidden = true\nwhen = {tier = "glod"}').notes[0]
