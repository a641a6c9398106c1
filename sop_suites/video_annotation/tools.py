"""The review console. It offers every tool for every batch, whatever the kind of work."""

from typing import Any

from pytest_sopbench import Context, ToolError, tool


def _lookup(ctx: Context, kind: str, given: str, column: str) -> Any:
    if given != ctx.data[f"{kind}_id"]:
        raise ToolError(f"The console knows no {kind} called {given}.")
    if column not in ctx.data:
        raise ToolError(f"That does not exist for a project of {ctx.data['project'][0]}.")
    return ctx.data[column]


def _boxes(entries: list[Any]) -> dict[str, Any]:
    fields = ("ref", "label", "left", "top", "right", "bottom")
    return {"entries": [dict(zip(fields, entry, strict=True)) for entry in entries]}


def _events(entries: list[Any]) -> dict[str, Any]:
    return {"entries": [dict(zip(("ref", "label", "start", "end"), entry, strict=True)) for entry in entries]}


def _ranges(pairs: list[Any]) -> dict[str, Any]:
    return {"ranges": [{"first": first, "last": last} for first, last in pairs]}


@tool
def get_batch(ctx: Context, batch_id: str) -> dict[str, Any]:
    """A batch's project, clip and annotator, the day work began and the specification version used."""
    began, version = _lookup(ctx, "batch", batch_id, "batch")
    ids = {name: ctx.data[name] for name in ("project_id", "clip_id", "annotator_id")}
    return {**ids, "work_began_on": began, "spec_version_used": version}


@tool
def get_project(ctx: Context, project_id: str) -> dict[str, Any]:
    """A project's kind of work, tier, privacy setting and current specification version."""
    fields = ("kind", "tier", "privacy_masking", "current_spec_version")
    return dict(zip(fields, _lookup(ctx, "project", project_id, "project"), strict=True))


@tool
def get_clip(ctx: Context, clip_id: str) -> dict[str, Any]:
    """A clip's length, and whether it was withdrawn or re-encoded."""
    fields = ("frame_count", "withdrawn", "reencoded_on")
    return dict(zip(fields, _lookup(ctx, "clip", clip_id, "clip"), strict=True))


@tool
def run_privacy_scan(ctx: Context, clip_id: str) -> dict[str, Any]:
    """The faces found in a clip."""
    faces = _lookup(ctx, "clip", clip_id, "faces")
    return {"faces": [{"height_px": height, "masked": masked} for height, masked in faces]}


@tool
def get_change_log(ctx: Context, project_id: str) -> dict[str, Any]:
    """The kind of change that each version of a project's specification made."""
    changes = _lookup(ctx, "project", project_id, "changes")
    return {"changes": [{"version": version, "kind": kind} for version, kind in enumerate(changes, 2)]}


@tool
def get_gold_boxes(ctx: Context, clip_id: str) -> dict[str, Any]:
    """The answer key of a clip in a boxes or tracks project, in pixels."""
    return _boxes(_lookup(ctx, "clip", clip_id, "gold_boxes"))


@tool
def get_gold_events(ctx: Context, clip_id: str) -> dict[str, Any]:
    """The answer key of a clip in an events project, in seconds."""
    return _events(_lookup(ctx, "clip", clip_id, "gold_events"))


@tool
def get_submitted_boxes(ctx: Context, batch_id: str) -> dict[str, Any]:
    """The annotator's boxes on the audited frames, in pixels."""
    return _boxes(_lookup(ctx, "batch", batch_id, "boxes"))


@tool
def get_submitted_events(ctx: Context, batch_id: str) -> dict[str, Any]:
    """The annotator's events, in seconds."""
    return _events(_lookup(ctx, "batch", batch_id, "events"))


@tool
def get_labelled_ranges(ctx: Context, batch_id: str) -> dict[str, Any]:
    """The frames that the annotator labelled."""
    return _ranges(_lookup(ctx, "batch", batch_id, "labelled"))


@tool
def get_unusable_ranges(ctx: Context, clip_id: str) -> dict[str, Any]:
    """The frames that the footage team marked unusable."""
    return _ranges(_lookup(ctx, "clip", clip_id, "unusable"))


@tool
def get_track_report(ctx: Context, batch_id: str) -> dict[str, Any]:
    """Each change of an object's identity in a tracks batch."""
    switches = _lookup(ctx, "batch", batch_id, "switches")
    return {"switches": [{"hidden_frames_before": frames} for frames in switches]}


@tool
def get_annotator_record(ctx: Context, annotator_id: str) -> dict[str, Any]:
    """An annotator's level and the dates of their earlier failed batches."""
    level, failures = _lookup(ctx, "annotator", annotator_id, "record")
    return {"level": level, "failed_batches": failures}
