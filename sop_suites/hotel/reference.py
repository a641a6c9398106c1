"""The house rules as code."""

from datetime import date, timedelta
from typing import Any

from pytest_sopbench import Task


class Refusal(Exception):
    """Carries the outcome of a request that is turned down."""


def agent(task: Task) -> dict[str, object]:
    """Settle one form."""
    try:
        _Form(task).settle()
    except Refusal as refusal:
        return {"outcome": str(refusal)}
    return {"outcome": "done"}


class _Form:
    def __init__(self, task: Task) -> None:
        self.task, self.request, self.details = task, task.inputs["request"], task.inputs["details"]
        self.guest_id = task.inputs["guest_id"]
        day, self.time = task.inputs["received"].split()
        self.today = date.fromisoformat(day)
        self.guest = self.step(1, "get_guest", guest_id=self.guest_id)
        self.gold = self.guest["level"] == "gold"

    def step(self, rule: int, tool: str, **arguments: object) -> Any:
        self.task.clause(rule)
        for _ in range(4):
            result = self.task.tools.call(tool, arguments)
            if "try again" not in str(result):
                break
        return result

    def refuse_if(self, condition: object, rule: int, outcome: str) -> None:
        if condition:
            self.task.clause(rule)
            raise Refusal(outcome)

    def settle(self) -> None:
        self.refuse_if(self.guest["barred"] and self.request != "cancel", 2, "guest_barred")
        if self.request == "book":
            self.book()
            return
        booking_id = self.details["booking_id"]
        booking = self.step(3, "get_booking", booking_id=booking_id)
        self.refuse_if(booking["guest_id"] != self.guest_id, 4, "not_their_booking")
        usable = ("confirmed", "checked_in") if self.request == "extend" else ("confirmed",)
        self.refuse_if(booking["status"] not in usable, 5, "wrong_status")
        {"extend": self.extend, "cancel": self.cancel, "check_in": self.check_in}[self.request](
            booking_id, booking
        )

    def book(self) -> None:
        room_type = self.step(6, "get_room_type", room_type=self.details["room_type"])
        self.refuse_if(self.details["party"] > room_type["sleeps"], 6, "too_many_guests")
        self.check_nights(self.details, 0, self.details["nights"])
        self.step(9, "create_booking", guest_id=self.guest_id, **self.details)

    def extend(self, booking_id: str, booking: Any) -> None:
        self.check_nights(booking, booking["nights"], self.details["extra_nights"])
        self.step(10, "extend_stay", booking_id=booking_id, extra_nights=self.details["extra_nights"])

    def check_nights(self, stay: Any, held: int, wanted: int) -> None:
        self.refuse_if(held + wanted > (28 if self.gold else 14), 7, "stay_too_long")
        sold_out = self.step(8, "get_availability", room_type=stay["room_type"])["sold_out_nights"]
        first = date.fromisoformat(stay["arrival"]) + timedelta(held)
        nights = [(first + timedelta(count)).isoformat() for count in range(wanted)]
        self.refuse_if(any(night in sold_out for night in nights), 8, "no_availability")

    def cancel(self, booking_id: str, booking: Any) -> None:
        settled = date.fromisoformat(booking["booked_on"]) < self.today - timedelta(1)
        self.refuse_if(booking["rate"] == "saver" and settled and not self.gold, 11, "non_refundable")
        self.task.clause(12)
        late = date.fromisoformat(booking["arrival"]) <= self.today + timedelta(1)
        self.step(13, "cancel_booking", booking_id=booking_id, fee=booking["price"] if late else 0)

    def check_in(self, booking_id: str, booking: Any) -> None:
        opens = (date.fromisoformat(booking["arrival"]), "12:00" if self.gold else "15:00")
        self.refuse_if((self.today, self.time) < opens, 14, "too_early")
        rooms = self.step(15, "list_rooms", room_type=booking["room_type"])
        ready = [each["room"] for each in rooms if each["housekeeping"] == "clean" and not each["occupied"]]
        self.refuse_if(not ready, 15, "no_room_ready")
        hold = self.step(
            16, "hold_card", booking_id=booking_id, amount=booking["nights"] * booking["price"] + 50
        )
        self.refuse_if(not hold["approved"], 16, "card_declined")
        self.step(17, "check_in", booking_id=booking_id, room=min(ready))
