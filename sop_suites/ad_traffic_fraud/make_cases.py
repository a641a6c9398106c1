"""Alerts whose ratios fall on a threshold, one count past it, or well inside a band."""

from collections.abc import Iterator
from datetime import date, timedelta
from random import Random
from typing import Any

STRIKES: tuple[dict[int, str], ...] = (
    *({} for _ in range(7)),
    {180: "upheld"},
    {181: "upheld"},
    {40: "overturned"},
    {25: "upheld", 90: "overturned"},
    {30: "upheld", 75: "upheld", 150: "upheld"},
)
GAPS = (
    ("conversions",),
    ("unique_devices",),
    ("data_centre_impressions",),
    ("data_centre_impressions", "unique_devices"),
    ("clicks_within_one_second",),
    ("measured_impressions", "viewable_impressions"),
)
SMALL = ((4999, 400), (5000, 199), (5000, 200), (1200, 1200), (1200, 1201), (3000, 4100), (2600, 90))


def rows(rng: Random) -> Iterator[dict[str, Any]]:
    sizes: list[tuple[int, int] | None] = [*SMALL * 2, *[None] * 170]
    rng.shuffle(sizes)
    for number, size in enumerate(sizes):
        week = date(2025, 1, 5) + timedelta(weeks=rng.randint(0, 48))
        ad_format = rng.choice(("display", "video"))
        counts: dict[str, int | None] = dict(_counts(rng, ad_format, size))
        for _ in range(rng.choice((0, 0, 0, 0, 1, 1, 2))):
            counts |= dict.fromkeys(rng.choice(GAPS))
        yield {
            "alert_id": f"IVT-{3300 + number}",
            "placement_id": f"PL-{rng.randint(10000, 99999)}",
            "week_ending": str(week),
            "payout_due": rng.choice(
                (10_000, 10_001, rng.randint(10_500, 30_000), rng.randint(300, 9000), rng.randint(300, 9000))
            ),
            "publisher_id": f"PUB-{rng.randint(100, 999)}",
            "format": ad_format,
            "audience": "corporate" if rng.random() < 0.2 else "general",
            "contract": rng.choice(("managed", "self_serve", "self_serve")),
            "audit": rng.choice(("passed", "none", "none")),
            "strikes": " ".join(
                f"{week - timedelta(days)}={status}" for days, status in rng.choice(STRIKES).items()
            ),
            **counts,
        }


def _counts(rng: Random, ad_format: str, size: tuple[int, int] | None) -> dict[str, int]:
    dirt = rng.choice((0.08, 0.25, 0.45, 0.8))

    def share(whole: int, low: int, high: int) -> int:
        """A count near the given percentages of the whole, and past the lower one if the traffic is dirty."""
        first, second = whole * low // 100, whole * high // 100
        if rng.random() < dirt:
            return rng.choice((first + 1, (first + second) // 2, second, second + 1, second * 11 // 10))
        return rng.choice((first, rng.randint(first // 2, first), rng.randint(first // 2, first)))

    shown = rng.randint(2, 30) * 10_000
    shown, clicks = size or (shown, share(shown, *((2, 5) if ad_format == "display" else (4, 8))))
    measured = rng.choice((shown // 2 - 1, shown // 2, *[shown * rng.randint(7, 9) // 10] * 10))
    devices = (
        (shown // 20 - 1, shown // 50, shown // 50 - 1) if rng.random() < dirt else (shown // 20, shown // 6)
    )
    enough = -(-clicks // 200)
    return {
        "impressions": shown,
        "clicks": clicks,
        "conversions": rng.choice((0, enough - 1) if rng.random() < dirt else (enough, enough * 4)),
        "data_centre_impressions": share(shown, 10, 30),
        "unique_devices": rng.choice(devices),
        "clicks_within_one_second": share(clicks, 15, 40),
        "measured_impressions": measured,
        "viewable_impressions": measured - share(measured, 60, 80),
    }
