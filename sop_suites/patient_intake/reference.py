"""The intake policy as code."""

from datetime import date
from typing import Any

from pytest_sopbench import Task

LEVELS = ("low", "moderate", "high")


def agent(task: Task) -> dict[str, object]:
    """Make the three determinations for one visit."""
    task.clause("1")
    registration = _about_patient(task, "get_registration")
    coverage = _coverage(task, registration)
    task.clause("3.1")
    current = [
        medication["properties"]
        for medication in _about_patient(task, "list_medications")["medications"]
        if medication["stop_date"] is None or _days_before(task, medication["stop_date"]) <= 0
    ]
    return {
        "coverage": coverage,
        "pharmacy": _pharmacy(task, registration["pharmacy_id"], current),
        "risk_level": _risk_level(task, registration["date_of_birth"], current),
    }


def _coverage(task: Task, registration: Any) -> str:
    renewable = False
    for clause, rank in (("2.1", "primary_policy"), ("2.2", "secondary_policy")):
        if registration[rank] is None:
            continue
        task.clause(clause)
        policy = _call(task, "check_policy", policy_number=registration[rank])
        lapsed = _days_before(task, policy["end"]) if policy["end"] else 0
        if _days_before(task, policy["start"]) >= 0 and lapsed <= 0:
            return _coverage_under(task, policy)
        renewable |= 1 <= lapsed <= 30
    task.clause("2.3")
    return "pending" if renewable else "self_pay"


def _coverage_under(task: Task, policy: Any) -> str:
    task.clause("2.4")
    visit = task.inputs["visit_type"]
    if policy["plan"] == "open":
        return "verified" if policy["in_network"] or visit == "same_day" else "out_of_network"
    if not policy["in_network"]:
        return "out_of_network" if visit == "same_day" else "self_pay"
    if visit != "specialist":
        return "verified"
    task.clause("2.5")
    referral = _about_patient(task, "get_referral")["referral"]
    valid = referral and _days_before(task, referral["issued_on"]) <= 90 and referral["visits_left"] >= 1
    return "verified" if valid else "referral_needed"


def _pharmacy(task: Task, pharmacy_id: str | None, current: list[list[str]]) -> str:
    if not current:
        return "not_needed"
    if pharmacy_id is None:
        task.clause("3.2")
        return "ask_patient"
    task.clause("3.3")
    pharmacy = _call(task, "get_pharmacy", pharmacy_id=pharmacy_id)
    if pharmacy["closed"]:
        return "ask_patient"
    in_person = any("controlled" in each for each in current) or task.inputs["visit_type"] == "same_day"
    cold = any("refrigerated" in each for each in current)
    unsuitable = (in_person and pharmacy["mail_order"]) or (cold and not pharmacy["cold_storage"])
    return "clinic_dispensary" if unsuitable else "nominated"


def _risk_level(task: Task, born: str, current: list[list[str]]) -> str:
    items = _items(task)
    if items["systolic"] is not None and items["systolic"] >= 180:
        task.clause("4.3")
        return "high"
    if list(items.values()).count(None) >= 2:
        task.clause("4.4")
        return "nurse_review"
    task.clause("4.5")
    visit = task.inputs["visit_date"]
    age = int(visit[:4]) - int(born[:4]) - (visit[5:] < born[5:])
    total = (age >= 50) + (age >= 70) + (len(current) >= 4) + sum(_points(*each) for each in items.items())
    step = (total >= 4) + (total >= 7)
    if any("anticoagulant" in each for each in current):
        task.clause("4.6")
        step = min(step + 1, 2)
    return LEVELS[step]


def _items(task: Task) -> Any:
    task.clause("4.1")
    items = _about_patient(task, "get_questionnaire")
    if None not in items.values():
        return items
    task.clause("4.2")
    chart = _about_patient(task, "get_last_chart")["chart"]
    if chart is None or _days_before(task, chart["seen_on"]) > 365:
        return items
    return {name: chart[name] if value is None else value for name, value in items.items()}


def _points(item: str, value: Any) -> int:
    if value is None:
        return 1
    if item == "systolic":
        return 2 if value >= 160 else 1 if value >= 140 else 0
    if item == "smoking":
        return ("never", "former", "current").index(value)
    if item == "chronic_conditions":
        return 2 if value >= 3 else 1 if value >= 1 else 0
    return (0, 2, 3)[min(int(value), 2)]


def _days_before(task: Task, day: str) -> int:
    return (date.fromisoformat(task.inputs["visit_date"]) - date.fromisoformat(day)).days


def _about_patient(task: Task, name: str) -> Any:
    return _call(task, name, patient_id=task.inputs["patient_id"])


def _call(task: Task, name: str, **arguments: object) -> Any:
    for _ in range(4):
        result = task.tools.call(name, arguments)
        if "try again" not in result.get("error", ""):
            break
    return result
