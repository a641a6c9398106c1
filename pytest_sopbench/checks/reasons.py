"""How a check words what it found."""

from collections.abc import Sequence

from pytest_sopbench.core.json_data import shorten


def first_few(faults: Sequence[object], shown: int) -> str:
    """The first faults as one reason, with a count of the rest."""
    rest = [f"and {len(faults) - shown} more"] if len(faults) > shown else []
    return "; ".join([*map(str, faults[:shown]), *rest])


def brief(value: object, limit: int) -> str:
    return "nothing" if value is None else shorten(repr(value), limit)
