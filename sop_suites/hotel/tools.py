"""The property system. It checks identifiers, and none of the house rules."""

from datetime import date
from typing import Any, Literal

from pytest_sopbench import Context, ToolError, tool

Entry = dict[str, Any]
RoomType = Literal["single", "double", "family"]


def _entry(ctx: Context, kind: str, key: str) -> Entry:
    entry: Entry | None = ctx.state[f"{kind}s"].get(key)
    if entry is None:
        raise ToolError(f"The system has no {kind} {key}")
    return entry


@tool
def get_guest(ctx: Context, guest_id: str) -> Entry:
    """Open a guest's profile: name, loyalty level and whether they are barred."""
    guest = _entry(ctx, "guest", guest_id)
    return {name: guest[name] for name in ("name", "level", "barred")}


@tool
def get_booking(ctx: Context, booking_id: str) -> Entry:
    """Open a booking. Its price is for one night."""
    return _entry(ctx, "booking", booking_id)


@tool
def get_room_type(ctx: Context, room_type: RoomType) -> Entry:
    """See how many people a room type sleeps, and today's price for one night."""
    return {name: ctx.state["room_types"][room_type][name] for name in ("sleeps", "price")}


@tool
def get_availability(ctx: Context, room_type: RoomType) -> Entry:
    """List the nights on which a room type is sold out."""
    return {"sold_out_nights": ctx.state["room_types"][room_type]["sold_out"]}


@tool
def list_rooms(ctx: Context, room_type: RoomType) -> list[Entry]:
    """List the rooms of one type as they are now."""
    rooms = ctx.state["rooms"].items()
    return [{"room": number, **room} for number, room in rooms if room["room_type"] == room_type]


@tool
def create_booking(
    ctx: Context, guest_id: str, room_type: RoomType, arrival: str, nights: int, party: int
) -> Entry:
    """Enter a new booking at the flexible rate. Write the arrival date as YYYY-MM-DD."""
    _entry(ctx, "guest", guest_id)
    booking_id = f"B-{900_001 + len(ctx.state['bookings'])}"
    ctx.state["bookings"][booking_id] = {
        "guest_id": guest_id,
        "status": "confirmed",
        "room_type": room_type,
        "arrival": date.fromisoformat(arrival).isoformat(),
        "nights": nights,
        "party": party,
        "rate": "flexible",
        "price": ctx.state["room_types"][room_type]["price"],
        "booked_on": ctx.inputs["received"][:10],
    }
    return {"booking_id": booking_id}


@tool
def extend_stay(ctx: Context, booking_id: str, extra_nights: int) -> Entry:
    """Add nights to the end of a booking."""
    booking = _entry(ctx, "booking", booking_id)
    booking["nights"] += extra_nights
    return booking


@tool
def cancel_booking(ctx: Context, booking_id: str, fee: float) -> Entry:
    """Cancel a booking and charge a fee, which may be 0."""
    booking = _entry(ctx, "booking", booking_id)
    booking.update(status="cancelled", fee=fee)
    return booking


@tool(succeeded=lambda result: result["approved"])
def hold_card(ctx: Context, booking_id: str, amount: float) -> Entry:
    """Ask the bank to hold an amount on the card of a booking's guest."""
    guest = _entry(ctx, "guest", _entry(ctx, "booking", booking_id)["guest_id"])
    approved = amount <= guest["card_limit"]
    ctx.state["holds"].append({"booking_id": booking_id, "amount": amount, "approved": approved})
    return {"approved": approved}


@tool
def check_in(ctx: Context, booking_id: str, room: str) -> Entry:
    """Enter a guest's arrival and give them a room, such as "204"."""
    booking = _entry(ctx, "booking", booking_id)
    _entry(ctx, "room", room)["occupied"] = True
    booking.update(status="checked_in", room=room)
    return booking
