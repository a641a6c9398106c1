"""Recordings: vcrpy cassettes, written and matched by content."""
