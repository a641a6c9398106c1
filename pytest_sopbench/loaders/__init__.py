"""From a path to a suite."""
