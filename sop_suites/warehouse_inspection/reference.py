"""The receiving sheet as code."""

from collections import Counter
from datetime import date
from typing import Any

from pytest_sopbench import Task

from .drawing import read

MARKED_ALLOWED = {"certified": 3, "standard": 2, "probation": 0}


def agent(task: Task) -> dict[str, object]:
    indicator, marked = read(task.inputs["dock_photo"].data)
    task.clause("1")
    receipt = _call(task, "get_receipt", receipt_id=task.inputs["receipt_id"])
    order = _call(task, "get_purchase_order", po_number=receipt["po_number"])
    stop = (
        _paperwork(task, receipt, order)
        or _heat(task, receipt, order, indicator)
        or _damage(task, order, marked)
    )
    disposition, units = (stop, 0) if stop else _count_in(task, order, marked)
    return {"disposition": disposition, "units_to_stock": units}


def _paperwork(task: Task, receipt: Any, order: Any) -> str | None:
    if order["status"] == "cancelled":
        return "refuse"
    if receipt["seal_found"] != receipt["seal_on_bill"]:
        task.clause("2")
        records = _call(task, "get_reseal_records", trailer_id=receipt["trailer_id"])["records"]
        if all(record["new_seal"] != receipt["seal_found"] for record in records):
            return "quarantine"
    task.clause("3")
    over = any(units * 100 > order["units_ordered"].get(sku, 0) * 105 for sku, units in _listed(task).items())
    return "hold_for_buyer" if over else None


def _heat(task: Task, receipt: Any, order: Any, indicator: str) -> str | None:
    if order["storage_class"] != "chilled":
        return None
    if indicator == "green":
        task.clause("4.1")
        return None
    if indicator == "red":
        task.clause("4.2")
        return "refuse"
    task.clause("4.3")
    log = _call(task, "download_logger", trailer_id=receipt["trailer_id"])
    if "error" in log or sum(each["minutes"] for each in log["spells"] if each["peak_celsius"] > 8) >= 120:
        return "quarantine"
    return None


def _damage(task: Task, order: Any, marked: int) -> str | None:
    task.clause("5")
    if not marked:
        return None
    standing = _call(task, "get_supplier", supplier_id=order["supplier_id"])["standing"]
    return "quarantine" if marked > MARKED_ALLOWED[standing] else None


def _count_in(task: Task, order: Any, marked: int) -> tuple[str, int]:
    task.clause("6")
    lines, arrival = task.inputs["packing_list"], date.fromisoformat(task.inputs["arrived_on"])
    kept = [
        line
        for line in lines
        if (date.fromisoformat(line["best_before"]) - arrival).days >= order["minimum_life_days"]
    ]
    if not kept:
        return "refuse", 0
    task.clause("7")
    counted = _call(task, "get_dock_count", receipt_id=task.inputs["receipt_id"])["cartons_by_lot"]
    units = 0
    for line in kept:
        cartons = min(int(line["cartons"]), counted[line["lot"]]) - (marked if line is lines[0] else 0)
        units += cartons * int(line["units_per_carton"])
    whole = units == _listed(task).total()
    task.clause("8" if whole else "9")
    return "accept" if whole else "accept_with_claim", units


def _listed(task: Task) -> Counter[str]:
    units: Counter[str] = Counter()
    for line in task.inputs["packing_list"]:
        units[line["sku"]] += int(line["cartons"]) * int(line["units_per_carton"])
    return units


def _call(task: Task, name: str, /, **arguments: object) -> Any:
    for _ in range(4):
        result = task.tools.call(name, arguments)
        if not (isinstance(result, dict) and "try again" in result.get("error", "")):
            break
    return result
