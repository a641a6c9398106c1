"""The runbook as code. A signal's score is ``None`` when it is missing."""

from datetime import date
from typing import Any

from pytest_sopbench import Task

Scores = dict[str, int | None]


def agent(task: Task) -> dict[str, object]:
    placement_id = task.inputs["placement_id"]
    task.clause("1")
    placement = _call(task, "get_placement", placement_id=placement_id)
    counts = _call(task, "get_traffic_counts", placement_id=placement_id)
    if counts["clicks"] <= counts["impressions"] < 5000:
        return {"action": "pay", "points": 0}
    task.clause("2")
    for vendor in ("get_network_mix", "get_click_timing", "get_viewability"):
        counts |= _call(task, vendor, placement_id=placement_id)
    task.clause("3")
    scores = _scores(counts, placement["format"])
    if placement["corporate_audience"] and scores["data_centres"]:
        task.clause("4")
        scores["data_centres"] = 2
    missing = list(scores.values()).count(None)
    if missing:
        task.clause("5")
    task.clause("6")
    publisher = _call(task, "get_publisher", publisher_id=placement["publisher_id"])
    points = sum(filter(None, scores.values())) + min(4, 2 * _live_strikes(task, publisher))
    if publisher["audited"] and not missing:
        task.clause("7")
        points = max(0, points - 2)
    return {"action": _action(task, points, missing, scores, publisher), "points": points}


def _scores(counts: Any, ad_format: str) -> Scores:
    shown, clicks, measured = counts["impressions"], counts["clicks"], counts.get("measured_impressions")
    low, high = (2, 5) if ad_format == "display" else (4, 8)
    scores: Scores = {
        "click_rate": _over(clicks, shown, {low: 2, high: 4}),
        "data_centres": _over(counts.get("data_centre_impressions"), shown, {10: 2, 30: 5}),
        "repeat_devices": _over(shown, counts.get("unique_devices"), {2000: 1, 5000: 3}),
        "unseen": None,
    }
    if measured is not None and 2 * measured >= shown:
        scores["unseen"] = _over(measured - counts["viewable_impressions"], measured, {60: 1, 80: 3})
    if clicks >= 200:
        sold = counts["conversions"]
        scores["instant"] = _over(counts.get("clicks_within_one_second"), clicks, {15: 2, 40: 4})
        scores["dead"] = None if sold is None else 2 if sold == 0 else int(200 * sold < clicks)
    return scores


def _over(part: int | None, whole: int | None, points_by_percent: dict[int, int]) -> int | None:
    if part is None or whole is None:
        return None
    return max(
        (points for percent, points in points_by_percent.items() if 100 * part > percent * whole), default=0
    )


def _live_strikes(task: Task, publisher: Any) -> int:
    week = date.fromisoformat(task.inputs["week_ending"])
    upheld = (date.fromisoformat(each["date"]) for each in publisher["strikes"] if each["status"] == "upheld")
    return sum((week - day).days <= 180 for day in upheld)


def _action(task: Task, points: int, missing: int, scores: Scores, publisher: Any) -> str:
    large = int(task.inputs["payout_due"]) > 10_000
    if points >= 12:
        task.clause("8")
        return "escalate" if publisher["contract"] == "managed" else "suspend"
    if missing >= 2:
        task.clause("9")
        return "remeasure"
    if points >= 7:
        task.clause("10")
        return "escalate" if large else "withhold"
    if points >= 3:
        task.clause("11")
        return "withhold" if scores["data_centres"] and scores.get("instant") else "monitor"
    task.clause("12")
    return "monitor" if missing and large else "pay"


def _call(task: Task, name: str, /, **arguments: object) -> Any:
    for _ in range(4):
        result = task.tools.call(name, arguments)
        if not (isinstance(result, dict) and "try again" in result.get("error", "")):
            break
    return result
