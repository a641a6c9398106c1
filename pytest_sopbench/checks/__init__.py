"""From an episode to its result."""
