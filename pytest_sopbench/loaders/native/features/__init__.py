"""Optional parts of a suite. Each module has ``extend(suite, source)``, which returns a suite."""
