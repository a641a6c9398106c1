from dataclasses import replace

import pytest

FRAUD = ("check_fraud", "A")
LOOK = ("get_order", "A")
SMALL_REFUND = ("issue_refund", "A", 5)
RULE = '[[rules]]\ncall = "issue_refund"\n'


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
    result = shop.play(FRAUD, LOOK, ("check_fraud", "B"), SMALL_REFUND, finish=False)
    assert result.measures == {"tool_precision": 0.5, "tool_recall": 0.6667}
    assert result.left_at == "3"
    assert result.clauses == ["2", "3", "4"]
    assert len(result.reference_calls) == 3
    assert shop.play(LOOK, FRAUD, FRAUD, finish=False).left_at == "4"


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
