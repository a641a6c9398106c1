from decimal import Decimal

import pytest
from support.bank import BANK_TOOLS

from pytest_sopbench.checks.state import StateCheck
from pytest_sopbench.core.errors import InfrastructureError, SuiteError
from pytest_sopbench.loaders.native import load_native

REFUND = ("issue_refund", "A", 50)
REFUNDED = {"after": {"orders": {"A": {"refunded": 50}}}}
REFERENCE = """
def agent(task):
    task.tools.call("issue_refund", {"order_id": "A", "amount": 50})
    return "approve"
"""


@pytest.fixture(params=["after", "reference"])
def checked(request, shop):
    shop.load(f'expected_state = "{request.param}"', [REFUNDED], reference=REFERENCE)
    return shop


def test_the_right_change_passes_each_time(checked):
    assert [checked.play(REFUND).status for _ in range(2)] == ["passed", "passed"]


@pytest.mark.parametrize(
    ("calls", "reason"),
    [
        ([], "state.orders.A.refunded: expected 50, got 0"),
        ([REFUND, REFUND], "state.orders.A.refunded: expected 50, got 100"),
        ([("issue_refund", "A", 5)], "state.orders.A.refunded: expected 50, got 5"),
        ([REFUND, ("issue_refund", "B", 1)], "state.orders.B.refunded: expected 0, got 1"),
    ],
    ids=["nothing", "twice", "wrong amount", "something else too"],
)
def test_a_wrong_change_is_shown_by_path(checked, calls, reason):
    result = checked.play(*calls)
    assert result.status == "wrong"
    assert result.reason.replace(".0", "") == reason
    assert result.failed_checks == ["state"]


def test_no_tool_sees_the_expected_state(shop):
    suite = shop.load('expected_state = "After"', [REFUNDED])
    assert "after" not in suite.tools(suite.cases[0]).context.data


def test_a_case_overlays_its_own_copy(shop):
    own = {"orders": {"A": {"paid": 7, "lines": [1]}, "B": None}}
    suite = shop.load('case_state = "own"', [{"own": own}, {"own": ""}])
    suite.tools(suite.cases[0]).context.state["orders"]["A"]["lines"].append(2)
    first, second = (suite.tools(case).context.state["orders"] for case in suite.cases)
    assert first == {"A": {"paid": 7, "refunded": 0, "lines": [1]}}
    assert second == {"A": {"paid": 50, "refunded": 0}, "B": {"paid": 900, "refunded": 0}}


def test_state_json_is_found_without_a_key(shop):
    suite = shop.load()
    assert list(suite.tools(suite.cases[0]).context.state["orders"]) == ["A", "B"]


def test_a_whole_expected_state_leaves_nothing_out(shop):
    whole = {"orders": {"A": {"paid": 50, "refunded": 0}}}
    shop.load('expected_state = {from = "after", whole = true}', [{"after": whole}])
    assert shop.play().reason.startswith("state.orders.B: expected nothing, got {")


def test_a_broken_reference_gives_no_expected_state(shop):
    shop.load('expected_state = "reference"', reference="def agent(task): 1 / 0")
    with pytest.raises(InfrastructureError, match=r"no expected state.*ZeroDivisionError"):
        shop.play()


@pytest.mark.parametrize(
    ("expected", "actual", "found"),
    [
        ({"a": 0.3}, {"a": 0.1 + 0.2}, []),
        ({"a": 1e9}, {"a": 1e9 + 0.01}, ["state.a: expected 1000000000.0, got 1000000000.01"]),
        ({"1": [12.1]}, {1: (Decimal("12.10"),)}, []),
        ({"a": "5"}, {"a": 5}, ["state.a: expected '5', got 5"]),
        ({"a": [1, 2]}, {"a": [1]}, ["state.a[1]: expected 2, got nothing"]),
        ({"a": []}, {"a": [None]}, ["state.a[0]: expected nothing, got nothing"]),
        ({"log": [{"n": 1, "at": 0}, {"n": 2}]}, {"log": [{"n": 2, "at": 8}, {"n": 1, "at": 9}]}, []),
        ({"log": [1]}, {"log": [1, 1]}, ["state.log[1]: expected nothing, got 1"]),
    ],
)
def test_differences(expected, actual, found):
    check = StateCheck(None, ignore=["log[*].at"], unordered=["log"])
    assert list(check.differences(expected, actual)) == found


@pytest.mark.parametrize(
    ("toml", "cell", "message"),
    [
        ('case_state = "onw"', "", "no column 'onw'. Did you mean 'own'"),
        ('case_state = "own"', "{'a': 1}", "cases.jsonl, line 1: own is not valid JSON"),
        ('case_state = "own"', [1], "not a JSON object"),
        ('expected_state = "order_id"', "", "also an input"),
        ('expected_state = "decision"', "", "has another use"),
        ('expected_state = "reference"', "", "no reference.py"),
        ('state = "gone.json"', "", "gone.json"),
    ],
)
def test_mistakes_are_named_at_load(shop, toml, cell, message):
    with pytest.raises(SuiteError, match=message):
        shop.load(toml, [{"own": cell}])


def test_a_database_must_be_an_object(shop):
    shop.write()
    (shop.folder / "state.json").write_text("[]")
    with pytest.raises(SuiteError, match="does not hold an object"):
        load_native(shop.folder / "suite.toml")


@pytest.mark.parametrize(("actual", "same"), [([2, 1], True), ([1], False), ([1, 3], False), ("12", False)])
def test_an_unordered_list_needs_each_item(actual, same):
    check = StateCheck(lambda case, episode: None, unordered=["items"])
    assert (not list(check.differences({"items": [1, 2]}, {"items": actual}))) == same


def test_an_ignored_path_may_lead_through_a_list():
    check = StateCheck(lambda case, episode: None, ignore=["items.*.at"])
    assert not list(check.differences({"items": [{"at": 1}]}, {"items": [{"at": 2}]}))


def test_a_state_may_hold_checks_of_its_own(shop):
    suite = shop.load('[state]\nchecks = ["1001", "No. 7"]')
    assert suite.tools(suite.cases[0]).context.state == {"checks": ["1001", "No. 7"]}


def test_what_a_tool_changes_in_its_data_reaches_no_other_run(shop):
    suite = shop.load(rows=[{"notes": []}], tools=BANK_TOOLS)
    assert [suite.tools(suite.cases[0]).call("close") for _ in range(2)] == [["gold", []]] * 2
