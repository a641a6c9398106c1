"""How often the baseline gate fails with no change, and how often it finds a real drop.

The noise is an assumption, not a measurement of any model: of 300 cases, 85% miss 2% of the time,
10% miss 30% of the time and 5% miss 90% of the time. A drop lowers every case's chance in proportion.
"""

import argparse
import random
import sys

from pytest_sopbench.comparison import compare
from pytest_sopbench.results import CaseResult, Run

CHANCES = [0.98] * 255 + [0.7] * 30 + [0.1] * 15
RATE = sum(CHANCES) / len(CHANCES)


def outcomes(side: str) -> list[list[CaseResult]]:
    """Each case as a miss and as a pass."""
    return [
        [
            CaseResult("suite", "model", "agent", None, f"{case:03}", 0, status, replies_digest=side)
            for status in ("wrong", "passed")
        ]
        for case in range(len(CHANCES))
    ]


def draw(cases: list[list[CaseResult]], drop: float, dice: random.Random) -> Run:
    kept = 1 - drop / RATE
    return Run(
        tuple(case[dice.random() < chance * kept] for case, chance in zip(cases, CHANCES, strict=True))
    )


def share_regressed(drop: float, runs: int, seed: int) -> float:
    dice, old, new = random.Random(seed), outcomes("old"), outcomes("new")
    verdicts = [compare(draw(old, 0, dice), draw(new, drop, dice))[0].verdict for _ in range(runs)]
    return verdicts.count("regressed") / runs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="pairs of runs for each drop")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    shares = {points: share_regressed(points / 100, args.runs, args.seed) for points in (0, 5, 10)}
    for points, share in shares.items():
        print(f"drop of {points:2} points: regressed in {share:6.1%} of {args.runs} comparisons")
    return 0 if shares[0] <= 0.05 and shares[10] >= 0.95 else 1


if __name__ == "__main__":
    sys.exit(main())
