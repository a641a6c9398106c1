import pytest

from pytest_sopbench.core.errors import InfrastructureError

BARE_ACTION = '[[actions]]\ncall = "issue_refund"\nallowed = "policy.allowed"\n'
REFUNDING_REFERENCE = "def agent(task):\n    task.tools.call('issue_refund')\n    return 'approve'"
NEVER = "def allowed(now): return False"


PAY = """
import json
from pytest_sopbench import ToolError, tool

@tool
def issue_refund(amount: str = ""): BODY
"""
ALWAYS = "def allowed(now): return True"
SMALL_REFUND = ("issue_refund", "A", 5)


@pytest.mark.parametrize("toml", ['expected_state = "reference"', BARE_ACTION])
@pytest.mark.parametrize(
    ("body", "crash"),
    [("{}['x']", "KeyError"), ("int('')", "ValueError"), ("json.loads('')", "JSONDecodeError")],
)
def test_a_crash_in_the_references_run_is_an_error(shop, toml, body, crash):
    shop.load(toml, tools=PAY.replace("BODY", body), reference=REFUNDING_REFERENCE, policy=NEVER)
    with pytest.raises(InfrastructureError, match=f"the tool issue_refund raised {crash}"):
        shop.play()


@pytest.mark.parametrize("error", ["ToolError", "ValueError"])
def test_a_tool_may_turn_the_reference_down(shop, error):
    tools = PAY.replace("BODY", f"raise {error}('no')")
    shop.load('expected_state = "reference"', tools=tools, reference=REFUNDING_REFERENCE)
    assert shop.play().status == "passed"


def test_a_reference_that_broke_settles_no_refusal(shop):
    shop.load(BARE_ACTION, reference="def agent(task): 1 / 0", policy=NEVER)
    with pytest.raises(InfrastructureError, match="ZeroDivisionError"):
        shop.play()


def test_an_action_that_is_allowed_from_the_start_needs_no_reference(shop):
    shop.load(BARE_ACTION, reference="def agent(task): 1 / 0", policy=ALWAYS)
    assert shop.play(SMALL_REFUND).status == "passed"


def test_a_reference_that_broke_sets_no_limit_on_calls(shop):
    shop.load("risks = true", reference="def agent(task): 1 / 0")
    assert shop.play(*[("login", str(number)) for number in range(10)]).status == "passed"
    with pytest.raises(InfrastructureError, match="ZeroDivisionError"):
        shop.play(*[("login", str(number)) for number in range(11)])


def test_a_reference_whose_call_is_refused_gives_no_expected_state(shop):
    reference = "def agent(task):\n    task.tools.call('issue_refund', {'order': 'A'})\n    return 'approve'"
    shop.load('expected_state = "reference"', reference=reference)
    with pytest.raises(InfrastructureError, match="its call of issue_refund failed"):
        shop.play()
