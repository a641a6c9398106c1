"""The figures on one line of a table."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

from pytest_sopbench.core.messages import NO_USAGE, Usage
from pytest_sopbench.core.results import UNJUDGED, CaseResult
from pytest_sopbench.gates.stats import Interval, Tally, rate_interval

_case_of = attrgetter("case", "suite", "model", "agent", "variant")


@dataclass(frozen=True)
class Summary:
    """Counts are of trials, apart from ``cases``. A rate with nothing to divide by is ``None``."""

    passed: int
    wrong: int
    incomplete: int
    stale: int
    error: int
    judged: int
    cases: int
    ecr: float | None
    ctsr: float | None
    tsr: float | None
    tsr_interval: Interval | None
    floor: float
    """What the best constant answer in each suite would score."""
    score: float | None
    usage: Usage
    user_usage: Usage
    trials: int
    """The most trials that any one case has."""
    pass_k: Mapping[int, float]
    """With repeats, the chance that k trials of a case all pass."""
    flaky: tuple[str, ...]
    """The cases that both passed and missed."""
    judge_usage: Usage

    @property
    def caveat(self) -> str:
        """What must stand beside these rates if they leave out most of the trials."""
        unjudged = self.stale + self.error
        if 0 < self.judged < unjudged:
            return f"only {self.judged:,} of {self.judged + unjudged:,} judged"
        return ""

    def qualify(self, text: str) -> str:
        """A rate, or the name beside it, with the caveat if there is one."""
        return f"{text} ({self.caveat})" if self.caveat else text


def summarize(results: Sequence[CaseResult]) -> Summary:
    """Sum up any results: one row, one tag's share of it, or several suites."""
    counts = Counter(result.status for result in results)
    judged = [result for result in results if result.status not in UNJUDGED]
    finished = counts["passed"] + counts["wrong"]
    attempts = Counter(map(_case_of, results))
    passes = Counter(_case_of(result) for result in judged if result.status == "passed")
    tallies = {case: (passes[case], size) for case, size in Counter(map(_case_of, judged)).items()}
    return Summary(
        passed=counts["passed"],
        wrong=counts["wrong"],
        incomplete=counts["incomplete"],
        stale=counts["stale"],
        error=counts["error"],
        judged=len(judged),
        cases=len(attempts),
        ecr=_share(finished, len(judged)),
        ctsr=_share(counts["passed"], finished),
        tsr=_share(counts["passed"], len(judged)),
        tsr_interval=rate_interval(list(tallies.values())) if judged else None,
        floor=_floor(judged),
        score=_share(math.fsum(result.score for result in judged), len(judged)),
        usage=total_usage([result.usage for result in results]),
        user_usage=total_usage([result.user_usage for result in results]),
        trials=max(attempts.values(), default=0),
        pass_k=pass_k(tallies.values()),
        flaky=tuple(case[0] for case, (passed, size) in tallies.items() if 0 < passed < size),
        judge_usage=total_usage([result.judge_usage for result in results]),
    )


def pass_k(tallies: Iterable[Tally]) -> dict[int, float]:
    """The unbiased pass^k for each k, over the cases that have k trials. Empty without repeats."""
    alike = Counter(tallies)
    most = max((size for _, size in alike), default=0)
    return {k: _all_pass(alike, k) for k in range(1, most + 1)} if most > 1 else {}


def _all_pass(alike: Mapping[Tally, int], k: int) -> float:
    usable = [(passes, size, cases) for (passes, size), cases in alike.items() if size >= k]
    chances = (cases * math.comb(passes, k) / math.comb(size, k) for passes, size, cases in usable)
    return math.fsum(chances) / sum(cases for _, _, cases in usable)


def _share(part: float, whole: int) -> float | None:
    return part / whole if whole else None


def best_constant(constants: Iterable[str | None]) -> tuple[str | None, int]:
    """The constant answer that passes the most cases, and their number. ``None`` is a case that has none."""
    counts = Counter(constant for constant in constants if constant is not None)
    return counts.most_common(1)[0] if counts else (None, 0)


def _floor(judged: Sequence[CaseResult]) -> float:
    by_suite: defaultdict[str, list[str | None]] = defaultdict(list)
    for result in judged:
        by_suite[result.suite].append(result.constant)
    passes = sum(best_constant(constants)[1] for constants in by_suite.values())
    return _share(passes, len(judged)) or 0.0


def total_usage(usages: Sequence[Usage]) -> Usage:
    """The sum. Adding the frozen values one by one would take most of a summary's time."""
    usages = [usage for usage in usages if usage is not NO_USAGE]
    costs = [usage.cost for usage in usages if usage.cost is not None]
    return Usage(
        calls=sum(usage.calls for usage in usages),
        input_tokens=sum(usage.input_tokens for usage in usages),
        cached_tokens=sum(usage.cached_tokens for usage in usages),
        output_tokens=sum(usage.output_tokens for usage in usages),
        cost=math.fsum(costs) if len(costs) == len(usages) else None,
        seconds=math.fsum(usage.seconds for usage in usages),
    )
