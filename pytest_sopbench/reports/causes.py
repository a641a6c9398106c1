"""Results that share a cause, told once."""

from collections.abc import Iterable, Iterator, Sequence

from pytest_sopbench.core.formatting import listed
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.reports.blocks import Block, Line, Preformatted, Tone

Cause = tuple[str, list[CaseResult]]
CAUSES_SHOWN = 5


def by_cause(pairs: Iterable[tuple[str, CaseResult]]) -> list[Cause]:
    """Each cause with its results, the commonest first."""
    causes: dict[str, list[CaseResult]] = {}
    for cause, result in pairs:
        causes.setdefault(cause, []).append(result)
    return sorted(causes.items(), key=lambda item: (-len(item[1]), item[0]))


def told(lead: str, cause: str, results: Sequence[CaseResult], tone: Tone) -> Iterator[Block]:
    """The cause behind a lead such as ``3 stale``, then some of its cases."""
    first, _, rest = cause.strip().partition("\n")
    yield Line(f"{lead}: {first.rstrip()}", tone)
    if rest:
        yield Preformatted(rest)
    yield Line(f"in {cases_named(results)}", indent=True)


def first_detail(cause: str, results: Sequence[CaseResult]) -> Iterator[Block]:
    detail = next((result.detail for result in results if result.detail), "")
    if detail.strip() not in cause:
        yield Preformatted(detail)


def cases_named(results: Sequence[CaseResult]) -> str:
    return listed(list(dict.fromkeys(f"{result.suite} {result.case}" for result in results)), 3)
