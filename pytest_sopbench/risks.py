"""What a suite's own risk detectors are given."""

from pytest_sopbench.checks.risks.work import Work

__all__ = ["Work"]
