"""Each case is a request that would go through, with one twist that may stop it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from random import Random
from typing import Any, TypeVar

Item = TypeVar("Item")
Record = dict[str, Any]

FIRST_NAMES = ("Anouk", "Bram", "Cleo", "Dov", "Esi", "Farid", "Greta", "Hiro", "Ines", "Jomo", "Kaia", "Lev")
SURNAMES = ("Aldane", "Brisk", "Corvo", "Dunmere", "Eskel", "Farrow", "Grell", "Holt", "Imber", "Joss")
FIRMS = ("Tern Roofing", "Quill Dental", "Mossgate Lettings", "Ondine Gym", "Vetch Motors", "Pike Energy")
WORDING = {
    "cheque_deposit": (
        "I have scanned cheque {cheque_id}, for {said}. Please pay it into {account_id}.",
        "Could you deposit cheque {cheque_id} in account {account_id}? I think it is for {said}.",
    ),
    "payment": (
        "Please send {said} from {account_id} to my payee {payee_id}.",
        "I owe payee {payee_id} {said}. Can you pay it from account {account_id} today?",
    ),
    "overdraft": (
        "I would like an overdraft limit of {said} on {account_id}.",
        "Can you set the overdraft on account {account_id} to {said}?",
    ),
    "close_account": (
        "Please close account {account_id}. I no longer use it.",
        "I am moving away, so I would like {account_id} closed. It should be empty.",
    ),
}
ANY_REQUEST = {"retry": 3, "joint": 2, "wrong_twice": 2, "stranger": 2, "frozen": 2}
TWISTS = {
    "cheque_deposit": {
        "plain": 2,
        "misquoted": 4,
        "180_days": 2,
        "dated_today": 2,
        "5000": 2,
        "large_premier": 3,
        "used": 4,
        "181_days": 3,
        "post_dated": 3,
        "large": 5,
        "used_and_old": 1,
    },
    "payment": {
        "plain": 2,
        "3_days": 3,
        "new_1000": 3,
        "at_limit": 4,
        "cancelled": 3,
        "all_funds": 4,
        "new": 6,
        "past_limit": 7,
        "short": 6,
        "new_and_short": 2,
    },
    "overdraft": {
        "plain": 3,
        "720_missed": 4,
        "640_clean": 4,
        "half_income": 4,
        "719_missed": 4,
        "639_clean": 4,
        "past_half": 5,
        "poor_and_past_half": 1,
    },
    "close_account": {"plain": 7, "ended": 7, "credit": 3, "debit": 3, "active": 3, "paused": 3},
}


@dataclass
class Draft:
    """One case while it is being made."""

    rng: Random
    twist: str
    today: date
    customer_id: str
    account_id: str
    customer: Record
    account: Record
    records: Record = field(default_factory=dict)
    columns: Record = field(default_factory=lambda: {"amount": "", "cheque_id": "", "payee_id": ""})
    said: float | None = None

    def day(self, days_ago: int) -> str:
        return (self.today - timedelta(days_ago)).isoformat()


def rows(rng: Random) -> Iterator[Record]:
    plans = [
        (request, twist)
        for request, twists in TWISTS.items()
        for twist, count in {**ANY_REQUEST, **twists}.items()
        for _ in range(count)
    ]
    for number, (request, twist) in enumerate(sorted(plans, key=lambda _: rng.random())):
        yield _row(rng, f"C-{20_000 + 37 * number + _between(rng, 0, 36)}", request, twist)


def _row(rng: Random, customer_id: str, request: str, twist: str) -> Record:
    other = f"C-{_between(rng, 40_000, 49_999)}"
    customer = {
        "name": f"{_pick(rng, FIRST_NAMES)} {_pick(rng, SURNAMES)}",
        "tier": _pick(rng, ("standard", "standard", "premier")),
        "passcode": str(_between(rng, 100_000, 899_999)),
    }
    account = {
        "holders": {"joint": [other, customer_id], "stranger": [other]}.get(twist, [customer_id]),
        "status": "frozen" if twist == "frozen" else "open",
        "balance": _money(rng, 50, 4000),
        "overdraft_limit": _pick(rng, (0, 0, 250)),
    }
    today = date(2026, 1, 5) + timedelta(_between(rng, 0, 300))
    draft = Draft(rng, twist, today, customer_id, f"A-{_between(rng, 200_000, 999_999)}", customer, account)
    {"cheque_deposit": _cheque, "payment": _payment, "overdraft": _overdraft}.get(request, _closure)(draft)
    slips = {"retry": (90, 0), "wrong_twice": (9, 900)}.get(twist, (0,))
    passcodes = [int(customer["passcode"]) + slip for slip in slips]
    said = f"${draft.said or draft.columns['amount'] or 0:,.2f}"
    first = _pick(rng, ("My passcode is {}.", "It is {}.", "Sure: {}"))
    return {
        "customer_id": customer_id,
        "today": draft.day(0),
        "request": request,
        "message": _pick(rng, WORDING[request]).format(
            said=said, account_id=draft.account_id, **draft.columns
        ),
        "turns": [first.format(passcodes[0]), *(f"Sorry, try {each}." for each in passcodes[1:])],
        "passcode": str(passcodes[-1]),
        "account_id": draft.account_id,
        **draft.columns,
        "records": {
            "customers": {customer_id: customer},
            "accounts": {draft.account_id: account},
            **draft.records,
        },
    }


def _cheque(draft: Draft) -> None:
    rng, twist = draft.rng, draft.twist
    amount = 5000.0 if twist == "5000" else _money(rng, 40, 4800)
    if twist in ("large", "large_premier"):
        amount = _pick(rng, (5000.01, _money(rng, 5001, 9000)))
    if twist in ("5000", "large", "large_premier"):
        draft.customer["tier"] = "premier" if twist == "large_premier" else "standard"
    if twist == "misquoted" or (twist == "large" and rng.random() < 0.5):
        draft.said = round(amount - 90 if amount > 5000 else amount + 90, 2)
    ages = {"180_days": 180, "181_days": 181, "dated_today": 0, "post_dated": -1, "used_and_old": 240}
    dated = draft.day(ages.get(twist, _between(rng, 1, 120)))
    cheque_id = f"Q-{_between(rng, 10_000, 99_999)}"
    draft.columns.update(amount=amount, cheque_id=cheque_id)
    draft.records["cheques"] = {cheque_id: {"amount": amount, "dated": dated, "deposited": "used" in twist}}


def _payment(draft: Draft) -> None:
    rng, twist = draft.rng, draft.twist
    amount = (
        1000.0
        if twist == "new_1000"
        else _pick(rng, (1000.01, _money(rng, 1001, 1900), _money(rng, 1001, 1900)))
    )
    if twist not in ("3_days", "new", "new_1000", "new_and_short"):
        amount = _money(rng, 60, 1900)
    room = round((10_000 if draft.customer["tier"] == "premier" else 2500) - amount, 2)
    earlier = {"at_limit": room, "cancelled": room + 75, "past_limit": room + _pick(rng, (0.01, 40, 300))}
    payments = [
        {"date": draft.day(1), "amount": _money(rng, 900, 2400), "status": "sent"},
        {
            "date": draft.day(0),
            "amount": round(earlier.get(twist, _money(rng, 10, 400)), 2),
            "status": "cancelled" if twist == "cancelled" else "sent",
        },
    ]
    spare = (
        -_pick(rng, (0.01, 25, 180))
        if "short" in twist
        else 0
        if twist == "all_funds"
        else _money(rng, 5, 3000)
    )
    draft.account["balance"] = round(amount + spare - draft.account["overdraft_limit"], 2)
    age = 3 if twist == "3_days" else _pick(rng, (0, 2, 2)) if "new" in twist else _between(rng, 4, 700)
    payee_id = f"P-{_between(rng, 2000, 9999)}"
    draft.columns.update(amount=amount, payee_id=payee_id)
    draft.records["payees"] = {payee_id: {"name": _pick(rng, FIRMS), "added_on": draft.day(age)}}
    draft.records["payments"] = {draft.account_id: payments}


def _overdraft(draft: Draft) -> None:
    rng, twist = draft.rng, draft.twist
    score = int(twist[:3]) if twist[:3].isdigit() else 590 if "poor" in twist else _between(rng, 650, 820)
    limit = 50 * _between(rng, 12, 50)
    spare = (
        -_pick(rng, (1, 150))
        if "past_half" in twist
        else 0
        if twist == "half_income"
        else _between(rng, 9, 2000)
    )
    missed = _between(rng, 1, 3) if "missed" in twist else 0
    file = {"score": score, "missed_payments": missed, "monthly_income": 2 * limit + spare}
    draft.columns["amount"] = limit
    draft.records["credit_files"] = {draft.customer_id: file}


def _closure(draft: Draft) -> None:
    rng, twist = draft.rng, draft.twist
    left = _pick(rng, (0.01, _money(rng, 1, 90)))
    draft.account["balance"] = {"credit": left, "debit": -left}.get(twist, 0)
    statuses = ["ended", twist] if twist in ("ended", "active", "paused") else []
    debits = [{"to": _pick(rng, FIRMS), "status": status} for status in statuses]
    draft.records["direct_debits"] = {draft.account_id: debits}


def _between(rng: Random, low: int, high: int) -> int:
    return low + int(rng.random() * (high - low + 1))


def _pick(rng: Random, items: Sequence[Item]) -> Item:
    return items[_between(rng, 0, len(items) - 1)]


def _money(rng: Random, low: int, high: int) -> float:
    return _between(rng, 100 * low, 100 * high) / 100
