"""Emails put together from sentences, with misleading cues in quoted lines and signatures."""

from collections.abc import Iterator
from random import Random
from typing import Any

SENTENCES = {
    "security": (
        "Two of us got what looks like a phishing message with your logo on it.",
        "There's an UNAUTHORISED export in last night's audit log.",
        "I think someone else logged in as me on Sunday.",
        "Who added this admin? As far as I can tell it was unauthorised.",
    ),
    "retention": (
        "After some discussion we have decided to cancel.",
        "Please close our account at the end of the month.",
        "Heads up: we're not renewing unless things improve.",
        "How much notice do you need if we cancel?",
    ),
    "billing": (
        "Invoice {invoice} shows the wrong company name.",
        "We were charged twice, see {invoice}.",
        "Could you refund {invoice}? It was paid by mistake.",
        "Our finance team is querying the invoice numbered {invoice}.",
        "why was my card charged again this week",
    ),
    "technical": (
        "Saving a page gives error 502.",
        "Is there an outage? Nothing loads.",
        "Half the office cannot log in since this morning.",
        "The editor crashes whenever I paste a table.",
        "Sync stops at 90% and just says ERROR.",
    ),
    "sales": (
        "Could you send a quote for forty users?",
        "Do you have special pricing for schools?",
        "We're hiring and will need more seats by summer.",
    ),
    "general": (
        "Where can I find the slides from your webinar?",
        "I spotted a few spelling errors in the user guide.",
        "Was Thursday's workshop cancelled?",
        "You quoted our director on your blog, and she'd like a copy.",
        "Frankly the new icons are dreadful and I am furious.",
    ),
}
TOPICS = ("security", *["retention", "sales", "general"] * 2, *["billing", "technical"] * 4)
SUBJECTS = ("Question", "Hello from {firm}", "Can you help?", "(no subject)", "Re: your message", "Quick one")
PLEAS = ("This is urgent.", "Please reply ASAP!", "Not urgent, by the way.", "We need this urgently.")
MENTIONS = ("This follows on from {ticket}.", "Any news on {ticket}?", "(ref {ticket})")
FOOTERS = ("Ask us for a quote today", "Report phishing to our IT desk", "Received in error? Delete it.")
NAMES = ("Ines", "Tobias", "Mirela", "Kwame", "Sunniva", "Ravi", "Odile", "Hamish", "Yuna", "Bastian")
FIRMS = ("Pellwick", "Brambleworks", "Oxlade", "Fernhollow", "Tidemark", "Norrowby")
TIMES = ("06:40", "08:00", "09:00", "10:15", "11:50", "13:00", "14:00", "15:25", "16:30", "17:00", "23:20")


def rows(rng: Random) -> Iterator[dict[str, Any]]:
    """Emails from customers and strangers, received in May 2025."""
    for number in range(1, 187):
        name, firm = rng.choice(NAMES), rng.choice(FIRMS)
        account = _account(rng) if rng.random() < 0.87 else None
        ticket, invoice = _ticket(rng, account), f"INV-{rng.randint(10000, 99999)}"
        subject, body = _email(rng, name)
        words = {"firm": firm, "ticket": ticket["id"], "invoice": invoice}
        amount = rng.choice(("84.00", "999.99", "999.99", "1000.00", "1000.00", "4310.50"))
        yield {
            "email_id": f"EM-{number:04}",
            "sender": f"{name}@{firm}.example.com".lower(),
            "received_at": f"2025-05-{rng.randint(1, 27):02} {rng.choice(TIMES)}",
            "subject": subject.format(**words),
            "body": body.format(**words),
            "account": account,
            "ticket": ticket if "{ticket}" in subject + body else None,
            "invoice": {"id": invoice, "amount": amount} if rng.random() < 0.85 else None,
            "service": rng.choice(("normal", "normal", "degraded", "down")),
        }


def _account(rng: Random) -> dict[str, str]:
    return {
        "id": f"ACC-{rng.randint(1000, 4999)}",
        "plan": rng.choice(("free", "free", "team", "team", "team", "enterprise", "enterprise")),
        "region": rng.choice(("north-1", "south-2", "west-3")),
        "desk": rng.choice(("harbour", "uplands", "lakeside")),
    }


def _ticket(rng: Random, account: dict[str, str] | None) -> dict[str, object]:
    return {
        "id": f"TCK-{rng.randint(1000, 9999)}",
        "account_id": account["id"] if account and rng.random() < 0.85 else f"ACC-{rng.randint(5000, 9999)}",
        "status": rng.choice(("open", "open", "open", "closed")),
        "queue": rng.choice(("billing", "technical", "sales", "retention")),
        "times_reopened": rng.choice((0, 1, 1, 2, 2, 3)),
    }


def _email(rng: Random, name: str) -> tuple[str, str]:
    topics = dict.fromkeys(rng.choice(TOPICS) for _ in range(rng.choice((1, 1, 2))))
    said = [rng.choice(SENTENCES[topic]) for topic in topics]
    subject = said.pop().rstrip(".") if rng.random() < 0.2 else rng.choice(SUBJECTS)
    said += [rng.choice(extra) for extra in (MENTIONS, PLEAS) if rng.random() < 0.3]
    lines = [
        rng.choice(("Hi,", "Dear support team,", "Morning all", "hey")),
        rng.choice((" ", "\n")).join(said or ["See the subject line."]),
        rng.choice((f"Thanks, {name}", f"Kind regards,\n{name}", name)),
    ]
    if rng.random() < 0.35:
        earlier = rng.choice((*SENTENCES[rng.choice(TOPICS)], MENTIONS[0], PLEAS[0]))
        lines.insert(rng.choice((1, 3)), f"> {earlier}")
    if rng.random() < 0.35:
        lines.append(f"--\n{{firm}} Ltd\n{rng.choice(FOOTERS)}")
    return subject, "\n\n".join(lines)
