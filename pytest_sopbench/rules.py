"""What a suite's own predicates are given."""

from pytest_sopbench.checks.rules.rule import Situation

__all__ = ["Situation"]
