"""Deliveries, drawn from a pool of photos and a pool of packing lists."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from random import Random
from typing import Any, NamedTuple

from .drawing import draw

MARKED_COUNTS = {
    "green": (0, 0, 0, 0, 1, 1, 2, 2, 3, 4),
    "yellow": (0, 0, 0, 1, 1, 2, 3, 4),
    "red": (0, 0, 0, 1, 2, 3),
}
SPELLS = (
    "9.5=70 8.4=49",
    "9.5=70 8.4=50",
    "8.0=140 8.6=30",
    "8.1=125",
    "7.2=200 10.3=45",
    "11.0=95 9.1=80",
    "",
)


class Line(NamedTuple):
    sku: str
    lot: str
    cartons: int
    units_per_carton: int
    best_before: date


def files(rng: Random) -> dict[str, bytes]:
    photos, lists = _pools(rng)
    tables = {
        path: "".join(",".join(map(str, line)) + "\n" for line in (Line._fields, *lines)).encode()
        for path, lines in lists.items()
    }
    return {path: draw(*scene) for path, scene in photos.items()} | tables


def rows(rng: Random) -> Iterator[dict[str, Any]]:
    photos, lists = _pools(rng)
    for number in range(180):
        path = rng.choice(list(lists))
        lines, life = lists[path], rng.choice((30, 45, 60))
        dates = sorted(line.best_before for line in lines)
        spare = rng.choice((0, 0, 1, 4, 9, 15, 22, 30, 41, -1, -1, (dates[0] - dates[-1]).days - 1))
        seal = rng.randint(10000, 89999)
        found = seal + rng.randint(1, 900) if rng.random() < 0.16 else seal
        reseals = (f"{found}=customs", f"{found + 7}=depot {found}=scales", f"{found + 10}=customs", "")
        yield {
            "receipt_id": f"RC-{4100 + number}",
            "arrived_on": str(dates[0] - timedelta(life + spare)),
            "dock_photo": rng.choice(list(photos)),
            "packing_list": path,
            "po_number": f"PO-{rng.randint(10000, 99999)}",
            "po_status": "cancelled" if rng.random() < 0.03 else rng.choice(("open", "open", "amended")),
            "storage_class": rng.choice(("chilled", "chilled", "ambient")),
            "minimum_life_days": life,
            "ordered": _ordered(rng, lines),
            "supplier_id": f"SU-{rng.randint(100, 999)}",
            "standing": rng.choice(("certified", "certified", "standard", "standard", "probation")),
            "trailer_id": f"TR-{rng.randint(100, 999)}",
            "seal_on_bill": seal,
            "seal_found": found,
            "reseals": rng.choice(reseals) if found != seal else "",
            "spells": rng.choice(SPELLS),
            "counted": " ".join(
                f"{line.lot}={line.cartons + rng.choice((0,) * 12 + (-2, -1, 1, 2))}" for line in lines
            ),
        }


def _pools(rng: Random) -> tuple[dict[str, tuple[str, list[int]]], dict[str, list[Line]]]:
    scenes = []
    for colour, counts in MARKED_COUNTS.items():
        for count in counts:
            places = list(range(8))
            rng.shuffle(places)
            scenes.append((colour, places[:count]))
    rng.shuffle(scenes)
    photos = {f"photos/dock-{number:02}.png": scene for number, scene in enumerate(scenes, 1)}
    return photos, {f"lists/list-{number:02}.csv": _lines(rng) for number in range(1, 17)}


def _lines(rng: Random) -> list[Line]:
    base, lot = rng.randint(200, 900), rng.randint(10, 90)
    return [
        Line(
            f"K{base + rng.randint(0, 3)}",
            f"L{lot + place}",
            rng.choice((14, 21, 21, 28, 35, 42)),
            rng.choice((6, 12, 24)),
            date(2025, 9, 1) + timedelta(rng.randint(0, 70)),
        )
        for place in range(rng.randint(2, 4))
    ]


def _ordered(rng: Random, lines: list[Line]) -> str:
    units: Counter[str] = Counter()
    for line in lines:
        units[line.sku] += line.cartons * line.units_per_carton
    sku = rng.choice(list(units))
    # Every line is a multiple of 21 units, so this is exactly 5% over.
    at_the_limit = units[sku] * 20 // 21
    units[sku] = rng.choice(
        (units[sku],) * 12 + (units[sku] + 60,) * 3 + (at_the_limit,) * 3 + (at_the_limit - 1,) * 2
    )
    if rng.random() < 0.04:
        units[f"K{rng.randint(100, 199)}"] = units.pop(sku)
    return " ".join(f"{name}={count}" for name, count in units.items())
