"""Each form is an ordinary one, with the few facts of a variation written over it."""

from collections.abc import Iterator
from datetime import date, timedelta
from random import Random
from typing import Any

Facts = dict[str, Any]

NAMES = ("Ada", "Benno", "Cira", "Dag", "Elif", "Fenn", "Gita", "Huw", "Isko", "Juna", "Kofi", "Lio", "Mirel")
FAMILIES = ("Ashgrove", "Belmar", "Cresset", "Drury", "Ellwand", "Fitch", "Garrow", "Hask", "Ivell")
SLEEPS = {"single": 1, "double": 2, "family": 4}
GOLD, PLAIN, SAVER = {"level": "gold"}, {"level": "silver"}, {"rate": "saver"}

# (how many, facts). Days count from today. "full" is a sold-out night, counted from the first that is
# asked for, or back from the morning of departure if negative; "vacant" is the housekeeping of free rooms.
VARIATIONS: dict[str, list[tuple[int, Facts]]] = {
    "book": [
        (11, {}),
        (4, {**PLAIN, "nights": 14}),
        (3, {**GOLD, "nights": 28}),
        (3, {**GOLD, "nights": 15}),
        (3, {"barred": True}),
        (4, {"crowd": 1}),
        (1, {"crowd": 1, "full": 0}),
        (3, {**PLAIN, "nights": 15}),
        (2, {**GOLD, "nights": 29}),
        (3, {"full": 0}),
        (4, {"full": -1}),
    ],
    "extend": [
        (7, {}),
        (7, {"status": "checked_in", "arrives_in": -1}),
        (4, {**PLAIN, "nights": 11, "extra": 3}),
        (3, {**GOLD, "nights": 24, "extra": 4}),
        (2, {"barred": True}),
        (3, {"stranger": True}),
        (2, {"status": "cancelled"}),
        (2, {"status": "checked_out", "arrives_in": -9}),
        (3, {"level": "none", "nights": 12, "extra": 3}),
        (2, {**GOLD, "nights": 25, "extra": 4}),
        (3, {"full": 0}),
        (3, {"full": -1}),
    ],
    "cancel": [
        (3, {}),
        (3, {"arrives_in": 2}),
        (4, {"arrives_in": 1}),
        (2, {"arrives_in": 0}),
        (2, {"barred": True}),
        (3, {**SAVER, **GOLD}),
        (2, {**SAVER, **GOLD, "arrives_in": 1}),
        (4, {**SAVER, **PLAIN, "booked_ago": 1}),
        (5, {**SAVER, **PLAIN, "booked_ago": 2}),
        (5, {**SAVER, "level": "none"}),
        (4, {"stranger": True}),
        (1, {"stranger": True, "status": "cancelled"}),
        (3, {"status": "checked_in", "arrives_in": -1}),
        (2, {"status": "cancelled"}),
    ],
    "check_in": [
        (6, {}),
        (4, {**PLAIN, "time": "15:00"}),
        (4, {**GOLD, "time": "12:00"}),
        (5, {"vacant": ["dirty", "clean", "clean"]}),
        (3, {"card_spare": 0}),
        (2, {"barred": True}),
        (2, {"stranger": True}),
        (2, {"status": "cancelled"}),
        (3, {**PLAIN, "time": "14:59"}),
        (2, {**GOLD, "time": "11:59"}),
        (2, {"arrives_in": 1}),
        (3, {"vacant": ["dirty", "out_of_order"]}),
        (2, {"vacant": [], "card_spare": -100}),
        (6, {"card_spare": -1}),
    ],
}


def rows(rng: Random) -> Iterator[Facts]:
    forms = [
        {**_ordinary(rng, request), **facts}
        for request, variations in VARIATIONS.items()
        for count, facts in variations
        for _ in range(count)
    ]
    for number, facts in enumerate(sorted(forms, key=lambda _: rng.random()), 1):
        yield {"form_id": f"F-{number:04}", **_form(facts)}


def _ordinary(rng: Random, request: str) -> Facts:
    def one_of(choices: Any) -> Any:
        return choices[int(rng.random() * len(choices))]

    return {
        "request": request,
        "today": date(2026, 2, 1) + timedelta(one_of(range(280))),
        "time": f"{one_of(range(15, 23))}:{one_of(range(60)):02}",
        "guest_id": f"G-{one_of(range(10_000, 60_000))}",
        "other_guest": f"G-{one_of(range(60_000, 99_999))}",
        "booking_id": f"B-{one_of(range(100_000, 900_000))}",
        "name": f"{one_of(NAMES)} {one_of(FAMILIES)}",
        "level": one_of(("none", "silver", "gold")),
        "room_type": one_of(tuple(SLEEPS)),
        "arrives_in": 0 if request == "check_in" else one_of(range(3, 40)),
        "booked_ago": one_of(range(10, 90)),
        "nights": one_of(range(2, 8)),
        "extra": one_of(range(1, 5)),
        "price": one_of(range(85, 230)),
        "card_spare": one_of(range(20, 2000)),
        "vacant": one_of((["clean"], ["clean", "clean"], ["clean", "dirty"])),
        "first_vacant": one_of((1, 2)),
        "status": "confirmed",
        "rate": "flexible",
    }


def _form(facts: Facts) -> Facts:
    request, room_type = facts["request"], facts["room_type"]
    party = SLEEPS[room_type] + facts.get("crowd", 0)
    stay = {"room_type": room_type, "arrival": _day(facts, facts["arrives_in"]), "nights": facts["nights"]}
    guest = {"name": facts["name"], "level": facts["level"], "barred": facts.get("barred", False)}
    guest["card_limit"] = facts["nights"] * facts["price"] + 50 + facts["card_spare"]
    records: Facts = {"guests": {facts["guest_id"]: guest}}
    details = {**stay, "party": party}
    if request != "book":
        details = {"booking_id": facts["booking_id"]}
        records["bookings"] = {facts["booking_id"]: {**_booking(facts), **stay}}
    if request == "extend":
        details["extra_nights"] = facts["extra"]
    if request in ("book", "extend"):
        records["room_types"] = {room_type: {"sold_out": _sold_out(facts)}}
    if request == "check_in":
        floor = list(SLEEPS).index(room_type) + 1
        vacant = enumerate(facts["vacant"], facts["first_vacant"])
        records["rooms"] = {
            f"{floor}0{door}": {"housekeeping": how, "occupied": False} for door, how in vacant
        }
    return {
        "received": f"{_day(facts, 0)} {facts['time']}",
        "request": request,
        "guest_id": facts["guest_id"],
        "details": details,
        "booking_id": details.get("booking_id", ""),
        "room_type": room_type,
        "records": records,
    }


def _booking(facts: Facts) -> Facts:
    return {
        "guest_id": facts["other_guest" if "stranger" in facts else "guest_id"],
        **{name: facts[name] for name in ("status", "rate", "price")},
        "booked_on": _day(facts, -facts["booked_ago"]),
    }


def _sold_out(facts: Facts) -> list[str]:
    """The nights on either side of those asked for are always sold out, to catch a count that is one off."""
    held, wanted = (facts["nights"], facts["extra"]) if facts["request"] == "extend" else (0, facts["nights"])
    nights = [-1, *([facts["full"] % wanted] if "full" in facts else []), wanted]
    return [_day(facts, facts["arrives_in"] + held + night) for night in nights]


def _day(facts: Facts, from_today: int) -> str:
    return str(facts["today"] + timedelta(from_today))
