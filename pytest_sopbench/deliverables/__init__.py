"""What a suite's own checks of files are given."""

from pytest_sopbench.checks.deliverables.contents import Unreadable
from pytest_sopbench.checks.deliverables.workspace import Workspace

__all__ = ["Unreadable", "Workspace"]
