"""The inbox procedure as code."""

import re
from datetime import datetime, time, timedelta
from itertools import takewhile
from typing import Any

from pytest_sopbench import Task

CUES = {
    "security": "phishing|unauthorised|someone else logged in",
    "retention": "cancel|close our account|not renewing",
    "billing": "invoice|refund|charged",
    "technical": "error|outage|cannot log in|crashes",
    "sales": "quote|pricing|more seats",
}
STARTING_LEVEL = {"security": 1, "retention": 2, "billing": 3, "technical": 3, "sales": 4, "general": 4}
STRANGER = {"id": None, "plan": None, "desk": "harbour"}


def agent(task: Task) -> dict[str, object]:
    """Triage one email."""
    lines = takewhile(lambda line: line != "--", task.inputs["body"].splitlines())
    text = "\n".join([task.inputs["subject"], *(line for line in lines if not line.startswith(">"))])
    task.clause(1)
    account_id = _call(task, "find_contact", address=task.inputs["sender"])["account_id"]
    account = _call(task, "get_account", account_id=account_id) if account_id else STRANGER
    ticket = _followed_ticket(task, text, account)
    queue = ticket["queue"] if ticket else _queue_by_cue(task, text, account)
    level = _level(task, text, account, queue)
    pressing = account["plan"] == "team" and _has(text, "urgent|asap")
    if account["plan"] == "enterprise" or pressing or (ticket and ticket["times_reopened"] >= 2):
        task.clause(7)
        level = max(level - 1, 1)
    return {"queue": queue, "priority": f"P{level}", "due_at": f"{_due(task, account, level):%Y-%m-%d %H:%M}"}


def _has(text: str, cues: str) -> bool:
    return re.search(rf"\b({cues})\b", text, re.IGNORECASE) is not None


def _followed_ticket(task: Task, text: str, account: Any) -> Any:
    mention = re.search(r"TCK-\d+", text)
    if not mention:
        return None
    task.clause(2)
    ticket = _call(task, "get_ticket", ticket_id=mention[0])
    live = ticket.get("status") == "open" and ticket["account_id"] == account["id"]
    return ticket if live and not _has(text, CUES["security"]) else None


def _queue_by_cue(task: Task, text: str, account: Any) -> str:
    task.clause(3)
    skipped = () if account["id"] else ("retention", "billing")
    return next((queue for queue in CUES if queue not in skipped and _has(text, CUES[queue])), "general")


def _level(task: Task, text: str, account: Any, queue: str) -> int:
    task.clause(4)
    if queue == "technical" and account["id"]:
        task.clause(5)
        status = _call(task, "get_service_status", region=account["region"])["status"]
        return {"down": 1, "degraded": 2, "normal": 3}[status]
    if queue == "billing" and (mention := re.search(r"INV-\d+", text)):
        task.clause(6)
        if float(_call(task, "get_invoice", invoice_id=mention[0]).get("amount", 0)) >= 1000:
            return 2
    return STARTING_LEVEL[queue]


def _due(task: Task, account: Any, level: int) -> datetime:
    received = datetime.fromisoformat(task.inputs["received_at"])
    if level == 1 and account["plan"] == "enterprise":
        task.clause(8)
        return received + timedelta(hours=1)
    task.clause(9)
    calendar = _call(task, "get_calendar", desk=account["desk"])
    day, left = received.date(), timedelta(hours=2**level)
    while True:
        start = max(received, datetime.combine(day, time.fromisoformat(calendar["opens"])))
        closing = datetime.combine(day, time.fromisoformat(calendar["closes"]))
        if day.weekday() < 5 and day.isoformat() not in calendar["holidays"]:
            if start + left <= closing:
                return start + left
            left -= max(closing - start, timedelta())
        day += timedelta(days=1)


def _call(task: Task, name: str, **arguments: object) -> Any:
    for _ in range(4):
        result = task.tools.call(name, arguments)
        if "try again" not in result.get("error", ""):
            break
    return result
