"""A suite's folder as loaders and checks read it: its settings, its Python files and its cases."""
