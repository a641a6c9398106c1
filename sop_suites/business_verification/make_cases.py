"""Applicants. Most findings concern one person, ``Px``, whose interest lies near 25% through a chain."""

from collections.abc import Iterator
from datetime import date, timedelta
from random import Random
from typing import Any

# The first letter of a holder is its kind. Ca is the applicant, and Pm its managing official.
CHARTS: tuple[dict[str, dict[str, int]], ...] = (
    {"Ca": {"Cb": 50, "Py": 50}, "Cb": {"Px": 50, "La": 50}},
    {"Ca": {"Cb": 49, "Py": 51}, "Cb": {"Px": 51, "La": 49}},
    {"Ca": {"Px": 7, "Cb": 60, "Py": 33}, "Cb": {"Px": 30, "Py": 70}},
    {"Ca": {"Px": 6, "Cb": 62, "Py": 32}, "Cb": {"Px": 30, "Py": 70}},
    {"Ca": {"Cb": 80, "Py": 20}, "Cb": {"Cc": 65, "La": 35}, "Cc": {"Px": 50, "Py": 50}},
    {"Ca": {"Cb": 70, "La": 30}, "Cb": {"Cc": 60, "Py": 40}, "Cc": {"Px": 55, "Py": 45}},
    {"Ca": {"Cb": 40, "Cc": 60}, "Cb": {"Px": 35, "Py": 65}, "Cc": {"Px": 20, "La": 80}},
    {"Ca": {"Cb": 40, "Px": 60}, "Cb": {"Ua": 25, "Py": 75}},
)
WIDELY_HELD = {"Ca": {"La": 55, "Cb": 45}, "Cb": {"Px": 52, "Py": 48}}
OPAQUE = (
    {"Ca": {"Cb": 35, "Px": 65}, "Cb": {"Ua": 30, "Py": 70}},
    {"Ca": {"Ua": 6, "Cb": 50, "Px": 44}, "Cb": {"Ub": 9, "Py": 91}},
)
# Numbers are days before the review, except an alert's: its score, and the gap between the years of birth.
FINDINGS: tuple[dict[str, Any], ...] = (
    *({"status": None, "certificate": days} for days in (12, 90, 91, None)),
    {"status": None, "certificate": 40, "office": None},
    *({"status": status, "certificate": 20} for status in ("dissolved", "suspended")),
    {"misnamed": True},
    {"activity": "prohibited"},
    *({"chart": chart} for chart in OPAQUE),
    *({"alert": alert} for alert in ((85, 0), (84, 0), (97, 3), (91, None), (99, 0))),
    *({"identity": days} for days in (-30, -29, 14, None)),
    *({"address": days} for days in (90, 91, None)),
    *(
        {"activity": "regulated", "licence": each}
        for each in ((0, None), (1, None), (60, 60), (61, 75), (20, 19), None)
    ),
    *({"office": days} for days in (None, 365, 366)),
    *({"country": "Corvessa", "volume": volume} for volume in (250_000, 250_001)),
    {"country": "Eskarn"},
    *({"closure": each} for each in ((1095, "misconduct"), (1096, "misconduct"), (200, "inactivity"))),
    {"closure": (400, "misconduct"), "form": "public_body", "country": "Eskarn"},
    {"form": "public_body", "chart": OPAQUE[0], "identity": None},
    {"chart": WIDELY_HELD, "subject": "Pm", "alert": (93, 0)},
    {"chart": WIDELY_HELD, "subject": "Pm", "identity": -10},
    {"subject": "Pm", "alert": (88, None)},
)
ACTIVITIES = {
    "prohibited": ("binary_options", "shell_banking", "weapons_brokerage"),
    "regulated": ("money_transfer", "gaming", "pharmacy"),
    "ordinary": ("software", "freight", "catering", "printing"),
}
STEMS = ("Varn", "Osk", "Thrum", "Pell", "Idd", "Wex", "Harl", "Brom")
ENDINGS = ("ovale", "ismere", "uvane", "ebrook", "aquist")


def rows(rng: Random) -> Iterator[dict[str, Any]]:
    plans = list(FINDINGS * 4)
    rng.shuffle(plans)
    for number, plan in enumerate(plans):
        # A second finding on some cases tests which paragraph comes first.
        second = rng.choice(FINDINGS) if rng.random() < 0.2 else {}
        yield {"application_id": f"AP-{2600 + number}", **_applicant(rng, second | plan)}


def _applicant(rng: Random, plan: dict[str, Any]) -> dict[str, Any]:
    review = date(2025, 2, 1) + timedelta(rng.randint(0, 300))

    def before(days: int | None) -> str | None:
        return None if days is None else str(review - timedelta(days))

    chart = plan.get("chart", rng.choice(CHARTS))
    roles = ("Ca", "Cb", "Cc", "La", "Ua", "Ub", "Px", "Py", "Pm")
    numbers = list(range(10, 100))
    rng.shuffle(numbers)
    ids = {role: f"{role[0]}{number}" for role, number in zip(roles, numbers, strict=False)}
    people = {ids[role]: (rng.randint(1950, 1995), before(-rng.randint(90, 2000))) for role in roles[-3:]}
    subject = ids[plan.get("subject", "Px")]
    born = people[subject][0]
    if "identity" in plan:
        people[subject] = (born, before(plan["identity"]))
    score, gap = plan.get("alert", (0, 0))
    name = f"{rng.choice(STEMS)}{rng.choice(ENDINGS)} {rng.choice(('Trade', 'Service', 'Venture'))}"
    registered = name + ("s Limited" if "misnamed" in plan else " Limited")
    activities = [rng.choice(ACTIVITIES[kind]) for kind in ("ordinary", plan.get("activity")) if kind]
    papers: dict[str, Any] = {}
    if address := before(plan.get("address", rng.randint(2, 85))):
        papers["proof_of_address"] = {"issued_on": address}
    if plan.get("certificate"):
        papers["good_standing"] = {"issued_on": before(plan["certificate"]), "name": registered}
    if plan.get("licence"):
        papers["licence"] = dict(
            zip(("expires_on", "renewal_filed_on"), map(before, plan["licence"]), strict=True)
        )
    return {
        "legal_name": rng.choice((f"{name} Limited", f"{name} Ltd", f"{name.upper()}, LTD.")),
        "registration_number": f"RN{rng.randint(100000, 999999)}",
        "review_date": str(review),
        "status": plan.get("status", "active"),
        "registered_name": registered,
        "file": [
            plan.get("form", "private_company"),
            activities,
            plan.get("country", rng.choice(("Aldoria", "Brevany", "Brevany", "Drumark"))),
            plan.get("volume", rng.randint(2, 45) * 10_000),
            ids["Pm"],
        ],
        "registers": {
            ids[firm]: {ids[each]: share for each, share in held.items()} for firm, held in chart.items()
        },
        "people": people,
        "alerts": {subject: {"score": score, "listed_birth_year": None if gap is None else born + gap}}
        if score
        else {},
        "offices": {subject: {"left_on": before(plan["office"])}} if "office" in plan else {},
        "papers": papers,
        "closures": [[before(plan["closure"][0]), plan["closure"][1]]] if "closure" in plan else [],
    }
