"""Risks in work that may well be complete: their detectors, and the penalty that they add up to."""
