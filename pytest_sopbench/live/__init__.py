"""What guards a run that calls a provider, and stands in for its credentials in replay."""
