"""Suites whose result is a set of files: the workspace, its tools and the checks that give Completion."""

from pytest_sopbench.deliverables.contents import Unreadable
from pytest_sopbench.deliverables.workspace import Workspace

__all__ = ["Unreadable", "Workspace"]
