"""Risks in work that may well be complete: their detectors, and the penalty that they add up to."""

from pytest_sopbench.risks.work import Work

__all__ = ["Work"]
