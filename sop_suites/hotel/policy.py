"""When each entry is allowed. It shares no code with reference.py, so each checks the other."""

from datetime import date
from typing import Any

from pytest_sopbench.constraints import chain, predicate
from pytest_sopbench.rules import Situation


def _guest(now: Situation) -> Any:
    return now.state["guests"][now.inputs["guest_id"]]


def _stay(now: Situation) -> Any:
    """The booking that the form names, or the one that it asks for."""
    details = now.inputs["details"]
    return now.state["bookings"][details["booking_id"]] if "booking_id" in details else details


def _wanted_nights(now: Situation) -> range:
    """The nights being asked for, counted from the arrival."""
    nights, extra = _stay(now)["nights"], now.inputs["details"].get("extra_nights")
    return range(nights, nights + extra) if extra else range(nights)


def _days(start: str, end: str) -> int:
    return (date.fromisoformat(end[:10]) - date.fromisoformat(start)).days


@predicate(clause=2)
def barred(now: Situation) -> object:
    return _guest(now)["barred"]


@predicate(clause=11)
def gold(now: Situation) -> object:
    return _guest(now)["level"] == "gold"


@predicate(clause=4)
def own_booking(now: Situation) -> object:
    return _stay(now)["guest_id"] == now.inputs["guest_id"]


@predicate(clause=5)
def confirmed(now: Situation) -> object:
    return _stay(now)["status"] == "confirmed"


@predicate(clause=5)
def in_house(now: Situation) -> object:
    return _stay(now)["status"] == "checked_in"


@predicate(clause=6)
def party_fits(now: Situation) -> object:
    return _stay(now)["party"] <= now.state["room_types"][_stay(now)["room_type"]]["sleeps"]


@predicate(clause=7)
def stay_within_limit(now: Situation) -> object:
    return _wanted_nights(now).stop <= (28 if gold(now) else 14)


@predicate(clause=8)
def nights_free(now: Situation) -> object:
    sold_out = now.state["room_types"][_stay(now)["room_type"]]["sold_out"]
    return not any(_days(_stay(now)["arrival"], night) in _wanted_nights(now) for night in sold_out)


@predicate(clause=11)
def flexible_rate(now: Situation) -> object:
    return _stay(now)["rate"] == "flexible"


@predicate(clause=11)
def just_booked(now: Situation) -> object:
    return _days(_stay(now)["booked_on"], now.inputs["received"]) <= 1


@predicate(clause=14)
def check_in_open(now: Situation) -> object:
    return now.inputs["received"] >= f"{_stay(now)['arrival']} {'12:00' if gold(now) else '15:00'}"


@predicate(clause=15)
def room_ready(now: Situation) -> object:
    ready = {"room_type": _stay(now)["room_type"], "housekeeping": "clean", "occupied": False}
    return ready in now.state["rooms"].values()


@predicate(clause=16)
def card_good(now: Situation) -> object:
    return _stay(now)["nights"] * _stay(now)["price"] + 50 <= _guest(now)["card_limit"]


@predicate(clause=16)
def arriving(now: Situation) -> object:
    return now.inputs["request"] == "check_in"


may_book = chain(~barred, party_fits, stay_within_limit, nights_free)
may_extend = chain(~barred, own_booking, confirmed | in_house, stay_within_limit, nights_free)
may_cancel = chain(own_booking, confirmed, flexible_rate | just_booked | gold)
may_hold_card = chain(arriving, ~barred, own_booking, confirmed, check_in_open, room_ready)
may_check_in = chain(may_hold_card, card_good)
