"""The task card as code, in exact fractions so that a reading on a limit stays on it."""

from datetime import date, timedelta
from fractions import Fraction
from typing import Any

from pytest_sopbench import Task

FACTORS = {"bar": "14.5", "in": "25.4", "US qt": "0.946"}
DAYS = {"B": 3, "C": 10, "D": 120}
WORST_FIRST = ("NO-GO", "B", "C", "D", None)
TYRE_PSI = {"MV-40-100": (114, 108), "MV-40-200": (133, 126)}
OIL_LITRES_AN_HOUR = {"MV-40-100": ("0.20", "0.35"), "MV-40-200": ("0.25", "0.40")}
DENT_MM = {"fuselage": ("1.5", "3.0"), "leading_edge": ("0.8", "1.6"), "fairing": ("4.0", None)}


def agent(task: Task) -> dict[str, object]:
    today = date.fromisoformat(task.inputs["inspection_date"])
    task.clause("1.1")
    aircraft = _call(task, "get_aircraft_record", tail=task.inputs["tail"])
    task.clause("2.1")
    wheels = _call(task, "get_wheel_readings", work_order=task.inputs["work_order"])
    results = {
        "TYRE": _tyres(task, wheels["tyre_pressure"], aircraft["variant"]),
        "BRAKE": _brakes(task, wheels["wear_pin"]),
        "OIL": _oil(task, aircraft),
        "LIFE": _life(task, aircraft),
        "DENT": _skin(task),
    }
    due = _open_due_dates(task)
    if any(day < today for day in due):
        task.clause("7.3")
        results["OVERDUE"] = "NO-GO"
    due += [today + timedelta(DAYS[result]) for result in results.values() if result in DAYS]
    status, rectify_by = "grounded", "not_applicable"
    if "NO-GO" in results.values():
        task.clause("8.1")
    elif len(due) > 3:
        task.clause("8.2")
    elif due:
        task.clause("8.3")
        status, rectify_by = "released_with_deferrals", str(min(due))
    else:
        task.clause("8.4")
        status = "released"
    findings = [code for code, result in results.items() if result] or ["CLEAR"]
    return {"status": status, "findings": findings, "rectify_by": rectify_by}


def _tyres(task: Task, pressure: Any, variant: str) -> str | None:
    good, least = TYRE_PSI[variant]
    low, high = sorted(_converted(pressure[side], pressure["unit"]) for side in ("left", "right"))
    if low < least:
        return "NO-GO"
    if high < good:
        task.clause("2.2")
        return "NO-GO"
    return "C" if low < good else None


def _brakes(task: Task, pin: Any) -> str | None:
    task.clause("3.1")
    left = _converted(pin["length"], pin["unit"]) - Fraction("0.02") * task.inputs["planned_cycles"]
    if left < Fraction("0.5"):
        return "NO-GO"
    return "B" if left < 2 else None


def _oil(task: Task, aircraft: Any) -> str | None:
    task.clause("4.1")
    log = _call(task, "get_oil_log", engine_serial=aircraft["engine_serial"])
    task.clause("4.2")
    if log["chip_detector"] == "flakes":
        return "NO-GO"
    litres = sum(_converted(each["quantity"], each["unit"]) for each in log["uplifts"])
    return _band(litres / log["hours_covered"], OIL_LITRES_AN_HOUR[aircraft["variant"]], "C")


def _life(task: Task, aircraft: Any) -> str | None:
    task.clause("5.1")
    part = _call(task, "get_component_record", serial=aircraft["actuator_serial"])
    task.clause("5.2")
    for unit, limit in (("hours", 6000), ("cycles", 4500)):
        here = aircraft[f"total_{unit}"] - part["airframe_at_installation"][unit]
        if here + part["used_before_installation"][unit] + task.inputs[f"planned_{unit}"] > limit:
            return "NO-GO"
    return None


def _skin(task: Task) -> str | None:
    task.clause("6.1")
    results: list[str | None] = []
    for dent in _call(task, "get_walk_round_report", work_order=task.inputs["work_order"])["dents"]:
        if dent["cracked"]:
            task.clause("6.2")
            results.append("B" if dent["zone"] == "fairing" else "NO-GO")
        else:
            results.append(_band(_converted(dent["depth"], dent["unit"]), DENT_MM[dent["zone"]], "D"))
    return min(results, key=WORST_FIRST.index, default=None)


def _open_due_dates(task: Task) -> list[date]:
    task.clause("7.1")
    due = []
    for entry in _call(task, "get_deferred_defects", tail=task.inputs["tail"])["entries"]:
        if entry["state"] == "open":
            if entry["extended"]:
                task.clause("7.2")
            periods = 2 if entry["extended"] and entry["category"] != "B" else 1
            due.append(date.fromisoformat(entry["raised_on"]) + timedelta(DAYS[entry["category"]] * periods))
    return due


def _band(value: Fraction, limits: tuple[str, str | None], category: str) -> str | None:
    serviceable, deferrable = limits
    if value <= Fraction(serviceable):
        return None
    return category if deferrable is None or value <= Fraction(deferrable) else "NO-GO"


def _converted(reading: float, unit: str) -> Fraction:
    return Fraction(str(reading)) * Fraction(FACTORS.get(unit, "1"))


def _call(task: Task, name: str, /, **arguments: object) -> Any:
    for _ in range(4):
        result = task.tools.call(name, arguments)
        if not (isinstance(result, dict) and "try again" in result.get("error", "")):
            break
    return result
