"""Rates, intervals and paired tests, with the standard library alone."""
