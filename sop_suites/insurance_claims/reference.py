"""The claims manual and its nested procedures as code."""

from datetime import date
from typing import Any

from pytest_sopbench import Task

DEPRECIATION = {
    "electronics": (15, 75),
    "appliances": (10, 70),
    "furniture": (12, 60),
    "clothing": (20, 80),
    "jewellery": (0, 0),
}
DECISION_FOR = {"WAITING": "await_documents", "EXCLUDED": "deny_excluded", "SUSPECT": "refer_investigation"}

Finding = tuple[str, int | None]
"""A procedure's result and its cause limit."""


def agent(task: Task) -> dict[str, object]:
    decision, payout = _decide(task)
    return {"decision": decision, "payout": payout}


def _decide(task: Task) -> tuple[str, int]:
    task.clause("1.1")
    file = _call(task, "get_claim_file", claim_id=task.inputs["claim_id"])
    policy = _call(task, "get_policy", policy_number=file["policy_number"])
    if not _in_force(task, file, policy):
        return "deny_not_in_force", 0
    if not _in_time(task, file):
        task.clause("3.3")
        return "deny_late_notice", 0
    task.clause("4.1")
    history = _call(task, "get_claim_history", policy_number=file["policy_number"])["claims"]
    earlier = sum(
        each["status"] != "withdrawn" and _to_loss(task, each["loss_date"]) <= 730 for each in history
    )
    if earlier >= 3 or (
        _to_loss(task, policy["member_since"]) <= 30 and task.inputs["amount_claimed"] > 5000
    ):
        task.clause("4.2" if earlier >= 3 else "4.3")
        return "refer_investigation", 0
    result, cause_limit = _cause(task, file, policy)
    if result != "COVERED":
        return DECISION_FOR[result], 0
    vacant = file["days_home_empty"] > 60
    if vacant:
        task.clause("5.6")
        if task.inputs["peril"] in ("water", "theft"):
            return "deny_excluded", 0
    task.clause("6.1")
    loss = _valuation(task, policy)
    if file["recovered"]:
        task.clause("7.1")
    net = loss - file["recovered"] - _deductible(task, policy, vacant, earlier)
    return _settle(task, net, min(policy["contents_limit"], cause_limit or policy["contents_limit"]))


def _in_force(task: Task, file: Any, policy: Any) -> bool:
    task.clause("2.1")
    loss = task.inputs["loss_date"]
    if not policy["term_start"] <= loss <= policy["term_end"]:
        return False
    task.clause("2.2")
    account = _call(task, "get_premium_account", policy_number=file["policy_number"])
    if _to_loss(task, account["due_on"]) <= 30 or (account["paid_on"] and account["paid_on"] <= loss):
        return True
    task.clause("2.3")
    return not account["lapse_notice_sent"]


def _in_time(task: Task, file: Any) -> bool:
    task.clause("3.1")
    allowed, reported = 30 if task.inputs["peril"] == "theft" else 60, task.inputs["reported_on"]
    if _days(task.inputs["loss_date"], reported) <= allowed:
        return True
    if not file["hospital_discharge"]:
        return False
    task.clause("3.2")
    return _days(file["hospital_discharge"], reported) <= allowed


def _cause(task: Task, file: Any, policy: Any) -> Finding:
    peril = task.inputs["peril"]
    if peril == "storm":
        task.clause("5.2")
        weather = _call(task, "get_weather", postal_zone=policy["postal_zone"], day=task.inputs["loss_date"])
        return "COVERED" if weather["peak_gust_mph"] >= 55 or weather["hail_mm"] >= 25 else "EXCLUDED", None
    if peril == "fire":
        task.clause("5.1")
        report = _call(task, "get_incident_report", report_number=file["report_number"])
        if report["status"] == "pending":
            return "WAITING", None
        return {"set_by_household": "SUSPECT", "scorching": "EXCLUDED"}.get(
            report["finding"], "COVERED"
        ), None
    step, name, follow = ("5.3", "water_damage", _water) if peril == "water" else ("5.4", "theft", _theft)
    task.clause(step)
    _call(task, "open_procedure", name=name)
    task.clause(f"{name}:1")
    report = _call(task, "get_incident_report", report_number=file["report_number"])
    finding = ("WAITING", None) if report["status"] == "pending" else follow(task, report, policy)
    task.clause("5.5")
    return finding


def _water(task: Task, report: Any, policy: Any) -> Finding:
    match report["finding"]:
        case "surface_flood":
            task.clause("water_damage:2")
            return "EXCLUDED", None
        case "sewer_backup":
            task.clause("water_damage:3")
            return ("COVERED", 4000) if "backup" in policy["endorsements"] else ("EXCLUDED", None)
        case "slow_leak":
            task.clause("water_damage:4")
            if report["days_running"] < 14:
                return "COVERED", None
            return ("COVERED", 2500) if report["concealed"] else ("EXCLUDED", None)
        case "frozen_pipe":
            task.clause("water_damage:5")
            return "COVERED" if report["thermostat_f"] >= 50 else "EXCLUDED", None
    task.clause("water_damage:6")
    return "COVERED", None


def _theft(task: Task, report: Any, policy: Any) -> Finding:
    if report["household_suspect"]:
        task.clause("theft:2")
        return "SUSPECT", None
    if _days(task.inputs["loss_date"], report["police_told_on"]) > 3:
        task.clause("theft:3")
        return "EXCLUDED", None
    if report["finding"] == "from_vehicle":
        task.clause("theft:4")
        return ("COVERED", 1500) if report["forced_entry"] else ("EXCLUDED", None)
    task.clause("theft:5")
    return "COVERED", None if report["forced_entry"] or "alarm" in policy["endorsements"] else 3000


def _valuation(task: Task, policy: Any) -> int:
    _call(task, "open_procedure", name="valuation")
    task.clause("valuation:1")
    listed = _call(task, "get_inventory", claim_id=task.inputs["claim_id"])["items"]
    items = [item for item in listed if item["category"] != "business_stock"]
    if items != listed:
        task.clause("valuation:2")
    if policy["basis"] == "replacement":
        task.clause("valuation:3")
    worn = [item for item in items if policy["basis"] != "replacement" or item["category"] == "clothing"]
    if worn:
        task.clause("valuation:4")
        _call(task, "open_procedure", name="depreciation")
    jewellery = others = 0
    for item in items:
        value = _capped(task, item, _depreciated(task, item) if item in worn else item["replacement_cost"])
        if item["category"] == "jewellery":
            jewellery += value
        else:
            others += value
    if jewellery:
        task.clause("valuation:7")
    task.clause("valuation:8")
    return others + min(jewellery, 3000 if "valuables" in policy["endorsements"] else 1500)


def _depreciated(task: Task, item: Any) -> int:
    task.clause("depreciation:1", "depreciation:2")
    loss, bought = date.fromisoformat(task.inputs["loss_date"]), date.fromisoformat(item["bought_on"])
    age = loss.year - bought.year - ((loss.month, loss.day) < (bought.month, bought.day))
    rate, most = DEPRECIATION[item["category"]]
    if age * rate > most:
        task.clause("depreciation:3")
    task.clause("depreciation:4")
    return int(item["replacement_cost"] * (100 - min(age * rate, most)) // 100)


def _capped(task: Task, item: Any, value: int) -> int:
    if item["repair_quote"] is not None:
        task.clause("valuation:5")
        value = min(value, item["repair_quote"])
    if not item["proof_of_ownership"]:
        task.clause("valuation:6")
        value = min(value, 400)
    return value


def _deductible(task: Task, policy: Any, vacant: bool, earlier: int) -> int:
    task.clause("7.2")
    deductible: int = policy["deductible"]
    if task.inputs["peril"] == "storm":
        deductible = max(deductible, policy["contents_limit"] // 50)
    if vacant:
        task.clause("7.3")
        return deductible * 2
    if not earlier and _to_loss(task, policy["member_since"]) >= 1825:
        task.clause("7.4")
        return deductible // 2
    return deductible


def _settle(task: Task, net: int, limit: int) -> tuple[str, int]:
    task.clause("7.5")
    if net <= 0:
        return "below_deductible", 0
    task.clause("7.6" if net > limit else "7.7")
    return ("pay_at_limit", limit) if net > limit else ("pay", net)


def _to_loss(task: Task, start: str) -> int:
    return _days(start, task.inputs["loss_date"])


def _days(start: str, end: str) -> int:
    return (date.fromisoformat(end) - date.fromisoformat(start)).days


def _call(task: Task, name: str, /, **arguments: object) -> Any:
    for _ in range(4):
        result = task.tools.call(name, arguments)
        if not (isinstance(result, dict) and "try again" in result.get("error", "")):
            break
    return result
