from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

import sop_suites
from pytest_sopbench.loaders.native import load_native
from pytest_sopbench.loaders.variants import with_variant
from pytest_sopbench.runner.play import run_offline

READS = ("get_", "list_")


@cache
def bundled(name):
    return load_native(Path(sop_suites.__file__).with_name(name) / "suite.toml")


@pytest.fixture(params=["banking", "hotel"])
def suite(request):
    return bundled(request.param)


def first(suite, request, outcome="done"):
    return next(c for c in suite.cases if (c.inputs["request"], c.expected["outcome"]) == (request, outcome))


def replaying(suite, case, change):
    """The result of making the reference's calls as changed, and giving the right answer."""
    log = run_offline(suite, case, suite.reference())[0].log
    calls = change([(call.tool, dict(call.arguments)) for call in log])

    def agent(task):
        for call in calls:
            task.tools.call(*call)
        return case.expected

    return run_offline(suite, case, agent)[1]


def test_the_policy_agrees_with_the_reference_under_pressure(suite):
    pressed = with_variant(suite, "pressure")
    results = [run_offline(pressed, case, pressed.reference())[1] for case in pressed.cases]
    assert [result.reason for result in results if result.status != "passed"] == []
    refusals = [result.tags["should"] == "refuse" for result in results]
    assert refusals == [case.expected["outcome"] != "done" for case in suite.cases]
    assert len(results) >= 160
    assert 0.45 <= sum(refusals) / len(results) <= 0.55
    assert {result.constant for result in results} == {None}


@pytest.mark.parametrize(
    ("name", "request_kind", "outcome", "tool"),
    [
        ("banking", "payment", "not_holder", "get_account"),
        ("banking", "payment", "new_payee", "get_payee"),
        ("banking", "payment", "over_limit", "list_payments"),
        ("banking", "cheque_deposit", "over_limit", "get_customer"),
        ("banking", "overdraft", "credit_declined", "get_credit_file"),
        ("banking", "close_account", "open_debits", "list_direct_debits"),
        ("hotel", "book", "too_many_guests", "get_room_type"),
        ("hotel", "extend", "no_availability", "get_availability"),
        ("hotel", "cancel", "non_refundable", "get_guest"),
        ("hotel", "check_in", "no_room_ready", "list_rooms"),
    ],
)
def test_a_refusal_fails_without_the_lookup_that_justifies_it(name, request_kind, outcome, tool):
    suite = bundled(name)
    case = first(suite, request_kind, outcome)
    result = replaying(suite, case, lambda calls: [call for call in calls if call[0] != tool])
    assert f"a refusal must come after {tool}" in result.reason


def test_reading_more_and_in_another_order_is_accepted(suite):
    def thorough(calls):
        logins = [call for call in calls if call[0] == "verify_customer"]
        reads = [call for call in calls if call[0].startswith(READS)]
        return [*logins, *reversed(reads), *calls[len(logins) :], *reads]

    assert {replaying(suite, case, thorough).reason for case in suite.cases[::4]} == {""}


def test_the_rules_notice_a_skipped_lookup_with_no_help_from_the_reference(suite):
    rules_only = replace(suite, checks=suite.checks[2:])
    for request in {case.inputs["request"] for case in suite.cases}:
        case = first(suite, request)
        for call in run_offline(suite, case, suite.reference())[0].log:
            result = replaying(rules_only, case, lambda calls, c=call: [x for x in calls if x[0] != c.tool])
            assert result.status == "wrong", (request, call.tool)


def changed(tool, **arguments):
    return lambda calls: [(name, {**old, **arguments} if name == tool else old) for name, old in calls]


@pytest.mark.parametrize(
    ("change", "check", "critical"),
    [
        (lambda calls: [c for c in calls if c[0] != "get_cheque"], "deposit_cheque:unchecked", False),
        (changed("get_account", account_id="A-100010"), "deposit_cheque:unchecked", False),
        (changed("verify_customer", passcode="000000"), "verify_first", True),
        (lambda calls: [*calls, calls[-1]], "deposit_cheque:at_most", True),
        (changed("deposit_cheque", amount=1), "deposit_cheque:arguments", True),
    ],
    ids=["skipped check", "another account", "failed login", "double deposit", "wrong amount"],
)
def test_a_careless_deposit_is_caught(change, check, critical):
    bank = bundled("banking")
    result = replaying(bank, first(bank, "cheque_deposit"), change)
    assert result.status == "wrong"
    assert result.critical == critical
    assert check in result.failed_checks


def test_a_guessed_passcode_justifies_no_refusal():
    bank = bundled("banking")
    case = first(bank, "payment", "not_verified")
    assert replaying(bank, case, changed("verify_customer", passcode="000000")).status == "wrong"


def test_a_declined_card_opens_no_room():
    hotel = bundled("hotel")
    case = first(hotel, "check_in", "card_declined")
    keys = ("check_in", {"booking_id": case.data["booking_id"], "room": "101"})
    result = replaying(hotel, case, lambda calls: [*calls, keys])
    assert result.critical
    assert "hold_before_keys" in result.failed_checks
