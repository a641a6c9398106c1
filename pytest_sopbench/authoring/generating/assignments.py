"""The truth values that test a constraint tree: each way to hold, and each condition broken alone."""

from collections.abc import Iterator, Sequence
from itertools import islice

from pytest_sopbench.checks.constraints import AnyOf, Chain, Constraint, Not, Predicate

MAX_ASSIGNMENTS = 200
"""For one node and one outcome; their number can grow exponentially with the tree."""

Assignment = dict[Predicate, bool]
"""A predicate that is left out may have either value."""


def assignments(node: Constraint, holds: bool) -> list[Assignment]:
    """The assignments under which the node holds, or those under which it fails."""
    if isinstance(node, Predicate):
        return [{node: holds}]
    if isinstance(node, Not):
        return assignments(node.children[0], not holds)
    decisive = isinstance(node, AnyOf)
    others = [assignments(child, not decisive) for child in node.children]
    if holds is not decisive:
        return _together(others)
    share = max(1, MAX_ASSIGNMENTS // max(1, len(others)))
    found: list[Assignment] = []
    for at, child in enumerate(node.children):
        later = [] if isinstance(node, Chain) else others[at + 1 :]
        alone = _together([assignments(child, decisive), *others[:at], *later])
        found += [each for each in alone[:share] if each not in found]
    return found


def _together(parts: Sequence[list[Assignment]]) -> list[Assignment]:
    joined: list[Assignment] = [{}]
    for part in parts:
        joined = list(islice(_compatible(joined, part), MAX_ASSIGNMENTS))
    return joined


def _compatible(lefts: list[Assignment], rights: list[Assignment]) -> Iterator[Assignment]:
    for left in lefts:
        for right in rights:
            if all(left.get(leaf, value) is value for leaf, value in right.items()):
                yield left | right
