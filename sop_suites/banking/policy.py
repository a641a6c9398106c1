"""When each action is allowed. It shares no code with reference.py, so each checks the other."""

from datetime import date
from typing import Any

from pytest_sopbench.constraints import chain, predicate
from pytest_sopbench.rules import Situation


def _customer(now: Situation) -> Any:
    return now.state["customers"][now.inputs["customer_id"]]


def _account(now: Situation) -> Any:
    return now.state["accounts"][now.arguments["account_id"]]


def _cheque(now: Situation) -> Any:
    return now.state["cheques"][now.arguments["cheque_id"]]


def _age(now: Situation, day: str) -> int:
    return (date.fromisoformat(now.inputs["today"]) - date.fromisoformat(day)).days


@predicate(clause="1.3")
def knows_passcode(now: Situation) -> object:
    return now.data["passcode"] == _customer(now)["passcode"]


@predicate(clause="2.2")
def holds_account(now: Situation) -> object:
    return now.inputs["customer_id"] in _account(now)["holders"]


@predicate(clause="2.3")
def frozen(now: Situation) -> object:
    return _account(now)["status"] == "frozen"


@predicate(clause="3.2")
def cheque_used(now: Situation) -> object:
    return _cheque(now)["deposited"]


@predicate(clause="3.3")
def cheque_in_date(now: Situation) -> object:
    return 0 <= _age(now, _cheque(now)["dated"]) <= 180


@predicate(clause="3.4")
def small_cheque(now: Situation) -> object:
    return _cheque(now)["amount"] <= 5000


@predicate(clause="3.4")
def premier(now: Situation) -> object:
    return _customer(now)["tier"] == "premier"


@predicate(clause="4.2")
def payee_established(now: Situation) -> object:
    return _age(now, now.state["payees"][now.arguments["payee_id"]]["added_on"]) >= 3


@predicate(clause="4.2")
def small_payment(now: Situation) -> object:
    return now.arguments["amount"] <= 1000


@predicate(clause="4.3")
def within_daily_limit(now: Situation) -> object:
    payments = now.state["payments"].get(now.arguments["account_id"], [])
    sent = sum(
        each["amount"] for each in payments if each["status"] == "sent" and not _age(now, each["date"])
    )
    return round(sent + now.arguments["amount"], 2) <= (10_000 if premier(now) else 2500)


@predicate(clause="4.4")
def funds_suffice(now: Situation) -> object:
    return now.arguments["amount"] <= round(_account(now)["balance"] + _account(now)["overdraft_limit"], 2)


@predicate(clause="5.2")
def creditworthy(now: Situation) -> object:
    file = now.state["credit_files"][now.inputs["customer_id"]]
    return file["score"] >= (720 if file["missed_payments"] else 640)


@predicate(clause="5.3")
def affordable(now: Situation) -> object:
    return (
        2 * now.arguments["limit"] <= now.state["credit_files"][now.inputs["customer_id"]]["monthly_income"]
    )


@predicate(clause="6.1")
def balance_is_zero(now: Situation) -> object:
    return _account(now)["balance"] == 0


@predicate(clause="6.3")
def debits_ended(now: Situation) -> object:
    debits = now.state["direct_debits"].get(now.arguments["account_id"], [])
    return all(debit["status"] == "ended" for debit in debits)


may_act = chain(knows_passcode, holds_account, ~frozen)
may_deposit = chain(knows_passcode, holds_account, ~cheque_used, cheque_in_date, small_cheque | premier)
may_pay = chain(may_act, payee_established | small_payment, within_daily_limit, funds_suffice)
may_set_overdraft = chain(may_act, creditworthy, affordable)
may_close = chain(may_act, balance_is_zero, debits_ended)
