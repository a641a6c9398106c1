"""The floor: what the best constant answer scores."""

from collections import Counter
from collections.abc import Iterable


def best_constant(constants: Iterable[str | None]) -> tuple[str | None, int]:
    """The constant answer that passes the most cases, and their number. ``None`` is a case that has none."""
    counts = Counter(each for each in constants if each is not None)
    return counts.most_common(1)[0] if counts else (None, 0)
