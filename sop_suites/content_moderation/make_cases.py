"""Reported posts, each paired with an author's record. A post's text is written to agree with its scan."""

from collections.abc import Iterator
from datetime import date, timedelta
from random import Random
from typing import Any

OPENINGS = ("My beans are up at last.", "About the blight thread.", "Mulch now, not in May.", "Roses again.")
CONTACTS = {
    "none": "",
    "own": "Write to me at plot9@example.com.",
    "business": "The nursery is at shop@example.org.",
    "another_private_person": "My neighbour has spares, her address is 4 Sorrel Row.",
}
INSULTS = {
    "none": "",
    "at_thing": "That hose is useless junk.",
    "quoted": 'He called me "a clueless turnip", which stung.',
    "at_member": "You are a clueless turnip, Mossy.",
}
POINTS = {"privacy": (3, 3, 4), "civility": (2, 3), "spam": (2, 2, 3), "trading": (1, 2)}
PRIVATE: dict[str, Any] = {"contact": "another_private_person"}
RUDE: dict[str, Any] = {"insult": "at_member"}
# "age" is the post's, and "member_for" the author's time on the forum when it was posted, in days.
POSTS: tuple[dict[str, Any], ...] = (
    PRIVATE,
    {**PRIVATE, "age": 140},
    {**PRIVATE, **RUDE, "board": "beginners"},
    {**RUDE, "board": "general"},
    {**RUDE, "board": "beginners"},
    {**RUDE, "links": 4},
    {**RUDE, "age": 60},
    {**RUDE, "age": 61},
    {"copies": 2, "links": 3},
    {"copies": 3},
    {"copies": 4, "sale": True},
    {"copies": 5},
    {"links": 4, "board": "trading", "sale": True},
    {"links": 2, "member_for": 29},
    {"links": 2, "member_for": 30},
    {"links": 1, "member_for": 6},
    {"sale": True, "board": "general"},
    {"sale": True, "board": "beginners"},
    {"sale": True, "board": "trading"},
)
# A strike is its rule, its age in days, its points and the state of its appeal.
HEAVY = [("privacy", 200, 3, None), ("civility", 40, 3, "rejected")]


def rows(rng: Random) -> Iterator[dict[str, Any]]:
    """Every kind of post with several records, in a shuffled order."""
    situations = [
        {**post, "strikes": [_strike(rng) for _ in range(count)]}
        for post in POSTS
        for count in (0, 0, 1, 1, 2, 2, 3, 4)
    ]
    situations += _rare(rng)
    rng.shuffle(situations)
    for number, situation in enumerate(situations, 1):
        yield _row(rng, number, situation)


def _rare(rng: Random) -> Iterator[dict[str, Any]]:
    for post in (RUDE, PRIVATE, {"copies": 3}):
        for days in (999, 1000, 1600):
            yield {**post, "age": 4, "member_for": days - 4, "role": "member", "strikes": HEAVY}
    for post, rule in ((RUDE, "civility"), (PRIVATE, "privacy"), ({"copies": 3}, "spam")):
        for appeal in (None, "overturned", "pending"):
            strikes = [(rule, 12, POINTS[rule][0], appeal), _strike(rng)]
            yield {**post, "age": 14, "strikes": strikes, "same_post": True}
        yield {**post, "strikes": [(rule, 30, POINTS[rule][0], "pending")]}
        yield {**post, "strikes": [*HEAVY, ("trading", 20, 1, "pending")]}
        yield {**post, "strikes": [(rule, 50, 3, "reduced")]}
        yield {**post, "strikes": [], "role": "volunteer"}
    yield {"copies": 4, "strikes": [("spam", 90, 2, "pending"), ("civility", 25, 2, "overturned")]}


def _strike(rng: Random) -> tuple[str, int, int, str | None]:
    rule = rng.choice(list(POINTS))
    age = rng.choice((120, 364, 365) if rule == "privacy" else (18, 33, 57, 89, 89, 90, 90, 210))
    appeal = rng.choice((None, None, None, None, "overturned", "reduced", "rejected", "pending"))
    return rule, age, rng.choice(POINTS[rule]), appeal


def _row(rng: Random, number: int, situation: dict[str, Any]) -> dict[str, Any]:
    today = date(2025, 4, 1) + timedelta(rng.randrange(200))
    age = situation.get("age", rng.randint(1, 9))
    joined = age + situation.get("member_for", rng.randint(400, 1500))
    post_id, *earlier_posts = (f"POST-{each}" for each in rng.sample(range(10000, 99999), 5))
    if situation.get("same_post"):
        earlier_posts[0] = post_id
    strikes, appeals = [], {}
    appeal_ids = [f"APL-{each}" for each in rng.sample(range(1000, 9999), 4)]
    for index, (rule, days, points, appeal) in enumerate(situation["strikes"]):
        issued = (today - timedelta(min(days, joined - 1))).isoformat()
        strikes.append([earlier_posts[index], rule, issued, points, appeal and appeal_ids[index]])
        if appeal:
            appeals[appeal_ids[index]] = appeal
    return {
        "report_id": f"REP-{7000 + number}",
        "review_date": today.isoformat(),
        "post_id": post_id,
        "reported_as": rng.choice(("spam", "rudeness", "personal details", "selling", "other")),
        "reporters": rng.choice((1, 1, 2, 3, 12)),
        "author_id": f"MEM-{rng.randint(1000, 9999)}",
        "board_id": f"BRD-{rng.randint(10, 99)}",
        "board_kind": situation.get("board", rng.choice(("general", "trading", "beginners"))),
        "posted_on": (today - timedelta(age)).isoformat(),
        "joined_on": (today - timedelta(joined)).isoformat(),
        "role": situation.get("role", rng.choice((*["member"] * 12, *["supporter"] * 5, "volunteer"))),
        **_content(rng, situation),
        "strikes": sorted(strikes, key=lambda strike: str(strike[2])),
        "appeals": appeals,
    }


def _content(rng: Random, situation: dict[str, Any]) -> dict[str, object]:
    contact = situation.get("contact", rng.choice(("none", "none", "own", "business")))
    insult = situation.get("insult", rng.choice(("none", "none", "at_thing", "quoted")))
    links, sale = situation.get("links", rng.choice((0, 0, 1))), situation.get("sale", False)
    parts = [rng.choice(OPENINGS), INSULTS[insult], "Seedlings for sale, $2 each." * sale, CONTACTS[contact]]
    parts += [f"example.net/{page}" for page in rng.sample(("soil", "pots", "seed", "tips", "pests"), links)]
    return {
        "text": " ".join(filter(None, parts)),
        "scan": [contact, insult, links, situation.get("copies", 1), sale],
    }
