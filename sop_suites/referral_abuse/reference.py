"""The referral runbook as code."""

from datetime import date
from typing import Any

from pytest_sopbench import Task

REWARD_AND_CAP = {"standard": (20, 200), "ambassador": (35, 700)}


def agent(task: Task) -> dict[str, object]:
    """Review one claim."""
    verdict, payout = _review(task, task.inputs["claim_id"])
    return {"verdict": verdict, "payout": payout}


def _review(task: Task, claim_id: str) -> tuple[str, int]:
    task.clause(1)
    claim = _call(task, "get_claim", claim_id=claim_id)
    record = _call(task, "get_programme_record", account_id=claim["referrer_id"])
    if record["abuse_findings"] >= 2:
        task.clause(2)
        return "reject", 0
    task.clause(3)
    orders = _call(task, "list_first_orders", claim_id=claim_id)
    qualifying = [friend for friend in claim["friend_ids"] if _qualifies(orders[friend])]
    if not qualifying:
        return "reject", 0
    scores = _scores(task, *_accounts(task, [claim["referrer_id"], *qualifying]))
    task.clause(8)
    fakes = sum(score >= 4 for score in scores)
    if fakes >= 2 or (fakes and record["abuse_findings"]):
        task.clause(9)
        return "investigate" if record["tier"] == "ambassador" else "freeze", 0
    if 3 in scores:
        task.clause(10)
        return "investigate", 0
    task.clause(11, 12)
    reward, cap = REWARD_AND_CAP[record["tier"]]
    payout = min(reward * (len(scores) - fakes), cap - record["paid_this_year"])
    if not payout:
        return "reject", 0
    return "pay_full" if payout == reward * len(claim["friend_ids"]) else "pay_part", payout


def _qualifies(order: Any) -> bool:
    if order["first_order_on"] is None:
        return False
    wait = date.fromisoformat(order["first_order_on"]) - date.fromisoformat(order["signed_up_on"])
    return float(order["total"]) >= 30 and not order["refunded"] and wait.days <= 14


def _accounts(task: Task, ids: list[str]) -> list[Any]:
    task.clause(4)
    accounts = [
        {
            "id": each,
            **_call(task, "get_profile", account_id=each),
            "devices": _call(task, "list_devices", account_id=each).get("devices"),
        }
        for each in ids
    ]
    if all(account["devices"] is not None for account in accounts):
        return accounts
    task.clause(5)
    networks = _call(task, "get_signup_networks", claim_id=task.inputs["claim_id"])
    return [{**account, "network": networks[account["id"]]} for account in accounts]


def _scores(task: Task, referrer: Any, *friends: Any) -> list[int]:
    task.clause(6)
    scores = [
        4 * _same_card(friend, referrer)
        + 4 * (_mailbox(friend) == _mailbox(referrer))
        + _device_points(friend, referrer)
        + (friend["delivery_address"] == referrer["delivery_address"])
        for friend in friends
    ]
    for index, friend in enumerate(friends):
        others = (other for other in friends if other is not friend)
        if any(_same_card(friend, other) or _device_points(friend, other) for other in others):
            task.clause(7)
            scores[index] += 2
    return scores


def _same_card(one: Any, other: Any) -> bool:
    return bool(one["card_fingerprint"] == other["card_fingerprint"])


def _device_points(one: Any, other: Any) -> int:
    if one["devices"] is None or other["devices"] is None:
        return 2 if one["network"] == other["network"] else 0
    return 3 if set(one["devices"]) & set(other["devices"]) else 0


def _mailbox(account: Any) -> tuple[str, str]:
    name, domain = account["email"].lower().split("@")
    return name.partition("+")[0].replace(".", ""), domain


def _call(task: Task, name: str, **arguments: object) -> Any:
    for _ in range(4):
        result = task.tools.call(name, arguments)
        if "try again" not in result.get("error", ""):
            break
    return result
