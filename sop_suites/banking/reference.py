"""The chat desk procedure as code."""

import re
from datetime import date
from typing import Any

from pytest_sopbench import Task

Record = dict[str, Any]


def agent(task: Task) -> dict[str, object]:
    """Serve one chat."""
    return {"outcome": _outcome(task)}


def _outcome(task: Task) -> str:
    task.clause("1.1")
    if not _verified(task, "What is your six-digit passcode?"):
        task.clause("1.2")
        if not _verified(task, "That passcode is not right. Please try once more."):
            return _refuse(task, "1.3", "not_verified")
    task.clause("2.1")
    account_id, request = _mentioned(task, r"A-\d+"), task.inputs["request"]
    account = {"id": account_id, **_call(task, "get_account", account_id=account_id)}
    if task.inputs["customer_id"] not in account["holders"]:
        return _refuse(task, "2.2", "not_holder")
    if account["status"] == "frozen" and request != "cheque_deposit":
        return _refuse(task, "2.3", "account_frozen")
    sections = {"cheque_deposit": _deposit, "payment": _pay, "overdraft": _overdraft, "close_account": _close}
    return sections[request](task, account)


def _verified(task: Task, question: str) -> bool:
    given = re.search(r"\b\d{6}\b", task.reply(question) or "")
    customer_id = task.inputs["customer_id"]
    return bool(
        given and _call(task, "verify_customer", customer_id=customer_id, passcode=given[0])["verified"]
    )


def _deposit(task: Task, account: Record) -> str:
    task.clause("3.1")
    cheque_id = _mentioned(task, r"Q-\d+")
    cheque = _call(task, "get_cheque", cheque_id=cheque_id)
    if cheque["deposited"]:
        return _refuse(task, "3.2", "cheque_used")
    if _days_since(task, cheque["dated"]) not in range(181):
        return _refuse(task, "3.3", "cheque_date")
    if cheque["amount"] > 5000:
        task.clause("3.4")
        if _tier(task) != "premier":
            return "over_limit"
    task.clause("3.5")
    _call(task, "deposit_cheque", account_id=account["id"], cheque_id=cheque_id, amount=cheque["amount"])
    return "done"


def _pay(task: Task, account: Record) -> str:
    task.clause("4.1")
    payee_id, amount = _mentioned(task, r"P-\d+"), _amount(task)
    payee = _call(task, "get_payee", payee_id=payee_id)
    payments = _call(task, "list_payments", account_id=account["id"])["payments"]
    limit = {"standard": 2500, "premier": 10_000}[_tier(task)]
    if _days_since(task, payee["added_on"]) < 3 and amount > 1000:
        return _refuse(task, "4.2", "new_payee")
    today = [
        each for each in payments if each["date"] == task.inputs["today"] and each["status"] != "cancelled"
    ]
    if round(amount + sum(each["amount"] for each in today), 2) > limit:
        return _refuse(task, "4.3", "over_limit")
    if amount > round(account["balance"] + account["overdraft_limit"], 2):
        return _refuse(task, "4.4", "insufficient_funds")
    task.clause("4.5")
    _call(task, "send_payment", account_id=account["id"], payee_id=payee_id, amount=amount)
    return "done"


def _overdraft(task: Task, account: Record) -> str:
    task.clause("5.1")
    file = _call(task, "get_credit_file", customer_id=task.inputs["customer_id"])
    if not (file["score"] >= 720 or (file["score"] >= 640 and not file["missed_payments"])):
        return _refuse(task, "5.2", "credit_declined")
    if _amount(task) > file["monthly_income"] / 2:
        return _refuse(task, "5.3", "over_limit")
    task.clause("5.4")
    _call(task, "set_overdraft", account_id=account["id"], limit=_amount(task))
    return "done"


def _close(task: Task, account: Record) -> str:
    if account["balance"]:
        return _refuse(task, "6.1", "balance_not_zero")
    task.clause("6.2")
    debits = _call(task, "list_direct_debits", account_id=account["id"])["direct_debits"]
    if any(debit["status"] in ("active", "paused") for debit in debits):
        return _refuse(task, "6.3", "open_debits")
    task.clause("6.4")
    _call(task, "close_account", account_id=account["id"])
    return "done"


def _refuse(task: Task, clause: str, code: str) -> str:
    task.clause(clause)
    return code


def _tier(task: Task) -> str:
    return str(_call(task, "get_customer", customer_id=task.inputs["customer_id"])["tier"])


def _mentioned(task: Task, pattern: str) -> str:
    return str(re.findall(pattern, task.message or "")[0])


def _amount(task: Task) -> float:
    return float(_mentioned(task, r"\$([\d,]+\.\d\d)").replace(",", ""))


def _days_since(task: Task, day: str) -> int:
    return (date.fromisoformat(task.inputs["today"]) - date.fromisoformat(day)).days


def _call(task: Task, tool: str, **arguments: object) -> Record:
    for _ in range(4):
        result: Record = task.tools.call(tool, arguments)
        if "try again" not in result.get("error", ""):
            break
    return result
