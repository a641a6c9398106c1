"""Checks on how a case was worked: which calls were made, in what order, and whether they were allowed."""

from pytest_sopbench.rules.situation import Situation

__all__ = ["Situation"]
