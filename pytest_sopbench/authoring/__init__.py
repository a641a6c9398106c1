"""Help with writing suites: ``init``, ``check``, ``generate`` and ``draft``."""
