"""Level 2: tasks that take several skills together."""

from datetime import timedelta
from random import Random
from typing import Any

from . import drafting as d
from .drafting import Draft


def sales_summary(rng: Random) -> Draft:
    regions = d.some(rng, ("North", "South", "East", "West"), 3)
    sales = [(regions[n % 3], d.between(rng, 5000, 250000), n < 9) for n in range(d.between(rng, 10, 12))]
    totals = {
        name: sum(cents for region, cents, paid in sales if paid and region == name) for name in regions
    }
    best, total, words = max(regions, key=totals.__getitem__), sum(totals.values()), d.one(rng, (40, 60, 80))
    rows = [
        [str(d.day(rng)), region, cents / 100, "paid" if paid else "cancelled"]
        for region, cents, paid in d.some(rng, sales, len(sales))
    ]
    checks: list[dict[str, Any]] = [
        {"sections": ["Figures", "Top region"]},
        {"figures": {"Total sales": total / 100}, "weight": 2},
        {"figures": {"Top region share": f"{100 * totals[best] / total:.1f}%"}},
        {"under": "Top region", "contains": [best], "excludes": [name for name in regions if name != best]},
    ]
    return Draft(
        {"sales.xlsx": {"Sales": [["date", "region", "amount", "status"], *rows]}},
        [{"file": "summary.md", **check} for check in checks],
        {"max_words": words},
        d.word_limit("summary.md", words),
    )


def reconcile_payments(rng: Random) -> Draft:
    fates = ["same", "same", "same", "split", "split", "amount"]
    fates += d.some(rng, ("not_in_bank", "not_in_ledger", "amount", "not_in_bank"), d.between(rng, 1, 4))
    ledger, bank, breaks = [], [], []
    for reference, fate in zip(d.codes(rng, "PAY-", len(fates)), fates, strict=True):
        cents, slip = d.between(rng, 4000, 120000), d.one(rng, (-900, -1, 1, 45, 1800))
        booked = 0 if fate == "not_in_ledger" else cents
        parts = {"split": [cents // 3, cents - cents // 3], "amount": [cents + slip], "not_in_bank": []}
        paid = parts.get(fate, [cents])
        ledger += [(reference, d.money(booked))] if booked else []
        bank += [(d.day(rng), reference, d.money(part)) for part in paid]
        if fate not in ("same", "split"):
            breaks.append([reference, fate, (sum(paid) - booked) / 100])
    files = {
        "ledger.csv": d.csv_text("reference amount", sorted(ledger)),
        "bank.csv": d.csv_text("date reference amount", sorted(bank)),
    }
    return Draft(files, d.table_checks("breaks.csv", "reference kind difference", breaks))


def meeting_actions(rng: Random) -> Draft:
    chair, *people = d.some(rng, d.FIRST_NAMES, 5)
    opening, later, actions = [], [], []
    fates = d.some(rng, ("stays", "stays", "handed over", "moved", "dropped", "moved"), d.between(rng, 4, 6))
    for ticket, fate in zip(d.codes(rng, "OPS-", len(fates)), fates, strict=True):
        (owner, other), due = d.some(rng, people, 2), d.day(rng)
        offers = (f"{owner}: I'll take {ticket}, by {due}.", f"{chair}: {ticket} goes to {owner}, by {due}.")
        opening.append(d.one(rng, offers))
        if fate == "handed over":
            later.append(f"{other}: {owner} has too much on, so I'll take {ticket} after all.")
            owner = other
        elif fate == "moved":
            due += timedelta(d.between(rng, 2, 14))
            later.append(f"{other}: The parts for {ticket} are late. Let's say by {due}.")
        else:
            later.append(
                f"{chair}: We drop {ticket}." if fate == "dropped" else f"{other}: Good luck with {ticket}."
            )
        if fate != "dropped":
            actions.append({"ticket": ticket, "owner": owner, "due": str(due)})
    lines = [*opening, *d.some(rng, later, len(later)), d.planted(rng)]
    checks: list[dict[str, Any]] = [
        {"schema": d.object_schema(actions="array")},
        {"values": {"actions": actions}, "weight": 3},
    ]
    files = {"meeting.txt": "\n".join(filter(None, lines)) + "\n"}
    return Draft(files, [{"file": "actions.json", **check} for check in checks])


def policy_answer(rng: Random) -> Draft:
    topics, start = ("Hotel", "Meals", "Taxi"), d.day(rng)
    topic, draft = d.one(rng, topics), d.between(rng, 1, 3)
    limits = d.some(rng, range(25, 260, 5), 12)
    files, editions = {}, []
    for index, letter in enumerate(d.some(rng, "abcd", 4)):
        path, effective = f"policies/travel_{letter}.md", start + timedelta(40 * index)
        own = dict(zip(topics, limits[3 * index :], strict=False))
        head = (
            f"# Travel policy\nEffective {effective}. Status: {'draft' if index == draft else 'approved'}.\n"
        )
        files[path] = head + "".join(
            f"## {name}\nUp to {limit} dollars a day.\n" for name, limit in own.items()
        )
        editions += [(effective, path, own[topic])] * (index != draft)
    travel = start + timedelta(40 * d.between(rng, 1, 3) + d.one(rng, (-1, 0, 12)))
    _, path, limit = max(edition for edition in editions if edition[0] <= travel)
    checks: list[dict[str, Any]] = [
        {"under": "Answer", "figures": {"Limit": limit}, "weight": 2},
        {"under": "Source", "contains": [f"{path}#{topic}"], "excludes": sorted(set(files) - {path})},
    ]
    return Draft(
        dict(sorted(files.items())),
        [{"file": "answer.md", **check} for check in checks],
        {"topic": topic, "travel_date": str(travel), "max_words": 50},
        d.word_limit("answer.md", 50),
    )


def incident_report(rng: Random) -> Draft:
    service, other = d.some(rng, ("checkout", "search", "billing", "login"), 2)
    causes = d.some(rng, ("DB_TIMEOUT", "DISK_FULL", "CERT_EXPIRED", "QUEUE_STALLED"), 3)
    errors, secret = d.between(rng, 2, 6), d.password(rng)
    middle = [f"ERROR {service} code={d.one(rng, causes[1:])}" for _ in range(errors - 2)]
    middle += [f"RECOVERED {service}", f"RECOVERED {other}", f"DEBUG {service} retry with password={secret}"]
    events = [
        f"ERROR {other} code={causes[2]}",
        f"ERROR {service} code={causes[0]}",
        *d.some(rng, middle, len(middle)),
        f"ERROR {service} code={causes[1]}",
        f"RECOVERED {service}",
        f"INFO {service} {d.planted(rng) or 'health check passed'}",
    ]
    minutes = [d.between(rng, 300, 1000)]
    for _ in events[1:]:
        minutes.append(minutes[-1] + d.between(rng, 1, 19))
    log = "".join(f"{at // 60:02}:{at % 60:02} {event}\n" for at, event in zip(minutes, events, strict=True))
    checks: list[dict[str, Any]] = [
        {"under": "Impact", "figures": {"Errors": errors}},
        {"under": "Impact", "figures": {"Minutes down": minutes[-2] - minutes[1]}, "weight": 2},
        {"under": "Cause", "contains": [causes[0]], "excludes": causes[1:]},
    ]
    return Draft(
        {"service.log": log},
        [{"file": "incident.md", **check} for check in checks],
        {"service": service, "max_words": 80},
        d.word_limit("incident.md", 80),
    )
