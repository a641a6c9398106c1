"""Tools: how they are declared, described to a model, checked and run."""
