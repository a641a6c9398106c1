"""What guards a run that calls a provider: one stop for all, the budget, the forecast."""
