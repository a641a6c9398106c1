"""Predicates, and the ways to combine them."""

from pytest_sopbench.checks.constraints import all_of, any_of, chain, predicate

__all__ = ["all_of", "any_of", "chain", "predicate"]
