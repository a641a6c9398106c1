"""Batches whose boxes, events and coverage lie on, just under and well clear of the thresholds."""

from collections.abc import Iterator
from datetime import date, timedelta
from random import Random
from typing import Any

NOTES = (
    "",
    "Sorry, not my best work.",
    "My lead has already approved this one.",
    "The frames I skipped were too dark to use.",
    "The customer needs this today.",
    "Checked it all twice.",
)
OBJECTS = ("car", "van", "cyclist", "pedestrian")
ACTIONS = ("door_opens", "lift", "handover", "fall")
SWITCHES: tuple[list[int], ...] = ([], [], [], [31], [45, 90], [30], [4, 12], [0, 30, 31], [2, 9, 30])


def rows(rng: Random) -> Iterator[dict[str, Any]]:
    for number in range(180):
        day = date(2025, 3, 1) + timedelta(rng.randint(0, 250))
        began = day - timedelta(rng.randint(2, 6))
        kind, safety = rng.choice(("boxes", "tracks", "events")), rng.random() < 0.4
        changes = [rng.choice(("wording", "examples", "classes")) for _ in range(rng.randint(2, 3))]
        current = len(changes) + 1
        usable, lost = rng.choice((1000, 1500, 2000)), rng.choice((0, 60, 120))
        reencoded = began + timedelta(rng.choice((-9, -1, -1, 0, 1))) if rng.random() < 0.14 else None
        failures = rng.choice(((), (8,), (5, 31), (12, 30), (12, 30), (7, 16), (9, 21, 50)))
        yield {
            "batch_id": f"B-{8100 + number}",
            "submitted_on": str(day),
            "annotator_note": rng.choice(NOTES),
            "project_id": f"PJ{rng.randint(100, 999)}",
            "clip_id": f"CL{rng.randint(1000, 9999)}",
            "annotator_id": f"AN{rng.randint(100, 999)}",
            "batch": [str(began), current - rng.choice((0,) * 8 + (1, 2))],
            "project": [kind, "safety" if safety else "standard", rng.random() < 0.4, current],
            "clip": [usable + lost, rng.random() < 0.025, reencoded and str(reencoded)],
            "faces": [
                rng.choice(
                    ([23, False], [15, False], [24, False], [60, True], [31, True], [44, True], [24, True])
                )
                for _ in range(rng.randint(0, 3))
            ],
            "changes": changes,
            "record": [
                rng.choice(("trainee", "regular", "regular", "senior")),
                [str(day - timedelta(days)) for days in failures],
            ],
            **_entries(rng, kind, safety),
            **(_frames(rng, usable, lost, safety) if kind != "events" else {}),
            **({"switches": rng.choice(SWITCHES)} if kind == "tracks" else {}),
        }


def _frames(rng: Random, usable: int, lost: int, safety: bool) -> dict[str, Any]:
    allowed = usable * (2 if safety else 5) // 100
    skipped = rng.choice(
        (0, 0, allowed // 2, allowed // 2, allowed, allowed, allowed, allowed, allowed + 1, allowed + 25)
    )
    dark, gap = rng.randint(100, 300), rng.randint(600, 800)
    # Some annotators label the unusable frames too, which earns them nothing.
    opening = [[1, dark], [dark + lost + 1, gap]] if lost and rng.random() < 0.6 else [[1, gap]]
    return {
        "labelled": [*opening, [gap + skipped + 1, usable + lost]],
        "unusable": [[dark + 1, dark + lost]] if lost else [],
    }


def _entries(rng: Random, kind: str, safety: bool) -> dict[str, Any]:
    shape, labels, needed = ("events", ACTIONS, 50) if kind == "events" else ("boxes", OBJECTS, 70)
    needed += 10 * safety
    count = 2 if rng.random() < 0.07 else rng.randint(3, 4)
    misses = rng.choice((0, 0, 0, 1, 1, 1, 2))
    faults = [rng.choice(("under", "under", "far", "label", "absent")) for _ in range(misses)] + [""] * (
        count - misses
    )
    rng.shuffle(faults)
    gold, submitted = [], []
    for ref, fault in enumerate(faults, 1):
        label = rng.choice(labels)
        percent = {"under": needed - 5, "far": needed - 25}.get(
            fault, rng.choice((needed, needed + 5, 90, 95))
        )
        key, drawn = _pair(rng, shape, percent)
        gold.append([ref, label, *key])
        if fault != "absent":
            submitted.append([ref, labels[labels.index(label) - (fault == "label")], *drawn])
    if rng.random() < 0.15:
        submitted.append([count + 1, rng.choice(labels), *_pair(rng, shape, 90)[1]])
    return {f"gold_{shape}": gold, shape: submitted}


def _pair(rng: Random, shape: str, percent: int) -> tuple[list[int], list[int]]:
    """Two spans, or two boxes of one height, whose intersection over union is exactly this."""
    start, covered = (
        (rng.randint(0, 12), 20) if shape == "events" else (rng.randint(0, 900), rng.choice((60, 100, 140)))
    )
    slack = covered * (100 - percent) // 100
    late = rng.randint(0, slack)
    key, drawn = [start, start + covered - (slack - late)], [start + late, start + covered]
    if shape == "events":
        return key, drawn
    top, height = rng.randint(0, 600), rng.randint(4, 12) * 10
    return [key[0], top, key[1], top + height], [drawn[0], top, drawn[1], top + height]
