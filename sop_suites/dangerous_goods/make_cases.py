"""Shipments: a harmless liquid, well packed, changed in the ways that each situation names."""

from collections.abc import Iterator
from random import Random
from typing import Any

Changes = dict[str, Any]

SOLID: Changes = {"state": "solid", "flash_point": ""}
OF_GRADE: dict[int, tuple[Changes, ...]] = {
    1: ({"flash_point": -12}, {"toxicity_index": 88}, {"ph": 13.6}),
    2: ({"flash_point": 17}, {"toxicity_index": 63}, {"ph": 1.8}),
    3: ({"flash_point": 44}, {"toxicity_index": 31}, {"ph": 10.7}),
}
FAMILIES = (
    "current:41 current:22 current:70",
    "current:30 current:26",
    "current:72 withdrawn:3 current:64 current:80",
    "current:12 current: current:35 current:27 current:58",
    "withdrawn:90 current:2 withdrawn:75 current:19",
    "current:24 withdrawn:31",
    "current: current:48 current:",
    "current:66 current:20 current:61 current:95",
)


def rows(rng: Random) -> Iterator[dict[str, Any]]:
    """Every situation, in a shuffled order."""
    situations = [*_gradings(), *_mixtures(rng), *_unmeasured(), *_weights(rng), *_handling(rng)]
    rng.shuffle(situations)
    for number, changes in enumerate(situations, 1):
        yield {
            "shipment_id": f"SHP-{5000 + number}",
            "mode": rng.choice(("road", "road", "sea", "sea", "air")),
            "product_id": f"PRD-{rng.randint(1000, 9999)}",
            "family_id": f"FAM-{rng.randint(100, 999)}",
            "packaging_id": f"PKG-{rng.randint(100, 999)}",
            "shipper_id": f"SHR-{rng.randint(100, 999)}",
            "packages": rng.randint(2, 9),
            "kg_per_package": rng.choice((0.5, 1, 2, 4, 8)),
            "status": "current",
            "state": "liquid",
            "flash_point": rng.randint(70, 140),
            "toxicity_index": rng.choice(("", 3, 9, 14)),
            "ph": rng.choice(("", 5.5, 7.0, 8.4)),
            "family": rng.choice(FAMILIES),
            "rating": "heavy",
            "lined": "yes",
            "incidents": rng.choice((0, 0, 1)),
            "training": "valid",
            **changes,
        }


def _gradings() -> Iterator[Changes]:
    yield from ({"flash_point": flash} for flash in (0, 4.5, 5, 27.5, 28, 65, 65.5))
    for index in (19, 20, 49, 50, 79, 80):
        yield {"toxicity_index": index}
        yield {**SOLID, "toxicity_index": index}
    yield from ({"ph": ph} for ph in (1.0, 1.1, 2.5, 2.6, 4.0, 4.1, 9.9, 10.0, 11.4, 11.5, 12.9, 13.0))
    yield from ({**SOLID, "ph": ph, "lined": "no"} for ph in (0.8, 2.0, 3.5, 10.5, 12.0, 13.4))
    yield {**SOLID, "flash_point": 21}
    yield {**SOLID, "flash_point": 40, "toxicity_index": 35, "ph": 2.2}


def _mixtures(rng: Random) -> Iterator[Changes]:
    for first, second in ((0, 1), (0, 2), (1, 2)):
        for one, other in ((1, 1), (2, 2), (3, 3), (2, 3), (3, 2), (2, 1)):
            yield {**OF_GRADE[one][first], **OF_GRADE[other][second], "lined": rng.choice(("yes", "no"))}
    for fire, toxic, corrosive in ((3, 3, 3), (2, 3, 3), (3, 3, 2), (3, 2, 2), (1, 2, 3), (3, 3, 3)):
        mixture = {**OF_GRADE[fire][0], **OF_GRADE[toxic][1], **OF_GRADE[corrosive][2]}
        yield {**mixture, "rating": rng.choice(("heavy", "medium"))}


def _unmeasured() -> Iterator[Changes]:
    for family in FAMILIES:
        imputed = {"flash_point": "", "family": family}
        yield {**imputed, "mode": "road"}
        yield {**imputed, "mode": "air", "packages": 3}
        yield {**imputed, "mode": "air", "packages": 4, "toxicity_index": 55}
    yield from ({**hazard, "status": "withdrawn"} for hazard in (*OF_GRADE[2], SOLID, {}))


def _weights(rng: Random) -> Iterator[Changes]:
    for mode, limits in (("road", (200, 600, 1200)), ("sea", (100, 400, 1000)), ("air", (0, 40, 120))):
        for grade, limit in enumerate(limits, 1):
            for packages in (limit // 20, limit // 20 + 1) if limit else ():
                load = {"mode": mode, "packages": packages, "kg_per_package": 20}
                yield {**rng.choice(OF_GRADE[grade]), **load}
    for mode, grade, kg in (("road", 2, 5), ("sea", 2, 2), ("road", 3, 20), ("sea", 3, 10), ("air", 3, 2)):
        for weight in (kg / 2, kg, kg + 0.5):
            yield {**rng.choice(OF_GRADE[grade]), "mode": mode, "kg_per_package": weight}
    yield from ({**hazard, "mode": "air", "kg_per_package": 0.5} for hazard in OF_GRADE[1] + OF_GRADE[2])


def _handling(rng: Random) -> Iterator[Changes]:
    for hazards in OF_GRADE.values():
        for hazard in hazards:
            for packing in ({"rating": "medium"}, {"rating": "light"}, {"lined": "no"}):
                yield {**hazard, **packing, "mode": rng.choice(("road", "sea"))}
    for _ in range(3):
        for record in ({"incidents": 1}, {"incidents": 2}, {"incidents": 4}, {"training": "lapsed"}):
            yield {**rng.choice(OF_GRADE[3]), **record, "kg_per_package": 1}
    yield from ({"training": "lapsed", "rating": "light"}, {"packages": 80, "kg_per_package": 25})
    yield from ({**hazard, "rating": "light", "packages": 40, "kg_per_package": 25} for hazard in OF_GRADE[2])
    yield from ({**hazard, "rating": "light", "training": "lapsed"} for hazard in OF_GRADE[2])
