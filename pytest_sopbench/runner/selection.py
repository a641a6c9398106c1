"""Which cases a sample or a shard holds. Neither depends on the order of rows."""

from collections.abc import Iterable, Sequence

from pytest_sopbench.checks.evaluate import label_of
from pytest_sopbench.core.json_data import digest
from pytest_sopbench.core.suite import Case


def sample(cases: Sequence[Case], size: int) -> list[Case]:
    """Each label gets its share, to within one case."""
    ordered = sorted(cases, key=lambda case: (case.tags.get("should", ""), label_of(case), digest(case.id)))
    size = min(size, len(ordered))
    chosen = {ordered[(2 * place + 1) * len(ordered) // (2 * size)].id for place in range(size)}
    return [case for case in cases if case.id in chosen]


def shard(cases: Iterable[tuple[str, str]], index: int, count: int) -> set[tuple[str, str]]:
    """Every ``count``-th of the (suite, case) pairs, so that shards differ by one case at most."""
    return set(sorted(set(cases))[index - 1 :: count])
