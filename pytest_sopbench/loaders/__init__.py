"""Suite formats: each is a loader from a path to a ``Suite``."""
