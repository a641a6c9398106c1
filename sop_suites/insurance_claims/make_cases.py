"""Claims: each pairs a cause with at most one complication, and the rest is drawn at random."""

from collections.abc import Iterator
from datetime import date, timedelta
from random import Random
from typing import Any

CAUSES: tuple[tuple[str, dict[str, Any]], ...] = (
    *(("fire", {"finding": each}) for each in ("cooking", "set_by_stranger", "undetermined")),
    *(("storm", {"weather": each}) for each in ([55, 0], [40, 25], [71, 12])),
    ("water", {"finding": "burst_pipe"}),
    ("water", {"finding": "frozen_pipe", "thermostat_f": 50}),
    ("water", {"finding": "slow_leak", "days_running": 13, "concealed": False}),
    ("water", {"finding": "slow_leak", "days_running": 14, "concealed": True}),
    ("water", {"finding": "sewer_backup"}),
    ("theft", {"finding": "from_home", "forced_entry": True}),
    ("theft", {"finding": "from_home", "forced_entry": False}),
    ("theft", {"finding": "from_vehicle", "forced_entry": True}),
)
DOUBTFUL_CAUSES: tuple[tuple[str, dict[str, Any]], ...] = (
    *(("fire", {"finding": each}) for each in ("set_by_household", "scorching")),
    ("fire", {"finding": "undetermined", "status": "pending"}),
    ("storm", {"weather": [54, 24]}),
    ("water", {"finding": "surface_flood"}),
    ("water", {"finding": "frozen_pipe", "thermostat_f": 49}),
    ("water", {"finding": "slow_leak", "days_running": 14, "concealed": False}),
    ("water", {"finding": "surface_flood", "status": "pending"}),
    ("theft", {"finding": "from_vehicle", "forced_entry": False}),
    ("theft", {"finding": "from_home", "forced_entry": True, "told": 4}),
    ("theft", {"finding": "from_home", "forced_entry": False, "told": 5, "household_suspect": True}),
    ("theft", {"finding": "from_home", "forced_entry": True, "status": "pending"}),
)
# Dates are days before the loss; "late" is days past the time allowed for the report.
COMPLICATIONS: tuple[dict[str, Any], ...] = (
    *({"term": days} for days in (-1, 0, 364, 365)),
    *(
        {"premium": each}
        for each in ((30, None, True), (31, None, True), (45, 0, True), (45, -1, True), (50, None, False))
    ),
    *({"late": days} for days in (0, 1, 19)),
    *({"late": 12, "hospital": days} for days in (11, 12)),
    *({"history": ((90, "paid"), (400, "denied"), (days, "paid"))} for days in (730, 731)),
    {"history": ((60, "paid"), (300, "withdrawn"), (500, "paid"))},
    *(
        {"member": days, "term": days, "claimed": claimed}
        for days, claimed in ((30, 5001), (30, 5000), (31, 8200))
    ),
    *({"member": days, "history": ()} for days in (1824, 1825)),
    *({"empty": days} for days in (60, 61, 95)),
    {"old_furniture": True},
    {"small": True},
    {"small": True, "empty": 30},
)
CATEGORIES = ("electronics", "appliances", "furniture", "clothing", "jewellery")


def rows(rng: Random) -> Iterator[dict[str, Any]]:
    plans = [(rng.choice(CAUSES), twist) for twist in COMPLICATIONS * 4]
    plans += [(cause, {}) for cause in DOUBTFUL_CAUSES * 2 + CAUSES * 3]
    plans += [(CAUSES[0], {"net": net}) for net in (0, 1, 10000, 10001)]
    # The last five causes include all that have a cause limit.
    plans += [(cause, {"endorsements": ["backup"], "large": True}) for cause in CAUSES[-5:]]
    rng.shuffle(plans)
    for number, ((peril, cause), twist) in enumerate(plans):
        claim = {"claim_id": f"CL-{7300 + number}", **_claim(rng, peril, cause, twist)}
        yield _with_net_loss(claim, twist["net"]) if "net" in twist else claim


def _claim(rng: Random, peril: str, cause: dict[str, Any], twist: dict[str, Any]) -> dict[str, Any]:
    loss = date(2025, 1, 5) + timedelta(rng.randint(0, 80 if "thermostat_f" in cause else 330))

    def before(days: int | None) -> str | None:
        return None if days is None else str(loss - timedelta(days))

    term, due = twist.get("term", rng.randint(55, 340)), rng.randint(3, 28)
    member = twist.get("member", term + 365 * rng.randint(3, 7))
    due, paid, notice = twist.get("premium", (min(due, member), min(due, member), False))
    delay = (30 if peril == "theft" else 60) + twist["late"] if "late" in twist else rng.randint(1, 25)
    history = twist.get("history", [(rng.randint(40, 1000), "paid")] * (member > 1000 and rng.random() < 0.4))
    most = 450 if "small" in twist else 12000 if "large" in twist else 5200
    items = [_item(rng, loss, peril, most) for _ in range(rng.randint(2, 3))]
    basis = rng.choice(("replacement", "actual_cash_value"))
    if "old_furniture" in twist:
        basis, items[0] = (
            "actual_cash_value",
            ["furniture", before(3000), rng.randint(2000, 4000), None, True],
        )
    report = {"status": "final", **{key: cause[key] for key in cause if key not in ("told", "weather")}}
    if peril == "theft":
        report.setdefault("household_suspect", False)
        report["police_told_on"] = before(-cause.get("told", rng.choice((0, 1, 3))))
    return {
        "peril": peril,
        "loss_date": str(loss),
        "reported_on": before(-delay),
        "amount_claimed": twist.get("claimed", round(sum(item[2] for item in items), -2)),
        "policy_number": f"H{rng.randint(10000, 99999)}",
        "report_number": f"R{rng.randint(1000, 9999)}",
        "file": [
            twist.get("empty", rng.choice((0, 0, 0, 9))),
            before(-twist["hospital"]) if "hospital" in twist else None,
            rng.choice((0, 0, 0, 150, 400)),
        ],
        "policy": [
            before(member),
            before(term),
            before(term - 364),
            basis,
            rng.choice((250, 500, 1000)),
            rng.choice((10000, 20000, 40000)),
            twist.get(
                "endorsements", [each for each in ("alarm", "backup", "valuables") if rng.random() < 0.4]
            ),
            f"Z{rng.randint(10, 99)}",
        ],
        "premium": [before(due), before(paid), notice],
        "history": [[before(days), status] for days, status in history],
        "report": report,
        "weather": cause.get("weather", [rng.randint(5, 30), 0]),
        "items": items,
    }


def _item(rng: Random, loss: date, peril: str, most: int) -> list[Any]:
    category = rng.choice((*CATEGORIES, *CATEGORIES, "business_stock"))
    bought = loss.replace(year=loss.year - rng.choice((1, 1, 2, 3, 4, 6, 11)))
    bought += timedelta(rng.choice((0, 1, rng.randint(-150, 150), rng.randint(-150, 150))))
    cost = rng.randint(most // 8, most)
    mendable = peril != "theft" and rng.random() < 0.3
    return [
        category,
        str(bought),
        cost,
        cost * rng.randint(3, 11) // 10 if mendable else None,
        rng.random() > 0.15,
    ]


def _with_net_loss(claim: dict[str, Any], net: int) -> dict[str, Any]:
    """One undepreciated item, priced so that the net loss is exactly this against a limit of 10,000."""
    claim["policy"][3:6] = ["replacement", 500, 10000]
    return claim | {
        "file": [0, None, 0],
        "history": [["2024-11-02", "paid"]],
        "items": [["furniture", "2022-03-14", net + 500, None, True]],
        "amount_claimed": round(net + 700, -2),
    }
