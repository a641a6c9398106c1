"""A run of scripted agents that has something for every part of a report. No model took part."""

from support.runs import call, result, run_of

from pytest_sopbench.core.messages import Usage
from pytest_sopbench.core.results import SuiteText
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.gates.thresholds import Threshold

SOP = """# Refunds

1. Look up the order.
2. Check the customer for fraud.
3. Check the return window for that order.
   3.1 Inside the window, approve the refund.
   3.2 Outside the window, decline it.
4. Escalate an order that was paid by gift card.
"""


def scripted(suite, model, cases, slips, price):
    """The agent takes the customer's id for the order's in every seventh case, if it `slips`."""
    return [_case(suite, model, number, slips and number % 7 == 0, price) for number in range(cases)]


def _case(suite, model, number, slipped, price):
    order, customer = f"ORD-{number:04}", f"CUS-{number:04}"
    right = [
        call("get_order", order_id=order),
        call("check_fraud", customer_id=customer),
        call("check_window", order_id=order),
    ]
    calls = [*right[:2], call("check_window", order_id=customer)] if slipped else right
    label = "decline" if number % 3 == 0 else "approve"
    missed = (slipped and label == "approve") or number % (11 if suite == "refunds" else 5) == 3
    answer = "escalate" if missed else label
    replies = [f'{{"customer_id": "{customer}", "amount": 42.5}}', '{"flagged": false}', '{"days_left": 9}']
    steps = [{"role": "user", "text": f"order_id: {order}\nmessage: The kettle leaks. May I return it?"}]
    for made, wanted, reply in zip(calls, right, replies, strict=True):
        steps.append({"role": "assistant", "text": "", "calls": [made]})
        steps.append(
            {"role": "tool", "text": reply if made == wanted else "No such order.", "error": made != wanted}
        )
    return result(
        order,
        "wrong" if missed else "passed",
        suite=suite,
        model=model,
        calls=calls,
        reason=f"decision: expected '{label}', got '{answer}'" * missed,
        failed_checks=["answer"] * missed,
        replies_digest=f"{model}-{number}",
        constant=label,
        clauses=["1", "2", "3.1" if label == "approve" else "3.2"],
        left_at=("3" if slipped else "3.1" if label == "approve" else "3.2") if missed else None,
        reference_calls=right if missed else None,
        usage=Usage(4, 5200, 3600, 180, price, 3.1),
        rerun=f"pytest '{suite}/suite.toml::{order}'",
        transcript=[*steps, {"role": "assistant", "text": f"<decision>{answer}</decision>"}],
    )


def showcase(cases=150):
    """Two suites under two set-ups, against a baseline and under a gate."""
    suites = dict.fromkeys(["refunds", "exchanges"], SuiteText(SOP, notes=["scripted agents, made-up costs"]))
    old = run_of(*(scripted(suite, "scripted-a", cases, False, 0.02) for suite in suites), suites=suites)
    new = [scripted(suite, "scripted-b", cases, suite == "refunds", 0.006) for suite in suites]
    policy = Policy(min_tsr=[Threshold(0.8)], baseline=old, baseline_name="baseline.json")
    return policy.judge(run_of(*new, suites=suites))
