"""The types that every step of the path shares."""
