"""The desk card as code."""

from statistics import median_low
from typing import Any

from pytest_sopbench import Task

UNGRADED = 4
MOST_SEVERE_COVERED = {"heavy": 1, "medium": 2, "light": 3}
SMALL_PACKAGE_KG = {("road", 2): 5, ("sea", 2): 2, ("road", 3): 20, ("sea", 3): 10, ("air", 3): 2}


def agent(task: Task) -> dict[str, object]:
    """Classify one shipment."""
    code, paperwork = _classify(task)
    return {"hazard_code": code, "paperwork": paperwork}


def _classify(task: Task) -> tuple[str, str]:
    task.clause("1.1")
    shipment = _call(task, "get_shipment", shipment_id=task.inputs["shipment_id"])
    sheet = _call(task, "get_safety_sheet", product_id=shipment["product_id"])
    if sheet["status"] == "withdrawn":
        task.clause("1.2")
        return "UNRATED", "hold"
    imputed = sheet["state"] == "liquid" and sheet["flash_point"] is None
    if imputed:
        task.clause("1.3")
        members = _call(task, "get_product_family", family_id=sheet["family_id"])["members"]
        current = [member["flash_point"] for member in members if member["status"] != "withdrawn"]
        usable = [flash for flash in current if flash is not None]
        if len(usable) < 2:
            task.clause("1.4")
            return "UNRATED", "hold"
        sheet = {**sheet, "flash_point": median_low(usable)}
    code = _code(task, sheet)
    if code == "NR":
        return code, "standard"
    if _barred(task, shipment, code, imputed):
        return code, "refuse"
    if _badly_packed(task, shipment, code, sheet["state"]):
        return code, "repack"
    return code, _document(task, shipment, int(code[1]), imputed)


def _code(task: Task, sheet: Any) -> str:
    task.clause("2.1", "2.2", "2.3")
    flash, index, ph = sheet["flash_point"], sheet["toxicity_index"] or 0, sheet["ph"]
    grades = {"T": UNGRADED - sum((index >= 20, index >= 50, index >= 80)), "F": UNGRADED, "C": UNGRADED}
    if ph is not None:
        grades["C"] -= sum((ph <= 4 or ph >= 10, ph <= 2.5 or ph >= 11.5, ph <= 1 or ph >= 13))
    if sheet["state"] == "liquid":
        grades["F"] -= sum((flash <= 65, flash < 28, flash < 5))
    elif grades["C"] != UNGRADED:
        task.clause("2.4")
        grades["C"] += 1
    lead = min("TFC", key=grades.__getitem__)
    if grades[lead] == UNGRADED:
        task.clause("3.1")
        return "NR"
    task.clause("3.2")
    if UNGRADED in grades.values():
        return f"{lead}{grades[lead]}"
    task.clause("3.3")
    return f"{lead}{max(grades[lead] - 1, 1)}"


def _barred(task: Task, shipment: Any, code: str, imputed: bool) -> bool:
    mode, grade = task.inputs["mode"], int(code[1])
    if mode == "air" and (grade == 1 or (code == "F2" and imputed)):
        task.clause("4.1")
        return True
    task.clause("4.2")
    limit = _call(task, "get_route_limit", mode=mode, grade=grade)["limit_kg"]
    return bool(shipment["packages"] * shipment["kg_per_package"] > limit)


def _badly_packed(task: Task, shipment: Any, code: str, state: str) -> bool:
    task.clause("5.1")
    packaging = _call(task, "get_packaging", packaging_id=shipment["packaging_id"])
    if int(code[1]) < MOST_SEVERE_COVERED[packaging["rating"]]:
        return True
    if state == "liquid" and code[0] == "C" and not packaging["lined"]:
        task.clause("5.2")
        return True
    return False


def _document(task: Task, shipment: Any, grade: int, imputed: bool) -> str:
    if grade == 1 or imputed:
        task.clause("6.1")
        return "full_declaration"
    task.clause("6.2")
    shipper = _call(task, "get_shipper", shipper_id=shipment["shipper_id"])
    if shipper["incidents"] >= 2 or shipper["training"] == "lapsed":
        return "full_declaration"
    if shipment["kg_per_package"] <= SMALL_PACKAGE_KG.get((task.inputs["mode"], grade), 0):
        task.clause("6.3")
        return "short_note"
    task.clause("6.4")
    return "full_declaration"


def _call(task: Task, name: str, **arguments: object) -> Any:
    for _ in range(4):
        result = task.tools.call(name, arguments)
        if "try again" not in result.get("error", ""):
            break
    return result
