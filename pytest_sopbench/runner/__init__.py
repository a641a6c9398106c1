"""From a case to its episode."""
