"""Line checks. Each reading is drawn from the serviceable, the deferrable or the no-go side of its limits."""

from collections.abc import Iterator
from datetime import date, timedelta
from random import Random
from typing import Any

DEFECTS = ("galley oven", "logo light", "seat recline", "cabin speaker", "cargo lamp", "window blind")


def rows(rng: Random) -> Iterator[dict[str, Any]]:
    for number in range(180):
        day = date(2025, 1, 10) + timedelta(rng.randint(0, 340))
        heavy, cycles = rng.random() < 0.5, rng.randint(6, 40)
        hours = cycles + rng.randint(2, 20)
        totals = rng.randint(9000, 24000), rng.randint(6000, 8900)
        # Worn aircraft gather several deferrals at once.
        wear = rng.choice((0.03, 0.12, 0.2, 0.45))
        yield {
            "work_order": f"WO-{5200 + number}",
            "tail": f"QX-{rng.randint(100, 999)}",
            "inspection_date": str(day),
            "planned_hours": hours,
            "planned_cycles": cycles,
            "engine_serial": f"E{rng.randint(10000, 99999)}",
            "actuator_serial": f"A{rng.randint(10000, 99999)}",
            "airframe": ["MV-40-200" if heavy else "MV-40-100", *totals],
            "tyres": _tyres(rng, wear, heavy),
            "pin": _pin(rng, wear, cycles),
            "oil": _oil(rng, wear, heavy),
            "actuator": [_life(rng, totals[0], 6000 - hours), _life(rng, totals[1], 4500 - cycles)],
            "dents": [_dent(rng, wear) for _ in range(rng.choice((0, 1, 1, 2)))],
            "log": [_entry(rng, day) for _ in range(rng.choice((0, 0, 0, 1, 1, 2, 3)))],
        }


def _side(rng: Random, wear: float, *sides: tuple[int, ...]) -> int:
    roll = rng.random()
    return rng.choice(sides[2] if roll < 0.035 else sides[1] if roll < 0.035 + wear else sides[0])


def _tyres(rng: Random, wear: float, heavy: bool) -> list[Any]:
    good, least = (133, 126) if heavy else (114, 108)
    first = _side(rng, wear, (good, good + 3, good + 7), (good - 1, least, least + 2), (least - 1,))
    psi = [first, good - 2 if rng.random() < 0.1 else good + rng.choice((0, 0, 2, 5, 8))]
    rng.shuffle(psi)
    return [*psi, "psi"] if rng.random() < 0.55 else [*(round(each / 14.5, 1) for each in psi), "bar"]


def _pin(rng: Random, wear: float, cycles: int) -> list[Any]:
    hundredths = _side(rng, wear, (200, 260, 540, 910), (198, 50, 130), (48, 20)) + 2 * cycles
    return [hundredths / 100, "mm"] if rng.random() < 0.6 else [round(hundredths / 2540, 3), "in"]


def _oil(rng: Random, wear: float, heavy: bool) -> list[Any]:
    good, most = (25, 40) if heavy else (20, 35)
    hours = rng.choice((20, 30, 40, 50))
    tenths = (
        _side(rng, wear, (good, good - 4, good - 9), (good + 1, most, most - 6), (most + 1,)) * hours // 10
    )
    first = rng.randint(tenths // 3, tenths // 2)
    uplifts = [
        [part / 10, "L"] if rng.random() < 0.65 else [round(part / 9.46, 1), "US qt"]
        for part in (first, tenths - first)
    ]
    return [hours, uplifts, "flakes" if rng.random() < 0.03 else rng.choice(("clean", "clean", "fuzz"))]


def _life(rng: Random, total: int, most_now: int) -> list[int]:
    used = most_now - _side(rng, 0.1, (40, 350, 900, 1700), (0,), (-1, -1, -5))
    earlier = rng.choice((0, rng.randint(300, 2000)))
    return [total - (used - earlier), earlier]


def _dent(rng: Random, wear: float) -> list[Any]:
    zone, good, most = rng.choice((("fuselage", 15, 30), ("leading_edge", 8, 16), ("fairing", 40, 70)))
    tenths = _side(rng, wear, (good, good - 3), (good + 1, most), (most + 1,))
    depth = [tenths / 10, "mm"] if rng.random() < 0.65 else [round(tenths / 254, 3), "in"]
    return [zone, *depth, rng.random() < (0.2 if zone == "fairing" else 0.04)]


def _entry(rng: Random, day: date) -> list[Any]:
    category, days = rng.choice((("B", 3), ("C", 10), ("C", 10), ("D", 120)))
    extended, closed = rng.random() < 0.3, rng.random() < 0.25
    allowed = days * 2 if extended and category != "B" else days
    age = allowed + (
        rng.randint(1, 30)
        if closed
        else rng.choice((1, 0, -1, -2, -2, -rng.randint(1, days - 1), -(days // 2)))
    )
    return [
        rng.choice(DEFECTS),
        category,
        str(day - timedelta(age)),
        "closed" if closed else "open",
        extended,
    ]
