"""An agent with an HTTP client of its own, recorded through vcrpy."""
