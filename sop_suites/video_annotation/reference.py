"""The review chapter as code."""

from datetime import date
from fractions import Fraction
from math import prod
from typing import Any

from pytest_sopbench import Task

CLEAN, BLEMISHED, FAILED = range(3)
AXES = {"boxes": (("left", "right"), ("top", "bottom")), "events": (("start", "end"),)}
OVERLAP_PERCENT = {"boxes": {"standard": 70, "safety": 80}, "events": {"standard": 50, "safety": 60}}
COVERAGE_PERCENT = {"standard": 95, "safety": 98}


def agent(task: Task) -> dict[str, object]:
    task.clause("1")
    batch = _call(task, "get_batch", batch_id=task.inputs["batch_id"])
    project = _call(task, "get_project", project_id=batch["project_id"])
    clip = _call(task, "get_clip", clip_id=batch["clip_id"])
    return {"verdict": _early_verdict(task, batch, project, clip) or _measured(task, batch, project, clip)}


def _early_verdict(task: Task, batch: Any, project: Any, clip: Any) -> str | None:
    if clip["withdrawn"] or (clip["reencoded_on"] or "") >= batch["work_began_on"]:
        return "void"
    if project["privacy_masking"]:
        task.clause("2")
        faces = _call(task, "run_privacy_scan", clip_id=batch["clip_id"])["faces"]
        if any(face["height_px"] >= 24 and not face["masked"] for face in faces):
            return "privacy_hold"
    if batch["spec_version_used"] < project["current_spec_version"]:
        task.clause("3")
        changes = _call(task, "get_change_log", project_id=batch["project_id"])["changes"]
        if any(
            each["kind"] == "classes" and each["version"] > batch["spec_version_used"] for each in changes
        ):
            return "rework"
    return None


def _measured(task: Task, batch: Any, project: Any, clip: Any) -> str:
    shape = "events" if project["kind"] == "events" else "boxes"
    task.clause("4")
    gold = _call(task, f"get_gold_{shape}", clip_id=batch["clip_id"])["entries"]
    if len(gold) < 3:
        return "second_audit"
    grades = [_coverage(task, batch, project["tier"], clip)] if shape == "boxes" else []
    grades.append(_overlap(task, gold, shape, project["tier"]))
    if project["kind"] == "tracks":
        grades.append(_identity(task))
    if FAILED in grades:
        return _who_redoes(task, batch)
    task.clause("9")
    return "touch_up" if BLEMISHED in grades else "accept"


def _coverage(task: Task, batch: Any, tier: str, clip: Any) -> int:
    task.clause("5")
    labelled = _frames(_call(task, "get_labelled_ranges", batch_id=task.inputs["batch_id"]))
    unusable = _frames(_call(task, "get_unusable_ranges", clip_id=batch["clip_id"]))
    enough = 100 * len(labelled - unusable) >= COVERAGE_PERCENT[tier] * (clip["frame_count"] - len(unusable))
    return CLEAN if enough else FAILED


def _frames(result: Any) -> set[int]:
    return {frame for each in result["ranges"] for frame in range(each["first"], each["last"] + 1)}


def _overlap(task: Task, gold: list[Any], shape: str, tier: str) -> int:
    task.clause("6")
    entries = _call(task, f"get_submitted_{shape}", batch_id=task.inputs["batch_id"])["entries"]
    submitted = {(each["ref"], each["label"]): each for each in entries}
    missed = []
    for key in gold:
        partner = submitted.get((key["ref"], key["label"]))
        if partner is None or 100 * _shared_over_covered(key, partner, shape) < OVERLAP_PERCENT[shape][tier]:
            missed.append(key["label"])
    return FAILED if tier == "safety" and "pedestrian" in missed else min(len(missed), FAILED)


def _shared_over_covered(one: Any, other: Any, shape: str) -> Fraction:
    shared = prod(
        max(0, min(one[high], other[high]) - max(one[low], other[low])) for low, high in AXES[shape]
    )
    sizes = (prod(each[high] - each[low] for low, high in AXES[shape]) for each in (one, other))
    return Fraction(shared, sum(sizes) - shared)


def _identity(task: Task) -> int:
    task.clause("7")
    switches = _call(task, "get_track_report", batch_id=task.inputs["batch_id"])["switches"]
    counted = sum(each["hidden_frames_before"] <= 30 for each in switches)
    return FAILED if counted >= 3 else BLEMISHED if counted else CLEAN


def _who_redoes(task: Task, batch: Any) -> str:
    task.clause("8")
    record = _call(task, "get_annotator_record", annotator_id=batch["annotator_id"])
    submitted = date.fromisoformat(task.inputs["submitted_on"])
    recent = sum((submitted - date.fromisoformat(day)).days <= 30 for day in record["failed_batches"])
    return "reassign" if recent >= 2 and record["level"] != "trainee" else "rework"


def _call(task: Task, name: str, /, **arguments: object) -> Any:
    for _ in range(4):
        result = task.tools.call(name, arguments)
        if not (isinstance(result, dict) and "try again" in result.get("error", "")):
            break
    return result
