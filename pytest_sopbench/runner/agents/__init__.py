"""The built-in agents, and the way to a user's own. Their wording is part of the recording format."""
