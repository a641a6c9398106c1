"""Each module has the help as its docstring, ``add_arguments(parser)`` and ``run(args)``."""
