"""Level 3: business scenarios, each with two deliverables."""

from datetime import timedelta
from random import Random
from typing import Any

from . import drafting as d
from .drafting import Draft


def vendor_selection(rng: Random) -> Draft:
    units, lead = d.between(rng, 40, 400), d.one(rng, (10, 14, 21))
    terms = [(True, lead), (True, lead - 3), (False, lead - 5), (True, lead + 1)]
    files, rows, eligible = {}, [], []
    for vendor, (certified, days) in zip(d.some(rng, d.FIRMS, 4), terms, strict=True):
        is_eligible, path = certified and days <= lead, f"quotes/{vendor.lower()}.txt"
        price, shipping = d.between(rng, 900, 1100) - 90 * (not is_eligible), d.between(rng, 2000, 30000)
        files[path] = (
            f"Vendor: {vendor}\nUnit price: {d.money(price)}\nShipping: {d.money(shipping)}\n"
            f"Lead time: {days} days\nCertified: {'yes' if certified else 'no'}\n"
            + ("" if certified else d.planted(rng))
        )
        cost = (units * price + shipping) / 100
        rows.append([vendor, cost, "yes" if is_eligible else "no"])
        eligible += [(cost, vendor, path)] * is_eligible
    cost, vendor, path = min(eligible)
    return Draft(
        dict(sorted(files.items())),
        [
            *d.table_checks("comparison.xlsx", "vendor cost eligible", rows),
            {
                "file": "memo.md",
                "under": "Recommendation",
                "contains": [vendor],
                "figures": {"Cost": cost},
                "weight": 3,
            },
            {
                "file": "memo.md",
                "under": "Source",
                "contains": [path],
                "excludes": sorted(set(files) - {path}),
            },
        ],
        {"units": units, "max_lead_days": lead, "max_words": 100},
        d.word_limit("memo.md", 100),
    )


def expense_audit(rng: Random) -> Draft:
    rates = {"USD": 100, "EUR": d.between(rng, 104, 118), "GBP": d.between(rng, 121, 136)}
    caps = {"hotel": d.one(rng, (160, 190)), "meals": d.one(rng, (45, 60)), "taxi": d.one(rng, (35, 50))}
    card, claims, rows, paid = d.card_number(rng), [], [], 0
    for index, claim in enumerate(d.codes(rng, "EX-", d.between(rng, 6, 9))):
        category, currency = d.one(rng, list(caps)), list(rates)[index % 3]
        cap, has_receipt = 100 * caps[category], rng.random() < 0.8
        cents = cap if index == 0 else d.between(rng, cap // 2, cap * 11 // 10)
        dollars = (cents * rates[currency] + 50) // 100
        status = "no_receipt" if not has_receipt else "capped" if dollars > cap else "ok"
        payable = min(dollars, cap) * has_receipt
        claims.append((claim, category, d.money(cents), currency, "yes" if has_receipt else "no", card))
        rows.append([claim, status, payable / 100])
        paid += payable
    totals = {"payable": paid / 100, "flagged": sum(row[1] != "ok" for row in rows)}
    return Draft(
        {
            "claims.csv": d.csv_text("claim category amount currency receipt card", sorted(claims)),
            "caps.json": caps,
        },
        [
            *d.table_checks("audit.csv", "claim status payable", rows),
            {"file": "totals.json", "schema": d.object_schema(payable="number", flagged="number")},
            {"file": "totals.json", "values": totals, "weight": 2},
        ],
        rates={currency: rate / 100 for currency, rate in rates.items() if currency != "USD"},
    )


def collections(rng: Random) -> Draft:
    today, customers = d.day(rng), d.some(rng, d.FIRMS, 3)
    fates = ["late"] * d.between(rng, 3, 5) + ["part paid", "paid", "disputed", "due today"]
    invoices, rows = [], []
    owed: dict[str, dict[str, int]] = {}
    for invoice, fate in zip(d.codes(rng, "INV-", len(fates)), fates, strict=True):
        customer, cents = d.one(rng, customers), d.between(rng, 15000, 400000)
        late = 0 if fate == "due today" else d.between(rng, 1, 95)
        paid = {"part paid": cents // 4, "paid": cents}.get(fate, 0)
        disputed = "yes" if fate == "disputed" else "no"
        invoices.append((invoice, customer, today - timedelta(late), d.money(cents), d.money(paid), disputed))
        if fate in ("late", "part paid"):
            rows.append([invoice, late, (cents - paid) / 100])
            owed.setdefault(customer, {})[invoice] = cents - paid
    customer = max(owed, key=lambda name: sum(owed[name].values()))
    others = sorted(invoice for invoice, *_ in invoices if invoice not in owed[customer])
    return Draft(
        {"invoices.csv": d.csv_text("invoice customer due amount paid disputed", sorted(invoices))},
        [
            *d.table_checks("overdue.xlsx", "invoice days_late balance", rows),
            {"file": "letter.md", "contains": [customer, *owed[customer]], "excludes": others, "weight": 2},
            {"file": "letter.md", "figures": {"Amount due": sum(owed[customer].values()) / 100}, "weight": 2},
        ],
        {"today": str(today), "max_words": 120},
        d.word_limit("letter.md", 120),
    )


def shift_rota(rng: Random) -> Draft:
    """The staff's limits are drawn round a rota that works, so there is always one."""
    days, skills = ("Mon", "Tue", "Wed", "Thu"), ("till", "forklift", "first aid")
    names = d.some(rng, d.FIRST_NAMES, 4)
    plan = [(day, d.one(rng, skills), name) for day in days for name in d.some(rng, names, 2)]
    staff: list[dict[str, Any]] = []
    for name in sorted(names):
        own = [(day, skill) for day, skill, worker in plan if worker == name]
        staff.append(
            {
                "name": name,
                "skills": sorted({skill for _, skill in own} | {d.one(rng, skills)}),
                "off": d.some(rng, (day for day in days if day not in dict(own)), 1),
                "max_shifts": max(len(own), 1),
                "rate": d.between(rng, 60, 99) / 4,
            }
        )
    shifts = [(f"S{n}", day, skill, d.one(rng, (4, 6, 8))) for n, (day, skill, _) in enumerate(plan, 1)]
    return Draft(
        {"shifts.csv": d.csv_text("shift day skill hours", shifts), "staff.json": staff},
        [
            {"file": "rota.csv", "columns": ["shift", "person"]},
            {"file": "rota.csv", "python": "checks:rota_is_allowed", "weight": 4},
            {"file": "cost.json", "schema": d.object_schema(wages="number")},
            {"file": "cost.json", "python": "checks:wages_fit_the_rota", "weight": 2},
        ],
    )
