"""Checks on how a case was worked: which calls were made, in what order, and whether they were allowed."""
