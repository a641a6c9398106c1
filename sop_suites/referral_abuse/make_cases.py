"""Claims whose friends share chosen things with the referrer, or with the claim's first friend."""

from collections.abc import Iterator
from datetime import date, timedelta
from random import Random
from typing import Any

FIRST_NAMES = ("ada", "bram", "cleo", "dev", "elke", "finn", "gita", "hugo", "isa", "joss")
SURNAMES = ("orr", "vane", "kell", "moss", "tarn", "pike", "rudd", "lowe")
STREETS = ("Teasel St", "Quince Rd", "Gantry Way", "Osier Ln")
# A claim has a string of traits for each friend. A bare trait is shared with the referrer and "peer_" with
# the first friend. "dark" is a friend without device data, and "dark_referrer" does the same to the referrer.
CLAIMS = (
    ("",),
    ("address",),
    ("network address", ""),
    ("lookalike", "address", ""),
    ("dark network", "lookalike"),
    ("dark address", "network"),
    ("dark network next_door",),
    ("", "peer_card"),
    ("", "peer_device", "peer_card"),
    ("address", "peer_network", "dark"),
    ("", "peer_address"),
    ("card", ""),
    ("mailbox", "", "address"),
    ("device address", "lookalike"),
    ("mailbox",),
    ("device", ""),
    ("dark network address", ""),
    ("dark_referrer network address",),
    ("address", "peer_device"),
    ("address", "dark peer_network"),
    ("card", "mailbox", ""),
    ("device", "device"),
    ("dark network", "dark network", ""),
    ("dark_referrer network", "network peer_card"),
    ("mailbox", "device address"),
    ("card", "device", "address"),
    ("small", "address"),
    ("", "late card", "refunded peer_device"),
    ("idle", "", "dark"),
    ("late",),
    ("", "address", "small mailbox"),
)


def rows(rng: Random) -> Iterator[dict[str, Any]]:
    """Each kind of claim from six referrers, in a shuffled order."""
    claims = list(CLAIMS * 6)
    rng.shuffle(claims)
    for number, claim in enumerate(claims, 1):
        filed = date(2025, 3, 1) + timedelta(rng.randrange(270))
        friends = [traits.split() for traits in claim]
        tier, cap = rng.choice((("standard", 200), ("standard", 200), ("ambassador", 700)))
        yield {
            "claim_id": f"CLM-{2000 + number}",
            "filed_on": filed.isoformat(),
            "tier": tier,
            "abuse_findings": rng.choice((*[0] * 17, *[1] * 6, 2)),
            "paid_this_year": rng.choice((*[0, 40, 60, 120] * 4, cap - 40, cap - 30, cap - 15, cap)),
            "accounts": _accounts(rng, friends),
            "orders": [_order(rng, filed, traits) for traits in friends],
        }


def _accounts(rng: Random, friends: list[list[str]]) -> dict[str, list[object]]:
    people = _strangers(rng, len(friends) + 1)
    referrer, first = people[:2]
    for person, traits in zip(people[1:], friends, strict=True):
        for trait in traits:
            _share(rng, person, first if trait.startswith("peer_") else referrer, trait.removeprefix("peer_"))
    if "dark_referrer" in friends[0]:
        referrer["devices"] = None
    ids = rng.sample(range(10000, 99999), len(people))
    return {f"A{number}": list(person.values()) for number, person in zip(ids, people, strict=True)}


def _strangers(rng: Random, count: int) -> list[dict[str, Any]]:
    names, numbers = rng.sample(FIRST_NAMES, count), rng.sample(range(100, 999), count)
    cards, devices = rng.sample(range(0x1000, 0xFFFF), count), rng.sample(range(1000, 9999), 2 * count)
    return [
        {
            "email": f"{name}.{rng.choice(SURNAMES)}@example.com",
            "address": f"Flat {rng.randint(1, 4)}, {number // 7} {STREETS[index]}",
            "card": f"c{cards[index]:x}",
            "devices": [f"d{device}" for device in devices[index::count][: rng.randint(1, 2)]],
            "network": f"net-{number}",
        }
        for index, (name, number) in enumerate(zip(names, numbers, strict=True))
    ]


def _share(rng: Random, person: dict[str, Any], source: dict[str, Any], trait: str) -> None:
    name, domain = source["email"].split("@")
    if trait in ("address", "card", "network"):
        person[trait] = source[trait]
    elif trait == "device":
        person["devices"] = [*person["devices"][:1], source["devices"][-1]]
    elif trait == "mailbox":
        alias = rng.choice((f"{name}+box", name.replace(".", ""), f"{name.title()}+2"))
        person["email"] = f"{alias}@{domain}"
    elif trait == "lookalike":
        person["email"] = rng.choice((f"{name}2@{domain}", f"{name}@example.org"))
    elif trait == "next_door":
        person["address"] = f"Flat 5,{source['address'].partition(',')[2]}"
    elif trait == "dark":
        person["devices"] = None


def _order(rng: Random, filed: date, traits: list[str]) -> list[object]:
    joined = filed - timedelta(rng.randint(18, 40))
    if "idle" in traits:
        return [joined.isoformat(), None, None, None]
    ordered = joined + timedelta(15 if "late" in traits else rng.choice((0, 2, 5, 9, 14)))
    total = "29.99" if "small" in traits else rng.choice(("30.00", "38.50", "54.90", "71.25"))
    return [joined.isoformat(), ordered.isoformat(), total, "refunded" in traits]
