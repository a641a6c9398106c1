"""Visits whose insurance, medication and health records are drawn apart from one another."""

from collections.abc import Iterator
from datetime import date, timedelta
from random import Random
from typing import Any

# A policy's start and end, in days before the visit.
IN_FORCE = ((400, None), (200, -165), (0, -364), (364, 0))
NOT_IN_FORCE = ((365, 1), (394, 30), (395, 31), (600, 236), (-1, None), (380, 16))
MEDICINES = (
    ("Veltrazine", ()),
    ("Orbenol", ()),
    ("Caldipress", ()),
    ("Tessafen", ()),
    ("Lumetide", ("refrigerated",)),
    ("Dormaxal", ("controlled",)),
    ("Hemoquell", ("anticoagulant",)),
)
# Age and questionnaire, where one item decides the level from either side of its threshold.
BORDERLINE = (
    *((age, (128, "current", 1, 0)) for age in (49, 50)),
    *((age, (150, "current", 3, 0)) for age in (69, 70)),
    *((41, (systolic, "former", 0, 1)) for systolic in (139, 140)),
    *((58, (systolic, "current", 0, 1)) for systolic in (159, 160)),
    *((35, (systolic, "never", 0, 0)) for systolic in (179, 180)),
    *((44, (122, "current", chronic, 0)) for chronic in (2, 3)),
    *((61, (118, "current", chronic, 0)) for chronic in (0, 1)),
    *((75, (131, "former", 2, admissions)) for admissions in (1, 2)),
    (52, (184, None, None, 0)),
    (38, (None, "current", 1, 0)),
)


def rows(rng: Random) -> Iterator[dict[str, Any]]:
    """Borderline patients and random ones, in a shuffled order."""
    profiles: list[Any] = [*BORDERLINE * 3, *[None] * 130]
    rng.shuffle(profiles)
    for number, profile in enumerate(profiles, 1):
        visit = date(2025, 3, 3) + timedelta(7 * rng.randrange(40) + rng.randrange(5))
        age, answers = profile or (rng.randint(22, 84), _items(rng, rng.choice((0, 0, 0.3, 0.6))))
        seen = _before(visit, rng.choice((45, 190, 365, 365, 366, 366, 520)))
        issued = _before(visit, rng.choice((12, 90, 90, 91, 91)))
        referral = {"issued_on": issued, "visits_left": rng.choice((0, 1, 1, 3))}
        yield {
            "patient_id": f"PT-{3000 + number}",
            "visit_date": visit.isoformat(),
            "visit_type": rng.choice(("routine", "specialist", "specialist", "same_day")),
            "born": _born(rng, visit, age),
            "primary": _policy(rng, visit, 0.65) if rng.random() < 0.92 else None,
            "secondary": _policy(rng, visit, 0.5) if rng.random() < 0.45 else None,
            "referral": referral if rng.random() < 0.85 else None,
            "medications": _medications(rng, visit),
            "nominee": _pharmacy(rng) if rng.random() < 0.88 else None,
            "questionnaire": list(answers),
            "chart": [seen, *_items(rng, 0.15)] if rng.random() < 0.8 else None,
        }


def _before(visit: date, days: int | None) -> str | None:
    return None if days is None else (visit - timedelta(days)).isoformat()


def _born(rng: Random, visit: date, age: int) -> str | None:
    if age in (49, 69):
        return _before(visit.replace(year=visit.year - age - 1), -1)
    return _before(visit.replace(year=visit.year - age), 0 if age in (50, 70) else rng.randint(1, 360))


def _policy(rng: Random, visit: date, chance_in_force: float) -> dict[str, object]:
    start, end = rng.choice(IN_FORCE if rng.random() < chance_in_force else NOT_IN_FORCE)
    return {
        "id": f"POL-{rng.randint(100000, 999999)}",
        "start": _before(visit, start),
        "end": _before(visit, end),
        "plan": rng.choice(("open", "managed", "managed")),
        "in_network": rng.random() < 0.68,
    }


def _medications(rng: Random, visit: date) -> list[object]:
    chosen = rng.sample(MEDICINES, rng.choice((0, 1, 1, 2, 2, 3, 4, 4, 5)))
    stops = (None, None, None, None, -20, 0, 1, 75)
    return [[name, list(properties), _before(visit, rng.choice(stops))] for name, properties in chosen]


def _pharmacy(rng: Random) -> dict[str, object]:
    return {
        "id": f"PH-{rng.randint(100, 999)}",
        "closed": rng.random() < 0.12,
        "mail_order": rng.random() < 0.45,
        "cold_storage": rng.random() < 0.5,
    }


def _items(rng: Random, chance_missing: float) -> list[object]:
    items = (
        rng.choice((112, 118, 124, 131, 139, 140, 152, 159, 160, 179, 186)),
        rng.choice(("never", "never", "former", "current")),
        rng.choice((0, 0, 0, 1, 2, 3)),
        rng.choice((0, 0, 0, 0, 1, 2)),
    )
    return [None if rng.random() < chance_missing else item for item in items]
