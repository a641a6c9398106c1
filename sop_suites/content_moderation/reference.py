"""The moderators' handbook as code."""

from datetime import date
from typing import Any

from pytest_sopbench import Task

STARTING_POINTS = {"privacy": 3, "civility": 2, "spam": 2, "trading": 1}
LADDER = ("remind", "warn", "warn", "mute", "mute", "suspend", "suspend", "ban")


def agent(task: Task) -> dict[str, object]:
    """Close one report."""
    facts = _open_case(task)
    rule = _breach(task, facts)
    task.clause("3.1")
    strikes = _call(task, "list_strikes", member_id=facts["author_id"])["strikes"]
    active = _active(task, strikes)
    if rule is None:
        task.clause("3.4")
        return {"action": "keep", "points": _points(active)}
    if any(strike["post_id"] == facts["post_id"] for strike in strikes):
        task.clause("3.5")
        return {"action": "already_handled", "points": _points(active)}
    action, total = _penalty(task, facts, rule, active)
    undisputed = [strike for strike in active if strike["appeal"] != "pending"]
    if undisputed != active:
        if _penalty(task, facts, rule, undisputed)[0] != action:
            action = "senior_review"
        task.clause("5.3")
    if facts["role"] == "volunteer":
        task.clause("5.4")
        action = "senior_review"
    return {"action": action, "points": total}


def _open_case(task: Task) -> dict[str, Any]:
    task.clause("1.1")
    report = _call(task, "get_report", report_id=task.inputs["report_id"])
    post = _call(task, "get_post", post_id=report["post_id"])
    task.clause("1.2")
    member = _call(task, "get_member", member_id=post["author_id"])
    board = _call(task, "get_board", board_id=post["board_id"])
    old = _age(task, post["posted_on"]) > 60
    if old:
        task.clause("1.3")
    task.clause("2.1")
    scan = _call(task, "scan_post", post_id=report["post_id"])
    return {**report, **post, **member, **board, **scan, "old": old}


def _breach(task: Task, facts: Any) -> str | None:
    if facts["contact_details"] == "another_private_person":
        task.clause("2.2")
        return "privacy"
    if facts["old"]:
        return None
    if facts["insult"] == "at_member":
        task.clause("2.3")
        return "civility"
    newcomer = _age(task, facts["joined_on"]) - _age(task, facts["posted_on"]) < 30
    if facts["copies"] >= 3 or facts["outside_links"] >= (2 if newcomer else 4):
        task.clause("2.4")
        return "spam"
    if facts["offers_sale"] and facts["board_kind"] != "trading":
        task.clause("2.5")
        return "trading"
    return None


def _active(task: Task, strikes: list[Any]) -> list[Any]:
    active = []
    for strike in strikes:
        if _age(task, strike["issued_on"]) >= (365 if strike["rule"] == "privacy" else 90):
            task.clause("3.2")
            continue
        appeal = None
        if strike["appeal_id"]:
            task.clause("3.3")
            appeal = _call(task, "get_appeal", appeal_id=strike["appeal_id"])["state"]
        if appeal != "overturned":
            active.append({**strike, "appeal": appeal})
    return active


def _points(active: list[Any]) -> int:
    return sum(1 if strike["appeal"] == "reduced" else strike["points"] for strike in active)


def _penalty(task: Task, facts: Any, rule: str, active: list[Any]) -> tuple[str, int]:
    total = _points(active) + _new_points(task, facts, rule, active)
    task.clause("4.5", "5.1")
    action = LADDER[min(total, 7)]
    if action == "ban" and _age(task, facts["joined_on"]) >= 1000 and rule != "privacy":
        task.clause("5.2")
        return "suspend", total
    return action, total


def _new_points(task: Task, facts: Any, rule: str, active: list[Any]) -> int:
    task.clause("4.1")
    points = STARTING_POINTS[rule]
    if rule in ("spam", "trading") and not active and facts["copies"] < 5:
        task.clause("4.2")
        return 0
    if rule == "civility" and facts["board_kind"] == "beginners":
        task.clause("4.3")
        points += 1
    if any(strike["rule"] == rule for strike in active):
        task.clause("4.4")
        points += 1
    return points


def _age(task: Task, day: str) -> int:
    return (date.fromisoformat(task.inputs["review_date"]) - date.fromisoformat(day)).days


def _call(task: Task, name: str, **arguments: object) -> Any:
    for _ in range(4):
        result = task.tools.call(name, arguments)
        if "try again" not in result.get("error", ""):
            break
    return result
