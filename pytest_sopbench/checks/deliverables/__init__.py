"""Suites whose result is a set of files: the workspace, its tools and the checks that give Completion."""
