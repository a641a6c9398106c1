"""Changed behaviours, on made-up runs whose changes and noise are known."""

import json
import random
from dataclasses import replace

import pytest
from support.runs import call, result, run_of

from pytest_sopbench.gates.comparison import compare
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.reports.json_file import read_report, write_report

FIND, CHECK, PAY = call("find", id="A"), call("check", id="A"), call("pay", amount=5, fast=False)
USUAL = {"calls": [FIND, CHECK, PAY]}


def side(name, cases, trials=1):
    """A run with a case for each dict of fields."""
    found = []
    for number, fields in enumerate(cases):
        for trial in range(trials):
            found.append(result(f"C-{number:03}", trial=trial, replies_digest=name, **{**USUAL, **fields}))
    return run_of(found)


def changes(changed, cases=30, trials=(1, 1)):
    """The changes when the first cases get these fields, and all else stays as it was."""
    new = side("new", changed + [{}] * (cases - len(changed)), trials[1])
    return compare(side("old", [{}] * cases, trials[0]), new)[0].changes


@pytest.mark.parametrize(
    ("fields", "tool", "argument", "text"),
    [
        ({"calls": [FIND, PAY]}, "check", None, "stops calling check"),
        ({"calls": [FIND, CHECK, PAY, call("refund")]}, "refund", None, "starts calling refund"),
        ({"calls": [FIND, CHECK, PAY, PAY]}, "pay", None, "calls pay more often"),
        ({"calls": [FIND, PAY, CHECK]}, "check", None, "no longer calls check before pay"),
        ({"calls": [FIND, CHECK, call("pay", amount=5)]}, "pay", "fast", "stops passing fast to pay"),
        (
            {"calls": [FIND, CHECK, call("pay", amount=5, fast=True)]},
            "pay",
            "fast",
            "passes fast=true to pay",
        ),
        ({"status": "wrong", "failed_checks": ["polite"]}, "", None, "fails the check polite"),
        ({"status": "incomplete"}, "", None, "does not finish"),
    ],
)
def test_each_kind_of_change_is_one_line(fields, tool, argument, text):
    (change,) = changes([fields] * 10)
    assert change.tool == tool
    assert change.argument == argument
    assert change.text == text
    assert change.cases == tuple(f"C-{number:03}" for number in range(10))
    assert change.significant


def test_p_is_the_chance_of_so_many_cases_going_one_way():
    """Each of five cases could have gone either way, and all five going the other way would count too."""
    (change,) = changes([{"calls": [FIND, PAY]}] * 5)
    assert change.p_value == pytest.approx(2 / 2**5, abs=0.02)
    assert not change.significant


@pytest.mark.parametrize("trials", [(3, 1), (1, 3), (3, 3), (5, 5), (10, 10)])
def test_repeats_settle_what_one_trial_cannot(trials):
    skipping = [{"calls": [FIND, PAY]}] * 4
    assert not changes(skipping)[0].significant
    assert changes(skipping, trials=trials)[0].significant


def wrong_amounts(count, **fields):
    return [{"calls": [FIND, CHECK, call("pay", amount=n + 6, fast=False)], **fields} for n in range(count)]


def test_with_one_trial_a_side_a_new_value_counts_only_where_cases_are_lost():
    (harmless,) = changes(wrong_amounts(10))
    (harmful,) = changes(wrong_amounts(10, status="wrong", failed_checks=["answer"]))
    assert harmless.text == "passes a new value to pay(amount)"
    assert not harmless.significant
    assert harmful.text == harmless.text
    assert harmful.significant
    assert changes(wrong_amounts(10), trials=(3, 1))[0].significant


@pytest.mark.parametrize("trials", [1, 3])
def test_free_text_is_not_blamed_for_a_real_drop(trials):
    def worded(run):
        trials = [
            replace(trial, calls=[call("note", text=f"{trial.replies_digest} {number}")])
            for number, trial in enumerate(run.results)
        ]
        return run_of(trials)

    misses = [{"status": "wrong", "failed_checks": ["answer"]}] * 20
    (comparison,) = compare(worded(side("old", [{}] * 40, trials)), worded(side("new", misses + [{}] * 20)))
    assert [change.text for change in comparison.changes if change.significant] == ["fails the check answer"]


def test_lost_cases_come_first_and_so_does_the_change_that_lost_them():
    harmless = [{"calls": [*USUAL["calls"], call("thank")]}] * 14
    harmful = [{"calls": [FIND, PAY]}] * 2 + [{"calls": [FIND, PAY], "status": "wrong"}] * 8
    first, second = changes(harmless + harmful)
    assert first.text == "stops calling check"
    assert first.cases[:8] == first.lost
    assert second.text == "starts calling thank"
    assert second.lost == ()


def test_checks_follow_their_cause_and_share_a_line():
    fields = {"calls": [FIND, PAY], "status": "wrong", "failed_checks": ["answer", "order", "state"]}
    texts = [change.text for change in changes([fields] * 10)]
    assert texts == ["stops calling check", "fails the check order, often with state"]


def test_a_new_call_or_a_failing_check_in_one_lost_case_is_listed_as_possibly_noise():
    noise = [{"calls": [*USUAL["calls"], call(tool)]} for tool in "abcd" for _ in range(10)]
    rare = {"calls": [*USUAL["calls"], call("delete")], "status": "wrong", "failed_checks": ["state"]}
    found = changes([*noise, rare, {"calls": [*USUAL["calls"], call("harmless")]}], cases=60)
    leads = [change.text for change in found if not change.significant]
    assert leads == ["starts calling delete", "fails the check state"]


def test_arguments_that_are_not_an_object_or_are_nested_are_compared():
    odd = [{"tool": "find", "arguments": "{oops"}, call("check", id={"a": [1]}), PAY]
    assert "stops passing id to find" in [change.text for change in changes([{"calls": odd}] * 10)]


def noisy(name, trials, dice):
    found = []
    for case in range(25):
        for trial in range(trials):
            calls = [
                call(tool, size=dice.randint(1, 3)) for tool in dice.choices("abcd", k=dice.randint(0, 4))
            ]
            status = dice.choice(["passed", "passed", "wrong"])
            found.append(result(f"C-{case:03}", status, trial=trial, calls=calls, replies_digest=name))
    return run_of(found)


def test_pure_noise_is_seldom_significant():
    dice = random.Random(0)
    alarms = 0
    for number in range(60):
        (comparison,) = compare(noisy("old", 1 + number % 3, dice), noisy("new", 1, dice))
        assert comparison.changes
        alarms += any(change.significant for change in comparison.changes)
    assert alarms <= 6


def test_the_same_replies_have_steps_and_no_changes():
    (comparison,) = compare(side("same", [{}] * 10), side("same", [{"calls": [FIND, PAY]}] * 10))
    assert comparison.changes == ()
    assert comparison.steps[0].label == "check not called"


def test_changes_are_stored_and_do_not_depend_on_the_order_of_cases(tmp_path):
    dice = random.Random(1)
    policy, new = Policy(baseline=noisy("old", 3, dice)), noisy("new", 1, dice)
    judged = policy.judge(new)
    write_report(judged, tmp_path / "run.json")
    stored = json.loads((tmp_path / "run.json").read_bytes())["comparison"][0]["changes"][0]
    assert stored.keys() >= {"tool", "argument", "text", "cases", "p_value", "significant"}
    assert read_report(tmp_path / "run.json").comparisons == judged.comparisons
    backwards = policy.judge(replace(new, results=new.results[::-1]))
    assert backwards.comparisons[0].changes == judged.comparisons[0].changes
