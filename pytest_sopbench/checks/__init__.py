"""Checks: each judges one kind of evidence in an episode."""
