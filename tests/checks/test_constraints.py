import doctest
import itertools

import pytest

from pytest_sopbench.checks import constraints
from pytest_sopbench.checks.constraints import AllOf, Not, all_of, any_of, chain, predicate

a, b, c = (predicate(lambda v, n=n: v[n], name=n, clause=i) for i, n in enumerate("abc", 1))


def test_the_example_in_the_docstring():
    assert doctest.testmod(constraints) == (0, 3)


@pytest.mark.parametrize(
    ("tree", "meaning"),
    [
        (a & b & c, lambda a, b, c: a and b and c),
        (a | b & ~c, lambda a, b, c: a or (b and not c)),
        (~(a | b) | c, lambda a, b, c: not (a or b) or c),
        (chain(a, ~chain(b, c)), lambda a, b, c: a and not (b and c)),
    ],
)
def test_truth_table(tree, meaning):
    for row in itertools.product([False, True], repeat=3):
        values = dict(zip("abc", row, strict=True))
        assert tree(values) == tree.given(values).holds == meaning(**values)
        assert bool(tree.evaluate(values).failed) != meaning(**values)


@pytest.mark.parametrize(
    ("tree", "failed", "clauses"),
    [
        (a & b & c, ("b", "c"), ("2", "3")),
        (chain(a, b, c), ("b",), ("2",)),
        (b | ~a, ("b", "not a"), ("2", "1")),
        (~(b | a), ("not a",), ("1",)),
    ],
)
def test_the_failed_leaves_are_named(tree, failed, clauses):
    outcome = tree.evaluate({"a": True, "b": False, "c": False})
    assert outcome.failed == failed
    assert outcome.clauses == clauses


def test_a_chain_guards_its_later_links():
    assert not chain(a, b)({"a": False})
    with pytest.raises(KeyError):
        all_of(a, b)({"a": False})


def test_the_tree_can_be_inspected():
    tree = a & ~b & any_of(c, a)
    assert isinstance(tree, AllOf)
    assert tree.children[1] == Not((b,))
    assert tree.leaves == (a, b, c)
    assert str(tree) == "a and not b and (c or a)"


def test_pythons_own_operators_are_refused():
    with pytest.raises(TypeError, match="write &"):
        _ = a and b
    with pytest.raises(TypeError, match="not one"):
        _ = a & True
