"""Refund requests: an unremarkable return, changed in the ways that each situation names."""

from collections.abc import Iterator
from datetime import date, timedelta
from random import Random
from typing import Any

PRODUCTS = {
    "electronics": ("Desk speaker", "Travel charger", "Trail camera"),
    "home": ("Iron skillet", "Wool blanket", "Reading lamp"),
    "clothing": ("Rain jacket", "Linen shirt", "Walking boots"),
    "groceries": ("Coffee sampler", "Olive oil tin", "Cheese box"),
}
WINDOWS = (("electronics", 15), ("home", 30), ("clothing", 45), ("groceries", 5))
MISSING = {"reason": "not_received", "condition": "", "our_fault": ""}
FAULTY = {"our_fault": "yes"}
ONE_UNIT = {"units": 1, "units_bought": 1, "units_refunded": 0}


def rows(rng: Random) -> Iterator[dict[str, Any]]:
    """Every situation, in a shuffled order."""
    situations = [*_windows(), *_holidays(), *_exceptions(), *_exceptions(), *_conditions()]
    rng.shuffle(situations)
    for number, situation in enumerate(situations, 1):
        yield _row(rng, number, situation)


def _windows() -> Iterator[dict[str, Any]]:
    for category, window in WINDOWS:
        for membership, extra in (("standard", 0), ("gold", 0 if category == "groceries" else 15)):
            for late in (0, 1) if category == "groceries" else (0, 1, 10, 11):
                yield {"category": category, "membership": membership, "days": window + extra + late}
        yield {"category": category, "membership": "silver", "days": window + 3}
        yield {"category": category, "membership": "silver", "days": window + 1, "condition": "opened"}


def _holidays() -> Iterator[dict[str, Any]]:
    for month, day in ((11, 14), (11, 15), (12, 24), (12, 25)):
        for asked in (date(2026, 1, 31), date(2026, 2, 1)):
            order = {"ordered": date(2025, month, day), "asked": asked}
            yield {**order, "category": "electronics", "membership": "standard"}
    for category, _ in WINDOWS:
        for day, asked in ((1, date(2026, 1, 28)), (22, date(2026, 2, 6))):
            yield {"ordered": date(2025, 12, day), "asked": asked, "category": category, "membership": "gold"}


def _exceptions() -> Iterator[dict[str, Any]]:
    yield {"units_bought": 2, "units_refunded": 2, "units": 1}
    yield {"units_bought": 1, "units_refunded": 1, "units": 1, "recalled": "yes"}
    yield {"units_bought": 3, "units_refunded": 2, "units": 3, **FAULTY}
    yield {"units_bought": 4, "units_refunded": 1, "units": 4, "condition": "opened"}
    for obstacle in ({"risk_score": 91}, {"days": 140}, {"final_sale": "yes"}, {"unit_price": "449.00"}):
        yield {"recalled": "yes", **obstacle}
    for score, chargebacks in ((79, 0), (80, 0), (59, 3), (60, 2), (60, 1), (79, 1), (72, 3)):
        yield {"risk_score": score, "chargebacks": chargebacks}
    yield {"risk_score": 88, "final_sale": "yes"}
    for days in (2, 7, 8, 19):
        yield {**MISSING, "parcel": "in_transit", "days": days}
    yield {**MISSING, "parcel": "lost", "days": 4}
    yield {**MISSING, "parcel": "lost", "final_sale": "yes"}
    for signed in ("yes", "no", "no"):
        yield {**MISSING, "signed_for": signed}
    for days in (12, 64, 90, 91):
        yield {**FAULTY, "days": days, "condition": "used"}
    yield {**FAULTY, "final_sale": "yes", "condition": "opened"}
    yield {**FAULTY, "category": "groceries", "days": 9, "condition": "opened"}
    yield {"final_sale": "yes"}
    yield {"final_sale": "yes", "condition": "opened", "reason": "defective"}
    yield {**ONE_UNIT, "unit_price": "400.00"}
    yield {**ONE_UNIT, "unit_price": "400.01"}
    yield {**ONE_UNIT, **FAULTY, "unit_price": "396.00", "shipping_fee": "7.50"}
    yield {**ONE_UNIT, "unit_price": "489.00", "category": "electronics", "condition": "opened"}
    yield {**ONE_UNIT, **MISSING, "unit_price": "520.00", "signed_for": "no"}
    yield {**ONE_UNIT, "unit_price": "64.25", "condition": "used"}


def _conditions() -> Iterator[dict[str, Any]]:
    for category, window in WINDOWS:
        for condition in ("sealed", "opened", "used"):
            for days in (1, 3, window - 1, window):
                if category != "groceries" or days in (1, window):
                    yield {"category": category, "condition": condition, "days": days}
    for days in (33, 36, 38, 39):
        yield {"category": "home", "membership": "standard", "days": days}


def _row(rng: Random, number: int, situation: dict[str, Any]) -> dict[str, Any]:
    changes = dict(situation)
    category = changes.get("category", rng.choice(("electronics", "home", "clothing")))
    ordered = changes.pop("ordered", date(2025, 2, 1) + timedelta(rng.randrange(240)))
    promised = ordered + timedelta(rng.randint(3, 5))
    arrives = "parcel" not in changes
    delivered = promised + timedelta(rng.randint(-1, 2) if arrives else 0)
    asked = changes.pop("asked", delivered + timedelta(changes.pop("days", rng.randint(2, 14))))
    bought = rng.randint(1, 3)
    return {
        "order_id": f"ORD-{number:04}",
        "requested_on": asked.isoformat(),
        "reason": rng.choice(("changed_mind", "changed_mind", "defective", "wrong_item")),
        "units": rng.randint(1, bought),
        "customer_id": f"CUS-{rng.randint(10000, 99999)}",
        "sku": f"SKU-{rng.randint(1000, 9999)}",
        "tracking_number": f"TRK{rng.randint(10**7, 10**8 - 1)}",
        "product": rng.choice(PRODUCTS[category]),
        "category": category,
        "ordered_on": ordered.isoformat(),
        "unit_price": f"{rng.randint(12, 125)}.{rng.choice(('00', '25', '49', '95', '99'))}",
        "shipping_fee": rng.choice(("4.95", "7.50", "12.00")),
        "units_bought": bought,
        "units_refunded": 0,
        "final_sale": "no",
        "recalled": "no",
        "risk_score": rng.randint(2, 58),
        "chargebacks": rng.choice((0, 0, 0, 1, 2)),
        "membership": rng.choice(("standard", "silver", "gold")),
        "parcel": "delivered",
        "promised_on": promised.isoformat(),
        "delivered_on": delivered.isoformat() if arrives else "",
        "signed_for": rng.choice(("yes", "no")) if arrives else "",
        "condition": "sealed",
        "our_fault": "no",
        **changes,
    }
